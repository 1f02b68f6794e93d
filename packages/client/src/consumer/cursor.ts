import type { TopicPartition } from '../cluster/topic.ts';
import { Backlog, type Decoding, type Position } from './backlog.ts';

/** A position that only the partition's leader can turn into an offset. */
type Query = 'earliest' | 'latest' | { readonly timestamp: number };
export type Start = Position | Query;

/**
 * One pass over a partition, from where it was assigned or sought. It is dropped whole at the next seek, or when
 * the partition goes, so nothing that was fetched for it, or is being fetched, can be handed out afterwards.
 */
export class Cursor implements TopicPartition {
  readonly topic: string;
  readonly partition: number;
  readonly backlog: Backlog;
  /** What to fetch next. */
  next: Start;
  /** The first offset that was fetched in the epoch of `next`, if it was fetched and not given. */
  epochStartOffset: number | undefined;
  topicId: string | undefined;
  /** The epoch of the leader that is being asked. */
  currentLeaderEpoch = -1;
  /** That leader has yet to confirm that its log holds what was read before `next`. */
  needsValidation = false;
  /** No fetch has been answered since `next` was given or reset. */
  isFresh = true;
  /** The next fetch does not go on where the last one ended. */
  hasJumped = false;
  /** Undefined since the last fetch that succeeded. */
  trouble: { failures: number; sinceMs: number } | undefined;
  isPaused = false;
  isDropped = false;

  constructor({ topic, partition }: TopicPartition, start: Start, decoding: Decoding) {
    this.topic = topic;
    this.partition = partition;
    this.backlog = new Backlog(this, decoding);
    this.next = start;
    this.goTo(start);
  }

  /** Undefined while `next` is a query. */
  get position(): Position | undefined {
    return typeof this.next === 'object' && 'offset' in this.next ? this.next : undefined;
  }

  /** What has been fetched is still handed out first. */
  goTo(start: Start): void {
    this.next = start;
    this.epochStartOffset = undefined;
    this.needsValidation = false;
    this.isFresh = true;
    this.hasJumped = this.backlog.offset >= 0;
    if (!this.hasJumped && this.position !== undefined) this.backlog.moveTo(this.position);
  }
}
