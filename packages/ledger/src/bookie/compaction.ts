// Copies what is still needed from sparse entry logs into a new one.
import type { Pacer } from '@lograft/storage';
import { type Checkpointer, MAX_LOG_ROWS } from './checkpointer.ts';
import { type EntryLog, LOG_HEAD } from './entry-log.ts';
import type { EntryReader } from './entry-reader.ts';
import { entryIn, RECORD_HEADER_BYTES, recordHeader } from './record.ts';

/** Each start begins a log, and each compaction leaves one. This many, each under this share of a full one, are merged. */
const SMALL_LOGS = 8;
const WRITE_BYTES = 4 * 1024 * 1024;

export interface CompactionLimits {
  readonly liveRatio: number;
  readonly entryLogBytes: number;
  readonly roomBytes: number;
}

/** The sparsest first, as many as fit in one log. */
export function chooseSources(
  logs: readonly EntryLog[],
  activeLog: EntryLog | undefined,
  { liveRatio, entryLogBytes, roomBytes }: CompactionLimits,
): EntryLog[] {
  const rated = logs.map((log) => {
    const { liveBytes, sizeBytes, rowCount } = log;
    const isSmall =
      log !== activeLog && sizeBytes < entryLogBytes / SMALL_LOGS && rowCount < MAX_LOG_ROWS / SMALL_LOGS;
    return { log, liveBytes, rowCount, isSmall, ratio: liveBytes / (sizeBytes - LOG_HEAD.length) };
  });
  const isMerging = rated.filter(({ isSmall }) => isSmall).length >= SMALL_LOGS;
  const isWasteful = ({ log, ratio }: (typeof rated)[number]): boolean =>
    log.isIndexDamaged || ratio < liveRatio;
  const chosen: typeof rated = [];
  let [totalBytes, totalRows] = [0, 0];
  for (const each of rated.sort((a, b) => a.ratio - b.ratio)) {
    if (!isWasteful(each) && !(isMerging && each.isSmall)) continue;
    const [bytes, rows] = [totalBytes + each.liveBytes, totalRows + each.rowCount];
    if (bytes > roomBytes || (chosen.length > 0 && (bytes > entryLogBytes || rows > MAX_LOG_ROWS))) continue;
    chosen.push(each);
    [totalBytes, totalRows] = [bytes, rows];
  }
  return chosen.length > 1 || chosen.some(isWasteful) ? chosen.map(({ log }) => log) : [];
}

/** Drops no copy of a ledger that is kept: a damaged one is mended from another if it can be, and else copied as it is. */
export async function compact(
  sources: readonly EntryLog[],
  { checkpointer, reader, pacer }: { checkpointer: Checkpointer; reader: EntryReader; pacer: Pacer },
): Promise<void> {
  await checkpointer.stopAppendingTo(sources);
  const spans = sources.flatMap((log) => [...log.spans.values()]);
  spans.sort((a, b) => a.ledgerId - b.ledgerId || a.firstEntry - b.firstEntry);
  const extension = checkpointer.beginLog();
  let pending: Buffer[] = [];
  let pendingBytes = 0;
  try {
    for (const span of spans) {
      const { log, ledgerId } = span;
      for await (const copies of log.chunksOf(span)) {
        const records = await log.read(copies);
        let chunkBytes = 0;
        for (const [at, { entryId }] of copies.entries()) {
          const record = records[at] ?? Buffer.alloc(0);
          const found = entryIn(record, ledgerId, entryId) ?? (await reader.read(ledgerId, [entryId], 0))[0];
          const bytes = typeof found === 'object' ? found.bytes : record.subarray(RECORD_HEADER_BYTES);
          pending.push(recordHeader(ledgerId, entryId, bytes.length), bytes);
          extension.add(ledgerId, entryId, RECORD_HEADER_BYTES + bytes.length);
          chunkBytes += record.length;
        }
        await pacer.throttle(chunkBytes);
        if ((pendingBytes += chunkBytes) < WRITE_BYTES) continue;
        await extension.write(pending);
        [pending, pendingBytes] = [[], 0];
      }
    }
    await extension.write(pending);
    (await extension.finish())();
  } catch (error) {
    await extension.abandon();
    throw error;
  }
  extension.log.releaseTables();
  await checkpointer.replace(sources, extension.log);
}
