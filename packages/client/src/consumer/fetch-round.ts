import { ErrorCode, Fetch, type ResponseOf } from '@lograft/protocol';
import { accepted, ClientError, FinalError } from '../client-error.ts';
import type { Broker } from '../cluster/broker.ts';
import type { Cluster } from '../cluster/cluster.ts';
import { listOffsets, type LogEnd } from '../cluster/list-offsets.ts';
import { Answers, byTopic, partitionLabel, type TopicPartition } from '../cluster/topic.ts';
import { corrupt, type FetchedBatch, splitBatches } from './fetched-batches.ts';

const MAX_WAIT_MS = 500;
const MAX_FETCH_BYTES = 8 * 1024 * 1024;
const MAX_PARTITION_BYTES = 1024 * 1024;
/** Later versions name topics by id. */
const LAST_VERSION_WITH_NAMES = 12;

export type OffsetReset = LogEnd | 'none';

/** A consumer's place in a partition. At any moment it is with one leader, or looking for one. */
export interface Cursor extends TopicPartition {
  /** The next to fetch. Undefined until the leader has named the end to start from. */
  offset: number | undefined;
  /** Undefined since the last fetch that succeeded. */
  trouble: { failures: number; sinceMs: number } | undefined;
}

interface Round {
  readonly batches: FetchedBatch<Cursor>[];
  readonly failures: Map<Cursor, unknown>;
}

type FetchAnswer = ResponseOf<typeof Fetch>['responses'][number]['partitions'][number];

/** One exchange with a leader, which moves the cursors on. A cursor may have both batches and a failure. */
export async function fetchRound(
  cluster: Cluster,
  leader: number,
  cursors: readonly Cursor[],
  reset: OffsetReset,
): Promise<Round> {
  const round: Round = { batches: [], failures: new Map() };
  const forEach = (some: readonly Cursor[], act: (cursor: Cursor) => void): void => {
    for (const cursor of some) {
      try {
        act(cursor);
      } catch (error) {
        round.failures.set(cursor, error);
      }
    }
  };
  try {
    const broker = cluster.broker(leader);
    const unplaced = cursors.filter(({ offset }) => offset === undefined);
    if (unplaced.length > 0 && reset !== 'none') {
      const ends = await listOffsets(broker, unplaced, reset);
      forEach(
        unplaced,
        (cursor) => (cursor.offset = accepted(ends.for(cursor), partitionLabel(cursor)).offset),
      );
      return round;
    }
    const answers = await fetch(broker, cursors, cluster.settings.requestTimeoutMs);
    forEach(cursors, (cursor) => absorb(cursor, answers.for(cursor), reset, round.batches));
  } catch (error) {
    for (const cursor of cursors) round.failures.set(cursor, error);
  }
  return round;
}

async function fetch(
  broker: Broker,
  cursors: readonly Cursor[],
  timeoutMs: number,
): Promise<Answers<FetchAnswer>> {
  const topics = byTopic(cursors).map(([topic, group]) => ({
    topic,
    partitions: group.map(({ partition, offset = 0 }) => ({
      partition,
      fetchOffset: offset,
      partitionMaxBytes: MAX_PARTITION_BYTES,
    })),
  }));
  const response = await broker.request(
    Fetch,
    { maxWaitMs: MAX_WAIT_MS, minBytes: 1, maxBytes: MAX_FETCH_BYTES, topics },
    { timeoutMs: MAX_WAIT_MS + timeoutMs, versions: { max: LAST_VERSION_WITH_NAMES } },
  );
  const answers = new Answers<FetchAnswer>();
  for (const { topic, partitions } of accepted(response, 'a fetch').responses) {
    for (const answer of partitions) answers.add(topic, answer.partitionIndex, answer);
  }
  return answers;
}

function absorb(
  cursor: Cursor,
  answer: FetchAnswer | undefined,
  reset: OffsetReset,
  batches: FetchedBatch<Cursor>[],
): void {
  const { offset = 0 } = cursor;
  if (answer?.errorCode === ErrorCode.OFFSET_OUT_OF_RANGE) {
    const message = `There is no offset ${offset} in ${partitionLabel(cursor)}.`;
    if (reset === 'none') throw new FinalError('OFFSET_OUT_OF_RANGE', message);
    cursor.offset = undefined;
    throw new ClientError('OFFSET_OUT_OF_RANGE', message);
  }
  const { records } = accepted(answer, partitionLabel(cursor));
  cursor.trouble = undefined;
  if (records === null || records.length === 0) return;
  for (const batch of splitBatches(cursor, records, offset)) {
    batches.push(batch);
    cursor.offset = batch.header.lastOffset + 1;
  }
  // Every answer's first batch comes whole, whatever its size. Without one we would ask the same for ever.
  if (batches.length === 0) throw corrupt(cursor, offset, 'the broker sent only a part of it');
}
