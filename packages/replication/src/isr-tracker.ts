import type { PartitionState } from '@lograft/metadata';

/** How recently a follower outside the ISR must have caught up for the high watermark to wait for it. */
const JOINING_TICKS = 2;
/** A follower with a full disk will not catch up, and producers need not wait long to see that. */
const FULL_LAG_TICKS = 4;

/** A follower's log, as it last told of it. */
export interface FollowerLog {
  readonly startOffset: number;
  readonly endOffset: number;
  readonly cleanedOffset: number;
}

/** Until a follower has fetched in this leader epoch, and while it is outside the leader's log. */
export const UNKNOWN_LOG: FollowerLog = { startOffset: -1, endOffset: -1, cleanedOffset: 0 };

interface Progress {
  startOffset: number;
  endOffset: number;
  cleanedOffset: number;
  /** The run of the broker that reported `endOffset`. */
  brokerEpoch: number;
  /** The last tick at which the leader had nothing that the follower has not got by now. */
  caughtUpTick: number;
  /** The leader's end at some tick. Under steady writes a follower reaches such goals, never the end itself. */
  goalOffset: number;
  goalTick: number;
}

export interface IsrProposal {
  readonly topicId: string;
  readonly index: number;
  readonly partitionEpoch: number;
  readonly isr: readonly number[];
  readonly joiners: readonly { readonly brokerId: number; readonly brokerEpoch: number }[];
}

export interface IsrRules {
  readonly maxLagTicks: number;
  isLive(brokerId: number): boolean;
  isFull(brokerId: number): boolean;
  /** Whether this run of the broker is its current one, and not fenced. */
  mayJoin(brokerId: number, brokerEpoch: number): boolean;
}

/**
 * A leader's view of its followers, for one leader epoch: what may be committed, and who belongs in the ISR.
 *
 * The controller may elect any member of the ISR that it has committed, which the leader hears of late. So a
 * proposed member counts at once, a proposed removal counts only when committed, and a proposal stands until
 * the partition epoch moves, however many replies are lost.
 */
export class IsrTracker {
  private readonly followers = new Map<number, Progress>();
  private pending: IsrProposal | undefined;
  private tickCount = 0;

  constructor(
    private state: PartitionState,
    private minInsyncReplicas: number,
    private readonly epochStartOffset: number,
    private readonly rules: IsrRules,
  ) {
    for (const id of state.replicas) {
      if (id === state.leader) continue;
      const caughtUpTick = state.isr.includes(id) ? 0 : -Infinity;
      this.followers.set(id, {
        ...UNKNOWN_LOG,
        brokerEpoch: -1,
        caughtUpTick,
        goalOffset: epochStartOffset,
        goalTick: 0,
      });
    }
  }

  get proposal(): IsrProposal | undefined {
    return this.pending;
  }

  get isUnderMinimum(): boolean {
    return this.state.isr.length < this.minInsyncReplicas;
  }

  /** Whether so many followers in the ISR are full that those with room could not commit by themselves. */
  get lacksRoom(): boolean {
    const { isr, leader } = this.state;
    let countWithRoom = 0;
    for (const id of isr) if (id === leader || !this.rules.isFull(id)) countWithRoom += 1;
    return countWithRoom < Math.min(isr.length, this.minInsyncReplicas);
  }

  onCommitted(state: PartitionState, minInsyncReplicas: number): void {
    if (state.partitionEpoch !== this.state.partitionEpoch) this.pending = undefined;
    this.state = state;
    this.minInsyncReplicas = minInsyncReplicas;
  }

  /** Only for a fetch that does not diverge: the follower's log is then a prefix of the leader's. */
  onFetch(followerId: number, brokerEpoch: number, log: FollowerLog, leaderEndOffset: number): void {
    const { startOffset, endOffset, cleanedOffset } = log;
    const follower = this.followers.get(followerId);
    if (follower === undefined || brokerEpoch < follower.brokerEpoch) return;
    follower.brokerEpoch = brokerEpoch;
    follower.startOffset = startOffset;
    follower.endOffset = endOffset;
    follower.cleanedOffset = cleanedOffset;
    if (endOffset < follower.goalOffset) return;
    follower.caughtUpTick =
      endOffset >= leaderEndOffset ? this.tickCount : Math.max(follower.caughtUpTick, follower.goalTick);
    follower.goalOffset = leaderEndOffset;
    follower.goalTick = this.tickCount;
  }

