// Opening a log and truncating it are one procedure: take the newest checkpoint that will do, replay the batches
// after it for as long as they are sound and wanted, and cut off the rest.
import { type BatchHeader, readMarker } from '@lograft/protocol';
import { BatchCursor, SCAN_WINDOW_BYTES, SEEK_WINDOW_BYTES } from './batch-cursor.ts';
import { type Checkpoint, readCheckpoint } from './checkpoint.ts';
import { recoverSwap } from './compaction/swap.ts';
import { CorruptLogError } from './errors.ts';
import { offsetsNamed, pathAt, type Suffix, UNFINISHED_SUFFIXES } from './file-names.ts';
import { LeaderEpochs } from './leader-epochs.ts';
import { FIRST_BOUNDS, type LogBounds, recoverBounds, writeBounds } from './log-bounds.ts';
import { LogContents } from './log-contents.ts';
import { nextBaseOffset } from './roll-policy.ts';
import { Segment, type SegmentHome } from './segment.ts';
import type { DerivedState, LogConfig } from './types.ts';

export interface LogSource extends SegmentHome {
  readonly config: LogConfig;
  readonly derived: DerivedState;
}

export interface Recovered {
  readonly contents: LogContents;
  /** Where the replay began. Reading bytes back does not show that they are durable, so only this much is. */
  readonly checkpointOffset: number;
  readonly replayedBytes: number;
  /** The log is shorter than it was written, beyond what was asked for. */
  readonly hasLostBatches: boolean;
}

/**
 * Why a replay stopped: the files ended, or the next batch was above the limit, or it was not sound, or it put
 * the last one in doubt.
 */
type Stop = 'end' | 'limit' | 'damage' | 'doubt';

export async function createLog(source: LogSource): Promise<Recovered> {
  const segment = await Segment.create(source, 0, source.config.indexIntervalBytes);
  source.derived.restore(undefined);
  const contents = new LogContents([segment], new LeaderEpochs([]), source.derived, FIRST_BOUNDS);
  return { contents, checkpointOffset: 0, replayedBytes: 0, hasLostBatches: false };
}

/** Keeps the batches that lie wholly below `limitOffset`. Whatever it cuts is durably gone. */
export async function recoverLog(
  source: LogSource,
  limitOffset = Infinity,
  isOpening = limitOffset === Infinity,
): Promise<Recovered> {
  const { bounds, names: found } = await recoverBounds(source);
  const names = await recoverSwap(source, found);
  const baseOffsets = offsetsNamed(names, '.log').filter((offset) => offset >= bounds.baseOffset);
  // A full disk, or an operator, may have deleted more segments than the bounds know of.
  const baseOffset = baseOffsets[0] ?? bounds.baseOffset;
  const checkpoint = await chooseCheckpoint(source, names, baseOffset, limitOffset);
  const contents = restore(source, checkpoint, { ...bounds, baseOffset });
  try {
    const checkpointOffset = contents.endOffset;
    const checkpointBytes = contents.sizeBytes;
    const firstReplayed = { segment: contents.active, position: contents.active.extent.sizeBytes };
    const stop = await replay(source, contents, baseOffsets, limitOffset);
    if (stop === 'doubt') {
      await contents.retire();
      source.logger.warn({ directory: source.directory }, 'Cutting the log where its leader epochs fall');
      return { ...(await recoverLog(source, contents.lastBatchOffset, isOpening)), hasLostBatches: true };
    }
    if (stop === 'damage') {
      const { file, extent } = contents.active;
      const fields = { path: file.path, position: extent.sizeBytes, endOffset: contents.endOffset };
      source.logger.warn(fields, 'Cutting the log where its batches stop being sound');
    }
    // A checkpoint that outlived the cut would vouch for batches that had been replaced.
    const outdated = offsetsNamed(names, '.checkpoint').filter((offset) => offset > checkpointOffset);
    for (const offset of outdated) await source.disk.remove(pathAt(source.directory, offset, '.checkpoint'));
    // Bounds that a killed process had only renamed must be durable before their start is believed.
    if (outdated.length > 0 || stop !== 'end' || bounds !== FIRST_BOUNDS)
      await source.disk.syncDirectory(source.directory);
    for (const segment of contents.segments) await alignIndexes(source, segment);
    if (stop !== 'end') await cut(source, contents.active, baseOffsets);
    const isBelowStart = contents.endOffset < contents.startOffset;
    if (isBelowStart) await lowerStart(source, contents);
    if (isOpening) await rewriteFrom(contents, firstReplayed);
    await removeLeftovers(source, names, contents);
    for (const segment of contents.segments) await segment.writeIndexes();
    const hasLostBatches =
      stop === 'damage' ||
      (stop === 'end' && (isBelowStart || outdated.some((offset) => offset > contents.endOffset)));
    return {
      contents,
      checkpointOffset,
      replayedBytes: contents.sizeBytes - checkpointBytes,
      hasLostBatches,
    };
  } catch (error) {
    await contents.retire();
    throw error;
  }
}

