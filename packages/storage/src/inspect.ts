// Reads segment files as they are, for people to look at. It changes nothing and needs no lock.
import { type Disk, OperatorError } from '@lograft/host';
import type { BatchHeader } from '@lograft/protocol';
import { BatchCursor, SCAN_WINDOW_BYTES } from './batch-cursor.ts';
import { offsetInName } from './file-names.ts';
import {
  type EntryLayout,
  offsetEntries,
  type OffsetIndexEntry,
  timeEntries,
  type TimeIndexEntry,
} from './index-entries.ts';

/** Above this size, a batch with a wrong CRC is taken for a damaged length and is not loaded. */
const MAX_DAMAGED_BATCH_BYTES = 16 * 1024 * 1024;
const ENTRIES_PER_READ = 4096;

export interface InspectedBatch {
  readonly kind: 'batch';
  readonly position: number;
  readonly header: BatchHeader;
  /** The whole batch, lent until the next item is asked for. */
  readonly bytes: Buffer;
  readonly isCrcValid: boolean;
}

/** The rest of a file, from where it stops making sense. Always the last item. */
export interface TornTail {
  readonly kind: 'torn';
  readonly position: number;
  readonly sizeBytes: number;
}

export type InspectedEntry<Entry> = Entry & { readonly kind: 'entry' };

/** The base offset in the name of a segment's file. */
export function baseOffsetOf(path: string): number {
  const offset = offsetInName(path.slice(Math.max(path.lastIndexOf('/'), path.lastIndexOf('\\')) + 1));
  if (offset === undefined) {
    throw new OperatorError(`The name of ${path} does not start with a base offset of 20 digits.`);
  }
  return offset;
}

export async function* inspectSegment(disk: Disk, path: string): AsyncGenerator<InspectedBatch | TornTail> {
  const file = await disk.open(path, 'read');
  try {
    const sizeBytes = await file.size();
    const cursor = new BatchCursor(file, 0, sizeBytes, SCAN_WINDOW_BYTES);
    for (let header = await cursor.header(); header !== undefined; header = await cursor.header()) {
      const isCrcValid = await cursor.hasValidCrc(header);
      if (!isCrcValid && header.sizeBytes > MAX_DAMAGED_BATCH_BYTES) break;
      const bytes = await cursor.bytes(header);
      if (bytes.length < header.sizeBytes) break;
      yield { kind: 'batch', position: cursor.position, header, bytes, isCrcValid };
      cursor.skip(header);
    }
    const { position } = cursor;
    if (!cursor.isAtEnd) yield { kind: 'torn', position, sizeBytes: sizeBytes - position };
  } finally {
    await file.close();
  }
}

export function inspectOffsetIndex(
  disk: Disk,
  path: string,
): AsyncGenerator<InspectedEntry<OffsetIndexEntry> | TornTail> {
  return inspectIndex(disk, path, offsetEntries);
}

export function inspectTimeIndex(
  disk: Disk,
  path: string,
): AsyncGenerator<InspectedEntry<TimeIndexEntry> | TornTail> {
  return inspectIndex(disk, path, timeEntries);
}

async function* inspectIndex<Entry>(
  disk: Disk,
  path: string,
  layout: EntryLayout<Entry>,
): AsyncGenerator<InspectedEntry<Entry> | TornTail> {
  const baseOffset = baseOffsetOf(path);
  const file = await disk.open(path, 'read');
  try {
    const window = Buffer.allocUnsafe(ENTRIES_PER_READ * layout.sizeBytes);
    for (let position = 0; ; position += window.length) {
      const readBytes = await file.read(window, position);
      let at = 0;
      for (; at + layout.sizeBytes <= readBytes; at += layout.sizeBytes) {
        // Only a first entry can be all zeros. Later, it is the unused part of an index that Kafka preallocated.
        if (window.subarray(at, at + layout.sizeBytes).every((byte) => byte === 0) && position + at > 0)
          return;
        yield { ...layout.read(window, at, baseOffset), kind: 'entry' };
      }
      if (at < readBytes) yield { kind: 'torn', position: position + at, sizeBytes: readBytes - at };
      if (readBytes < window.length) return;
    }
  } finally {
    await file.close();
  }
}
