import { World } from '@lograft/faults';
import { resolveTopicConfig, type TopicConfig } from '@lograft/metadata';
import { batchCrc, buildBatch, CODECS, readBatchHeader } from '@lograft/protocol';
import { describe, expect, test } from 'vitest';
import { admitBatch } from './admission.ts';

const NOW_MS = new World(1).machine('a').start().clock.wallMs();
/** Positions in a batch's header. */
const AT = {
  baseOffset: 7,
  length: 11,
  magic: 16,
  crc: 17,
  flags: 22,
  lastDelta: 26,
  maxTime: 35,
  count: 60,
};

function admit(bytes: Buffer | null, changes: Partial<TopicConfig> = {}, allowsZstd = true) {
  const world = new World(1);
  const config = { ...resolveTopicConfig(new Map(), new Map()), ...changes };
  return world.run(admitBatch(world.machine('a').start(), bytes, config, allowsZstd));
}

const record = (timestamp = NOW_MS) => ({ key: Buffer.from('key'), value: Buffer.from('value'), timestamp });
const sound = (options?: Parameters<typeof buildBatch>[1]) => buildBatch([record(), record()], options);
const timed = (...offsetsMs: number[]) => buildBatch(offsetsMs.map((offsetMs) => record(NOW_MS + offsetMs)));

/** A batch of two records with some bytes changed, and a CRC that matches them. */
function edited(...edits: [position: number, byte: number][]) {
  const bytes = sound();
  for (const [position, byte] of edits) bytes[position] = byte;
  bytes.writeUInt32BE(batchCrc(bytes), AT.crc);
  return bytes;
}

const refused = (error: string, message: RegExp) => ({
  ok: false,
  error,
  message: expect.stringMatching(message),
});

test.each(CODECS)('admits a sound batch in %s without copying or changing it', async (codec) => {
  const bytes = sound({ codec });
  const before = Buffer.from(bytes);
  const admitted = await admit(bytes);
  expect(admitted).toEqual({ ok: true, bytes: before, header: readBatchHeader(before) });
  expect(admitted.ok && admitted.bytes).toBe(bytes);
});

test.each<[string, Buffer | null, string, RegExp]>([
  ['null', null, 'INVALID_RECORD', /no whole/],
  ['less than a header', sound().subarray(0, 60), 'INVALID_RECORD', /no whole/],
  ['an older format', edited([AT.magic, 1]), 'INVALID_RECORD', /format v1/],
  ['a length inside the header', edited([AT.length, 10]), 'CORRUPT_MESSAGE', /shorter than its own/],
  ['a batch cut short', sound().subarray(0, -1), 'INVALID_RECORD', /cut short/],
  ['two batches', Buffer.concat([sound(), sound()]), 'INVALID_RECORD', /only one batch/],
  ['a base offset', edited([AT.baseOffset, 5]), 'INVALID_RECORD', /base offset is 5/],
  ['a wrong CRC', sound().fill(0, AT.crc, AT.crc + 4), 'CORRUPT_MESSAGE', /CRC/],
  ['no record', edited([AT.count, 0]), 'INVALID_RECORD', /no record/],
  ['a gap in offsets', edited([AT.lastDelta, 5]), 'INVALID_RECORD', /2 records but 6 offsets/],
  ['fewer records than declared', edited([AT.lastDelta, 2], [AT.count, 3]), 'INVALID_RECORD', /record/i],
  ['a control batch', edited([AT.flags, 0x20]), 'INVALID_RECORD', /control/],
  ['a transaction with no producer', edited([AT.flags, 0x10]), 'INVALID_RECORD', /no producer id/],
  ["the broker's kind of time", edited([AT.flags, 0x08]), 'INVALID_TIMESTAMP', /Only the broker/],
  [
    'a producer with no sequence',
    sound({ producerId: 1n, producerEpoch: 0 }),
    'INVALID_RECORD',
    /no sequence/,
  ],
])('refuses %s', async (_, bytes, error, message) => {
  expect(await admit(bytes)).toEqual(refused(error, message));
});

test('refuses zstd from a client too old to read it back', async () => {
  expect(await admit(sound({ codec: 'zstd' }), {}, false)).toEqual(
    refused('UNSUPPORTED_COMPRESSION_TYPE', /zstd/),
  );
  expect((await admit(sound({ codec: 'gzip' }), {}, false)).ok).toBe(true);
});

test('admits a batch of exactly max.message.bytes, and not a byte more', async () => {
  const { length } = sound();
  expect((await admit(sound(), { maxMessageBytes: length })).ok).toBe(true);
  expect(await admit(sound(), { maxMessageBytes: length - 1 })).toEqual(
    refused('MESSAGE_TOO_LARGE', /max.message.bytes/),
  );
});

test('admits a batch that inflates to a lot, unless that is past the limit', async () => {
  const bytes = buildBatch([{ ...record(), value: Buffer.alloc(4_000_000) }], { codec: 'gzip' });
  expect((await admit(bytes)).ok).toBe(true);
  expect(await admit(bytes, { maxDecompressedBytes: 3_000_000 })).toMatchObject({ error: 'INVALID_RECORD' });
});

test('only a compacted topic needs a key on every record', async () => {
  const bytes = buildBatch([record(), { ...record(), key: null }]);
  expect((await admit(bytes)).ok).toBe(true);
  expect(await admit(bytes, { compact: true })).toEqual(refused('INVALID_RECORD', /must have a key/));
  expect((await admit(sound(), { compact: true })).ok).toBe(true);
});

describe('time', () => {
  const limits = { timestampBeforeMaxMs: 100, timestampAfterMaxMs: 10 };

  test('is bounded on both sides for every record, not just the first', async () => {
    expect((await admit(timed(0, -100, 10), limits)).ok).toBe(true);
    expect(await admit(timed(0, -101, 0), limits)).toEqual(refused('INVALID_TIMESTAMP', /before.max.ms/));
    expect(await admit(timed(0, 11, 0), limits)).toEqual(refused('INVALID_TIMESTAMP', /after.max.ms/));
  });

  test('may be absent', async () => {
    expect((await admit(buildBatch([record(-1)]), limits)).ok).toBe(true);
  });

  test('in a header that misstates it is corrected, and so is the CRC', async () => {
    const bytes = edited([AT.maxTime + 2, 0]);
    const admitted = await admit(bytes);
    expect(admitted).toMatchObject({ header: { maxTimestamp: NOW_MS, hasLogAppendTime: false } });
    expect(bytes).toEqual(sound());
  });

  test("is the broker's under LogAppendTime, whatever the producer said", async () => {
    const bytes = timed(-5000, 5000);
    const admitted = await admit(bytes, { ...limits, timestampType: 'LogAppendTime' });
    expect(admitted).toMatchObject({ header: readBatchHeader(bytes) });
    expect(readBatchHeader(bytes)).toMatchObject({
      maxTimestamp: NOW_MS,
      hasLogAppendTime: true,
      crc: batchCrc(bytes),
    });
  });
});
