// One round over one log: note the newest offset of each dirty key until the map is full, and then rewrite the log
// up to there, oldest segments first. In that order a tombstone never goes before the values that it deletes.
//
// Cleaning also settles transactions: aborted records go, and committed batches stop being transactional. Nothing
// then depends on a marker, which waits its time and goes exactly as a tombstone does.
import type { Work } from '@lograft/host';
import {
  BatchFilter,
  type BatchHeader,
  emptied,
  openRecords,
  readBatchHeader,
  type RecordCursor,
  RecordError,
  withoutTransaction,
} from '@lograft/protocol';
import { badRecords } from '../segment-walk.ts';
import type { Segment } from '../segment.ts';
import { AbortedBatches } from './aborted-batches.ts';
import type { Cleanable } from './cleanable.ts';
import { CleanedSegment } from './cleaned-segment.ts';
import type { KeyMap } from './key-map.ts';
import type { LogRewriter, StoredBatch } from './log-rewriter.ts';
import type { Pacer } from './pacer.ts';
import { firstGroup, hasSpentTombstones, type Plan } from './plan.ts';

/** Reading the clock costs a tenth of what a record does. */
const RECORDS_PER_CLOCK_READING = 4;
/** Less than for a request, which somebody waits for. */
const MAX_INLINE_INFLATED_BYTES = 128 * 1024;

interface RoundTools {
  readonly work: Work;
  readonly pacer: Pacer;
  /** Empty. */
  readonly keys: KeyMap;
}

interface Span {
  readonly baseOffset: number;
  readonly endOffset: number;
}

export class Round {
  private readonly pacer: Pacer;
  private readonly keys: KeyMap;
  private readonly work: Work;
  private readonly filter: BatchFilter;
  private readonly dirtyOffset: number;
  /** The map holds the records from `dirtyOffset` to here, which may be inside a batch. */
  private mappedEndOffset: number;
  private readonly aborted: AbortedBatches;
  private dropsMarkers = false;
  private mayDropMarkers = false;

  constructor(
    private readonly log: LogRewriter,
    private readonly owner: Cleanable,
    private readonly plan: Plan,
    { work, pacer, keys }: RoundTools,
  ) {
    this.pacer = pacer;
    this.keys = keys;
    this.work = work;
    this.filter = new BatchFilter(work);
    this.dirtyOffset = this.mappedEndOffset = log.contents.cleanedOffset;
    this.aborted = new AbortedBatches(owner.abortedBetween(this.dirtyOffset, plan.endOffset));
  }

  async run(): Promise<void> {
    const { log, owner, plan } = this;
    await this.mapKeys();
    const endOffset = Math.min(this.mappedEndOffset, plan.endOffset);
    for (let offset = 0; ;) {
      const group = firstGroup(log.contents.segmentsFrom(offset), endOffset, log.home.config, owner.config);
      const [first, last] = [group[0], group.at(-1)];
      if (first === undefined || last === undefined) break;
      const span = { baseOffset: first.extent.baseOffset, endOffset: last.extent.endOffset };
      const isLeftAlone = group.length === 1 && !(await this.wouldChange(first));
      // If retention takes part of a group, the rest is grouped anew.
      if (isLeftAlone || (await this.rewrite(group, span))) offset = span.endOffset;
    }
    if (this.mappedEndOffset > this.dirtyOffset) await log.markCleanedBelow(this.mappedEndOffset);
  }

  private async mapKeys(): Promise<void> {
    const { log, pacer, plan, dirtyOffset } = this;
    if (dirtyOffset >= plan.endOffset) return;
    for (const segment of log.contents.segmentsFrom(dirtyOffset)) {
      if (segment.extent.baseOffset >= plan.endOffset) break;
      for await (const batch of log.batchesOf(segment, pacer)) {
        if (pacer.isSliceOver) await pacer.pause();
        const { header } = batch;
        if (header.lastOffset < dirtyOffset || header.isControl || this.aborted.has(header)) continue;
        if (!(await this.mapBatch(batch))) return;
      }
    }
    this.mappedEndOffset = plan.endOffset;
  }

  /** False if the map is full. */
  private mapBatch(batch: StoredBatch): Promise<boolean> {
    const { keys, dirtyOffset } = this;
    const { baseOffset } = batch.header;
    return this.visitRecords(batch, ({ bytes, keyBytes, keyEnd, offsetDelta }) => {
      const offset = baseOffset + offsetDelta;
      if (keyBytes < 0 || offset < dirtyOffset || keys.put(bytes, keyEnd - keyBytes, keyEnd, offset))
        return true;
      this.mappedEndOffset = offset;
      return false;
    }).then((records) => records !== undefined);
  }

  /** Reading is cheaper than writing, and usually finds the first change at once. */
  private async wouldChange(segment: Segment): Promise<boolean> {
    const { log, pacer, plan } = this;
    if (this.mappedEndOffset === this.dirtyOffset) {
      return hasSpentTombstones(segment, plan.tombstoneLimitOffset, log.home.clock.wallMs());
    }
    for await (const batch of log.batchesOf(segment, pacer)) {
      if (batch.header.baseOffset >= this.mappedEndOffset) break;
      if ((await this.clean(batch, segment.extent)) !== batch.bytes) return true;
    }
    return false;
  }

