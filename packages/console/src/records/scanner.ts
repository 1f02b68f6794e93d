import type { Clock, Work } from '@lograft/host';
import { type BatchRecord, openRecords, RecordError, timestampAt } from '@lograft/protocol';
import { CallError } from '../failure.ts';
import type { Batch } from './batches.ts';
import type { Lane } from './cursor.ts';
import type { Search } from './search.ts';
import { type Room, showRecord } from './show.ts';

/** How long the node's other work waits for a scan. */
const SLICE_MS = 2;
const RECORDS_PER_LOOK_AT_CLOCK = 256;

interface Terms {
  readonly search: Search;
  readonly room: Room;
  readonly isBackward: boolean;
  readonly deadlineMs: number;
}

/** Moves lanes through fetched batches, on the event loop but in short slices. */
export class Scanner {
  private sliceEndMs = 0;

  constructor(
    private readonly host: { readonly clock: Clock; readonly work: Work },
    private readonly terms: Terms,
  ) {}

  /**
   * The batches must leave no gap at the end from which the lane is read. It stops early once the lane has
   * `maxFound` records, or time is up, but always gets through one batch.
   */
  async scan(lane: Lane, batches: readonly Batch[], maxFound: number): Promise<void> {
    const { isBackward, deadlineMs, room } = this.terms;
    this.sliceEndMs = this.host.clock.monotonicMs() + SLICE_MS;
    for (const batch of isBackward ? batches.toReversed() : batches) {
      const { header, transaction } = batch;
      const wanted = maxFound - lane.found.length;
      const hasRecords = !header.isControl && header.baseOffset < lane.end && header.lastOffset >= lane.start;
      const found = hasRecords ? await this.find(lane, batch, wanted) : [];
      for (const record of found) lane.found.push(showRecord(lane.partition, record, transaction, room));
      const last = found.length === wanted ? found.at(-1) : undefined;
      if (isBackward) lane.end = clamp(lane, last?.offset ?? header.baseOffset);
      else lane.start = clamp(lane, (last?.offset ?? header.lastOffset) + 1);
      if (hasRecords) lane.timestamp = Math.max(0, last?.timestamp ?? header.maxTimestamp);
      const nowMs = this.host.clock.monotonicMs();
      if (last !== undefined || lane.start >= lane.end || nowMs > deadlineMs) return;
      if (nowMs > this.sliceEndMs) await this.giveWay();
    }
  }

  /** The first `count` that match, in the order of reading. */
  private async find(lane: Lane, { header, bytes }: Batch, count: number): Promise<BatchRecord[]> {
    const { search, isBackward, room } = this.terms;
    const found: BatchRecord[] = [];
    try {
      const records = await openRecords(this.host.work, bytes, header);
      const matches = search(records);
      while (records.next()) {
        const offset = header.baseOffset + records.offsetDelta;
        if (offset >= lane.end) break;
        if (offset >= lane.start && matches()) {
          // One header more than there is room for shows that some are left out.
          const headers = records.headers(room.headerCount + 1);
          found.push({
            offset,
            timestamp: timestampAt(records, header),
            key: records.key(),
            value: records.value(),
            headers,
          });
          if (!isBackward && found.length === count) break;
          if (found.length === 2 * count) found.splice(0, count);
        }
        const isDue = records.index % RECORDS_PER_LOOK_AT_CLOCK === RECORDS_PER_LOOK_AT_CLOCK - 1;
        if (isDue && this.host.clock.monotonicMs() > this.sliceEndMs) await this.giveWay();
      }
    } catch (error) {
      if (!(error instanceof RecordError)) throw error;
      const where = `The batch at offset ${header.baseOffset} of partition ${lane.partition}`;
      throw new CallError(409, 'CORRUPT_MESSAGE', `${where} cannot be read. ${error.message}`);
    }
    return isBackward ? found.slice(-count).reverse() : found;
  }

  private async giveWay(): Promise<void> {
    await new Promise<void>((resolve) => this.host.clock.endOfTurn(resolve));
    this.sliceEndMs = this.host.clock.monotonicMs() + SLICE_MS;
  }
}

function clamp({ start, end }: Lane, offset: number): number {
  return Math.max(start, Math.min(end, offset));
}
