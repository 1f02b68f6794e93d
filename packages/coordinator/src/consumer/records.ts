// Kafka's records of a consumer group. Each key holds one part of the state, and its last value is all of that part.
import {
  array,
  bytes,
  id64,
  int8,
  int32,
  int64,
  type ReadStruct,
  string,
  struct,
  structs,
  uuid,
} from '@lograft/protocol';
import { RecordType } from '../runtime/record-type.ts';

const format = { version: 0, flexibleFrom: 0 };
const groupKey = { groupId: string };
const memberKey = { groupId: string, memberId: string };

/** ConsumerGroupMetadata. The hash is of the subscribed topics, as they were when the epoch began. */
export const GroupEpochRecord = new RecordType({
  id: 3,
  key: groupKey,
  value: { epoch: int32, topicsHash: id64.tag(0) },
  counter: 'epoch',
  ...format,
});

const profile = {
  instanceId: string.nullable(),
  rackId: string.nullable(),
  clientId: string,
  clientHost: string,
  topicNames: array(string),
  pattern: string.nullable(),
  rebalanceTimeoutMs: int32,
  assignor: string.nullable(),
  /** Null for a member of the newer protocol. */
  classic: struct({ sessionTimeoutMs: int32, protocols: structs({ name: string, metadata: bytes }) })
    .nullable()
    .tag(0),
};

/** What a member has said about itself. */
export type Profile = ReadStruct<typeof profile>;

/** ConsumerGroupMemberMetadata. */
export const ProfileRecord = new RecordType({ id: 5, key: memberKey, value: profile, ...format });

/** ConsumerGroupTargetAssignmentMetadata: the group epoch for which the targets were computed, and when. */
export const TargetEpochRecord = new RecordType({
  id: 6,
  key: groupKey,
  value: { epoch: int32, timestamp: int64.tag(0) },
  ...format,
});

/** ConsumerGroupTargetAssignmentMember. */
export const TargetRecord = new RecordType({
  id: 7,
  key: memberKey,
  value: { topics: structs({ topicId: uuid, partitions: array(int32) }) },
  ...format,
});

const heldTopic = {
  topicId: uuid,
  partitions: array(int32),
  /** For each partition, the member epoch in which it was assigned. */
  epochs: array(int32).nullable().default(null).tag(0),
};

export type HeldTopic = ReadStruct<typeof heldTopic>;

/** ConsumerGroupCurrentMemberAssignment. */
export const ProgressRecord = new RecordType({
  id: 8,
  key: memberKey,
  value: {
    epoch: int32,
    previousEpoch: int32,
    state: int8,
    assigned: structs(heldTopic),
    revoking: structs(heldTopic),
    /** Ours alone, under a tag far from Kafka's. */
    released: structs(heldTopic).default([]).tag(1000),
  },
  ...format,
});

/** ConsumerGroupRegularExpression. Kafka's `version` tells it when to match again; we do after every load. */
export const PatternRecord = new RecordType({
  id: 16,
  key: { groupId: string, pattern: string },
  value: { topicNames: array(string), version: int64, timestamp: int64 },
  ...format,
});

export const RECORD_TYPES: readonly RecordType[] = [
  GroupEpochRecord,
  ProfileRecord,
  TargetEpochRecord,
  TargetRecord,
  ProgressRecord,
  PatternRecord,
];
