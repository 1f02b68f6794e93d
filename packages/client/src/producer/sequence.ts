import { ClientError } from '../client-error.ts';
import type { TopicPartition } from '../cluster/topic.ts';

const MAX_EPOCH = 2 ** 15 - 1;
const SEQUENCE_COUNT = 2 ** 31;

export interface ProducerIdentity {
  readonly producerId: bigint;
  readonly producerEpoch: number;
}

export interface Stamp extends ProducerIdentity {
  readonly baseSequence: number;
  readonly isTransactional?: boolean;
}

/** Where the batches of one partition get their stamps. */
export interface Stamps {
  readonly isReady: boolean;
  /** A transaction cannot: its epoch is the coordinator's to change, and a batch that fails has aborted it. */
  readonly canRestart: boolean;
  prepare(): Promise<void>;
  /** Undefined until it is ready. */
  take(recordCount: number): Stamp | undefined;
  /** Starts again under a new epoch, for when the broker does not expect what would come next. */
  restart(): void;
}

/** Undefined without idempotence. */
export type StampsFor = (place: TopicPartition) => Stamps | undefined;

export interface Identities {
  /** The one under which every partition starts. */
  identity(): Promise<ProducerIdentity>;
  newIdentity(): Promise<ProducerIdentity>;
}

/** What a broker's answer gives, if it can be used. */
export function identityIn({ producerId, producerEpoch }: ProducerIdentity): ProducerIdentity {
  if (producerId >= 0n && producerEpoch >= 0) return { producerId, producerEpoch };
  throw new ClientError('INVALID_RESPONSE', 'The broker gave a negative producer id or epoch.');
}

export function stampAfter(stamp: Stamp, recordCount: number): Stamp {
  return { ...stamp, baseSequence: (stamp.baseSequence + recordCount) % SEQUENCE_COUNT };
}

/**
 * An idempotent producer's place in one partition. Brokers keep it by partition, the epoch included. No stamp
 * is given twice, or a broker could acknowledge a new batch as the duplicate of an old one, and store nothing.
 */
export class Sequence implements Stamps {
  readonly canRestart = true;
  private next: Stamp | undefined;
  private isIdentitySpent = false;

  constructor(private readonly identities: Identities) {}

  get isReady(): boolean {
    return this.next !== undefined;
  }

  async prepare(): Promise<void> {
    if (this.next !== undefined) return;
    const identity = await (this.isIdentitySpent
      ? this.identities.newIdentity()
      : this.identities.identity());
    this.next ??= { ...identity, baseSequence: 0 };
  }

  take(recordCount: number): Stamp | undefined {
    const stamp = this.next;
    this.next = stamp && stampAfter(stamp, recordCount);
    return stamp;
  }

  restart(): void {
    if (this.next === undefined) return;
    const producerEpoch = this.next.producerEpoch + 1;
    this.isIdentitySpent ||= producerEpoch > MAX_EPOCH;
    this.next = producerEpoch > MAX_EPOCH ? undefined : { ...this.next, producerEpoch, baseSequence: 0 };
  }
}
