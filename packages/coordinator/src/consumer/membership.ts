// The changes that a consumer group goes through, whichever protocol its members speak. Three epochs order them:
// the group's rises with anything that calls for a new assignment, the targets' catches up when they are computed,
// and each member's catches up once it has revoked what its target lacks.
import type { GroupContext, RebalanceCause } from '../group.ts';
import { downgradeRecord } from './migration.ts';
import { heldTopics, listAssigned, NOTHING, holdingOf, listHeld, type TopicPartitions } from './holding.ts';
import { MemberTimeouts } from './member-timeouts.ts';
import { PatternScans } from './pattern-scans.ts';
import { identityOf, isSameProfile, isSameSubscription } from './profile.ts';
import { isReconciled, isSameProgress, MemberState, type Progress, reconcile } from './reconcile.ts';
import {
  GroupEpochRecord,
  type Profile,
  ProfileRecord,
  ProgressRecord,
  TargetEpochRecord,
  TargetRecord,
} from './records.ts';
import { GroupState, type Member } from './state.ts';
import { areTargetsDue, assignorName, hashTopics, targetRecords } from './targets.ts';
import type { Assignment } from './assignors/assignor.ts';

/** The epoch of a static member that has left and means to return. Its partitions wait for it. */
export const AWAY_EPOCH = -2;

export interface Departure {
  readonly member: Member;
  readonly cause: Omit<RebalanceCause, 'member'>;
}

export class Membership {
  readonly state = new GroupState();
  /** Runs while a member must revoke partitions, or, if it is a classic one, must join or sync. */
  readonly rebalanceTimeouts: MemberTimeouts;
  private readonly sessionTimeouts: MemberTimeouts;
  readonly scans: PatternScans;
  /** Also true after a load, since nobody watched the topics while the group had no coordinator. */
  private mayTopicsHaveChanged = true;

  constructor(readonly context: GroupContext) {
    const timeouts = (kind: RebalanceCause['kind']): MemberTimeouts =>
      new MemberTimeouts(context, (memberId, timeoutMs) => {
        const member = this.state.member(memberId);
        if (member !== undefined) this.remove([{ member, cause: { kind, timeoutMs } }]);
      });
    this.sessionTimeouts = timeouts('session-timeout');
    this.rebalanceTimeouts = timeouts('rebalance-timeout');
    this.scans = new PatternScans(context, this.state, () => this.raiseEpoch([{ kind: 'topics-changed' }]));
  }

  startTimeouts(): void {
    for (const member of this.state.members()) {
      this.renewSession(member);
      this.timeRevocation(member);
    }
  }

  renewSession({ id, profile: { classic } }: Member): void {
    const { sessionTimeoutMs } = classic ?? this.context.settings.consumer;
    this.sessionTimeouts.restart(id, sessionTimeoutMs);
  }

  /** The next heartbeat looks into it, so a burst of changes costs one epoch. */
  topicsChanged(): void {
    this.mayTopicsHaveChanged = true;
  }

  /** Takes in what a new or known member says, and moves it as far towards its target as is safe. */
  advance(
    before: Member,
    profile: Profile,
    owned: TopicPartitions | null,
    reason: string | null = null,
  ): Member {
    const { state, context } = this;
    const { id } = before;
    const isNew = !state.profiles.has(id);
    const oldAssignor = assignorName(state, context);
    if (isNew || !isSameProfile(before.profile, profile)) this.storeProfile(id, profile);

    const hasResubscribed = !isSameSubscription(before.profile, profile);
    if (hasResubscribed) this.scans.release(before.profile.pattern);
    const kind = isNew ? 'joined' : 'subscription-changed';
    const callsForEpoch = hasResubscribed || assignorName(state, context) !== oldAssignor;
    this.updateTargets(callsForEpoch ? { kind, member: identityOf({ id, profile }), reason } : undefined);

    const member = {
      id,
      profile,
      progress: this.nextProgress({ ...before, profile }, owned, hasResubscribed),
    };
    if (!isSameProgress(before.progress, member.progress)) {
      this.storeProgress(id, member.progress);
      this.timeRevocation(member);
    }
    this.renewSession(member);
    this.noteIfSettled();
    return member;
  }

  /** Raises the group's epoch if there is a cause or the topics have changed, and lets the targets follow. */
  updateTargets(cause?: RebalanceCause): void {
    const { state, context } = this;
    if (this.lookAtTopics() || cause !== undefined) this.raiseEpoch([cause ?? { kind: 'topics-changed' }]);
    if (areTargetsDue(state, context))
      for (const record of targetRecords(state, context)) context.emit(record);
  }

  /** Gives a static member's place to its successor. The other members notice nothing. */
  succeed(old: Member, id: string): Member {
    const target = this.state.targetOf(old.id);
    const successor = { id, profile: old.profile, progress: { ...old.progress, epoch: 0, previousEpoch: 0 } };
    this.erase(old.id);
    this.store(successor, target);
    return successor;
  }

  /** It has stopped consuming, so what it had to revoke is free. The rest is kept until its session ends. */
  markAway({ id, progress }: Member): void {
    const assigned = holdingOf(listHeld(progress.assigned), 0);
    this.storeProgress(id, {
      ...progress,
      epoch: AWAY_EPOCH,
      assigned,
      revoking: NOTHING,
      released: NOTHING,
    });
    this.rebalanceTimeouts.cancel(id);
  }