  /** Lag is time, not a count of records, so neither a burst nor an idle partition shrinks the ISR. */
  onTick(leaderEndOffset: number): void {
    this.tickCount += 1;
    for (const follower of this.followers.values()) {
      if (follower.endOffset >= leaderEndOffset) follower.caughtUpTick = this.tickCount;
    }
  }

  /** Whether ticks can change nothing: every follower is in the ISR, and has been seen to hold all there is. */
  isAtRest(leaderEndOffset: number): boolean {
    if (this.pending !== undefined || this.state.isr.length < this.state.replicas.length) return false;
    for (const { endOffset } of this.followers.values()) if (endOffset < leaderEndOffset) return false;
    return true;
  }

  /** The offset below which everything may be committed, or -1 if nothing more may. */
  committableOffset(leaderOffset: number): number {
    // Those that left a too-small ISR stay eligible to lead, which is sound only if nothing commits without them.
    if (this.isUnderMinimum) return -1;
    let offset = leaderOffset;
    for (const [id, follower] of this.followers) {
      if (this.awaits(id)) offset = Math.min(offset, follower.endOffset);
    }
    return offset;
  }

  /** Whether commits wait for this follower. */
  awaits(id: number): boolean {
    return this.state.isr.includes(id) || this.pending?.isr.includes(id) === true || this.isAboutToJoin(id);
  }

  /**
   * The least start among the replicas that are live, as in Kafka, and among those that could be elected though
   * they are not: one of those would serve the deleted records again.
   */
  deletedOffset(leaderOffset: number): number {
    const { isr, eligible, lastKnownEligible } = this.state;
    const electable = [...isr, ...eligible, ...lastKnownEligible, ...(this.pending?.isr ?? [])];
    let offset = leaderOffset;
    for (const [id, { startOffset }] of this.followers) {
      if (electable.includes(id) || this.rules.isLive(id)) offset = Math.min(offset, startOffset);
    }
    return offset;
  }

  /** Over every assigned replica, however long it has been away. */
  cleanedOffset(leaderOffset: number): number {
    let offset = leaderOffset;
    for (const { cleanedOffset } of this.followers.values()) offset = Math.min(offset, cleanedOffset);
    return offset;
  }

  /**
   * Proposes a new ISR if one is called for and none is pending. Says whether it did. A joiner must hold all that
   * may have been committed, and nothing below `deletedOffset`, which may have been acknowledged as deleted.
   */
  review(highWatermark: number, deletedOffset: number): boolean {
    if (this.pending !== undefined) return false;
    const leavers: number[] = [];
    const joiners: { brokerId: number; brokerEpoch: number }[] = [];
    // A new leader's high watermark may be behind its predecessor's, but the start of its epoch cannot be.
    const joinOffset = Math.max(highWatermark, this.epochStartOffset);
    for (const [brokerId, { startOffset, endOffset, brokerEpoch, caughtUpTick }] of this.followers) {
      const isComplete = endOffset >= joinOffset && startOffset >= deletedOffset;
      const lagTicks = this.tickCount - caughtUpTick;
      const isLagging =
        lagTicks > this.rules.maxLagTicks || (lagTicks > FULL_LAG_TICKS && this.rules.isFull(brokerId));
      if (this.state.isr.includes(brokerId)) {
        if (isLagging) leavers.push(brokerId);
      } else if (!isLagging && isComplete && this.rules.mayJoin(brokerId, brokerEpoch)) {
        joiners.push({ brokerId, brokerEpoch });
      }
    }
    if (leavers.length === 0 && joiners.length === 0) return false;
    const { topicId, index, partitionEpoch } = this.state;
    const isr = [
      ...this.state.isr.filter((id) => !leavers.includes(id)),
      ...joiners.map(({ brokerId }) => brokerId),
    ];
    this.pending = { topicId, index, partitionEpoch, isr, joiners };
    return true;
  }

  /** Without a brief wait for such a follower, steady writes would keep the high watermark out of its reach. */
  private isAboutToJoin(id: number): boolean {
    const follower = this.followers.get(id);
    if (follower === undefined) return false;
    return (
      this.tickCount - follower.caughtUpTick <= JOINING_TICKS && this.rules.mayJoin(id, follower.brokerEpoch)
    );
  }
}
