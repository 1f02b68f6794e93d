// Taking records out of a stored batch. What is left keeps the batch's offset range, producer, sequence range and
// codec, and each record its offset and timestamp, so no reader can tell but by the gaps.
import type { Job, Work } from '@lograft/host';
import { withCodec } from './batch-builder.ts';
import {
  BATCH_HEADER_BYTES,
  type BatchHeader,
  stampCodec,
  stampProducer,
  stampRemainder,
} from './batch-header.ts';
import { asBuffer } from './bytes.ts';
import { type Codec, codecOf } from './compression.ts';
import { timestampAt } from './read-records.ts';
import { rebaseTimestamps } from './rebase-timestamps.ts';
import { NO_TIMESTAMP } from './record.ts';
import type { RecordCursor } from './record-cursor.ts';

/** Nobody waits for this work, so it keeps the event loop for less time than a request's may. */
const MAX_INLINE_REPACKED_BYTES = 8 * 1024;

interface Repack {
  /** Uncompressed. It may be changed in place. */
  readonly batch: Uint8Array;
  readonly codec: Codec;
  readonly newBaseTimestamp: number | undefined;
}

export const repackJob: Job<Repack, Uint8Array> = {
  name: 'repack-batch',
  run({ batch, codec, newBaseTimestamp }) {
    const bytes = asBuffer(batch);
    const rebased = newBaseTimestamp === undefined ? bytes : rebaseTimestamps(bytes, newBaseTimestamp);
    if (codec === 'none') stampCodec(rebased, 0);
    return withCodec(rebased, codec);
  },
};

/** The batch's header with no records behind it, as Kafka writes one: uncompressed, with its greatest timestamp. */
export function emptied(batch: Buffer, header: BatchHeader): Buffer {
  const empty = Buffer.from(batch.subarray(0, BATCH_HEADER_BYTES));
  stampRemainder(empty, { recordCount: 0, maxTimestamp: header.maxTimestamp, hasDeleteHorizon: false });
  stampCodec(empty, 0);
  return empty;
}

/** A copy of a transaction's batch that no longer depends on its marker. */
export function withoutTransaction(batch: Buffer, header: BatchHeader): Buffer {
  const copy = Buffer.from(batch);
  stampProducer(copy, { ...header, isTransactional: false });
  return copy;
}

/**
 * Gathers the records to keep of one batch after another, in one buffer. The caller steps the cursor, and so may
 * pause between any two records.
 */
export class BatchFilter {
  keptCount = 0;
  private keptBytes = 0;
  private maxTimestamp = NO_TIMESTAMP;
  private hasTombstone = false;
  /** Whether `memory` holds this batch's records. Until one is passed over, nothing needs to move. */
  private isCopied = false;
  private memory = Buffer.alloc(0);

  constructor(private readonly work: Work) {}

  begin(): void {
    this.keptCount = this.keptBytes = 0;
    this.maxTimestamp = NO_TIMESTAMP;
    this.hasTombstone = this.isCopied = false;
  }

  /** Keeps the record that the cursor is at. */
  keep(records: RecordCursor, header: BatchHeader): void {
    const { start, end } = records;
    if (start !== this.keptBytes) {
      this.copy(records);
      this.memory.copyWithin(
        BATCH_HEADER_BYTES + this.keptBytes,
        BATCH_HEADER_BYTES + start,
        BATCH_HEADER_BYTES + end,
      );
    }
    this.keptBytes += end - start;
    this.keptCount += 1;
    this.maxTimestamp = Math.max(this.maxTimestamp, timestampAt(records, header));
    if (records.isTombstone || header.isControl) this.hasTombstone = true;
  }

  /**
   * The batch of the kept records, of which there must be one, lent until `begin`. It is `batch` itself if nothing
   * changes. A batch that keeps a tombstone or marker gets the delete horizon, if one is given; one that keeps none
   * loses its own, so that a header tells whether there is anything to come back for.
   */
  finish(
    batch: Buffer,
    header: BatchHeader,
    records: RecordCursor,
    deleteHorizonMs: number | undefined,
  ): Buffer | Promise<Buffer> {
    const newBaseTimestamp = this.hasTombstone ? deleteHorizonMs : undefined;
    const hasDeleteHorizon = newBaseTimestamp !== undefined || (this.hasTombstone && header.hasDeleteHorizon);
    const hasSameHorizon = newBaseTimestamp === undefined && hasDeleteHorizon === header.hasDeleteHorizon;
    if (this.keptCount === header.recordCount && hasSameHorizon) return batch;

    this.copy(records);
    const kept = this.memory.subarray(0, BATCH_HEADER_BYTES + this.keptBytes);
    batch.copy(kept, 0, 0, BATCH_HEADER_BYTES);
    stampRemainder(kept, { recordCount: this.keptCount, maxTimestamp: this.maxTimestamp, hasDeleteHorizon });
    const repack = { batch: kept, codec: codecOf(header) ?? 'none', newBaseTimestamp };
    const isQuick =
      kept.length <= MAX_INLINE_REPACKED_BYTES || (repack.codec === 'none' && newBaseTimestamp === undefined);
    return isQuick ? asBuffer(repackJob.run(repack)) : this.work.run(repackJob, repack).then(asBuffer);
  }

  private copy({ bytes }: RecordCursor): void {
    if (this.isCopied) return;
    const sizeBytes = BATCH_HEADER_BYTES + bytes.length;
    if (this.memory.length < sizeBytes) this.memory = Buffer.allocUnsafeSlow(Math.ceil(1.125 * sizeBytes));
    this.memory.set(bytes, BATCH_HEADER_BYTES);
    this.isCopied = true;
  }
}
