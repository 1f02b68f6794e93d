import type { Image } from '@lograft/metadata';
import { int32, int64, type ReadStruct, string, uuid, ZERO_UUID } from '@lograft/protocol';
import { RecordType, type StateRecord } from '../runtime/record-type.ts';
import { PendingOffsets } from './pending-offsets.ts';

const value = {
  offset: int64,
  leaderEpoch: int32.since(3).default(-1),
  metadata: string,
  commitTimestamp: int64,
  /** Set only by old clients, which may choose their own retention. */
  expireTimestamp: int64.since(1).until(1).default(-1),
  topicId: uuid.since(4).tag(0).default(ZERO_UUID),
};
const key = { groupId: string, topic: string, partition: int32 };

export type CommittedOffset = ReadStruct<typeof value>;

/** Kafka's OffsetCommit record. */
export const OffsetRecord = new RecordType({
  id: 1,
  key,
  value,
  version: 4,
  flexibleFrom: 4,
  versionFor: ({ expireTimestamp }) => (expireTimestamp === -1 ? 4 : 1),
});

/** One group's offsets. */
export class CommittedOffsets {
  readonly pending = new PendingOffsets();
  private readonly byTopic = new Map<string, Map<number, CommittedOffset>>();

  constructor(private readonly groupId: string) {}

  get isEmpty(): boolean {
    return this.byTopic.size === 0 && this.pending.isEmpty;
  }

  get topics(): ReadonlyMap<string, ReadonlyMap<number, CommittedOffset>> {
    return this.byTopic;
  }

  /** A tombstone also removes what is pending, since compaction would. */
  replay(topic: string, partition: number, offset: CommittedOffset | null, producerId?: bigint): void {
    if (offset === null) this.pending.delete(topic, partition);
    else if (producerId === undefined) this.pending.overtake(topic, partition);
    else return this.pending.add({ producerId, topic, partition, offset });
    this.set(topic, partition, offset);
  }

  endTransaction(producerId: bigint, isCommit: boolean): void {
    for (const { topic, partition, offset } of this.pending.end(producerId, isCommit))
      this.set(topic, partition, offset);
  }

  record(topic: string, partition: number, committed: CommittedOffset | null): StateRecord {
    return OffsetRecord.record({ groupId: this.groupId, topic, partition }, committed);
  }

  /** Each offset is judged, whether it has taken effect or is pending. */
  tombstones(
    isDoomed: (topic: string, offset: CommittedOffset, partition: number) => boolean,
  ): StateRecord[] {
    const tombstones = [];
    for (const [topic, partitions] of this.byTopic) {
      for (const [partition, committed] of partitions) {
        if (isDoomed(topic, committed, partition)) tombstones.push(this.record(topic, partition, null));
      }
    }
    for (const { topic, partition, offset } of this.pending.all()) {
      if (isDoomed(topic, offset, partition)) tombstones.push(this.record(topic, partition, null));
    }
    return tombstones;
  }

  private set(topic: string, partition: number, committed: CommittedOffset | null): void {
    const partitions = this.byTopic.get(topic) ?? new Map<number, CommittedOffset>();
    if (committed === null) partitions.delete(partition);
    else partitions.set(partition, committed);
    if (partitions.size === 0) this.byTopic.delete(topic);
    else this.byTopic.set(topic, partitions);
  }
}

/** A coordinator's image is never older than that of one before it, so a topic that it lacks is gone. */
export function isOfDeletedTopic(
  image: Pick<Image, 'topicNamed'>,
  topic: string,
  { topicId }: CommittedOffset,
): boolean {
  const current = image.topicNamed(topic);
  return current === undefined || (topicId !== ZERO_UUID && topicId !== current.id);
}
