import type { TopicDescription } from '@lograft/client';
import { partitionLabel, topicLabel } from '@lograft/client/parts';
import { sleep } from '@lograft/host';
import type { Client } from '../client.ts';
import type { Place, RecordPage, RecordQuery, ShownRecord } from '../contract.ts';
import { CallError } from '../failure.ts';
import {
  type Cursor,
  decodeCursor,
  encodeCursor,
  type Lane,
  newLane,
  type Origin,
  UNKNOWN,
} from './cursor.ts';
import { Leaders } from './leaders.ts';
import { Merge } from './merge.ts';
import { Scanner } from './scanner.ts';
import { searchFor } from './search.ts';
import { ALONE, IN_LIST, type Room } from './show.ts';

const CALL_MS = 500;
const TAIL_WAIT_MS = 250;

type Query = RecordQuery & { readonly limit: number };

export async function readPage(client: Client, query: Query): Promise<RecordPage> {
  const reading = await Reading.open(client, query);
  const records = await reading.next(IN_LIST);
  const { cursor, leaders } = reading;
  const isTail = cursor.origin === 'tail';
  const lanes = cursor.lanes.filter(({ start, end }) => isTail || start === UNKNOWN || start < end);
  const left = lanes.reduce((sum, { start, end }) => sum + end - start, 0);
  return {
    records,
    next: lanes.length === 0 ? undefined : { cursor: encodeCursor({ ...cursor, lanes }) },
    progress: { done: cursor.total - left, total: cursor.total },
    unreachable: Array.from(leaders.unreachable, ({ partition }) => partition).sort((a, b) => a - b),
  };
}

export async function readRecord(
  client: Client,
  wanted: Place & { offset: number },
): Promise<ShownRecord | undefined> {
  const { topic, partition, offset } = wanted;
  const reading = await Reading.open(client, { topic, partition, from: { offset }, limit: 1 });
  const [record] = await reading.next(ALONE);
  if (record !== undefined || reading.leaders.unreachable.size === 0)
    return record?.offset === offset ? record : undefined;
  throw new CallError(503, 'LEADER_NOT_AVAILABLE', `No leader of ${partitionLabel(wanted)} is in reach.`);
}

/** One call's part of a read. */
class Reading {
  readonly leaders: Leaders;

  static async open(client: Client, query: Query): Promise<Reading> {
    const { topic: name, partition, from } = query;
    const topic = await client.calls.read(`describe ${topicLabel(name)}`, () => client.cluster.topic(name));
    if (partition !== undefined && partition >= topic.partitions.length)
      throw new CallError(
        404,
        'UNKNOWN_PARTITION',
        `There is no ${partitionLabel({ topic: name, partition })}.`,
      );
    const partitions = partition === undefined ? topic.partitions.map((each) => each.partition) : [partition];
    const cursor =
      typeof from === 'object' && 'cursor' in from
        ? decodeCursor(from.cursor)
        : { topicId: topic.id, origin: from, total: 0, lanes: partitions.map((each) => newLane(each)) };
    if (cursor.topicId !== topic.id)
      throw new CallError(
        409,
        'UNKNOWN_TOPIC_ID',
        'The topic was deleted and created again. Start the read again.',
      );
    // All that is in a partition that was added since the tail began is new.
    if (cursor.origin === 'tail')
      for (const added of partitions.slice(cursor.lanes.length)) cursor.lanes.push(newLane(added, 0));
    const reading = new Reading(client, query, cursor, topic);
    await reading.leaders.checkRightToRead();
    return reading;
  }

  private constructor(
    private readonly client: Client,
    private readonly query: Query,
    readonly cursor: Cursor,
    topic: TopicDescription,
  ) {
    this.leaders = new Leaders(client, topic);
  }

  async next(room: Room): Promise<ShownRecord[]> {
    const { host } = this.client;
    const { origin, lanes } = this.cursor;
    await this.place(
      lanes.filter(({ start }) => start === UNKNOWN),
      origin,
    );
    if (origin === 'tail' && !(await this.extend())) {
      await sleep(host.clock, TAIL_WAIT_MS);
      await this.extend();
    }
    const terms = { isBackward: origin === 'newest', deadlineMs: host.clock.monotonicMs() + CALL_MS };
    const scanner = new Scanner(host, { ...terms, search: searchFor(this.query.search), room });
    const trim = (moved: readonly Lane[]): Promise<void> => this.trim(moved);
    return new Merge(host.clock, this.leaders, scanner, { ...terms, limit: this.query.limit, trim }).run(
      lanes,
    );
  }

  /** The ends come first, or a record that arrives between the two questions would be skipped. */
  private async place(lanes: readonly Lane[], origin: Origin): Promise<void> {
    const ends = await this.leaders.lookUp(lanes, 'latest');
    const filled = origin === 'tail' ? [] : lanes.filter((lane) => ends.get(lane) !== 0);
    const isByTime = typeof origin === 'object' && 'timestamp' in origin;
    const starts = await this.leaders.lookUp(filled, isByTime ? origin.timestamp : 'earliest');
    const minOffset = typeof origin === 'object' && 'offset' in origin ? origin.offset : 0;
    for (const [lane, end] of ends) {
      if (this.leaders.unreachable.has(lane)) continue;
      const start = starts.get(lane) ?? UNKNOWN;
      lane.start = start < 0 ? end : Math.min(end, Math.max(start, minOffset));
      lane.end = end;
      this.cursor.total += lane.end - lane.start;
    }
  }

  /** Moves each lane's end to its log's, and says whether there is anything to read. */
  private async extend(): Promise<boolean> {
    const { lanes } = this.cursor;
    for (const [lane, end] of await this.leaders.lookUp(lanes, 'latest')) {
      this.cursor.total += Math.max(0, end - lane.end);
      lane.end = end;
      lane.start = Math.min(lane.start, end);
    }
    return lanes.some(({ start, end }) => start < end);
  }

  /** After retention or an unclean election. A lane that neither explains has a leader that is still catching up. */
  private async trim(lanes: readonly Lane[]): Promise<void> {
    const [starts, ends] = [
      await this.leaders.lookUp(lanes, 'earliest'),
      await this.leaders.lookUp(lanes, 'latest'),
    ];
    for (const lane of lanes) {
      const { start, end } = lane;
      lane.end = Math.min(end, ends.get(lane) ?? end);
      lane.start = Math.min(lane.end, Math.max(start, starts.get(lane) ?? start));
      if (lane.start === start && lane.end === end) this.leaders.unreachable.add(lane);
    }
  }
}
