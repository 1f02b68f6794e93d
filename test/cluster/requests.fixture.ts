// Requests about one partition, and their replies cut down to what tests compare.
import {
  buildBatch,
  errorName,
  Fetch,
  InitProducerId,
  ListOffsets,
  OffsetQuery,
  Produce,
  readRecords,
  type ResponseOf,
} from '@lograft/protocol';
import { onTestFinished } from 'vitest';
import { only } from '../support/admin.ts';
import { type ClusterNode, waitFor } from '../support/index.ts';
import { ask, RawConnection } from '../support/raw-connection.ts';

/** Longer than any test waits, so a fetch with this limit that returns did not merely time out. */
export const FOREVER_MS = 600_000;

/** A connection that closes when the test ends. */
export async function connect(port: number) {
  const connection = await RawConnection.open(port);
  onTestFinished(() => connection.close());
  return connection;
}

export function batchOf(values: string[], options: Parameters<typeof buildBatch>[1] = {}) {
  const timestamp = Date.now();
  const records = values.map((value) => ({ key: null, value: Buffer.from(value), timestamp }));
  return buildBatch(records, options);
}

export function produceRequest(name: string, records: Buffer, { acks = -1, partition = 0 } = {}) {
  const partitionData = [{ index: partition, records }];
  return { acks, timeoutMs: 30_000, topicData: [{ name, partitionData }] };
}

export function produceResult({ responses }: ResponseOf<typeof Produce>) {
  const result = only(only(responses).partitionResponses);
  return { ...result, error: errorName(result.errorCode) };
}

export async function produce(
  broker: ClusterNode,
  topic: string,
  records: Buffer,
  { version = 11, acks = -1, partition = 0 } = {},
) {
  const request = produceRequest(topic, records, { acks, partition });
  return produceResult(await ask(broker, Produce, version, request));
}

export function fetchRequest(
  topic: string,
  fetchOffset: number,
  {
    partitions = [0],
    maxWaitMs = 0,
    minBytes = 1,
    maxBytes = 50_000_000,
    partitionMaxBytes = 50_000_000,
    currentLeaderEpoch = -1,
  } = {},
) {
  const wanted = { fetchOffset, partitionMaxBytes, currentLeaderEpoch };
  const topics = [{ topic, partitions: partitions.map((partition) => ({ partition, ...wanted })) }];
  return { maxWaitMs, minBytes, maxBytes, topics };
}

export function fetchResults({ responses }: ResponseOf<typeof Fetch>) {
  return responses
    .flatMap(({ partitions }) => partitions)
    .map((result) => ({ ...result, error: errorName(result.errorCode) }));
}

/** By version 12, the last that names topics. */
export async function fetch(broker: ClusterNode, ...request: Parameters<typeof fetchRequest>) {
  return only(fetchResults(await ask(broker, Fetch, 12, fetchRequest(...request))));
}

/** The values in whole batches laid end to end. */
export function valuesIn(records: Buffer | null): string[] {
  const values = [];
  for (let rest = records!; rest.length > 0;) {
    const sizeBytes = 12 + rest.readInt32BE(8);
    for (const { value } of readRecords(rest.subarray(0, sizeBytes))) values.push(String(value));
    rest = rest.subarray(sizeBytes);
  }
  return values;
}

export async function listOffset(
  broker: ClusterNode,
  name: string,
  timestamp: number = OffsetQuery.LATEST,
  { version = 7, currentLeaderEpoch = -1 } = {},
) {
  const partitions = [{ partitionIndex: 0, timestamp, currentLeaderEpoch }];
  const request = { replicaId: -1, topics: [{ name, partitions }] };
  const result = only(only((await ask(broker, ListOffsets, version, request)).topics).partitions);
  return { ...result, error: errorName(result.errorCode) };
}

export async function newProducer(broker: ClusterNode) {
  const request = { transactionalId: null, transactionTimeoutMs: 60_000 };
  const { producerId, producerEpoch } = await waitFor(
    'a producer id',
    () => ask(broker, InitProducerId, 4, request),
    { until: ({ errorCode }) => errorCode === 0 },
  );
  return { producerId, producerEpoch };
}
