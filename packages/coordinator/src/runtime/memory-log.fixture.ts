// A partition in memory, whose commits and failures a test controls.
import { type Partition, Watermark } from '@lograft/partition';
import { buildBatch, readRecords, type Refusal, stampPosition } from '@lograft/protocol';
import type { EncodedRecord } from './record-type.ts';

export class MemoryLog {
  batches: { offset: number; records: EncodedRecord[] }[] = [];
  endOffset = 0;
  highWatermark = new Watermark(0);
  isCommitting = true;
  failure: Refusal | undefined;
  emptyReadCount = 0;

  add(records: EncodedRecord[]) {
    this.batches.push({ offset: this.endOffset, records });
    this.endOffset += records.length;
    if (this.isCommitting) this.commit();
  }

  commit() {
    this.highWatermark.advanceTo(this.endOffset);
  }

  /** Keeps the newest record of each key, unless it is a tombstone. */
  compact() {
    const all = this.batches.flatMap(({ offset, records }) =>
      records.map((record, index) => ({ offset: offset + index, records: [record] })),
    );
    const newest = new Map(all.map((batch) => [batch.records[0]!.key.toString('hex'), batch]));
    const kept = new Set(newest.values());
    this.batches = all.filter((batch) => kept.has(batch) && batch.records[0]!.value !== null);
  }

  lead(leaderEpoch: number) {
    const endOffset = () => this.endOffset;
    const { highWatermark } = this;
    return {
      leaderEpoch,
      startOffset: 0,
      get endOffset() {
        return endOffset();
      },
      highWatermark,
      append: async ({ bytes }) => {
        if (this.failure) return this.failure;
        this.add(Array.from(readRecords(bytes), ({ key, value }) => ({ key: key!, value })));
        return { ok: true, endOffset: this.endOffset };
      },
      read: async (range) => {
        // As in a real log, some batch always marks the end.
        const end = { offset: this.endOffset - 1, records: [{ key: null, value: null }] };
        const { offset, records } = this.batches.find((batch) => batch.offset >= range.offset) ?? end;
        const batch = buildBatch(records.map((record) => ({ ...record, timestamp: 0 })));
        stampPosition(batch, offset, 0);
        const isEmpty = offset >= highWatermark.offset || this.emptyReadCount-- > 0;
        return { ok: true, batches: { chunks: isEmpty ? [] : [batch], release() {} } };
      },
    } as Partition;
  }
}
