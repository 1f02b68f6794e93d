import type { Clock } from '@lograft/host';
import type { ShownRecord } from '../contract.ts';
import { batchesIn, type Chunk } from './batches.ts';
import { type Lane, UNKNOWN } from './cursor.ts';
import { FETCH_BYTES, type Leaders } from './leaders.ts';
import type { Scanner } from './scanner.ts';

const LANES_PER_ROUND = 64;
const FOUND_PER_ROUND = 1000;
const MAX_STRIDE_GROWTH = 8;
/** Of a fetch, so that one that reads backwards seldom falls short of the lane's end. */
const AIMED_SHARE = 0.85;

interface Terms {
  readonly limit: number;
  readonly isBackward: boolean;
  readonly deadlineMs: number;
  /** Finds out anew what the logs of these lanes hold. */
  readonly trim: (lanes: readonly Lane[]) => Promise<void>;
}

/**
 * Merges lanes by time. The next record is the one at the front of the earliest lane, and if that lane has none in
 * hand, it must be read first. So a search passes through all partitions abreast, and finds records in their order.
 */
export class Merge {
  private readonly records: ShownRecord[] = [];

  constructor(
    private readonly clock: Clock,
    private readonly leaders: Leaders,
    private readonly scanner: Scanner,
    private readonly terms: Terms,
  ) {}

  /** Afterwards the lanes stand at the first record that was not given out. */
  async run(lanes: readonly Lane[]): Promise<ShownRecord[]> {
    const { limit, deadlineMs } = this.terms;
    let queue = this.ordered(lanes);
    // One round whatever the time, so that every call gets somewhere.
    do {
      await this.readAhead(queue);
      queue = this.ordered(queue);
      this.giveOut(queue);
      for (const lane of queue.slice(limit)) this.putBack(lane);
    } while (queue.length > 0 && this.records.length < limit && this.clock.monotonicMs() < deadlineMs);
    for (const lane of queue) this.putBack(lane);
    return this.records;
  }

  private ordered(lanes: readonly Lane[]): Lane[] {
    const hasMore = (lane: Lane): boolean =>
      lane.found.length > 0 || (lane.start < lane.end && !this.leaders.unreachable.has(lane));
    return lanes.filter(hasMore).sort((a, b) => this.rankOf(a) - this.rankOf(b) || a.partition - b.partition);
  }

  /** A lane that has never been read may hold the first record of all. */
  private rankOf({ found, timestamp }: Lane): number {
    if (found.length === 0 && timestamp === UNKNOWN) return -Number.MAX_VALUE;
    return (this.terms.isBackward ? -1 : 1) * (found[0]?.timestamp ?? timestamp);
  }

  private giveOut(queue: Lane[]): void {
    while (this.records.length < this.terms.limit && queue[0]?.found.length) {
      const lane = queue.shift() as Lane;
      this.records.push(lane.found.shift() as ShownRecord);
      if (this.ordered([lane]).length === 0) continue;
      const at = queue.findIndex((other) => this.rankOf(other) >= this.rankOf(lane));
      queue.splice(at < 0 ? queue.length : at, 0, lane);
    }
  }

  private putBack(lane: Lane): void {
    const [next] = lane.found.splice(0);
    if (next === undefined) return;
    if (this.terms.isBackward) lane.end = next.offset + 1;
    else lane.start = next.offset;
    lane.timestamp = Math.max(0, next.timestamp);
  }

  private async readAhead(queue: readonly Lane[]): Promise<void> {
    const { limit, isBackward, trim } = this.terms;
    const lanes = queue.filter(({ found }) => found.length === 0).slice(0, LANES_PER_ROUND);
    const maxBytes = Math.ceil(FETCH_BYTES / lanes.length);
    const maxFound = Math.min(limit - this.records.length, Math.ceil(FOUND_PER_ROUND / lanes.length));
    const wanted = lanes.map((lane) => ({
      lane,
      offset: isBackward
        ? Math.max(lane.start, lane.end - (lane.stride > 0 ? lane.stride : maxFound))
        : lane.start,
    }));
    const outcomes = await this.leaders.fetch(wanted, maxBytes);
    for (const { lane, offset } of wanted) {
      const outcome = outcomes.get(lane);
      if (outcome === 'exhausted') this.skipFrom(lane, offset);
      else if (typeof outcome !== 'object') continue;
      else if (isBackward) await this.readBack(lane, offset, outcome, maxBytes, maxFound);
      else await this.scanner.scan(lane, batchesIn(outcome), maxFound);
    }
    await trim(lanes.filter((lane) => outcomes.get(lane) === 'moved'));
  }

  /** For offsets that hold no record. */
  private skipFrom(lane: Lane, offset: number): void {
    if (!this.terms.isBackward) return void (lane.start = lane.end);
    lane.stride = Math.min(Number.MAX_SAFE_INTEGER, (lane.end - offset) * MAX_STRIDE_GROWTH);
    lane.end = offset;
  }

  /** A log is fetched forwards only, so this guesses how far back one fetch reaches, and learns from each. */
  private async readBack(
    lane: Lane,
    offset: number,
    chunk: Chunk,
    maxBytes: number,
    maxFound: number,
  ): Promise<void> {
    const all = batchesIn(chunk);
    const reached = (all.at(-1)?.header.lastOffset ?? offset) + 1;
    if (reached < lane.end) return void (lane.stride = Math.min(reached - offset, lane.end - reached));
    const batches = all.filter(({ header }) => header.baseOffset < lane.end);
    if (batches.length === 0) return this.skipFrom(lane, offset);
    const sizeBytes = batches.reduce((sum, { bytes }) => sum + bytes.length, 0);
    const growth = Math.min(MAX_STRIDE_GROWTH, (AIMED_SHARE * maxBytes) / sizeBytes);
    lane.stride = Math.ceil((lane.end - offset) * growth);
    await this.scanner.scan(lane, batches, maxFound);
  }
}
