// Reading a topic straight from its leaders.
import { AbortedTransactions } from '@lograft/client';
import { quote, type TopicState } from '@lograft/metadata';
import type { Read, StableRead } from '@lograft/partition';
import { readBatchHeader, readRecords, type Refusal } from '@lograft/protocol';
import type { ReadOptions, StoredRecord } from '../types.ts';
import { type Call, expectThat, Obstacle } from './call.ts';
import { awaitCommits } from './commits.ts';
import { assignmentOf, type Lead, leadOf, topicNamed } from './partitions.ts';

const READ_BYTES = 1024 * 1024;

export async function readTopic(
  call: Call,
  topic: TopicState,
  options: ReadOptions,
): Promise<StoredRecord[]> {
  const byPartition: StoredRecord[][] = [];
  for (const index of indexesOf(topic, options)) {
    await awaitCommits(call, topic, index);
    const read = async (): Promise<StoredRecord[]> =>
      readPartition(call, await leadOf(call, topic, index), options, 0, Infinity);
    byPartition.push(await call.until(read));
  }
  return byPartition.flat();
}

export function waitForRecords(
  call: Call,
  name: string,
  count: number,
  options: ReadOptions,
): Promise<StoredRecord[]> {
  let last = { marks: '', count: 0 };
  call.topic = name;
  return call.until(async () => {
    expectThat(call.fleet.image.topicNamed(name) !== undefined, `the cluster has no topic ${quote(name)}`);
    const topic = topicNamed(call, name);
    const leads: Lead[] = [];
    for (const index of indexesOf(topic, options)) leads.push(await leadOf(call, topic, index));
    const ranges = leads.map((lead) => [lead.partition.startOffset, readableEnd(lead, options)] as const);
    const shortfall = (found: number): string => `${name} has ${found} of the ${count} records`;
    // Reading everything at each look would starve the brokers that are to bring the rest.
    const atMost = ranges.reduce((sum, [start, end]) => sum + end - start, 0);
    expectThat(atMost >= count || call.isDue, `${name} has fewer than ${count} records`);
    const marks = `${topic.id} ${ranges.join()}`;
    expectThat(marks !== last.marks, shortfall(last.count));
    const byPartition: StoredRecord[][] = [];
    for (const lead of leads) byPartition.push(await readPartition(call, lead, options, 0, Infinity));
    const records = byPartition.flat();
    last = { marks, count: records.length };
    expectThat(records.length >= count, shortfall(records.length));
    return records;
  });
}

/** From `fromOffset` or the log's start, until it has `enough` or more. */
export async function readPartition(
  call: Call,
  lead: Lead,
  options: ReadOptions,
  fromOffset: number,
  enough: number,
): Promise<StoredRecord[]> {
  const { name, leader, partition, assignment } = lead;
  const records: StoredRecord[] = [];
  const endOffset = readableEnd(lead, options);
  for (
    let offset = Math.max(fromOffset, partition.startOffset);
    offset < endOffset && records.length < enough;
  ) {
    const range = { offset, maxBytes: READ_BYTES, atLeastOne: true };
    const read = await call.ask<(Read & Partial<StableRead>) | Refusal>(leader, () =>
      isCommittedOnly(options) ? partition.readStable(range) : partition.read(range),
    );
    if (!read.ok) throw new Obstacle(`${name} cannot be read: ${read.error}`);
    // A copy, as the broker reuses its own memory.
    const bytes = Buffer.concat(read.batches.chunks);
    read.batches.release();
    expectThat(bytes.length > 0, `compaction is replacing a segment of ${name}`);
    const aborted = new AbortedTransactions(read.aborted ?? []);
    for (let position = 0; position < bytes.length;) {
      const header = readBatchHeader(bytes.subarray(position));
      const batch = bytes.subarray(position, (position += header.sizeBytes));
      if (aborted.covers(header) || header.isControl) continue;
      for (const record of readRecords(batch))
        if (record.offset >= offset)
          records.push({ partition: assignment.index, ...record, headers: [...record.headers] });
    }
    offset = read.batches.endOffset;
  }
  return records;
}

function indexesOf(topic: TopicState, { partition }: ReadOptions): number[] {
  return partition === undefined ? [...topic.partitions.keys()] : [assignmentOf(topic, partition).index];
}

function isCommittedOnly({ isolationLevel }: ReadOptions): boolean {
  return isolationLevel !== 'read_uncommitted';
}

function readableEnd({ partition }: Lead, options: ReadOptions): number {
  return (isCommittedOnly(options) ? partition.lastStableOffset : partition.highWatermark).offset;
}
