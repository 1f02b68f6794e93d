// What the console asks of brokers. `Relay` is spoken between nodes, and the others are served only inside it.
import {
  array,
  bool,
  defineApi,
  FIRST_PRIVATE_KEY,
  int16,
  int32,
  int64,
  records,
  string,
  struct,
  structs,
  uint16,
} from '../schema/index.ts';

const FIRST_KEY = FIRST_PRIVATE_KEY + 120;
const firstVersion = { versions: { min: 0, max: 0 }, flexibleFrom: 0 } as const;
const outcome = { errorCode: int16, errorMessage: string.nullable().default(null) };
const paging = { skip: int32, limit: int32 };
const endpoint = struct({ host: string, port: uint16 });

/** The ones that are fenced too, by id. */
const brokers = structs({ id: int32, isLive: bool, peerEndpoint: endpoint });

const topicSummary = {
  name: string,
  isInternal: bool,
  isLedger: bool,
  partitionCount: int32,
  replicationFactor: int32,
  underReplicatedCount: int32,
  offlineCount: int32,
};

/** One request of a client, to be served as if the user had sent it from the address. A node vouches for both. */
export const Relay = defineApi({
  name: 'Relay',
  key: FIRST_KEY,
  ...firstVersion,
  /** The request's frame lacks its length, and the response's has it. */
  request: { principal: string, address: string, frame: records },
  response: { ...outcome, frame: records.nullable().default(null) },
});

/** The counts are of the topics that the caller may know of. */
export const SurveyCluster = defineApi({
  name: 'SurveyCluster',
  key: FIRST_KEY + 1,
  ...firstVersion,
  request: {},
  response: {
    clusterId: string,
    mayDescribeCluster: bool.default(true),
    term: int32,
    topicCount: int32,
    partitionCount: int32,
    brokers: structs({
      id: int32,
      isLive: bool,
      peerEndpoint: endpoint,
      clientEndpoint: endpoint,
      rack: string.nullable(),
      leaderCount: int32,
      replicaCount: int32,
    }),
  },
});

/** One page of the topics, by name. */
export const SurveyTopics = defineApi({
  name: 'SurveyTopics',
  key: FIRST_KEY + 2,
  ...firstVersion,
  request: { ...paging, nameContains: string, includeInternal: bool },
  response: { total: int32, topics: structs(topicSummary) },
});

/** One page of a topic's partitions. */
export const SurveyPartitions = defineApi({
  name: 'SurveyPartitions',
  key: FIRST_KEY + 3,
  ...firstVersion,
  request: { topic: string, ...paging, onlyTroubled: bool },
  response: {
    ...outcome,
    summary: struct(topicSummary).nullable().default(null),
    brokers: brokers.default([]),
    total: int32.default(0),
    partitions: structs({
      index: int32,
      leader: int32,
      leaderEpoch: int32,
      replicas: array(int32),
      isr: array(int32),
    }).default([]),
  },
});

/** This broker's totals. Its traffic is counted from its start. */
export const DescribeLoad = defineApi({
  name: 'DescribeLoad',
  key: FIRST_KEY + 4,
  ...firstVersion,
  request: {},
  response: {
    ...outcome,
    logBytes: int64.default(0),
    traffic: struct({ atMs: int64, recordsIn: int64, bytesIn: int64, bytesOut: int64 })
      .nullable()
      .default(null),
  },
});

/** One page of the segments of this broker's copy of a partition, newest first. */
export const DescribeSegments = defineApi({
  name: 'DescribeSegments',
  key: FIRST_KEY + 5,
  ...firstVersion,
  request: { topic: string, partition: int32, ...paging },
  response: {
    ...outcome,
    total: int32.default(0),
    segments: structs({
      baseOffset: int64,
      endOffset: int64,
      sizeBytes: int64,
      /** -1 if it has no record with a time. */
      maxTimestamp: int64,
    }).default([]),
  },
});

/** What lies beyond some offsets of partitions that this broker leads. It is answered item for item. */
export const DescribeBacklogs = defineApi({
  name: 'DescribeBacklogs',
  key: FIRST_KEY + 6,
  ...firstVersion,
  request: { positions: structs({ topic: string, partition: int32, offset: int64 }) },
  response: {
    /** Either is -1 if it is not known. */
    backlogs: structs({ highWatermark: int64, ageMs: int64 }),
  },
});
