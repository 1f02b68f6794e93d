// The three questions that a consumer asks a leader: where to start, whether the log has diverged, and what comes next.
import { ErrorCode, Fetch, OffsetForLeaderEpoch, type ResponseOf } from '@lograft/protocol';
import { accepted, ClientError, FinalError } from '../client-error.ts';
import type { Broker } from '../cluster/broker.ts';
import type { Cluster } from '../cluster/cluster.ts';
import { CONSUMER_REPLICA_ID, ISOLATION_LEVELS, listOffsets } from '../cluster/list-offsets.ts';
import { Answers, byTopic, partitionLabel } from '../cluster/topic.ts';
import { AbortedTransactions } from './aborted-transactions.ts';
import { noWholeBatch, type Position, wholeBatches } from './backlog.ts';
import { placeOf } from './claim.ts';
import type { ConsumerSettings } from './consumer-options.ts';
import type { Cursor } from './cursor.ts';

/** Later versions name topics by id. */
const LAST_VERSION_WITH_NAMES = 12;

export type FetchSettings = Pick<
  ConsumerSettings,
  'autoOffsetReset' | 'isolationLevel' | 'fetchMinBytes' | 'fetchMaxBytes' | 'maxPartitionFetchBytes'
>;

type FetchAnswer = ResponseOf<typeof Fetch>['responses'][number]['partitions'][number];

/** One exchange with a leader, which moves cursors on and fills their backlogs. */
export class FetchRound {
  readonly failures = new Map<Cursor, unknown>();
  /** Those that got records. */
  readonly served: Cursor[] = [];

  constructor(
    private readonly cluster: Cluster,
    private readonly settings: FetchSettings,
  ) {}

  /** Never rejects. While any cursor is not ready to fetch, the round is spent on getting it ready. */
  async run(leader: number, cursors: readonly Cursor[], maxWaitMs: number): Promise<void> {
    const unplaced = cursors.filter(({ position }) => position === undefined);
    const unchecked = cursors.filter(({ needsValidation }) => needsValidation);
    try {
      const broker = this.cluster.broker(leader);
      if (unplaced.length > 0) await this.place(broker, unplaced);
      else if (unchecked.length > 0) await this.validate(broker, unchecked);
      else await this.fetch(broker, cursors, maxWaitMs);
    } catch (error) {
      for (const cursor of cursors) this.failures.set(cursor, error);
    }
  }

  private async place(broker: Broker, cursors: readonly Cursor[]): Promise<void> {
    // A record that is written between the two questions must not be passed over, so the end is asked for first.
    const byTime = cursors.filter(({ next }) => typeof next === 'object');
    const endOf = ({ next }: Cursor): 'earliest' | 'latest' => (next === 'earliest' ? next : 'latest');
    const ends = await listOffsets(broker, cursors, endOf, this.settings);
    const timeOf = ({ next }: Cursor): number => (next as { timestamp: number }).timestamp;
    const found = byTime.length > 0 ? await listOffsets(broker, byTime, timeOf, this.settings) : undefined;
    this.each(cursors, (cursor, label) => {
      const end = accepted(ends.for(cursor), label).offset;
      const match = typeof cursor.next === 'object' ? accepted(found?.for(cursor), label).offset : -1;
      if (end < 0) throw new ClientError('OFFSET_NOT_AVAILABLE', `The broker names no offset for ${label}.`);
      cursor.goTo({ offset: match < 0 ? end : match, leaderEpoch: -1 });
    });
  }

  private async validate(broker: Broker, cursors: readonly Cursor[]): Promise<void> {
    const topics = byTopic(cursors).map(([topic, group]) => ({
      topic,
      partitions: group.map(({ partition, currentLeaderEpoch, position }) => ({
        partition,
        currentLeaderEpoch,
        leaderEpoch: position?.leaderEpoch ?? -1,
      })),
    }));
    const response = await broker.request(OffsetForLeaderEpoch, { replicaId: CONSUMER_REPLICA_ID, topics });
    const answers = new Answers<{ errorCode: number; leaderEpoch: number; endOffset: number }>();
    for (const { topic, partitions } of response.topics) {
      for (const answer of partitions) answers.add(topic, answer.partition, answer);
    }
    this.each(cursors, (cursor, label) => {
      const { leaderEpoch, endOffset } = accepted(answers.for(cursor), label);
      const read = cursor.position as Position;
      cursor.needsValidation = false;
      // A leader that has none of our last epoch has none of the records that we read in it.
      const epochStart = leaderEpoch < read.leaderEpoch ? cursor.epochStartOffset : undefined;
      const offset = Math.min(endOffset, epochStart ?? Infinity);
      if (endOffset >= 0 && offset < read.offset) this.rewind(cursor, read.offset, { offset, leaderEpoch });
    });
  }

  private rewind(cursor: Cursor, readOffset: number, shared: Position): void {
    const { offset } = shared;
    this.cluster.publish({ type: 'truncated', ...placeOf(cursor), offset, readOffset });
    if (this.settings.autoOffsetReset !== 'none') return cursor.goTo(shared);
    const lost = `offsets ${offset} to ${readOffset - 1} have been read, and are gone or hold other records now`;
    throw new FinalError('LOG_TRUNCATED', `The log of ${partitionLabel(cursor)} was truncated: ${lost}.`);
  }

