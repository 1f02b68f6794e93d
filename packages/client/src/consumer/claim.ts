import { FinalError } from '../client-error.ts';
import { partitionLabel, type TopicPartition } from '../cluster/topic.ts';
import type { Decoding, Position } from './backlog.ts';
import { Cursor, type Start } from './cursor.ts';

/** Offsets can be compared only within a lap. A seek or a jump begins the next. */
interface Progress extends Position {
  readonly lap: number;
}

/** One partition, from when it is assigned to this consumer until it is revoked or lost. */
export class Claim implements TopicPartition {
  readonly topic: string;
  readonly partition: number;
  cursor: Cursor;
  /** Only an open claim hands out records. One that is `revoked` has been through `onRevoked`. */
  state: 'assigned' | 'open' | 'revoking' | 'revoked' | 'gone' = 'assigned';
  /** Since when the application has held a record or a batch of this partition, if it holds one. */
  heldSinceMs: number | undefined;
  /** That record or batch, until it is finished or a transaction takes it, and where it begins. */
  inHand: object | undefined;
  firstOffsetInHand = -1;
  /** Nothing more is handed out or finished until the outcome is known, even if the loop has not waited for it. */
  isInTransaction = false;
  /** What the group is to have. It goes back only when reading has. */
  wanted: Progress | undefined;
  /** The last `wanted` that the coordinator acknowledged. */
  committed: Progress | undefined;
  /** What was in hand has failed, so the partition is never finished any further. */
  isAbandoned = false;
  private earlierLaps: number;
  // The position after the last finished record, in three fields, since it changes with every record.
  private finishedOffset = -1;
  private finishedEpoch = -1;
  private finishedLap = 0;

  constructor(
    { topic, partition }: TopicPartition,
    start: Start | undefined,
    committed: Position | undefined,
    private readonly decoding: Decoding,
  ) {
    this.topic = topic;
    this.partition = partition;
    this.cursor = new Cursor(this, start ?? 'latest', decoding);
    if (start === undefined) {
      const message = `There is no offset to start ${partitionLabel(this)} from, and autoOffsetReset is none.`;
      this.cursor.backlog.failure = new FinalError('NO_OFFSET', message);
    }
    this.wanted = this.committed = committed && { ...committed, lap: 0 };
    this.earlierLaps = start === committed ? 0 : 1;
  }

  seek(start: Start): void {
    const { isPaused } = this.cursor;
    this.earlierLaps = this.lap + 1;
    this.cursor.isDropped = true;
    this.cursor = new Cursor(this, start, this.decoding);
    this.cursor.isPaused = isPaused;
    this.finish();
  }

  /** The application is done with all that it has been handed. */
  finish(): void {
    const { offset, leaderEpoch } = this.cursor.backlog;
    this.inHand = undefined;
    if (offset < 0 || this.isAbandoned || this.isInTransaction) return;
    this.finishedOffset = offset;
    this.finishedEpoch = leaderEpoch;
    this.finishedLap = this.lap;
  }

  /** Nothing that has been read is to be committed, since the group's offset may be anywhere in it. */
  abandonProgress(): void {
    this.isAbandoned = true;
    this.finishedOffset = -1;
  }

  wantFinished(): void {
    // With nothing in hand, a start that has just been looked up counts too, or `latest` would skip records.
    if (this.heldSinceMs === undefined) this.finish();
    if (this.finishedOffset < 0) return;
    this.want({ offset: this.finishedOffset, leaderEpoch: this.finishedEpoch }, this.finishedLap);
  }

  /** A position that this lap has not come to yet is of a record from before a seek, and must not hold it back. */
  wantThrough(position: Position): void {
    this.want(position, position.offset > this.cursor.backlog.offset ? Math.max(0, this.lap - 1) : this.lap);
  }

  private want(position: Position, lap: number): void {
    const progress = { ...position, lap };
    if (isPast(progress, this.wanted)) this.wanted = progress;
  }

  hasCommitted(progress: Progress | undefined): boolean {
    return progress === undefined || !isPast(progress, this.committed);
  }

  private get lap(): number {
    return this.earlierLaps + this.cursor.backlog.jumpCount;
  }
}

function isPast(progress: Progress, other: Progress | undefined): boolean {
  if (other === undefined) return true;
  return progress.lap === other.lap ? progress.offset > other.offset : progress.lap > other.lap;
}

export function keyOf({ topic, partition }: TopicPartition): string {
  return `${partition} ${topic}`;
}

export function placeOf({ topic, partition }: TopicPartition): TopicPartition {
  return { topic, partition };
}
