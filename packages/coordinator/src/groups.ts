import { type Marker, type Refusal, refusal } from '@lograft/protocol';
import { ClassicGroup } from './classic/classic-group.ts';
import { ClassicGroupRecord, type ClassicGroupValue } from './classic/records.ts';
import { consumerGroupKind } from './consumer/index.ts';
import type { ConsumerProtocolGroup, Group } from './group.ts';
import { GroupEntry, type GroupSurroundings } from './group-entry.ts';
import { clip, RebalanceRecord } from './history.ts';
import { type CommittedOffset, isOfDeletedTopic, OffsetRecord } from './offsets/committed-offsets.ts';
import type { InTransaction } from './runtime/log-writer.ts';
import type { RecordType, StateRecord } from './runtime/record-type.ts';
import type { ShardContext, StateMachine } from './runtime/shard.ts';

/** The id is in the key of each of the group's records. */
const MAX_GROUP_ID_BYTES = 4096;

const ownTypes: RecordType[] = [OffsetRecord, ClassicGroupRecord, RebalanceRecord];
export const GROUP_RECORD_TYPES: ReadonlyMap<number, RecordType> = new Map(
  [...ownTypes, ...consumerGroupKind.recordTypes].map((type) => [type.id, type]),
);

export type LiveEntry<Kind extends Group = Group> = GroupEntry & { readonly group: Kind };

/** With `wantedType`, the group exists but is of the other kind. Tools print these words of Kafka's. */
export function notFound(groupId: string, wantedType?: Group['type']): Refusal {
  const fault = wantedType === undefined ? 'not found' : `is not a ${wantedType} group`;
  return refusal('GROUP_ID_NOT_FOUND', `Group ${clip(groupId)} ${fault}.`);
}

/** The groups in one partition of the offsets topic. */
export class Groups implements StateMachine {
  private readonly entries = new Map<string, GroupEntry>();
  private readonly withNewHistory = new Set<GroupEntry>();
  /** The groups in which each producer has committed offsets since its last marker. */
  private readonly idsByProducer = new Map<bigint, Set<string>>();
  private isActive = false;

  constructor(
    private readonly shard: ShardContext,
    readonly around: GroupSurroundings,
    /** Refuses a new group if the broker has too many. */
    private readonly checkRoom: () => Refusal | undefined,
  ) {}

  get size(): number {
    return this.entries.size;
  }

  find(groupId: string): LiveEntry | undefined {
    const entry = this.entries.get(groupId);
    return entry?.group && (entry as LiveEntry);
  }

  all(): LiveEntry[] {
    return [...this.entries.keys()].flatMap((groupId) => this.find(groupId) ?? []);
  }

  emit(record: StateRecord): void {
    this.shard.emit(record);
  }

  emitInTransaction(records: readonly StateRecord[], producer: InTransaction): void {
    this.shard.emitInTransaction(records, producer);
  }

  replay(record: StateRecord, producerId?: bigint): void {
    const entry = this.entryOf(record.key['groupId'] as string);
    if (producerId !== undefined)
      this.idsByProducer.set(
        producerId,
        (this.idsByProducer.get(producerId) ?? new Set()).add(entry.groupId),
      );
    if (OffsetRecord.is(record))
      entry.offsets.replay(record.key.topic, record.key.partition, record.value, producerId);
    else if (RebalanceRecord.is(record)) entry.history.replay(record.key.slot, record.value);
    else this.replayMembership(entry, record);
    if (!this.isActive) this.forgetIfVoid(entry);
  }

  replayMarker({ producerId, isCommit }: Marker): void {
    for (const groupId of this.idsByProducer.get(producerId) ?? []) {
      const entry = this.entries.get(groupId);
      entry?.offsets.endTransaction(producerId, isCommit);
      if (entry !== undefined && !this.isActive) this.forgetIfVoid(entry);
    }
    this.idsByProducer.delete(producerId);
  }

  activate(): void {
    this.isActive = true;
    for (const entry of this.entries.values()) {
      (entry.group ??= new ClassicGroup(entry)).activate();
      entry.noteLoaded();
    }
    this.dropOffsetsOfDeletedTopics();
  }

  endDecision(): void {
    for (const { history } of this.withNewHistory) this.emitAll(history.takeRecords());
    this.withNewHistory.clear();
  }

  close(): void {
    for (const entry of this.entries.values()) entry.close();
    this.entries.clear();
  }

