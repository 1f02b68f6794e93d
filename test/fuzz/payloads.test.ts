// Batches as other compressors frame them, damaged anywhere and given a good CRC, on the path that a produce takes.
import { resolveTopicConfig } from '@lograft/metadata';
import { admitBatch } from '@lograft/partition';
import {
  BATCH_HEADER_BYTES,
  buildBatch,
  CODECS,
  readBatchHeader,
  readRecords,
  RecordError,
} from '@lograft/protocol';
import { World } from '@lograft/faults';
import { expect, test } from 'vitest';
import { batchAround, record, threadLikeWork } from '../../packages/protocol/src/records/batches.fixture.ts';
import {
  foreignSegments,
  lz4ToolOutput,
  zstdToolOutput,
} from '../../packages/protocol/src/records/samples.fixture.ts';
import { fuzz, mutate, renewCrc, rethrowUnless } from './mutate.ts';

const LENGTH_AT = 8;
const host = { clock: new World(0).machine('broker').start().clock, work: threadLikeWork };
const config = {
  ...resolveTopicConfig(new Map(), new Map()),
  timestampAfterMaxMs: Infinity,
  maxDecompressedBytes: 2 ** 20,
};

const samples = Object.entries({
  ...Object.fromEntries(
    CODECS.map((codec) => [`our ${codec}`, buildBatch([record('ab'.repeat(90)), record('c')], { codec })]),
  ),
  ...foreignSegments,
  'the lz4 tool': batchAround(lz4ToolOutput, 1, 'lz4'),
  'the zstd tool': batchAround(zstdToolOutput, 1, 'zstd'),
});

test.each(samples)('a damaged batch from %s is refused, or can be read', async (_, segment) => {
  const sound = segment.subarray(0, readBatchHeader(segment).sizeBytes);
  let refusals = 0;
  await fuzz(120, async (random) => {
    const batch = mutate(random, sound);
    if (batch.length < BATCH_HEADER_BYTES) return;
    batch.writeInt32BE(batch.length - LENGTH_AT - 4, LENGTH_AT);
    const admitted = await admitBatch(host, renewCrc(batch), config, true);
    if (admitted.ok) return expect([...readRecords(batch)]).toHaveLength(admitted.header.recordCount);
    refusals++;
    try {
      Array.from(readRecords(batch));
    } catch (error) {
      rethrowUnless(error, RecordError);
    }
  });
  expect(refusals).toBeGreaterThan(20);
});
