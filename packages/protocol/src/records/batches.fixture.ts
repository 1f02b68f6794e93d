import type { Work } from '@lograft/host';
import fc from 'fast-check';
import { buildBatch } from './batch-builder.ts';
import { BATCH_HEADER_BYTES, readBatchHeader, stampCodec } from './batch-header.ts';
import { checkRecords } from './check-records.ts';
import { type Codec, CODECS } from './compression.ts';
import { recordJobs } from './record-jobs.ts';

export const MIB = 1024 * 1024;

export const runs = (numRuns: number) => ({
  seed: 20,
  numRuns: process.env.LOGRAFT_TEST_FULL ? numRuns * 20 : numRuns,
});

/** Serves the listed jobs only, and clones what goes in and out as a thread boundary does. */
export const threadLikeWork: Work = {
  async run(job, input) {
    if (!recordJobs.some(({ name }) => name === job.name)) throw new Error(`${job.name} is not served`);
    return structuredClone(job.run(structuredClone(input)));
  },
};

export const check = (batch: Buffer, maxBytes = 128 * MIB) =>
  checkRecords(threadLikeWork, batch, readBatchHeader(batch), maxBytes);

export const record = (value: Uint8Array | string, timestamp = 1000) => ({
  key: null,
  value: Buffer.from(value),
  timestamp,
});

/** A sound header in front of any bytes at all. */
export function batchAround(payload: Buffer, recordCount = 1, codec: Codec | number = 'none') {
  const header = buildBatch(Array.from({ length: recordCount }, () => record('')));
  const batch = Buffer.concat([header.subarray(0, BATCH_HEADER_BYTES), payload]);
  stampCodec(batch, typeof codec === 'number' ? codec : CODECS.indexOf(codec));
  return batch;
}

const bytes = fc.option(
  fc
    .tuple(fc.uint8Array({ maxLength: 30 }), fc.constantFrom(1, 1, 1, 5, 400))
    .map(([piece, times]) => Buffer.alloc(piece.length * times, piece.length > 0 ? piece : 0)),
);

export const anyRecords = fc.array(
  fc.record(
    {
      key: bytes,
      value: bytes,
      headers: fc.array(
        fc.record({ key: fc.string({ unit: 'grapheme' }), value: bytes }, { noNullPrototype: true }),
        { maxLength: 3 },
      ),
      timestamp: fc.oneof(fc.constant(-1), fc.nat(300), fc.integer({ min: 0, max: 2 ** 53 - 2 })),
    },
    { noNullPrototype: true },
  ),
  { minLength: 1, maxLength: 12 },
);
