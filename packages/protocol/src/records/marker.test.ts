import { expect, test } from 'vitest';
import { buildBatch } from './batch-builder.ts';
import { emptied } from './batch-filter.ts';
import { batchCrc, readBatchHeader, stampControl } from './batch-header.ts';
import { buildMarker, readMarker } from './marker.ts';

const marker = { producerId: 2n ** 62n + 1n, producerEpoch: 3, coordinatorEpoch: 258, isCommit: true };
const markerIn = (batch: Buffer) => readMarker(batch, readBatchHeader(batch));

test("a marker has Kafka's layout", () => {
  const batch = buildMarker(marker, 1000);
  expect(readBatchHeader(batch)).toMatchObject({
    sizeBytes: 78,
    isControl: true,
    isTransactional: true,
    baseSequence: -1,
    crc: batchCrc(batch),
  });
  expect(batch.subarray(61).toString('hex')).toBe('20000000' + '0800000001' + '0c000000000102' + '00');
});

test.each([true, false])('it is read back from among other bytes, with isCommit %s', (isCommit) => {
  const bytes = Buffer.concat([Buffer.alloc(5), buildMarker({ ...marker, isCommit }, 1000), Buffer.alloc(5)]);
  expect(readMarker(bytes, readBatchHeader(bytes, 5), 5)).toEqual({ ...marker, isCommit });
});

test('no other batch is taken for one', () => {
  const withKey = (hex: string) =>
    buildBatch([{ key: Buffer.from(hex, 'hex'), value: Buffer.alloc(6), timestamp: 0 }]);
  const [otherType, shortKey, malformed] = [withKey('00000002'), withKey('0000'), withKey('00000001')];
  for (const batch of [otherType, shortKey, malformed]) stampControl(batch);
  malformed[61] = 0x7e;
  const whole = buildMarker(marker, 0);
  const others = [
    withKey('00000001'),
    otherType,
    shortKey,
    malformed,
    emptied(whole, readBatchHeader(whole)),
  ];
  expect(others.map(markerIn)).toEqual(others.map(() => undefined));
});
