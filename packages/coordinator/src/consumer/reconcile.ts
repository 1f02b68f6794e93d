// Moves one member a step towards its target. A partition never has two owners, because a member is given only what
// nobody holds, and holds a partition until it reports having let go of it, or is removed from the group.
import type { Assignment } from './assignors/assignor.ts';
import {
  entriesOf,
  hold,
  type Holding,
  holds,
  isSameHolding,
  type MutableHolding,
  NOTHING,
  type TopicPartitions,
} from './holding.ts';

/** Kafka's numbers. */
export const MemberState = {
  STABLE: 0,
  /** It stays in its epoch until it has revoked what it must. */
  UNREVOKED_PARTITIONS: 1,
  /** It has reached the target's epoch, but others still hold some of its partitions. */
  UNRELEASED_PARTITIONS: 2,
} as const;

/** How far a member has come. */
export interface Progress {
  readonly epoch: number;
  /** Still accepted in a heartbeat, since the reply that raised it may have been lost. */
  readonly previousEpoch: number;
  readonly state: number;
  readonly assigned: Holding;
  readonly revoking: Holding;
  /** Given up without leaving this epoch, so the epoch does not show that a commit of these is late. */
  readonly released: Holding;
}

export const NO_PROGRESS: Progress = {
  epoch: 0,
  previousEpoch: -1,
  state: MemberState.STABLE,
  assigned: NOTHING,
  revoking: NOTHING,
  released: NOTHING,
};

export interface Goal {
  readonly epoch: number;
  readonly target: Assignment;
  /** The target may be older than the member's subscription. */
  isSubscribed(topicId: string): boolean;
  /** By any member, this one included. */
  isHeld(topicId: string, partition: number): boolean;
}

export function isReconciled({ state, epoch }: Progress, targetEpoch: number): boolean {
  return state === MemberState.STABLE && epoch === targetEpoch;
}

export function isSameProgress(a: Progress, b: Progress): boolean {
  return (
    a.epoch === b.epoch &&
    a.previousEpoch === b.previousEpoch &&
    a.state === b.state &&
    isSameHolding(a.assigned, b.assigned) &&
    isSameHolding(a.revoking, b.revoking)
  );
}

/** `owned` is what the member says that it has. Null says nothing, and so releases nothing. */
export function reconcile(
  progress: Progress,
  goal: Goal,
  owned: TopicPartitions | null,
  hasResubscribed: boolean,
): Progress {
  const staysPut =
    progress.state === MemberState.UNREVOKED_PARTITIONS
      ? mayOwnAny(owned, progress.revoking)
      : isReconciled(progress, goal.epoch);
  if (staysPut && !hasResubscribed) return progress;
  const next = staysPut ? dropUnsubscribed(progress, goal, owned) : approach(progress, goal, owned);
  return { ...next, released: releasedBetween(progress, next) };
}

type Step = Omit<Progress, 'released'>;

function releasedBetween(before: Progress, next: Step): Holding {
  if (next.epoch !== before.epoch) return NOTHING;
  const released: MutableHolding = new Map();
  for (const [topicId, partition, epoch] of entriesOf(before.released, before.revoking, before.assigned)) {
    if (!holds(next.assigned, topicId, partition) && !holds(next.revoking, topicId, partition))
      hold(released, topicId, partition, epoch);
  }
  return released;
}

function approach(progress: Progress, goal: Goal, owned: TopicPartitions | null): Step {
  const wanted = new Map<string, Set<number>>();
  for (const [topicId, partitions] of goal.target)
    if (goal.isSubscribed(topicId)) wanted.set(topicId, new Set(partitions));

  const assigned: MutableHolding = new Map();
  const revoking: MutableHolding = new Map();
  for (const [topicId, partition, epoch] of entriesOf(progress.assigned))
    hold(wanted.get(topicId)?.has(partition) === true ? assigned : revoking, topicId, partition, epoch);
  const previousEpoch = progress.epoch;
  if (mayOwnAny(owned, revoking))
    return {
      epoch: progress.epoch,
      previousEpoch,
      state: MemberState.UNREVOKED_PARTITIONS,
      assigned,
      revoking,
    };

  let state: number = MemberState.STABLE;
  for (const [topicId, partitions] of wanted) {
    for (const partition of partitions) {
      if (holds(assigned, topicId, partition)) continue;
      // What the member has just revoked still counts as held, but only by itself.
      if (goal.isHeld(topicId, partition) && !holds(progress.revoking, topicId, partition))
        state = MemberState.UNRELEASED_PARTITIONS;
      else hold(assigned, topicId, partition, goal.epoch);
    }
  }
  return { epoch: goal.epoch, previousEpoch, state, assigned, revoking: NOTHING };
}

/** A member gives up a topic as soon as it unsubscribes, without waiting for a new target. */
function dropUnsubscribed(progress: Progress, goal: Goal, owned: TopicPartitions | null): Step {
  const assigned = new Map([...progress.assigned].filter(([topicId]) => goal.isSubscribed(topicId)));
  if (assigned.size === progress.assigned.size) return progress;
  const revoking: MutableHolding = new Map();
  for (const [topicId, partition, epoch] of entriesOf(progress.revoking, progress.assigned))
    if (!holds(assigned, topicId, partition)) hold(revoking, topicId, partition, epoch);
  const next = { ...progress, previousEpoch: progress.epoch, assigned };
  return mayOwnAny(owned, revoking) ? { ...next, state: MemberState.UNREVOKED_PARTITIONS, revoking } : next;
}

function mayOwnAny(owned: TopicPartitions | null, holding: Holding): boolean {
  if (owned === null) return holding.size > 0;
  return owned.some(({ topicId, partitions }) =>
    partitions.some((partition) => holds(holding, topicId, partition)),
  );
}