async function chooseCheckpoint(
  source: LogSource,
  names: readonly string[],
  baseOffset: number,
  limitOffset: number,
): Promise<Checkpoint | undefined> {
  for (const offset of offsetsNamed(names, '.checkpoint').toReversed()) {
    if (offset < baseOffset || offset > limitOffset) continue;
    const checkpoint = await readCheckpoint(source, offset);
    const extent = checkpoint?.segments.at(-1)?.extent;
    if (extent === undefined) continue;
    if (offset === baseOffset) return checkpoint;
    const path = pathAt(source.directory, extent.baseOffset, '.log');
    if (((await source.disk.size(path)) ?? 0) >= extent.sizeBytes) return checkpoint;
    source.logger.error({ path, syncedOffset: offset }, 'A segment has lost bytes that had been synced');
  }
  return undefined;
}

function restore(source: LogSource, checkpoint: Checkpoint | undefined, bounds: LogBounds): LogContents {
  const { baseOffset, startOffset } = bounds;
  const segments = (checkpoint?.segments ?? [])
    .filter(({ extent }) => extent.baseOffset >= baseOffset)
    .map((summary) => new Segment(source, summary));
  if (segments.length === 0)
    segments.push(Segment.blank(source, baseOffset, source.config.indexIntervalBytes));
  const { snapshot } = checkpoint !== undefined && checkpoint.offset >= startOffset ? checkpoint : bounds;
  source.derived.restore(snapshot.length > 0 ? snapshot : undefined);
  const epochs = checkpoint?.epochs ?? bounds.epochs.filter((epoch) => epoch.startOffset < baseOffset);
  const contents = new LogContents(segments, new LeaderEpochs([...epochs]), source.derived, bounds);
  contents.cleanedOffset = checkpoint?.cleanedOffset ?? 0;
  return contents;
}

/** For a log that was cut below its start. What it still holds stays deleted, and what comes next will not be. */
async function lowerStart(source: LogSource, contents: LogContents): Promise<void> {
  const bounds = { ...contents.boundsAt(contents.endOffset), baseOffset: contents.baseOffset };
  await writeBounds(source, bounds);
  source.derived.restore(bounds.snapshot);
  contents.startOffset = bounds.startOffset;
}

async function replay(
  source: LogSource,
  contents: LogContents,
  baseOffsets: readonly number[],
  limitOffset: number,
): Promise<Stop> {
  let stop = await replayActive(source, contents, limitOffset);
  for (const baseOffset of baseOffsets) {
    if (stop !== 'end') break;
    if (baseOffset <= contents.active.extent.baseOffset) continue;
    if (baseOffset !== contents.endOffset) {
      // Either the segment before has lost its tail, or the offsets really jump.
      const header = await firstHeader(source, baseOffset);
      if (baseOffset >= limitOffset || (header !== undefined && header.lastOffset >= limitOffset))
        return 'limit';
      if (header === undefined || nextBaseOffset(contents.endOffset, header) !== baseOffset) return 'damage';
      if (header.leaderEpoch < contents.epochs.lastEpoch) return 'damage';
    }
    contents.roll(Segment.blank(source, baseOffset, source.config.indexIntervalBytes));
    stop = await replayActive(source, contents, limitOffset);
  }
  return stop;
}

