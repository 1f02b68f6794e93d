import { readBatchHeader } from '@lograft/protocol';
import { type FindInBatch, greatestTimestampIn, type TimestampMatch } from '@lograft/storage';
import type { Bookies } from '../client/bookies.ts';
import { isSnapshot, payloadOf } from '../entry.ts';
import { scan, seek, type Span } from './ledger-scan.ts';

/** One search by time, among a chain's records from its start on. Timestamps need not rise. */
export class TimeSearch {
  private readonly spans: readonly Span[];

  constructor(
    private readonly bookies: Bookies,
    spans: readonly Span[],
    private readonly startOffset: number,
    private readonly findInBatch: FindInBatch,
  ) {
    this.spans = spans.filter(({ summary }) => summary.sizeBytes > 0 && summary.endOffset > startOffset);
  }

  async firstAtOrAfter(timestamp: number): Promise<TimestampMatch | undefined> {
    for (const span of this.spans) {
      if (span.summary.maxTimestamp < timestamp) continue;
      // The first batch is the one, unless the late timestamp belongs to a deleted record.
      for await (const batch of this.batchesFrom(span, timestamp)) {
        const found = await this.findInBatch(batch, timestamp, this.startOffset);
        if (found !== undefined) return { ...found, leaderEpoch: span.ledger.leaderEpoch };
      }
    }
    return undefined;
  }

  async firstOfGreatest(): Promise<TimestampMatch | undefined> {
    const [first, ...rest] = this.spans;
    if (first === undefined) return undefined;
    let greatest = rest.reduce((most, { summary }) => Math.max(most, summary.maxTimestamp), -1);
    const match = await this.firstAtOrAfter(Math.max(greatest, first.summary.maxTimestamp));
    if (match !== undefined) return match;
    // The greatest was deleted, so what is left of its ledger has to be read.
    for await (const batch of this.batchesFrom(first, -1)) {
      greatest = await greatestTimestampIn(readBatchHeader(batch), this.startOffset, greatest, (timestamp) =>
        this.findInBatch(batch, timestamp, this.startOffset),
      );
    }
    return this.firstAtOrAfter(greatest);
  }

  /** Leaves out those that come before the start, or before the ledger's first with so late a timestamp. */
  private async *batchesFrom(span: Span, timestamp: number): AsyncGenerator<Buffer> {
    const firstEntry = await seek(
      this.bookies,
      span,
      ({ maxTimestamp, endOffset }) => maxTimestamp >= timestamp && endOffset > this.startOffset,
    );
    for await (const run of scan(this.bookies, span, firstEntry)) {
      for (const entry of run) if (!isSnapshot(entry)) yield payloadOf(entry);
    }
  }
}
