// What a start does: learn what the checkpoint's entry logs hold, and replay the journal from its mark.
import { type LogDisk, readWholeFile } from '@lograft/storage';
import { type Checkpoint, readCheckpoint, salvagingCheckpoint, writeCheckpoint } from './checkpoint-file.ts';
import type { BookieConfig } from './config.ts';
import { EntryLog, type LogParts } from './entry-log.ts';
import { journalPath, journalsAmong, parseLogName } from './file-names.ts';
import type { Holdings } from './holdings.ts';
import { parseJournal } from './journal-frame.ts';
import { entryIn, FENCE_ID, type StoredRecord } from './record.ts';
import type { WriteCache } from './write-cache.ts';

const LOGS_AT_A_TIME = 16;

export interface StoreParts extends LogParts {
  readonly config: BookieConfig;
  readonly salt: number;
  readonly holdings: Holdings;
  readonly cache: WriteCache;
}

interface LastJournal {
  readonly basePosition: number;
  readonly end: number;
  /** Undefined if the file is empty. */
  readonly lastFrame: Buffer | undefined;
}

export interface Replayed extends LastJournal {
  readonly checkpoint: Checkpoint;
  readonly nextLogId: number;
}

export async function replay(parts: StoreParts): Promise<Replayed> {
  const { disk, holdings, config } = parts;
  const [stored, journalNames, listings] = await Promise.all([
    readCheckpoint(disk, config.journalDirectory),
    disk.list(config.journalDirectory),
    Promise.all(config.ledgerDirectories.map(async (path) => ({ path, names: await disk.list(path) }))),
  ]);
  const journals = journalsAmong(journalNames);
  const checkpoint =
    stored ??
    salvagingCheckpoint(
      listings.flatMap(({ names }) => names),
      journals[0] ?? 0,
    );
  holdings.doubtedBelow = checkpoint.doubtedBelow;
  if (stored === undefined) holdings.noteLoss();
  for (const ledgerId of checkpoint.fenced) holdings.fenced.add(ledgerId);

  const files = listings.flatMap(({ path: directory, names }) =>
    names.flatMap((name) => {
      const id = parseLogName(name)?.id;
      return id === undefined ? [] : [{ id, directory, path: `${directory}/${name}` }];
    }),
  );
  await loadLogs(parts, checkpoint, new Map(files.map(({ id, directory }) => [id, directory])));
  const last = await replayJournal(parts, checkpoint.mark, journals);

  // The steps below remove the signs of a loss.
  if (holdings.doubtedBelow > checkpoint.doubtedBelow)
    await writeCheckpoint(disk, config.journalDirectory, {
      ...checkpoint,
      doubtedBelow: holdings.doubtedBelow,
    });
  await settleJournal(disk, config.journalDirectory, last);
  const needed = new Set([...holdings.logs].flatMap((log) => [log.file.path, log.indexPath]));
  for (const { path } of files) if (!needed.has(path)) await disk.remove(path);
  await removeJournalsBefore(disk, config.journalDirectory, checkpoint.mark, journals);
  const nextLogId = [...files, ...checkpoint.logs].reduce((next, { id }) => Math.max(next, id + 1), 0);
  return { ...last, checkpoint, nextLogId };
}

export async function removeJournalsBefore(
  disk: LogDisk,
  directory: string,
  mark: number,
  journals: readonly number[],
): Promise<void> {
  for (const position of journals) if (position < mark) await disk.remove(journalPath(directory, position));
}

async function loadLogs(
  parts: StoreParts,
  { logs }: Checkpoint,
  directoryById: ReadonlyMap<number, string>,
): Promise<void> {
  const load = async ({ id, sizeBytes }: Checkpoint['logs'][number]): Promise<void> => {
    const directory = directoryById.get(id);
    if (directory === undefined) return parts.holdings.noteLoss();
    const log = new EntryLog(parts, directory, id);
    const [fileBytes = 0] = await Promise.all([parts.disk.size(log.file.path), log.load(sizeBytes)]);
    parts.holdings.addLog(log);
    if (fileBytes > sizeBytes) await log.file.use((file) => file.truncate(sizeBytes));
    if (fileBytes >= sizeBytes) return;
    for (const span of log.spans.values()) {
      for (const copy of (await log.tableOf(span)).copies())
        if (copy.position + copy.sizeBytes > fileBytes)
          parts.holdings.noteDamaged(span.ledgerId, copy.entryId);
    }
  };
  for (let at = 0; at < logs.length; at += LOGS_AT_A_TIME)
    await Promise.all(logs.slice(at, at + LOGS_AT_A_TIME).map(load));
}

async function replayJournal(
  parts: StoreParts,
  mark: number,
  journals: readonly number[],
): Promise<LastJournal> {
  const { disk, config, salt, holdings, cache, logger } = parts;
  const needed = journals.filter((basePosition) => basePosition >= mark);
  let last: LastJournal = { basePosition: mark, end: mark, lastFrame: undefined };
  let recordCount = 0;
  if (needed.length === 0) holdings.noteLoss();
  for (const basePosition of needed) {
    const path = journalPath(config.journalDirectory, basePosition);
    const bytes = (await readWholeFile(disk, path)) ?? Buffer.alloc(0);
    const isLast = basePosition === needed.at(-1);
    const { records, lastFrameAt, sizeBytes, hasLoss } = parseJournal(bytes, {
      path,
      basePosition,
      salt,
      isLast,
    });
    if (hasLoss || basePosition !== last.end) holdings.noteLoss();
    cache.write(bytes.subarray(0, sizeBytes), basePosition);
    for (const record of records)
      replayRecord(holdings, record, bytes.subarray(record.position - basePosition));
    recordCount += records.length;
    const lastFrame = bytes.length > 0 ? bytes.subarray(lastFrameAt, sizeBytes) : undefined;
    last = { basePosition, end: basePosition + sizeBytes, lastFrame };
  }
  if (recordCount > 0) logger.info({ recordCount }, "Replayed the bookie's journal");
  return last;
}

/** A damaged entry is kept as it is, so that it is never taken for one that was not written. */
function replayRecord(holdings: Holdings, record: StoredRecord, bytes: Buffer): void {
  const { ledgerId, entryId, sizeBytes } = record;
  holdings.addJournaled(record);
  if (entryId === FENCE_ID) return;
  if (entryIn(bytes.subarray(0, sizeBytes), ledgerId, entryId)) holdings.noteIntact(ledgerId, entryId);
  else holdings.noteDamaged(ledgerId, entryId);
}

/** Cuts a torn frame. The one before may be in the page cache alone, even marked clean there by a sync that failed. */
async function settleJournal(disk: LogDisk, directory: string, last: LastJournal): Promise<void> {
  const { basePosition, end, lastFrame } = last;
  if (lastFrame === undefined) return;
  await disk.withFile(journalPath(directory, basePosition), async (file) => {
    await file.truncate(end - basePosition);
    // First, so that half a rewrite cannot leave a sector that is neither whole nor blank.
    await file.sync();
    await file.write([lastFrame], end - basePosition - lastFrame.length);
    await file.sync();
  });
}