  /** False if retention has taken some of the group. */
  private async rewrite(group: readonly Segment[], span: Span): Promise<boolean> {
    const { log, pacer } = this;
    await log.prepareBelow(this.plan.endOffset);
    const cleaned = new CleanedSegment(log.home, pacer, group, span.baseOffset);
    let isSwapped = false;
    try {
      await cleaned.create();
      for (const segment of group) {
        for await (const batch of log.batchesOf(segment, pacer)) {
          const kept = await this.clean(batch, span);
          if (kept !== undefined)
            await cleaned.append(kept, kept === batch.bytes ? batch.header : readBatchHeader(kept));
        }
      }
      const summary = await cleaned.finish();
      pacer.throwIfInterrupted();
      if (this.dropsMarkers && !this.mayDropMarkers) {
        await log.prepareToDropMarkersBelow(this.plan.tombstoneLimitOffset);
        this.mayDropMarkers = true;
      }
      isSwapped = await log.swap(group, summary);
    } finally {
      if (!isSwapped) await cleaned.discard();
    }
    return isSwapped;
  }

  /** What is left of a batch: its own bytes if nothing changes, and undefined if not even the header stays. */
  private async clean(batch: StoredBatch, { baseOffset, endOffset }: Span): Promise<Buffer | undefined> {
    const { log, owner, pacer } = this;
    const { bytes, header } = batch;
    if (pacer.isSliceOver) await pacer.pause();
    if (header.baseOffset >= this.mappedEndOffset) return bytes;

    let kept = this.aborted.has(header) ? undefined : await this.keepLiveRecords(batch);
    if (kept === undefined) {
      if (!owner.remembers(header) && !log.isLandmark(header, baseOffset, endOffset)) return undefined;
      kept = header.recordCount === 0 && !header.hasDeleteHorizon ? bytes : emptied(bytes, header);
    }
    return header.isTransactional && !header.isControl ? withoutTransaction(kept, header) : kept;
  }

  /** Undefined if it has none. */
  private async keepLiveRecords(batch: StoredBatch): Promise<Buffer | undefined> {
    const { log, owner, keys, filter, mappedEndOffset } = this;
    const { bytes, header } = batch;
    const nowMs = log.home.clock.wallMs();
    const dropsTombstones = this.hasSpentHorizon(header, nowMs);
    if (header.isControl && dropsTombstones) {
      this.dropsMarkers = true;
      return undefined;
    }
    filter.begin();
    const records = await this.visitRecords(batch, (record) => {
      const { keyBytes, keyEnd } = record;
      // As in Kafka, a record with no key goes. It can only date from before the topic was compacted.
      const goes =
        keyBytes < 0 ||
        (dropsTombstones && record.isTombstone) ||
        keys.get(record.bytes, keyEnd - keyBytes, keyEnd) > header.baseOffset + record.offsetDelta;
      // A marker's key is no user's, whatever its bytes.
      if (!goes || header.isControl) filter.keep(record, header);
      return true;
    });
    if (records === undefined || filter.keptCount === 0) return undefined;
    // The time starts only once the values that the batch's tombstones delete are gone.
    const horizonMs = Math.min(nowMs + owner.config.deleteRetentionMs, Number.MAX_SAFE_INTEGER);
    // A horizon that came with the batch says nothing of how long this log has been without them.
    const startsTime =
      header.lastOffset < mappedEndOffset &&
      (!header.hasDeleteHorizon || header.lastOffset >= this.dirtyOffset);
    return filter.finish(bytes, header, records, startsTime ? horizonMs : undefined);
  }

  private hasSpentHorizon(
    { hasDeleteHorizon, baseTimestamp, lastOffset }: BatchHeader,
    nowMs: number,
  ): boolean {
    return hasDeleteHorizon && baseTimestamp <= nowMs && lastOffset < this.plan.tombstoneLimitOffset;
  }

  /** Goes through the records in slices. Gives the spent cursor, unless `visit` stopped it by answering false. */
  private async visitRecords(
    { segment, position, bytes, header }: StoredBatch,
    visit: (record: RecordCursor) => boolean,
  ): Promise<RecordCursor | undefined> {
    const { pacer } = this;
    try {
      const records = await openRecords(this.work, bytes, header, undefined, MAX_INLINE_INFLATED_BYTES);
      for (;;) {
        const outcome = visitSlice(records, pacer, visit);
        if (outcome !== 'paused') return outcome === 'ended' ? records : undefined;
        await pacer.pause();
      }
    } catch (error) {
      if (!(error instanceof RecordError)) throw error;
      throw badRecords(segment, position, header.baseOffset);
    }
  }
}

function visitSlice(
  records: RecordCursor,
  pacer: Pacer,
  visit: (record: RecordCursor) => boolean,
): 'ended' | 'stopped' | 'paused' {
  while (records.next()) {
    if (!visit(records)) return 'stopped';
    if (records.index % RECORDS_PER_CLOCK_READING === 0 && pacer.isSliceOver) return 'paused';
  }
  return 'ended';
}
