import type { Job, Work } from '@lograft/host';
import { type BatchHeader, readBatchHeader } from './batch-header.ts';
import { asBuffer } from './bytes.ts';
import { InflationLimitError, type RecordRefusal, refusalOf } from './record-error.ts';

/** What inflates to more than this would hold up the event loop for milliseconds. */
const MAX_INLINE_BYTES = 1024 * 1024;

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
    maxInlineBytes = MAX_INLINE_BYTES,
  ): Output | RecordRefusal | Promise<Output | RecordRefusal> {
    // A larger batch is unlikely to stay within the limit, and the attempt would be wasted.
    if (header.codecId === 0 || batch.length <= maxInlineBytes / 2) {
      try {
        return this.perform(batch, header, Math.min(maxBytes, maxInlineBytes), argument);
      } catch (error) {
        if (!(error instanceof InflationLimitError && maxBytes > maxInlineBytes)) return refusalOf(error);
      }
    }
    return work.run(this, { batch, maxBytes, argument });
  }
}
