import type { Admin, OpenTransaction, TopicPartition } from '@lograft/client/node';
import { printable } from '../output.ts';
import { report, table } from '../report.ts';
import { withAdmin } from '../with-admin.ts';
import { ageText } from './age.ts';
import { actionOf, type TransactionsFlags } from './flags.ts';

/** In any other state, the start time is that of a transaction that is over. */
const UNFINISHED = ['Ongoing', 'PrepareCommit', 'PrepareAbort', 'PrepareEpochFence'];

export async function transactions(flags: TransactionsFlags): Promise<void> {
  const act = {
    list,
    describe,
    'describe-producers': describeProducers,
    'find-blocking': findOpen,
    'find-hanging': findOpen,
    abort,
  }[actionOf(flags)];
  await withAdmin(flags, (admin) => act(admin, flags));
}

async function list(admin: Admin, flags: TransactionsFlags): Promise<void> {
  const found = await admin.listTransactions({
    olderThanMs: flags['duration-filter'],
    pattern: flags['transactional-id-pattern'],
  });
  await report(flags, { transactions: found }, () =>
    table([
      ['TRANSACTIONAL-ID', 'COORDINATOR', 'PRODUCER-ID', 'STATE'],
      ...found.map((row) => [row.transactionalId, row.coordinatorId, row.producerId, row.state]),
    ]),
  );
}

async function describe(admin: Admin, flags: TransactionsFlags): Promise<void> {
  const found = await admin.describeTransaction(flags['transactional-id'] ?? '');
  const ageMs = UNFINISHED.includes(found.state) ? ageOf(found.startedAtMs) : undefined;
  await report(flags, { transaction: { ...found, ageMs } }, () =>
    table([
      ['TRANSACTIONAL-ID', 'COORDINATOR', 'PRODUCER-ID', 'EPOCH', 'STATE', 'TIMEOUT-MS', 'AGE', 'PARTITIONS'],
      [
        found.transactionalId,
        found.coordinatorId,
        found.producerId,
        found.producerEpoch,
        found.state,
        found.timeoutMs,
        ageText(ageMs),
        found.partitions.map(({ topic, partition }) => `${topic}-${partition}`).join(','),
      ],
    ]),
  );
}

async function describeProducers(admin: Admin, flags: TransactionsFlags): Promise<void> {
  const producers = await admin.describeProducers(await chosenPartitions(admin, flags));
  await report(flags, { producers }, () =>
    table([
      [
        'PARTITION',
        'PRODUCER-ID',
        'EPOCH',
        'COORDINATOR-EPOCH',
        'LAST-SEQUENCE',
        'LAST-TIMESTAMP',
        'START-OFFSET',
      ],
      ...producers.map((row) => [
        row.partition,
        row.producerId,
        row.producerEpoch,
        row.coordinatorEpoch,
        row.lastSequence,
        row.lastTimestamp,
        row.transactionStartOffset,
      ]),
    ]),
  );
}

async function findOpen(admin: Admin, flags: TransactionsFlags): Promise<void> {
  const open = await admin.describeOpenTransactions(await chosenPartitions(admin, flags));
  const isOldest = ({ topic, partition }: OpenTransaction, index: number): boolean =>
    open[index - 1]?.topic !== topic || open[index - 1]?.partition !== partition;
  const found = open.filter(flags['find-hanging'] ? ({ isHanging }) => isHanging : isOldest).map((each) => ({
    ...each,
    lag: each.highWatermark - each.lastStableOffset,
    // Nobody knows when one that hangs began, but it was no later than its last write.
    ageMs: ageOf(each.startedAtMs ?? each.lastTimestamp),
  }));
  await report(flags, { transactions: found }, () => {
    if (found.length === 0)
      return [flags['find-hanging'] ? 'No transaction hangs.' : 'No transaction holds a partition back.'];
    return table([
      [
        'TOPIC',
        'PARTITION',
        'LAST-STABLE-OFFSET',
        'LAG',
        'TRANSACTIONAL-ID',
        'START-OFFSET',
        'AGE',
        'HANGING',
      ],
      ...found.map((row) => [
        row.topic,
        row.partition,
        row.lastStableOffset,
        row.lag,
        row.transactionalId,
        row.transactionStartOffset,
        ageText(row.ageMs),
        row.isHanging ? 'yes' : 'no',
      ]),
    ]);
  });
}

async function abort(admin: Admin, flags: TransactionsFlags): Promise<void> {
  const {
    'transactional-id': transactionalId,
    topic = '',
    partition = 0,
    'start-offset': startOffset = 0,
  } = flags;
  const aborted = transactionalId === undefined ? { topic, partition, startOffset } : { transactionalId };
  await admin.abortTransaction(aborted);
  await report(flags, { aborted }, () => [
    transactionalId === undefined
      ? `Aborted the transaction at offset ${startOffset} of ${topic}-${partition}.`
      : `Fenced the producer of '${printable(transactionalId)}', and aborted what it had open.`,
  ]);
}

async function chosenPartitions(
  admin: Admin,
  { topic, partition }: TransactionsFlags,
): Promise<TopicPartition[]> {
  if (topic !== undefined && partition !== undefined) return [{ topic, partition }];
  const topics = await admin.describeTopics(topic === undefined ? undefined : [topic]);
  return topics.flatMap(({ name, partitions }) =>
    partitions.map((each) => ({ topic: name, partition: each.partition })),
  );
}

/** Our clock may be behind the broker's. */
function ageOf(sinceMs: number | undefined): number | undefined {
  return sinceMs === undefined ? undefined : Math.max(0, Date.now() - sinceMs);
}
