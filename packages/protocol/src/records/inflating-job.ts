import type { Job, Work } from '@lograft/host';
import { type BatchHeader, readBatchHeader } from './batch-header.ts';
import { asBuffer } from './bytes.ts';
import { InflationLimitError, type RecordRefusal, refusalOf } from './record-error.ts';

/** What inflates to more than this would hold up the event loop for milliseconds. */
const MAX_INLINE_BYTES = 1024 * 1024;
/** A batch larger than this is unlikely to stay within that, and the attempt would be wasted. */
const MAX_INLINE_BATCH_BYTES = MAX_INLINE_BYTES / 2;

interface Input<Argument> {
  readonly batch: Uint8Array;
  readonly maxBytes: number;
  readonly argument: Argument;
}

/** Work on a batch's records, whose cost is unknown until they have been inflated. */
export class InflatingJob<Argument, Output> implements Job<Input<Argument>, Output | RecordRefusal> {
  constructor(
    readonly name: string,
    private readonly perform: (
      batch: Buffer,
      header: BatchHeader,
      maxBytes: number,
      argument: Argument,
    ) => Output,
  ) {}

  run({ batch, maxBytes, argument }: Input<Argument>): Output | RecordRefusal {
    const bytes = asBuffer(batch);
    try {
      return this.perform(bytes, readBatchHeader(bytes), maxBytes, argument);
    } catch (error) {
      return refusalOf(error);
    }
  }

  /** Tries inline under a small limit, and hands to `work` only a batch that passes it. */
  start(
    work: Work,
    batch: Buffer,
    header: BatchHeader,
    maxBytes: number,
    argument: Argument,
  ): Output | RecordRefusal | Promise<Output | RecordRefusal> {
    if (header.codecId === 0 || batch.length <= MAX_INLINE_BATCH_BYTES) {
      try {
        return this.perform(batch, header, Math.min(maxBytes, MAX_INLINE_BYTES), argument);
      } catch (error) {
        if (!(error instanceof InflationLimitError && maxBytes > MAX_INLINE_BYTES)) return refusalOf(error);
      }
    }
    return work.run(this, { batch, maxBytes, argument });
  }
}