  checkNew(groupId: string): Refusal | undefined {
    if (this.entries.has(groupId)) return undefined;
    if (Buffer.byteLength(groupId) <= MAX_GROUP_ID_BYTES) return this.checkRoom();
    return refusal('INVALID_GROUP_ID', `A group id may have at most ${MAX_GROUP_ID_BYTES} bytes.`);
  }

  /** Each of these two ends the membership that was there, and keeps the offsets and the history. */
  createClassic(groupId: string): LiveEntry<ClassicGroup> {
    return this.create(groupId, (entry) => new ClassicGroup(entry));
  }

  createConsumer(groupId: string): LiveEntry<ConsumerProtocolGroup> {
    return this.create(groupId, (entry) => consumerGroupKind.create(entry));
  }

  /** Takes back a group that has emitted nothing, and puts back the empty one whose place it took. */
  discard(entry: GroupEntry, replaced: ClassicGroupValue | undefined): void {
    entry.setGroup(undefined);
    if (replaced === undefined) this.forgetIfVoid(entry);
    else this.emit(ClassicGroupRecord.record({ groupId: entry.groupId }, replaced));
  }

  delete(entry: LiveEntry): void {
    this.emitAll(entry.offsets.tombstones(() => true));
    this.emitAll(entry.history.tombstones());
    this.emitAll(entry.group.tombstones());
    this.forgetIfVoid(entry);
  }

  onTopicsChanged(wasAnyDeleted: boolean): void {
    if (wasAnyDeleted) this.dropOffsetsOfDeletedTopics();
    for (const { group } of this.entries.values()) group?.topicsChanged();
  }

  expirableKeys(): string[] {
    return [...this.entries.keys()];
  }

  /** Offsets in use never expire. Those of an empty group get their full time from when its last member went. */
  expire(groupId: string): void {
    const entry = this.find(groupId);
    if (entry === undefined) return;
    const { group, offsets, history } = entry;
    if (!group.isEmpty && group.state !== 'Stable') return;
    const nowMs = this.around.clock.wallMs();
    const isExpired = ({ commitTimestamp, expireTimestamp }: CommittedOffset): boolean => {
      if (expireTimestamp !== -1) return nowMs >= expireTimestamp;
      const idleSinceMs = group.isEmpty ? Math.max(commitTimestamp, history.lastChangeMs) : commitTimestamp;
      return nowMs - idleSinceMs >= this.around.settings.offsets.retentionMs;
    };
    this.emitAll(
      offsets.tombstones(
        (topic, committed, partition) =>
          !group.isSubscribedTo(topic) && !offsets.pending.has(topic, partition) && isExpired(committed),
      ),
    );
    if (group.isEmpty && offsets.isEmpty) this.delete(entry);
  }

  private emitAll(records: readonly StateRecord[]): void {
    for (const record of records) this.shard.emit(record);
  }

  private create<Kind extends Group>(groupId: string, make: (entry: GroupEntry) => Kind): LiveEntry<Kind> {
    const entry = this.entryOf(groupId);
    this.emitAll(entry.group?.tombstones() ?? []);
    const group = make(entry);
    entry.setGroup(group);
    group.activate();
    return entry as LiveEntry<Kind>;
  }

  private replayMembership(entry: GroupEntry, record: StateRecord): void {
    const isClassic = record.type.id === ClassicGroupRecord.id;
    const isNewKind = entry.group?.type !== (isClassic ? 'classic' : 'consumer');
    if (isNewKind && record.value === null) return;
    if (isNewKind) entry.setGroup(isClassic ? new ClassicGroup(entry) : consumerGroupKind.create(entry));
    entry.group?.replay(record);
    if (isNewKind && this.isActive) entry.group?.activate();
    const endsGroup = isClassic || record.type.id === consumerGroupKind.recordTypes[0]?.id;
    if (endsGroup && record.value === null) entry.setGroup(undefined);
  }

  private dropOffsetsOfDeletedTopics(): void {
    for (const { offsets } of this.entries.values())
      this.emitAll(
        offsets.tombstones((topic, committed) => isOfDeletedTopic(this.around.image, topic, committed)),
      );
  }

  private entryOf(groupId: string): GroupEntry {
    let entry = this.entries.get(groupId);
    if (entry === undefined) {
      entry = new GroupEntry(groupId, this.shard, this.around, (noted) => this.withNewHistory.add(noted));
      this.entries.set(groupId, entry);
    }
    return entry;
  }

  private forgetIfVoid(entry: GroupEntry): boolean {
    if (entry.group !== undefined || !entry.offsets.isEmpty || !entry.history.isEmpty) return false;
    entry.close();
    return this.entries.delete(entry.groupId);
  }
}
