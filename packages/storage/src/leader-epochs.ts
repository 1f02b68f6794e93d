import type { BatchHeader } from '@lograft/protocol';

const NO_EPOCH = -1;

export interface EpochStart {
  readonly epoch: number;
  readonly startOffset: number;
}

export interface EpochEnd {
  readonly epoch: number;
  readonly endOffset: number;
}

/** Where each leader's batches begin. Searched from the end, where nearly every question falls. */
export class LeaderEpochs {
  private last: EpochStart | undefined;

  constructor(private readonly starts: EpochStart[]) {
    this.last = starts.at(-1);
  }

  get lastEpoch(): number {
    return this.last?.epoch ?? NO_EPOCH;
  }

  add(header: BatchHeader): void {
    if (header.leaderEpoch === this.last?.epoch) return;
    this.last = { epoch: header.leaderEpoch, startOffset: header.baseOffset };
    this.starts.push(this.last);
  }

  epochAt(offset: number): number {
    if (this.last !== undefined && offset >= this.last.startOffset) return this.last.epoch;
    return this.starts.findLast(({ startOffset }) => startOffset <= offset)?.epoch ?? NO_EPOCH;
  }

  endOf(epoch: number, logEndOffset: number): EpochEnd {
    const index = this.starts.findLastIndex((start) => start.epoch <= epoch);
    return {
      epoch: this.starts[index]?.epoch ?? NO_EPOCH,
      endOffset: this.starts[index + 1]?.startOffset ?? logEndOffset,
    };
  }

  /**
   * Keeps the epoch of the batch before the offset, so that a log with no batch left still knows its last epoch:
   * elections and followers both go by it.
   */
  forgetBelow(offset: number): void {
    const index = this.starts.findLastIndex(({ startOffset }) => startOffset < offset);
    if (index > 0) this.starts.splice(0, index);
  }

  /** Those that begin below the offset. */
  snapshot(endOffset: number): EpochStart[] {
    return this.starts.filter(({ startOffset }) => startOffset < endOffset);
  }
}
