// From the name or id in a request to the partition that this broker leads, or to the error that Kafka gives.
import { type Image, NO_LEADER, type TopicState } from '@lograft/metadata';
import { NOT_LEADER, type Partition } from '@lograft/partition';
import { ProtocolError, type Refusal, refusal } from '@lograft/protocol';
import type { BrokerConfig, BrokerContext } from './context.ts';

export const UNKNOWN_TOPIC = refusal(
  'UNKNOWN_TOPIC_OR_PARTITION',
  'The cluster has no such topic or partition.',
);
export const UNKNOWN_TOPIC_ID = refusal('UNKNOWN_TOPIC_ID', 'The cluster has no topic with this id.');

/** Even where few partitions are allowed, a client may ask about some that do not exist. */
const MIN_PARTITION_LIMIT = 10_000;

export type Located = { readonly ok: true; readonly partition: Partition } | Refusal;

/** `currentLeaderEpoch` is the epoch that the client believes in, or -1 if it does not say. */
export async function locate(
  { partitions }: Pick<BrokerContext, 'partitions'>,
  topic: TopicState | undefined,
  index: number,
  currentLeaderEpoch = -1,
): Promise<Located> {
  if (topic?.partitions[index] === undefined) return UNKNOWN_TOPIC;
  const partition = await partitions.led(topic.id, index);
  const leaderEpoch = partition?.leaderEpoch ?? topic.partitions[index].leaderEpoch;
  if (currentLeaderEpoch >= 0 && currentLeaderEpoch !== leaderEpoch) {
    const error = currentLeaderEpoch < leaderEpoch ? 'FENCED_LEADER_EPOCH' : 'UNKNOWN_LEADER_EPOCH';
    return refusal(error, `The partition's leader epoch is ${leaderEpoch}.`);
  }
  return partition === undefined ? NOT_LEADER : { ok: true, partition };
}

/** Serving a request that names more partitions than can exist would only stall the node's other work. */
export function limitPartitions(
  { config }: { readonly config: Pick<BrokerConfig, 'maxPartitionsPerCluster'> },
  topics: readonly (readonly unknown[])[],
): void {
  const count = topics.reduce((sum, partitions) => sum + Math.max(1, partitions.length), 0);
  if (count > Math.max(MIN_PARTITION_LIMIT, config.maxPartitionsPerCluster)) {
    throw new ProtocolError(`a request names ${count} partitions, more than the cluster may have`);
  }
}

export interface BrokerAddress {
  readonly nodeId: number;
  readonly host: string;
  readonly port: number;
  readonly rack: string | null;
}

/** That of a relayed request, whose sender reaches brokers as nodes do. No real listener can have this name. */
export const RELAY_LISTENER = '(relay)';

/** A broker as a client on the named listener must address it. */
export function addressOf(image: Image, nodeId: number, listenerName: string): BrokerAddress | undefined {
  const broker = image.brokers.get(nodeId);
  const listener =
    listenerName === RELAY_LISTENER
      ? broker?.peerEndpoint
      : broker?.listeners.find(({ name }) => name === listenerName);
  return broker && listener && { nodeId, host: listener.host, port: listener.port, rack: broker.rack };
}

/** Collects, for one reply, where its misdirected partitions have gone, which saves the client a Metadata request. */
export class Redirects {
  readonly nodeEndpoints: BrokerAddress[] = [];

  constructor(
    private readonly image: Image,
    private readonly listenerName: string,
  ) {}

  leaderFor(
    { error }: Refusal,
    topic: TopicState | undefined,
    index: number,
  ): { leaderId: number; leaderEpoch: number } | undefined {
    const state = topic?.partitions[index];
    const hasMoved = error === 'NOT_LEADER_OR_FOLLOWER' || error === 'FENCED_LEADER_EPOCH';
    if (!hasMoved || state === undefined || state.leader === NO_LEADER) return undefined;
    const address = addressOf(this.image, state.leader, this.listenerName);
    if (address === undefined) return undefined;
    if (!this.nodeEndpoints.some(({ nodeId }) => nodeId === address.nodeId)) this.nodeEndpoints.push(address);
    return { leaderId: state.leader, leaderEpoch: state.leaderEpoch };
  }
}
