import {
  array,
  bool,
  defineApi,
  FIRST_OWN_KEY,
  int16,
  int32,
  int64,
  string,
  struct,
  structs,
  uint16,
  uuid,
} from '../schema/index.ts';

/** What a node says of the disk that holds its `log.dirs`. */
export const diskSpace = struct({
  capacityBytes: int64,
  freeBytes: int64,
  /** It refuses writes for lack of room. */
  isFull: bool,
});

const problems = structs({
  code: string,
  isCritical: bool,
  message: string,
  nodeIds: array(int32),
  partitions: structs({ topic: string, partition: int32 }),
}).default([]);

/** Lograft's own: the nodes, the quorum and what is wrong, as of a moment when the controller had a majority. */
export const DescribeHealth = defineApi({
  name: 'DescribeHealth',
  key: FIRST_OWN_KEY + 6,
  versions: { min: 0, max: 0 },
  flexibleFrom: 0,
  request: {
    /** The node for `stopBlockers`, or -1. */
    nodeIdToStop: int32.default(-1),
  },
  response: {
    errorCode: int16,
    errorMessage: string.nullable().default(null),
    clusterId: string.default(''),
    formatVersion: int16.default(0),
    /** Null if the broker could reach none. Its `nodes` are then only those that it last heard of. */
    controller: struct({ id: int32, term: int32 }).nullable().default(null),
    nodes: structs({
      id: int32,
      roles: array(string),
      host: string,
      port: uint16,
      rack: string.nullable(),
      state: string,
      release: string.nullable(),
      disk: diskSpace.nullable(),
    }).default([]),
    departedNodeIds: array(int32).default([]),
    quorum: structs({
      nodeId: int32,
      directoryId: uuid,
      host: string,
      port: uint16,
      isVoter: bool,
      isCaughtUp: bool,
      /** In entries of the metadata log, or -1 if the controller has not heard from it. */
      lag: int64,
    }).default([]),
    problems,
    stopBlockers: problems,
  },
});
