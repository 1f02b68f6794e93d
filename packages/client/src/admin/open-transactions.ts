// Transactions as partitions have them, set against what their coordinators know.
import { DescribeProducers, type ResponseOf, WriteTxnMarkers } from '@lograft/protocol';
import { ClientError, type Outcome } from '../client-error.ts';
import type { Cluster } from '../cluster/cluster.ts';
import { type IsolationLevel, listOffsets } from '../cluster/list-offsets.ts';
import { Answers, byTopic, partitionLabel, type TopicPartition } from '../cluster/topic.ts';
import { checkOptions, required, wholeNumber } from '../option-rules.ts';
import { checkPartitions, partitionRules } from './arguments.ts';
import type { Calls } from './calls.ts';
import { askLeaders } from './offsets.ts';
import { comparePartitions } from './order.ts';
import type { ActiveProducer, OpenTransaction, TransactionDescription } from './transaction-types.ts';
import { askAllCoordinators, describeTransaction } from './transactions.ts';

const STATE_TOPIC = '__transaction_state';

type ProducersAnswer = ResponseOf<typeof DescribeProducers>['topics'][number]['partitions'][number];
type Writing = ActiveProducer & { readonly transactionStartOffset: number };

export async function describeProducers(
  calls: Calls,
  places: readonly TopicPartition[],
): Promise<ActiveProducer[]> {
  checkPartitions('describeProducers', places, partitionRules);
  return calls.read('describe producers', () => askForProducers(calls.cluster, places));
}

export async function describeOpenTransactions(
  calls: Calls,
  places: readonly TopicPartition[],
): Promise<OpenTransaction[]> {
  checkPartitions('describeOpenTransactions', places, partitionRules);
  const { cluster } = calls;
  return calls.read('describe the open transactions', async () => {
    const before = await askForWriters(cluster, places);
    if (before.length === 0) return [];
    const descriptions = await askCoordinators(calls, before);
    const held = [...new Map(before.map((each) => [partitionLabel(each), each])).values()];
    const stable = await askForEnds(cluster, held, 'read_committed');
    const ends = await askForEnds(cluster, held, 'read_uncommitted');
    // One that was open both before and after its coordinator disowned it did not simply end in between.
    const stillOpen = new Set((await askForWriters(cluster, held)).map(keyOf));
    return before
      .filter((writer) => stillOpen.has(keyOf(writer)))
      .map((writer) => {
        const description = descriptions.get(writer.producerId);
        const isCovered =
          description?.partitions.some((place) => comparePartitions(place, writer) === 0) ?? false;
        return {
          ...writer,
          transactionalId: description?.transactionalId,
          startedAtMs: isCovered ? description?.startedAtMs : undefined,
          isHanging: !isCovered,
          lastStableOffset: stable.for(writer) as number,
          highWatermark: ends.for(writer) as number,
        };
      })
      .sort((a, b) => comparePartitions(a, b) || a.transactionStartOffset - b.transactionStartOffset);
  });
}

/** A marker in one partition of a live transaction would tear it, so only one that hangs is aborted this way. */
export async function abortHanging(
  calls: Calls,
  target: TopicPartition & { readonly startOffset: number },
): Promise<void> {
  const startOffsetRule = required(wholeNumber(0, Number.MAX_SAFE_INTEGER));
  checkOptions('abortTransaction', target, { ...partitionRules, startOffset: startOffsetRule });
  const { topic, partition, startOffset } = target;
  const where = `offset ${startOffset} of ${partitionLabel(target)}`;
  const open = await describeOpenTransactions(calls, [{ topic, partition }]);
  const found = open.find(({ transactionStartOffset }) => transactionStartOffset === startOffset);
  if (found === undefined)
    throw new ClientError('INVALID_TXN_STATE', `No open transaction starts at ${where}.`);
  if (!found.isHanging) {
    const id = JSON.stringify(found.transactionalId);
    const message = `The transaction at ${where} does not hang, so abort it by its transactional id, ${id}.`;
    throw new ClientError('INVALID_TXN_STATE', message);
  }
  const marker = {
    producerId: found.producerId,
    producerEpoch: found.producerEpoch,
    transactionResult: false,
    topics: [{ name: topic, partitionIndexes: [partition] }],
    coordinatorEpoch: found.coordinatorEpoch ?? 0,
  };
  await calls.change(`abort the transaction at ${where}`, () =>
    askLeaders(calls.cluster, [target], async (leader) => {
      const { markers } = await leader.request(
        WriteTxnMarkers,
        { markers: [marker] },
        { versions: { max: 1 } },
      );
      return { for: (): Outcome | undefined => markers[0]?.topics[0]?.partitions[0] };
    }),
  );
}

