// What any list of replicas must pass, whether it is for a new partition or for a move.
import type { Image, TopicState } from '@lograft/metadata';
import { type Refusal, refusal } from '@lograft/protocol';

export function invalidAssignment(message: string): Refusal {
  return refusal('INVALID_REPLICA_ASSIGNMENT', message);
}

export function checkReplicas(image: Image, index: number, replicas: readonly number[]): Refusal | undefined {
  if (replicas.length === 0) return invalidAssignment(`Partition ${index} has no replica.`);
  const unknownId = replicas.find((id) => !image.brokers.has(id));
  if (unknownId !== undefined)
    return invalidAssignment(`Partition ${index} names broker ${unknownId}, which is not registered.`);
  const repeatedId = replicas.find((id, position) => replicas.indexOf(id) < position);
  return repeatedId === undefined
    ? undefined
    : invalidAssignment(`Partition ${index} names broker ${repeatedId} twice.`);
}

/**
 * Topics whose names differ only by case may be older than a broker whose disk ignores it. There they would share
 * directories, and each would delete the other's log.
 */
export class CaseTwins {
  /** By the name in lower case. Gathered only if such a broker is named. */
  private names: Map<string, string[]> | undefined;

  constructor(private readonly image: Image) {}

  check({ name, isLedger }: TopicState, newcomerIds: readonly number[]): Refusal | undefined {
    const brokerId = newcomerIds.find((id) => this.image.brokers.get(id)?.diskIgnoresCase);
    if (brokerId === undefined || isLedger) return undefined;
    const twin = (this.names ??= this.gather()).get(name.toLowerCase())?.find((other) => other !== name);
    if (twin === undefined) return undefined;
    return invalidAssignment(
      `The disk of broker ${brokerId} ignores case, and cannot tell '${name}' from '${twin}'.`,
    );
  }

  private gather(): Map<string, string[]> {
    const names = new Map<string, string[]>();
    for (const { name, isLedger } of this.image.topics.values()) {
      const key = name.toLowerCase();
      if (!isLedger) names.set(key, [...(names.get(key)?.slice(0, 1) ?? []), name]);
    }
    return names;
  }
}
