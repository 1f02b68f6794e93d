// How one partition moves from state to state.
//
// Every member of `isr` and of `eligible` holds every committed record. That rests on the leader, which
// commits nothing while the ISR is under its minimum: whoever leaves then cannot fall behind. So the last
// replica standing need not be trusted after a crash, when it may have lost what it had not synced.
import { Election, NO_LEADER, type PartitionState, replicationFactorOf } from '@lograft/metadata';
import { finishMove, withTarget } from './reassignment.ts';

export interface ElectionRules {
  readonly minInsyncReplicas: (replicationFactor: number) => number;
  readonly allowsUnclean: boolean;
  isLive(brokerId: number): boolean;
}

export interface LogEnd {
  readonly lastEpoch: number;
  readonly endOffset: number;
}

const without = (ids: readonly number[], excluded: readonly number[]): number[] =>
  [...new Set(ids)].filter((id) => !excluded.includes(id));

export function initialState(
  topicId: string,
  index: number,
  replicas: number[],
  rules: ElectionRules,
): PartitionState {
  const empty = {
    topicId,
    index,
    replicas,
    isr: replicas,
    eligible: [],
    lastKnownEligible: [],
    preferredOwner: -1,
    reassignment: null,
    arrivals: [],
  };
  const placed = settle(
    { ...empty, leader: NO_LEADER, election: Election.CLEAN, leaderEpoch: 0, partitionEpoch: 0 },
    rules,
  );
  return { ...placed, leaderEpoch: 0, partitionEpoch: 0 };
}

/**
 * The state once the brokers that are not live have left, a lost leader is replaced and a move that can be
 * complete is, or `current` itself if nothing changes. `crashedId` has come back without a clean shutdown.
 */
export function settle(current: PartitionState, rules: ElectionRules, crashedId?: number): PartitionState {
  let next = withIsr(
    current,
    current.isr.filter((id) => rules.isLive(id)),
    rules,
  );
  if (crashedId !== undefined && next.eligible.includes(crashedId)) {
    const lastKnownEligible = [...next.lastKnownEligible, crashedId];
    next = { ...next, eligible: without(next.eligible, [crashedId]), lastKnownEligible };
  }
  // The last leader may have gone before it could tell of a loss, so its successor inherits the duty.
  const election = current.replicas.length > 1 ? current.election : Election.CLEAN;
  if (!next.isr.includes(next.leader)) next = elect({ ...next, election }, rules);
  next = finishMove(next, rules.minInsyncReplicas);
  return isSame(current, next) ? current : advance(current, next);
}

/**
 * For a replica that is about to cut its log. A new leader epoch begins even if the leader stays, so that nothing
 * the replica has reported can bring it back into the ISR.
 */
export function distrust(current: PartitionState, rules: ElectionRules, brokerId: number): PartitionState {
  const next = settle(current, rules, brokerId);
  if (next.leader !== current.leader || next.leader === NO_LEADER) return next;
  return { ...advance(current, next), leaderEpoch: current.leaderEpoch + 1 };
}

/** Always a new partition epoch, even for the same ISR: that is how a leader learns of a refusal. */
export function changeIsr(current: PartitionState, isr: number[], rules: ElectionRules): PartitionState {
  // A leader that proposes has long since told of any loss.
  const next = withIsr({ ...current, election: Election.CLEAN }, isr, rules);
  return advance(current, finishMove(next, rules.minInsyncReplicas));
}

/** Moves the partition towards `target`, and all the way if nothing has to be copied or waited for. */
export function reassign(current: PartitionState, target: number[], rules: ElectionRules): PartitionState {
  return advance(current, finishMove(withTarget(current, target), rules.minInsyncReplicas));
}

/**
 * After every complete replica has crashed, elects the longest log of the newest epoch. It waits for all of
 * them, because any one may be the only one that lost nothing, and for the report of any other that is live.
 */