  private async fetch(broker: Broker, cursors: readonly Cursor[], maxWaitMs: number): Promise<void> {
    const { fetchMinBytes, fetchMaxBytes, maxPartitionFetchBytes } = this.settings;
    const isolationLevel = ISOLATION_LEVELS[this.settings.isolationLevel];
    const topics = byTopic(cursors).map(([topic, group]) => ({
      topic,
      partitions: group.map(({ partition, position, currentLeaderEpoch }) => ({
        partition,
        currentLeaderEpoch,
        fetchOffset: position?.offset ?? 0,
        partitionMaxBytes: maxPartitionFetchBytes,
      })),
    }));
    const response = await broker.request(
      Fetch,
      { maxWaitMs, minBytes: fetchMinBytes, maxBytes: fetchMaxBytes, isolationLevel, topics },
      {
        timeoutMs: maxWaitMs + this.cluster.settings.requestTimeoutMs,
        versions: { max: LAST_VERSION_WITH_NAMES },
      },
    );
    const answers = new Answers<FetchAnswer>();
    for (const { topic, partitions } of accepted(response, 'a fetch').responses) {
      for (const answer of partitions) answers.add(topic, answer.partitionIndex, answer);
    }
    const cutShort: Cursor[] = [];
    for (const cursor of cursors) {
      try {
        if (!this.absorb(cursor, answers.for(cursor))) cutShort.push(cursor);
      } catch (error) {
        this.failures.set(cursor, error);
      }
    }
    if (this.served.length > 0) return;
    for (const cursor of cutShort)
      this.failures.set(cursor, noWholeBatch(cursor, cursor.position?.offset ?? 0));
  }

  /** False if the answer has bytes, but none that move the cursor on. */
  private absorb(cursor: Cursor, answer: FetchAnswer | undefined): boolean {
    const from = cursor.position as Position;
    if (answer?.errorCode === ErrorCode.OFFSET_OUT_OF_RANGE) this.reset(cursor, from.offset);
    const { records, highWatermark, abortedTransactions } =
      answer?.errorCode === ErrorCode.NONE ? answer : accepted(answer, partitionLabel(cursor));
    cursor.trouble = undefined;
    if (!records?.length && !cursor.isFresh) return true;
    const { bytes, end, epochStartOffset, failure } = wholeBatches(cursor, records ?? Buffer.alloc(0), from);
    if (bytes.length > 0 || cursor.isFresh) {
      const listed = this.settings.isolationLevel === 'read_committed' ? abortedTransactions : null;
      const aborted = listed?.length ? new AbortedTransactions(listed) : undefined;
      cursor.backlog.push({ bytes, from, highWatermark, aborted, isJump: cursor.hasJumped });
    }
    if (bytes.length > 0) this.served.push(cursor);
    cursor.next = end;
    cursor.epochStartOffset = epochStartOffset ?? cursor.epochStartOffset;
    cursor.isFresh = cursor.hasJumped = false;
    if (failure !== undefined) throw failure;
    return bytes.length > 0 || !records?.length;
  }

  private reset(cursor: Cursor, offset: number): never {
    const { autoOffsetReset } = this.settings;
    const message = `There is no offset ${offset} in ${partitionLabel(cursor)}.`;
    if (autoOffsetReset === 'none') throw new FinalError('OFFSET_OUT_OF_RANGE', message);
    this.cluster.publish({ type: 'offset-reset', ...placeOf(cursor), offset, to: autoOffsetReset });
    cursor.goTo(autoOffsetReset);
    // As a failure it is bounded in time, should the broker refuse every offset that it names.
    throw new ClientError('OFFSET_OUT_OF_RANGE', message);
  }

  private each(cursors: readonly Cursor[], act: (cursor: Cursor, label: string) => void): void {
    for (const cursor of cursors) {
      try {
        if (!cursor.isDropped) act(cursor, partitionLabel(cursor));
      } catch (error) {
        this.failures.set(cursor, error);
      }
    }
  }
}

/** Finds the leader, and notes on the cursor what must be checked before reading from it. */
export async function findLeader(cluster: Cluster, cursor: Cursor, settings: FetchSettings): Promise<number> {
  const leader = await cluster.leaderOf(cursor);
  const topic = cluster.lastKnown(cursor.topic);
  const currentLeaderEpoch = topic?.partitions[cursor.partition]?.leaderEpoch ?? -1;
  if ((cursor.topicId ??= topic?.id) !== topic?.id) {
    const message = `The topic was deleted and created again while ${partitionLabel(cursor)} was being read.`;
    if (settings.autoOffsetReset === 'none') throw new FinalError('LOG_TRUNCATED', message);
    cluster.publish({
      type: 'offset-reset',
      ...placeOf(cursor),
      offset: cursor.position?.offset ?? -1,
      to: 'earliest',
    });
    cursor.topicId = topic?.id;
    cursor.goTo('earliest');
  }
  const readEpoch = cursor.position?.leaderEpoch ?? -1;
  if (currentLeaderEpoch >= 0 && currentLeaderEpoch < readEpoch) {
    // A deposed leader would call the offset out of range, and the reset would skip or repeat records.
    const message = `The leader known for ${partitionLabel(cursor)} is older than epoch ${readEpoch}, which has been read.`;
    throw new ClientError('UNKNOWN_LEADER_EPOCH', message);
  }
  cursor.currentLeaderEpoch = currentLeaderEpoch;
  cursor.needsValidation = readEpoch >= 0 && readEpoch < currentLeaderEpoch;
  return leader;
}
