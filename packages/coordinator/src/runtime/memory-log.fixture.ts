// A partition in memory, whose commits and failures a test controls.
import { type AdmittedBatch, type Partition, type ReadRange, Watermark } from '@lograft/partition';
import { buildBatch, readRecords, type Refusal, stampPosition } from '@lograft/protocol';
import type { EncodedRecord } from './record-type.ts';

export class MemoryLog {
  /** A batch of a transaction also keeps its bytes. */
  batches: { offset: number; records: EncodedRecord[]; bytes?: Buffer }[] = [];
  endOffset = 0;
  highWatermark = new Watermark(0);
  isCommitting = true;
  failure: Refusal | undefined;
  emptyReadCount = 0;

  add(records: EncodedRecord[], bytes?: Buffer) {
    this.batches.push({ offset: this.endOffset, records, bytes });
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
      config: {},
      guardWrite: () => ({ ok: true, needsCoordinator: true, coordinatorEpoch: -1 }),
      append: async ({ bytes, header }: AdmittedBatch) => {
        if (this.failure) return this.failure;
        this.add(
          Array.from(readRecords(bytes), ({ key, value }) => ({ key: key!, value })),
          header.isTransactional ? bytes : undefined,
        );
        return { ok: true, endOffset: this.endOffset };
      },
      read: async (range: ReadRange) => {
        // As in a real log, some batch always marks the end.
        const end = { offset: this.endOffset - 1, records: [{ key: null, value: null }], bytes: undefined };
        const { offset, records, bytes } = this.batches.find((batch) => batch.offset >= range.offset) ?? end;
        const batch = bytes ?? buildBatch(records.map((record) => ({ ...record, timestamp: 0 })));
        stampPosition(batch, offset, 0);
        const isEmpty = offset >= highWatermark.offset || this.emptyReadCount-- > 0;
        return { ok: true, batches: { chunks: isEmpty ? [] : [batch], release() {} } };
      },
    } as unknown as Partition;
  }
}
