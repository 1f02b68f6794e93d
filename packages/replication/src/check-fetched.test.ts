import { buildBatch, ProtocolError, stampPosition } from '@lograft/protocol';
import { expect, test } from 'vitest';
import { checkFetched } from './check-fetched.ts';
import type { LocalCopy } from './local-copy.ts';
import type { Answer } from './replica-fetch.ts';

/** For a log that ends at 10. */
function check(offsets: number[], gapsEndOffset: number) {
  const batches = offsets.map((offset) => {
    const batch = buildBatch([{ key: null, value: null, timestamp: 0 }]);
    stampPosition(batch, offset, 0);
    return batch;
  });
  const copy = { name: 'orders-0', log: { endOffset: 10, lastEpoch: 0 } } as LocalCopy;
  return checkFetched(copy, { records: Buffer.concat(batches), leaderEpoch: 0, gapsEndOffset } as Answer);
}

test("offsets may be skipped only as far as the leader's log is compacted", () => {
  expect(check([10, 11], 0).gapsEndOffset).toBe(0);
  expect(check([12, 15, 16], 15).gapsEndOffset).toBe(15);
  expect(() => check([11], 0)).toThrow(ProtocolError);
  expect(() => check([12, 16], 15)).toThrow(ProtocolError);
});

test('offsets never go back, compacted or not', () => {
  expect(() => check([9], 15)).toThrow(ProtocolError);
  expect(() => check([12, 12], 15)).toThrow(ProtocolError);
});