async function replayActive(source: LogSource, contents: LogContents, limitOffset: number): Promise<Stop> {
  const { file, extent } = contents.active;
  // Opening the file creates it, for a log that died before its first segment was made.
  const sizeBytes = (await source.disk.size(file.path)) ?? (await file.use((opened) => opened.size()));
  const cursor = new BatchCursor(file, extent.sizeBytes, sizeBytes, SCAN_WINDOW_BYTES);
  while (!cursor.isAtEnd) {
    if (contents.endOffset >= limitOffset) return 'limit';
    const header = await cursor.header();
    // No CRC covers the base offset, so a damaged one would pass for a gap, and the log for a longer one.
    if (header === undefined || !contents.mayFollowAt(header.baseOffset, contents.endOffset)) return 'damage';
    if (disputesLastEpoch(contents, header) && (await cursor.hasValidCrc(header))) return 'doubt';
    if (!contents.canFollow(header)) return 'damage';
    if (header.lastOffset >= limitOffset) return 'limit';
    if (!(await cursor.hasValidCrc(header))) return 'damage';
    contents.add(header, header.isControl ? readMarker(await cursor.bytes(header), header) : undefined);
    cursor.skip(header);
  }
  return 'end';
}

/**
 * No CRC covers an epoch. If only the last batch's is above the next one's, either may be the damaged one, and a
 * log that kept too high an epoch would pass for the newest.
 */
function disputesLastEpoch(
  { epochs, endOffset, lastBatchOffset }: LogContents,
  header: BatchHeader,
): boolean {
  if (header.baseOffset !== endOffset || header.leaderEpoch >= epochs.lastEpoch) return false;
  return epochs.endOf(header.leaderEpoch, endOffset).endOffset === lastBatchOffset;
}

/** Undefined unless the batch is whole. */
function firstHeader({ disk, directory }: LogSource, baseOffset: number): Promise<BatchHeader | undefined> {
  return disk.withFile(pathAt(directory, baseOffset, '.log'), async (file) => {
    const cursor = new BatchCursor(file, 0, await file.size(), SEEK_WINDOW_BYTES);
    const header = await cursor.header();
    return header !== undefined && (await cursor.hasValidCrc(header)) ? header : undefined;
  });
}

async function alignIndexes({ logger }: LogSource, segment: Segment): Promise<void> {
  try {
    await segment.alignIndexes();
  } catch (error) {
    // The damage is reported to whoever reads that segment. The rest of the log is still of use.
    if (!(error instanceof CorruptLogError)) throw error;
    logger.error({ cause: error.message }, 'Could not rebuild an index');
  }
}

/**
 * One stray byte is left at the cut until all else is durable. A process that dies on the way thus leaves a torn
 * tail, and the next one finishes the cut, instead of appending over bytes that a power cut could bring back.
 */
async function cut(source: LogSource, last: Segment, baseOffsets: readonly number[]): Promise<void> {
  const { disk, directory } = source;
  const later = baseOffsets.filter((baseOffset) => baseOffset > last.extent.baseOffset);
  await last.resize(last.extent.sizeBytes + 1);
  for (const baseOffset of later) await disk.remove(pathAt(directory, baseOffset, '.log'));
  await disk.syncDirectory(directory);
  await last.resize(last.extent.sizeBytes);
}

/**
 * If the last run stopped because a sync failed, the kernel still serves those pages but no longer means to store
 * them, and the next sync would succeed without them. Writing them again makes it try.
 */
async function rewriteFrom(
  contents: LogContents,
  first: { segment: Segment; position: number },
): Promise<void> {
  let window: Buffer | undefined;
  for (const { file, extent } of contents.segments.slice(contents.segments.indexOf(first.segment))) {
    const start = file === first.segment.file ? first.position : 0;
    for (let position = start; position < extent.sizeBytes; position += SCAN_WINDOW_BYTES) {
      window ??= Buffer.allocUnsafe(SCAN_WINDOW_BYTES);
      const bytes = window.subarray(0, extent.sizeBytes - position);
      await file.use(async (opened) =>
        opened.write([bytes.subarray(0, await opened.read(bytes, position))], position),
      );
    }
  }
}

/** Segments below the bounds, indexes that have no segment, and files that were never finished. */
async function removeLeftovers(
  source: LogSource,
  names: readonly string[],
  contents: LogContents,
): Promise<void> {
  const remove = async (suffix: Suffix, isLeftover: (offset: number) => boolean): Promise<void> => {
    for (const offset of offsetsNamed(names, suffix).filter(isLeftover)) {
      await source.disk.remove(pathAt(source.directory, offset, suffix));
    }
  };
  const kept = new Set(contents.segments.map(({ extent }) => extent.baseOffset));
  await remove('.log', (offset) => offset < contents.baseOffset);
  for (const suffix of ['.index', '.timeindex'] as const) await remove(suffix, (offset) => !kept.has(offset));
  for (const suffix of UNFINISHED_SUFFIXES) await remove(suffix, () => true);
}
