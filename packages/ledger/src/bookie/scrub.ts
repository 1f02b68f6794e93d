import type { Pacer } from '@lograft/storage';
import type { EntryLog } from './entry-log.ts';
import type { EntryReader } from './entry-reader.ts';
import { ignoreDiskError } from './failures.ts';
import { entryIn } from './record.ts';

/** Checks every entry of a log. The reader looks for other copies of a bad one, and notes the damage if there is none. */
export async function scrub(log: EntryLog, reader: EntryReader, pacer: Pacer): Promise<void> {
  // As they are now, since each flush to the log replaces them.
  const spans = [...log.spans.values()];
  for (const span of spans) {
    const { ledgerId } = span;
    for await (const copies of log.chunksOf(span)) {
      if (!log.spans.has(ledgerId)) break;
      const records = await log.read(copies).catch(ignoreDiskError);
      for (const [at, { entryId, sizeBytes }] of copies.entries()) {
        const record = records?.[at];
        if (record !== undefined && entryIn(record, ledgerId, entryId) !== undefined) continue;
        await reader.read(ledgerId, [entryId], 0);
        await pacer.throttle(sizeBytes);
      }
      await pacer.throttle(copies.reduce((sum, { sizeBytes }) => sum + sizeBytes, 0));
    }
  }
}
