// The client of the compaction benchmark: raw requests, so that no client's batching hides the broker's pauses.
import {
  BatchBuilder,
  buildBatch,
  errorName,
  Fetch,
  Produce,
  readBatchHeader,
  readRecords,
} from '@lograft/protocol';
import { only } from '../test/support/admin.ts';
import type { ClusterNode } from '../test/support/index.ts';
import { RawConnection } from '../test/support/raw-connection.ts';

export const KEYED = {
  topic: 'keyed',
  records: 10_000_000,
  keys: 1_000_000,
  keyBytes: 16,
  valueBytes: 100,
} as const;
export const PROBE = {
  topic: 'probe',
  requestsPerSecond: 1000,
  recordsPerRequest: 10,
  recordBytes: 1024,
} as const;

/** The default of Java's producer. */
const BATCH_BYTES = 16 * 1024;
const MAX_IN_FLIGHT = 16;
const FETCH_BYTES = 1024 * 1024;
const PRODUCE_VERSION = 9;

export interface Latency {
  readonly requests: number;
  readonly p50Ms: number;
  readonly p99Ms: number;
  readonly maxMs: number;
}

/** A key ends in its index, and a value in its offset. */
function numbered(bytes: Buffer, number: number): Buffer {
  bytes.writeInt32BE(number, bytes.length - 4);
  return bytes;
}

const numberIn = (bytes: Buffer | null): number => bytes?.readInt32BE(bytes.length - 4) ?? -1;

/** Writes every key once, and then keys at random, so that the newest values lie all over the log. */
export function fill(node: ClusterNode): Promise<{ newestOffsets: Int32Array; storedBytes: number }> {
  return withConnection(node, async (connection) => {
    const newestOffsets = new Int32Array(KEYED.keys);
    const [key, value] = [Buffer.alloc(KEYED.keyBytes, 'k'), Buffer.alloc(KEYED.valueBytes, 'v')];
    let [storedBytes, inFlight] = [0, 0];
    for (let offset = 0; offset < KEYED.records;) {
      const builder = new BatchBuilder();
      const timestamp = Date.now();
      for (; offset < KEYED.records; offset++) {
        const index = offset < KEYED.keys ? offset : Math.floor(Math.random() * KEYED.keys);
        if (
          !builder.append(
            { key: numbered(key, index), value: numbered(value, offset), timestamp },
            BATCH_BYTES,
          )
        )
          break;
        newestOffsets[index] = offset;
      }
      storedBytes += builder.sizeBytes;
      send(connection, KEYED.topic, builder.finish());
      if (inFlight === MAX_IN_FLIGHT) await acknowledgement(connection);
      else inFlight += 1;
    }
    for (; inFlight > 0; inFlight--) await acknowledgement(connection);
    return { newestOffsets, storedBytes };
  });
}

/** Sends at a fixed rate without waiting for replies, so a stall counts against every request that it holds up. */
export function probe(node: ClusterNode, until: Promise<unknown>): Promise<Latency> {
  return withConnection(node, async (connection) => {
    const record = { key: null, value: Buffer.alloc(PROBE.recordBytes, 'x'), timestamp: Date.now() };
    const batch = buildBatch(Array.from({ length: PROBE.recordsPerRequest }, () => record));
    const delaysMs: number[] = [];
    const startMs = performance.now();
    let replies: Promise<unknown> = Promise.resolve();
    let sentCount = 0;
    const sendDue = (): void => {
      for (; sentCount < ((performance.now() - startMs) * PROBE.requestsPerSecond) / 1000; sentCount++) {
        const sentMs = performance.now();
        send(connection, PROBE.topic, batch);
        replies = replies
          .then(() => acknowledgement(connection))
          .then(() => delaysMs.push(performance.now() - sentMs));
        // Reported below, once the sending has stopped.
        replies.catch(() => {});
      }
    };
    const sending = setInterval(sendDue, 1);
    await until.finally(() => clearInterval(sending));
    await replies;

    delaysMs.sort((a, b) => a - b);
    const percentileMs = (percent: number): number =>
      delaysMs[Math.ceil((delaysMs.length * percent) / 100) - 1] ?? NaN;
    return {
      requests: delaysMs.length,
      p50Ms: percentileMs(50),
      p99Ms: percentileMs(99),
      maxMs: percentileMs(100),
    };
  });
}

/** Fails unless the topic holds the newest value of every key, at its offset, and nothing else. */
export function verify(node: ClusterNode, newestOffsets: Int32Array): Promise<void> {
  return withConnection(node, async (connection) => {
    let count = 0;
    for (let fetchOffset = 0; fetchOffset < KEYED.records;) {
      const bytes = await fetchFrom(connection, fetchOffset);
      for (let position = 0; position < bytes.length;) {
        const { sizeBytes, lastOffset } = readBatchHeader(bytes, position);
        for (const { offset, key, value } of readRecords(bytes.subarray(position, position + sizeBytes))) {
          if (offset < fetchOffset || newestOffsets[numberIn(key)] !== offset || numberIn(value) !== offset) {
            throw new Error(`Offset ${offset} does not hold the newest value of its key.`);
          }
          fetchOffset = offset + 1;
          count += 1;
        }
        position += sizeBytes;
        fetchOffset = lastOffset + 1;
      }
    }
    if (count !== KEYED.keys) throw new Error(`${count} of the ${KEYED.keys} keys are left.`);
  });
}

async function fetchFrom(connection: RawConnection, fetchOffset: number): Promise<Buffer> {
  const topics = [
    { topic: KEYED.topic, partitions: [{ partition: 0, fetchOffset, partitionMaxBytes: FETCH_BYTES }] },
  ];
  const { responses } = await connection.call(Fetch, 12, { maxWaitMs: 0, minBytes: 0, topics });
  const { errorCode, records } = only(only(responses).partitions);
  if (records === null || records.length === 0)
    throw new Error(`Nothing at offset ${fetchOffset}: ${errorName(errorCode)}.`);
  return records;
}

function send(connection: RawConnection, name: string, records: Buffer): void {
  const topicData = [{ name, partitionData: [{ index: 0, records }] }];
  connection.send(Produce, PRODUCE_VERSION, { acks: -1, timeoutMs: 30_000, topicData });
}

async function acknowledgement(connection: RawConnection): Promise<void> {
  const { responses } = await connection.receive(Produce, PRODUCE_VERSION);
  const { errorCode } = only(only(responses).partitionResponses);
  if (errorCode !== 0) throw new Error(`A batch was refused: ${errorName(errorCode)}.`);
}

async function withConnection<Result>(
  { port }: ClusterNode,
  use: (connection: RawConnection) => Promise<Result>,
): Promise<Result> {
  const connection = await RawConnection.open(port);
  return use(connection).finally(() => connection.close());
}
