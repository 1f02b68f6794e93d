// A consumer group as its records describe it. Compaction drops superseded records, so a replay can meet a member's
// partitions before the member, a partition's new owner before the old one has let go, or a tombstone for nothing.
// Each key therefore has a slot of its own, which no other record touches, and every index is a sum over the slots.
// The state then depends on each key's last value alone.
import type { StateRecord } from '../runtime/record-type.ts';
import type { Assignment } from './assignors/assignor.ts';
import { entriesOf, holdingOf, NOTHING } from './holding.ts';
import { MemberState, NO_PROGRESS, type Progress } from './reconcile.ts';
import {
  GroupEpochRecord,
  PatternRecord,
  type Profile,
  ProfileRecord,
  ProgressRecord,
  TargetEpochRecord,
  TargetRecord,
} from './records.ts';
import { Tally } from './tally.ts';

/** Member epoch 0 asks to join, so a group's epochs start above it. */
export const FIRST_EPOCH = 1;

export interface Member {
  readonly id: string;
  readonly profile: Profile;
  readonly progress: Progress;
}

export class GroupState {
  groupEpoch = FIRST_EPOCH;
  topicsHash = 0n;
  targetEpoch = FIRST_EPOCH;
  /** Wall time, or 0 if the next targets need not wait. */
  targetTimestamp = 0;
  /** By member id. Whoever has a profile is a member. */
  readonly profiles = new Map<string, Profile>();
  readonly targets = new Map<string, Assignment>();
  readonly progresses = new Map<string, Progress>();
  /** The topics that each pattern was last found to match. */
  readonly matches = new Map<string, ReadonlySet<string>>();

  /** These count members. */
  readonly topicNames = new Tally<string>();
  readonly patterns = new Tally<string>();
  readonly assignors = new Tally<string>();
  readonly classicProtocols = new Tally<string>();
  classicMemberCount = 0;
  private readonly stableEpochs = new Tally<number>();
  private readonly holders = new Tally<string>();
  private readonly instances = new Map<string, Tally<string>>();

  get name(): 'Empty' | 'Assigning' | 'Reconciling' | 'Stable' {
    if (this.profiles.size === 0) return 'Empty';
    if (this.groupEpoch > this.targetEpoch) return 'Assigning';
    return this.stableEpochs.count(this.targetEpoch) < this.profiles.size ? 'Reconciling' : 'Stable';
  }

  member(id: string): Member | undefined {
    const profile = this.profiles.get(id);
    return profile && { id, profile, progress: this.progresses.get(id) ?? NO_PROGRESS };
  }

  members(): Member[] {
    return [...this.profiles.keys()].flatMap((id) => this.member(id) ?? []);
  }

  staticMember(instanceId: string | null): Member | undefined {
    const [id] = instanceId === null ? [] : (this.instances.get(instanceId)?.keys() ?? []);
    return id === undefined ? undefined : this.member(id);
  }

  targetOf(memberId: string): Assignment {
    return this.targets.get(memberId) ?? NOTHING;
  }

  isHeld(topicId: string, partition: number): boolean {
    return this.holders.has(topicId + partition);
  }

  /** A pattern matches nothing until it has been tried. */
  topicNamesOf({ topicNames, pattern }: Profile): Set<string> {
    return new Set([...topicNames, ...(this.matches.get(pattern ?? '') ?? [])]);
  }

  subscribedTopicNames(): Set<string> {
    return new Set([...this.topicNames.keys(), ...[...this.matches.values()].flatMap((names) => [...names])]);
  }

  isSubscribedTo(topic: string): boolean {
    return this.topicNames.has(topic) || [...this.matches.values()].some((names) => names.has(topic));
  }

  replay(record: StateRecord): void {
    if (GroupEpochRecord.is(record)) {
      this.groupEpoch = record.value?.epoch ?? FIRST_EPOCH;
      this.topicsHash = record.value?.topicsHash ?? 0n;
    } else if (TargetEpochRecord.is(record)) {
      this.targetEpoch = record.value?.epoch ?? FIRST_EPOCH;
      this.targetTimestamp = record.value?.timestamp ?? 0;
    } else if (ProfileRecord.is(record)) {
      const { key, value } = record;
      put(this.profiles, key.memberId, value, (profile, change) =>
        this.countProfile(key.memberId, profile, change),
      );
    } else if (TargetRecord.is(record)) {
      const target =
        record.value && new Map(record.value.topics.map((topic) => [topic.topicId, topic.partitions]));
      put(this.targets, record.key.memberId, target);
    } else if (ProgressRecord.is(record)) {
      const { key, value } = record;
      const progress = value && {
        epoch: value.epoch,
        previousEpoch: value.previousEpoch,
        state: value.state,
        assigned: holdingOf(value.assigned, Math.max(0, value.epoch)),
        revoking: holdingOf(value.revoking, Math.max(0, value.epoch)),
        released: holdingOf(value.released, Math.max(0, value.epoch)),
      };
      put(this.progresses, key.memberId, progress, (counted, change) => this.countProgress(counted, change));
    } else if (PatternRecord.is(record)) {
      put(this.matches, record.key.pattern, record.value && new Set(record.value.topicNames));
    }
  }

  /** In Kafka's order. */
  tombstones(groupId: string): StateRecord[] {
    return [
      ...[...this.progresses.keys()].map((memberId) => ProgressRecord.record({ groupId, memberId }, null)),
      ...[...this.targets.keys()].map((memberId) => TargetRecord.record({ groupId, memberId }, null)),
      TargetEpochRecord.record({ groupId }, null),
      ...[...this.profiles.keys()].map((memberId) => ProfileRecord.record({ groupId, memberId }, null)),
      ...[...this.matches.keys()].map((pattern) => PatternRecord.record({ groupId, pattern }, null)),
      GroupEpochRecord.record({ groupId }, null),
    ];
  }

  private countProfile(memberId: string, profile: Profile, change: 1 | -1): void {
    const { instanceId, topicNames, pattern, assignor, classic } = profile;
    for (const name of topicNames) this.topicNames.add(name, change);
    if (pattern) this.patterns.add(pattern, change);
    if (assignor !== null) this.assignors.add(assignor, change);
    if (classic !== null) this.classicMemberCount += change;
    for (const name of new Set(classic?.protocols.map((protocol) => protocol.name)))
      this.classicProtocols.add(name, change);
    if (instanceId === null) return;
    const claimants = this.instances.get(instanceId) ?? new Tally<string>();
    claimants.add(memberId, change);
    put(this.instances, instanceId, claimants.size > 0 ? claimants : null);
  }

  private countProgress({ state, epoch, assigned, revoking }: Progress, change: 1 | -1): void {
    if (state === MemberState.STABLE) this.stableEpochs.add(epoch, change);
    // Topic ids are all of one length, so the key is unambiguous.
    for (const [topicId, partition] of entriesOf(assigned, revoking))
      this.holders.add(topicId + partition, change);
  }
}

function put<Value>(
  slots: Map<string, Value>,
  key: string,
  value: Value | null,
  count?: (value: Value, change: 1 | -1) => void,
): void {
  const old = slots.get(key);
  if (old !== undefined) count?.(old, -1);
  if (value === null) return void slots.delete(key);
  slots.set(key, value);
  count?.(value, 1);
}