async function askForProducers(
  cluster: Cluster,
  places: readonly TopicPartition[],
): Promise<ActiveProducer[]> {
  const answered = await askLeaders(cluster, places, async (leader, led) => {
    const topics = byTopic(led).map(([name, group]) => ({
      name,
      partitionIndexes: group.map(({ partition }) => partition),
    }));
    const answers = new Answers<ProducersAnswer>();
    for (const { name, partitions } of (await leader.request(DescribeProducers, { topics })).topics) {
      for (const answer of partitions) answers.add(name, answer.partitionIndex, answer);
    }
    return answers;
  });
  const known = (value: number): number | undefined => (value < 0 ? undefined : value);
  return answered.flatMap(({ topic, partition, activeProducers }) =>
    activeProducers
      .map((producer) => ({
        topic,
        partition,
        producerId: producer.producerId,
        producerEpoch: producer.producerEpoch,
        coordinatorEpoch: known(producer.coordinatorEpoch),
        lastSequence: known(producer.lastSequence),
        lastTimestamp: known(producer.lastTimestamp),
        transactionStartOffset: known(producer.currentTxnStartOffset),
      }))
      .sort((a, b) => Number(a.producerId - b.producerId)),
  );
}

async function askForWriters(cluster: Cluster, places: readonly TopicPartition[]): Promise<Writing[]> {
  const producers = await askForProducers(cluster, places);
  return producers.filter((producer): producer is Writing => producer.transactionStartOffset !== undefined);
}

async function askForEnds(
  cluster: Cluster,
  places: readonly TopicPartition[],
  isolationLevel: IsolationLevel,
): Promise<Answers<number>> {
  const ends = new Answers<number>();
  const answered = await askLeaders(cluster, places, (leader, led) =>
    listOffsets(leader, led, 'latest', { isolationLevel }),
  );
  for (const { topic, partition, offset } of answered) ends.add(topic, partition, offset);
  return ends;
}

/** By producer id. That an id is missing counts only if every coordinator was in place while they were asked. */
async function askCoordinators(
  calls: Calls,
  writers: readonly Writing[],
): Promise<Map<bigint, TransactionDescription>> {
  const { cluster } = calls;
  const producerIds = [...new Set(writers.map(({ producerId }) => producerId))];
  const leadership = await coordinatorLeadership(cluster);
  const listings = await askAllCoordinators(cluster, { producerIds });
  const mayBeMissing = listings.length < producerIds.length;
  if (mayBeMissing && (leadership === undefined || leadership !== (await coordinatorLeadership(cluster))))
    throw new ClientError('COORDINATOR_NOT_AVAILABLE', 'A transaction coordinator is down, or is moving.');
  const descriptions = new Map<bigint, TransactionDescription>();
  for (const { transactionalId, producerId } of listings)
    descriptions.set(producerId, await describeTransaction(calls, transactionalId));
  return descriptions;
}

/** Changes whenever a coordinator does. Undefined while one has no broker. */
async function coordinatorLeadership(cluster: Cluster): Promise<string | undefined> {
  const { topics } = await cluster.metadata([STATE_TOPIC]);
  const partitions = topics[0]?.partitions ?? [];
  if (partitions.some(({ leaderId }) => leaderId < 0)) return undefined;
  return partitions
    .map(({ partitionIndex, leaderEpoch }) => `${partitionIndex}:${leaderEpoch}`)
    .sort()
    .join();
}

function keyOf({ topic, partition, producerId, transactionStartOffset }: Writing): string {
  return `${partition} ${producerId} ${transactionStartOffset} ${topic}`;
}
