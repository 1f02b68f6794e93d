// The entries of Kafka's two index files. Both name a batch by its last offset, less the segment's base offset.
import { readInt64, writeInt64 } from '@lograft/protocol';

/** Relative offsets and positions are stored as signed 32-bit integers. */
export const MAX_INDEXED_VALUE = 2 ** 31 - 1;

export interface EntryLayout<Entry> {
  readonly suffix: '.index' | '.timeindex';
  readonly sizeBytes: number;
  read(bytes: Buffer, at: number, baseOffset: number): Entry;
  write(bytes: Buffer, at: number, baseOffset: number, entry: Entry): void;
}

/** The batch whose last offset is `offset` starts at `position`. */
export interface OffsetIndexEntry {
  readonly offset: number;
  readonly position: number;
}

/** The batch whose last offset is `offset` is the first in its segment to reach `timestamp`. */
export interface TimeIndexEntry {
  readonly timestamp: number;
  readonly offset: number;
}

export const offsetEntries: EntryLayout<OffsetIndexEntry> = {
  suffix: '.index',
  sizeBytes: 8,
  read: (bytes, at, baseOffset) => ({
    offset: baseOffset + bytes.readInt32BE(at),
    position: bytes.readInt32BE(at + 4),
  }),
  write(bytes, at, baseOffset, { offset, position }) {
    bytes.writeInt32BE(offset - baseOffset, at);
    bytes.writeInt32BE(position, at + 4);
  },
};

export const timeEntries: EntryLayout<TimeIndexEntry> = {
  suffix: '.timeindex',
  sizeBytes: 12,
  read: (bytes, at, baseOffset) => ({
    timestamp: readInt64(bytes, at),
    offset: baseOffset + bytes.readInt32BE(at + 8),
  }),
  write(bytes, at, baseOffset, { timestamp, offset }) {
    writeInt64(bytes, timestamp, at);
    bytes.writeInt32BE(offset - baseOffset, at + 8);
  },
};
