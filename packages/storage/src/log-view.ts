// Reading a log whose segments may be deleted, swapped or truncated while the read waits for the disk.
import { readBatchHeader } from '@lograft/protocol';
import type { LogContents } from './log-contents.ts';
import { LogReader, type ReaderHome } from './log-reader.ts';
import { NO_CHUNKS, type Tail } from './tail-cache.ts';
import type { LogSlice, ReadRange } from './types.ts';

/** Lasts as long as its contents do. */
export class LogView {
  private readonly reader: LogReader;

  constructor(
    private readonly contents: LogContents,
    home: ReaderHome,
    private readonly tail: Tail,
    /** Resolves once no segment is between being retired and being replaced. */
    private readonly whenSettled: () => Promise<void>,
  ) {
    this.reader = new LogReader(contents, home);
  }

  read(range: ReadRange): Promise<LogSlice> {
    if (!this.covers(range)) return Promise.resolve(NO_CHUNKS);
    const cached = this.tail.read(range);
    return cached === undefined ? this.readFiles(range) : Promise.resolve(cached);
  }

  private covers({ offset, limitOffset }: ReadRange): boolean {
    const { isRetired, startOffset, endOffset } = this.contents;
    return !isRetired && offset >= startOffset && offset < Math.min(limitOffset, endOffset);
  }

  private async readFiles(range: ReadRange): Promise<LogSlice> {
    const slice = await this.reader.read(range);
    if (slice === undefined) {
      if (this.covers(range)) await this.whenSettled();
      return this.read(range);
    }
    const maxBytes = range.maxBytes - slice.sizeBytes;
    if (maxBytes <= 0 || range.offset > this.contents.gapsEndOffset || !holdsOnlyEmptyBatches(slice))
      return slice;
    // KafkaJS does not move past a reply that has no record, so the read goes on into the next segment.
    try {
      return joined(slice, await this.read({ ...range, offset: slice.endOffset, maxBytes }));
    } catch (error) {
      slice.release();
      throw error;
    }
  }
}

function holdsOnlyEmptyBatches({ chunks }: LogSlice): boolean {
  for (const chunk of chunks) {
    for (let at = 0; at < chunk.length;) {
      const { recordCount, sizeBytes } = readBatchHeader(chunk, at);
      if (recordCount > 0) return false;
      at += sizeBytes;
    }
  }
  return chunks.length > 0;
}

function joined(first: LogSlice, second: LogSlice): LogSlice {
  return {
    chunks: [...first.chunks, ...second.chunks],
    sizeBytes: first.sizeBytes + second.sizeBytes,
    endOffset: Math.max(first.endOffset, second.endOffset),
    release() {
      first.release();
      second.release();
    },
  };
}
