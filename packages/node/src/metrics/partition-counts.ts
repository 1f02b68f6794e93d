import {
  type Image,
  isReadable,
  isWritable,
  isWritableWith,
  NO_LEADER,
  type PartitionState,
  snapshotLedgerPartition,
  snapshotPartition,
  type TopicState,
} from '@lograft/metadata';
import type { Pacer } from './pacer.ts';

/** Of the whole cluster. As in Kafka, an offline partition is not counted as short of replicas too. */
export class PartitionCounts {
  all = 0;
  offline = 0;
  underMinIsr = 0;
  underReplicated = 0;
  reassigning = 0;
  unreadable = 0;
  unwritable = 0;
  ledgers = 0;
  underReplicatedLedgers = 0;
}

export function* partitionsOf(image: Image): Generator<readonly [TopicState, PartitionState]> {
  // A copy, since a topic that is made again between two turns must not come up twice.
  for (const topic of Array.from(image.topics.values()))
    for (const state of topic.partitions) yield [topic, state];
}

/** By the rules of `lograft cluster health`, but a slice at a time. */
export async function countPartitions(image: Image, pacer: Pacer): Promise<PartitionCounts> {
  const counts = new PartitionCounts();
  const { bookies } = image.ledgers;
  const isUp = (bookieId: number): boolean => bookies.get(bookieId)?.isLive === true;
  const writableCount = [...bookies.values()].filter(isWritable).length;

  function countReplicas(topic: TopicState, state: PartitionState): void {
    const { isr, replicas, minInsyncReplicas } = snapshotPartition(image, topic, state);
    if (isr.length < minInsyncReplicas) counts.underMinIsr++;
    if (isr.length < replicas.length) counts.underReplicated++;
  }

  function countLedgers(topic: TopicState, state: PartitionState): void {
    const partition = snapshotLedgerPartition(image, topic, state);
    if (!isReadable(partition, isUp)) counts.unreadable++;
    if (!isWritableWith(partition, writableCount)) counts.unwritable++;
    counts.ledgers += partition.ledgers.length;
    for (const { ensembles } of partition.ledgers)
      if (!ensembles.every((ensemble) => ensemble.every(isUp))) counts.underReplicatedLedgers++;
  }

  for await (const slice of pacer.slices(partitionsOf(image))) {
    for (const [topic, state] of slice) {
      if (!image.topics.has(topic.id)) continue;
      counts.all++;
      if (state.reassignment !== null) counts.reassigning++;
      if (state.leader === NO_LEADER) counts.offline++;
      if (topic.isLedger) countLedgers(topic, state);
      else if (state.leader !== NO_LEADER) countReplicas(topic, state);
    }
  }
  return counts;
}