export function recover(
  current: PartitionState,
  isLive: (brokerId: number) => boolean,
  logEndOf: (brokerId: number) => LogEnd | undefined,
): PartitionState {
  const { isr, eligible, lastKnownEligible, replicas } = current;
  if (isr.length > 0 || eligible.length > 0 || !lastKnownEligible.every(isLive)) return current;
  const logs: (LogEnd & { id: number })[] = [];
  for (const id of replicas.filter(isLive)) {
    const end = logEndOf(id);
    if (end === undefined) return current;
    logs.push({ ...end, id });
  }
  logs.sort((a, b) => b.lastEpoch - a.lastEpoch || b.endOffset - a.endOffset);
  const best = logs.find(({ id }) => lastKnownEligible.includes(id));
  if (best === undefined) return current;
  // An outsider's newer epoch may be one that was overruled, but a log that merely goes on from the best holds it all.
  const longer = logs.find(
    (log) => log.endOffset > best.endOffset && (log.lastEpoch === best.lastEpoch || best.lastEpoch < 0),
  );
  const { id } = longer ?? best;
  // Until the ISR is back at its minimum the new leader may yet lose power, and then the others' logs count again.
  const next = restartFrom(current, id, Election.LONGEST_LOG);
  return advance(current, { ...next, lastKnownEligible: without(lastKnownEligible, [id]) });
}

/** Gives the lead back to the first replica of the assignment, if it is in sync. */
export function electPreferred(current: PartitionState): PartitionState {
  return electInSync(current, current.replicas[0] ?? NO_LEADER);
}

/** `current` itself if that broker leads already, or is not in sync. */
export function electInSync(current: PartitionState, leader: number): PartitionState {
  if (leader === current.leader || !current.isr.includes(leader)) return current;
  return advance(current, { ...current, leader, election: Election.CLEAN });
}

function withIsr(state: PartitionState, isr: number[], rules: ElectionRules): PartitionState {
  if (isr.length >= rules.minInsyncReplicas(replicationFactorOf(state)))
    return { ...state, isr, eligible: [], lastKnownEligible: [] };
  const eligible = without([...state.eligible, ...state.isr], isr);
  return { ...state, isr, eligible, lastKnownEligible: without(state.lastKnownEligible, isr) };
}

function elect(state: PartitionState, rules: ElectionRules): PartitionState {
  const firstLiveOf = (ids: readonly number[]): number | undefined =>
    state.replicas.find((id) => ids.includes(id) && rules.isLive(id));

  const inSync = firstLiveOf(state.isr);
  if (inSync !== undefined) return { ...state, leader: inSync };
  const eligible = firstLiveOf(state.eligible);
  if (eligible !== undefined) return { ...withIsr(state, [eligible], rules), leader: eligible };
  const survivor = rules.allowsUnclean ? firstLiveOf(state.replicas) : undefined;
  return survivor === undefined
    ? { ...state, leader: NO_LEADER }
    : restartFrom(state, survivor, Election.UNCLEAN);
}

/** The new leader's log becomes the truth, so no other replica is known to be complete. */
function restartFrom(state: PartitionState, leader: number, election: number): PartitionState {
  return { ...state, leader, election, isr: [leader], eligible: [], lastKnownEligible: [] };
}

function advance(current: PartitionState, next: PartitionState): PartitionState {
  const hasSameReplicas =
    next.replicas.length === current.replicas.length && without(next.replicas, current.replicas).length === 0;
  const leaderEpoch = current.leaderEpoch + (next.leader === current.leader && hasSameReplicas ? 0 : 1);
  return { ...next, leaderEpoch, partitionEpoch: current.partitionEpoch + 1 };
}

function isSame(a: PartitionState, b: PartitionState): boolean {
  const sets = ['isr', 'eligible', 'lastKnownEligible'] as const;
  return (
    a.leader === b.leader &&
    a.reassignment === b.reassignment &&
    sets.every((set) => a[set].join() === b[set].join())
  );
}
