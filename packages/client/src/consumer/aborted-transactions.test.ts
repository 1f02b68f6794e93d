import { buildBatch, buildMarker } from '@lograft/protocol';
import { expect, test } from 'vitest';
import { setUp } from './consumer.fixture.ts';

const write = (producerId: bigint, value: string, isTransactional = true) =>
  buildBatch([{ key: null, value: Buffer.from(value), timestamp: 0 }], { producerId, isTransactional });
const mark = (producerId: bigint, isCommit: boolean) =>
  buildMarker({ producerId, producerEpoch: 0, coordinatorEpoch: 0, isCommit }, 0);

const LOG = [
  write(1n, 'aborted'),
  write(2n, 'a'),
  write(1n, 'aborted'),
  write(-1n, 'b', false),
  mark(1n, false),
  write(1n, 'c'),
  mark(1n, true),
  write(1n, 'aborted'),
  mark(2n, true),
  mark(1n, false),
];
// Not in order, as some brokers send them.
const ABORTED = [
  { producerId: 1n, firstOffset: 7, markerOffset: 9 },
  { producerId: 1n, firstOffset: 0, markerOffset: 4 },
];

test.each([
  ['read_committed', 2, 'a b c'],
  ['read_committed', LOG.length, 'a b c'],
  ['read_uncommitted', LOG.length, 'aborted a aborted b c aborted'],
])(
  '%s, with %i batches to a fetch, gives %s and reaches the end',
  async (isolationLevel, count, expected) => {
    const { cluster, world, log, consumer } = await setUp({ isolationLevel });
    for (const batch of LOG) log.append(batch);
    cluster.scripts.Fetch = async ({ topics }, serve) => {
      const { fetchOffset } = topics[0].partitions[0];
      const response = await serve();
      Object.assign(response.responses[0].partitions[0], {
        records: Buffer.concat(log.batches.slice(fetchOffset, fetchOffset + count)),
        abortedTransactions: ABORTED.filter(({ markerOffset }) => markerOffset >= fetchOffset),
      });
      return response;
    };
    const values: string[] = [];
    const read = async () => {
      for await (const { records, nextOffset } of consumer.batches({ includeEmpty: true })) {
        values.push(...records.map(({ value }) => String(value)));
        if (nextOffset === LOG.length) break;
      }
    };
    await world.run(read());
    expect(values.join(' ')).toBe(expected);
    for (const api of ['Fetch', 'ListOffsets'])
      expect(cluster.requests(api)[0]?.request.isolationLevel).toBe(
        Number(isolationLevel === 'read_committed'),
      );
  },
);