  /** May end this group: if only classic members remain, they become a classic group. */
  remove(departures: readonly Departure[]): void {
    if (departures.length === 0) return;
    const { state, context } = this;
    for (const { member } of departures) {
      this.erase(member.id);
      this.scans.release(member.profile.pattern);
    }
    const causes = departures.map(({ member, cause }) => ({ ...cause, member: identityOf(member) }));
    if (this.downgrade(causes) !== undefined) return;
    this.raiseEpoch(causes);
    if (state.profiles.size > 0) return;
    context.emit(
      TargetEpochRecord.record({ groupId: context.groupId }, { epoch: state.groupEpoch, timestamp: 0 }),
    );
    this.noteIfSettled();
  }

  /** Ends this group, if it can go on as a classic one, and then returns that one's protocol. */
  downgrade(causes: readonly RebalanceCause[]): string | undefined {
    const { state, context } = this;
    const downgrade = downgradeRecord(state, context, causes.length > 0);
    if (downgrade === undefined) return undefined;
    if (downgrade.mustRebalance)
      for (const cause of [...causes, { kind: 'protocol-changed' } as const]) context.noteCause(cause);
    for (const record of [...state.tombstones(context.groupId), downgrade.record]) context.emit(record);
    return downgrade.protocol;
  }

  /** Fills a new group with members that already own their partitions. */
  adopt(epoch: number, members: readonly { member: Member; target: Assignment }[]): void {
    const { state, context } = this;
    for (const { member, target } of members) this.store(member, target);
    context.emit(
      GroupEpochRecord.record(
        { groupId: context.groupId },
        { epoch, topicsHash: hashTopics(state, context) },
      ),
    );
    context.emit(TargetEpochRecord.record({ groupId: context.groupId }, { epoch, timestamp: 0 }));
    context.noteCause({ kind: 'protocol-changed' });
    this.startTimeouts();
  }

  /** Returns whether the subscribed topics differ from those of the current epoch. */
  private lookAtTopics(): boolean {
    if (!this.mayTopicsHaveChanged) return this.scans.run();
    this.mayTopicsHaveChanged = false;
    this.scans.repeatAll();
    return this.scans.run() || hashTopics(this.state, this.context) !== this.state.topicsHash;
  }

  private raiseEpoch(causes: readonly RebalanceCause[]): void {
    const { state, context } = this;
    const value = { epoch: state.groupEpoch + 1, topicsHash: hashTopics(state, context) };
    context.emit(GroupEpochRecord.record({ groupId: context.groupId }, value));
    for (const cause of causes) context.noteCause(cause);
  }

  private nextProgress(member: Member, owned: TopicPartitions | null, hasResubscribed: boolean): Progress {
    const { state } = this;
    if (!hasResubscribed && isReconciled(member.progress, state.targetEpoch)) return member.progress;
    const names = state.topicNamesOf(member.profile);
    const goal = {
      epoch: state.targetEpoch,
      target: state.targetOf(member.id),
      isSubscribed: (topicId: string): boolean => {
        const topic = this.context.image.topics.get(topicId);
        return topic !== undefined && names.has(topic.name);
      },
      isHeld: (topicId: string, partition: number): boolean => state.isHeld(topicId, partition),
    };
    return reconcile(member.progress, goal, owned, hasResubscribed);
  }

  private timeRevocation({ id, profile, progress }: Member): void {
    if (
      profile.classic === null &&
      progress.state === MemberState.UNREVOKED_PARTITIONS &&
      progress.revoking.size > 0
    )
      this.rebalanceTimeouts.restart(id, profile.rebalanceTimeoutMs);
    else this.rebalanceTimeouts.cancel(id);
  }

  private noteIfSettled(): void {
    const { name, groupEpoch, profiles } = this.state;
    if (name === 'Stable' || name === 'Empty') this.context.noteSettled(groupEpoch, profiles.size);
  }

  private store({ id, profile, progress }: Member, target: Assignment): void {
    this.storeProfile(id, profile);
    this.context.emit(TargetRecord.record(this.keyOf(id), { topics: listAssigned(target) }));
    this.storeProgress(id, progress);
  }

  private storeProfile(memberId: string, profile: Profile): void {
    this.context.emit(ProfileRecord.record(this.keyOf(memberId), profile));
  }

  private storeProgress(memberId: string, progress: Progress): void {
    const value = {
      ...progress,
      assigned: heldTopics(progress.assigned),
      revoking: heldTopics(progress.revoking),
      released: heldTopics(progress.released),
    };
    this.context.emit(ProgressRecord.record(this.keyOf(memberId), value));
  }

  private erase(memberId: string): void {
    for (const type of [ProgressRecord, TargetRecord, ProfileRecord])
      this.context.emit(type.record(this.keyOf(memberId), null));
    this.sessionTimeouts.cancel(memberId);
    this.rebalanceTimeouts.cancel(memberId);
  }

  private keyOf(memberId: string): { groupId: string; memberId: string } {
    return { groupId: this.context.groupId, memberId };
  }
}
