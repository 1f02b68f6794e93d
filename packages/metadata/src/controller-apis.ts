// What nodes ask of the controller. Every request is safe to repeat, since any reply can be lost.
import {
  type Api,
  array,
  bool,
  defineApi,
  type Fields,
  id64,
  int8,
  int16,
  int32,
  int64,
  type Refusal,
  refusal,
  type RequestOf,
  string,
  struct,
  structs,
  uint16,
  uuid,
} from '@lograft/protocol';
import { nodeReleaseFields } from './formats.ts';
import { registrationFields, settingsField } from './records.ts';

const outcomeFields = { errorCode: int16.default(0), errorMessage: string.nullable().default(null) };

const replyFields = {
  ...outcomeFields,
  /** Once the caller has applied the Raft log this far, its own image shows what the reply says. */
  metadataIndex: int64.default(0),
};

export type ControllerApi = Api<Fields, typeof replyFields>;

export function defineControllerApi<Request extends Fields, Response extends Fields>(
  name: string,
  key: number,
  request: Request,
  response: Response,
): Api<Request, typeof replyFields & Response> {
  const versions = { min: 0, max: 0 };
  return defineApi({
    name,
    key,
    versions,
    flexibleFrom: 0,
    request,
    response: { ...replyFields, ...response },
  });
}

const sender = { brokerId: int32, brokerEpoch: int64 };

/** The client on whose behalf a broker asks. */
export const origin = struct({ principal: string, address: string.default(''), listenerName: string });

/**
 * How large a client's change may be, on its way to the controller and as an entry of Raft. It leaves room in a
 * frame, and is under the size of entry at which Raft stops the node.
 */
export function maxChangeBytes({ maxRequestBytes }: { readonly maxRequestBytes: number }): number {
  return Math.min(64 * 1024 * 1024, Math.floor(maxRequestBytes * 0.9));
}

export function changeTooLarge(maxBytes: number): Refusal {
  return refusal(
    'POLICY_VIOLATION',
    `One request may change at most ${maxBytes} bytes of the cluster's metadata.`,
  );
}

export const RegisterBroker = defineControllerApi(
  'RegisterBroker',
  1020,
  {
    registration: struct(registrationFields),
    /** The epoch being replaced, or -1. It keeps a dead run's late request from displacing the live one. */
    previousEpoch: int64,
    /** The epoch of the run that last synced everything and stopped, or -1. */
    cleanShutdownEpoch: int64,
  },
  { brokerEpoch: int64.default(-1) },
);

/** It names the run that is to be forgotten, so a late copy spares a broker that has started since. */
export const RemoveBroker = defineControllerApi('RemoveBroker', 1039, { origin, ...sender }, {});

export const BrokerPhase = { STARTING: 0, SERVING: 1, LEAVING: 2 } as const;

export const BrokerHeartbeat = defineControllerApi(
  'BrokerHeartbeat',
  1021,
  {
    ...sender,
    phase: int8,
    isFull: bool.default(false),
    /** The broker's logs of partitions that have no replica left that is known to be complete. */
    orphanedLogs: structs({
      topicId: uuid,
      index: int32,
      leaderEpoch: int32,
      lastEpoch: int32,
      endOffset: int64,
    }),
    /** Logs that are trusted to be complete, but are not. One that `isCut` has already lost its tail. */
    damagedLogs: structs({ topicId: uuid, index: int32, partitionEpoch: int32, isCut: bool }).default([]),
  },
  {},
);

export type LogReports = Pick<RequestOf<typeof BrokerHeartbeat>, 'orphanedLogs' | 'damagedLogs'>;

/** A leader learns the answer from the metadata log alone: the partition epoch moves, granted or not. */
export const AlterIsr = defineControllerApi(
  'AlterIsr',
  1022,
  {
    brokerId: int32,
    proposals: structs({
      topicId: uuid,
      index: int32,
      partitionEpoch: int32,
      isr: array(int32),
      /** The runs of the joining brokers that the leader saw catch up. */
      joiners: structs(sender),
    }),
  },
  {},
);

export const AllocateProducerIds = defineControllerApi(
  'AllocateProducerIds',
  1023,
  /** For a new cluster whose clients may still hold the ids of an earlier one. */
  { notBelow: id64.default(0n) },
  {
    firstProducerId: id64.default(-1n),
    count: int32.default(0),
  },
);

/** Changes nothing. Its `metadataIndex` covers every change that was acknowledged before it was sent. */
export const SyncMetadata = defineControllerApi('SyncMetadata', 1024, {}, {});

export const AddTopics = defineControllerApi(
  'AddTopics',
  1025,
  {
    origin,
    validateOnly: bool,
    topics: structs({
      id: uuid,
      name: string,
      settings: settingsField,
      isLedger: bool,
      assignment: array(array(int32)),
    }),
  },
  { outcomes: structs(outcomeFields).default([]) },
);

export const RemoveTopics = defineControllerApi('RemoveTopics', 1026, { origin, topicIds: array(uuid) }, {});

export const DeclareDedicatedController = defineControllerApi(
  'DeclareDedicatedController',
  1027,
  { nodeId: int32 },
  {},
);

/** Every node sends it at every start, whatever its roles. */
export const AnnounceRelease = defineControllerApi('AnnounceRelease', 1090, nodeReleaseFields, {});

export const ElectPartitionLeaders = defineControllerApi(
  'ElectPartitionLeaders',
  1029,
  { origin, isUnclean: bool, partitions: structs({ topicId: uuid, index: int32 }) },
  { outcomes: structs(outcomeFields).default([]) },
);

/** A repeat finds its own partitions in place, and succeeds. */
export const AddPartitions = defineControllerApi(
  'AddPartitions',
  1030,
  {
    origin,
    validateOnly: bool,
    topics: structs({ id: uuid, firstIndex: int32, assignment: array(array(int32)) }),
  },
  { outcomes: structs(outcomeFields).default([]) },
);

/**
 * A change names the settings that it was worked out from, and is stale if they are no longer the present ones.
 * So concurrent changes all count, and a late copy of a request does not overwrite what came after it.
 */
export const ReplaceSettings = defineControllerApi(
  'ReplaceSettings',
  1031,
  {
    origin,
    changes: structs({ resourceType: int8, key: string, current: settingsField, next: settingsField }),
  },
  { outcomes: structs({ ...outcomeFields, isStale: bool.default(false) }).default([]) },
);

/** A move names the state that it was asked of, so a late copy of a request does not undo what came after it. */
export const ReassignPartitions = defineControllerApi(
  'ReassignPartitions',
  1091,
  {
    origin,
    allowsFactorChange: bool,
    /** A cancel is a move back to the original replicas that must be complete at once. */
    moves: structs({
      topicId: uuid,
      index: int32,
      partitionEpoch: int32,
      replicas: array(int32),
      isCancel: bool,
    }),
  },
  { outcomes: structs({ ...outcomeFields, isStale: bool.default(false) }).default([]) },
);

/** One node's copy of the metadata log, as the controller sees it. */
export const replicaFields = {
  nodeId: int32,
  directoryId: uuid,
  endpoint: struct({ host: string, port: uint16 }),
  matchIndex: int64,
  lastContactWallMs: int64,
  lastCaughtUpWallMs: int64,
};

const members = structs(replicaFields).default([]);

export const InspectQuorum = defineControllerApi(
  'InspectQuorum',
  1028,
  { origin },
  {
    leaderId: int32.default(-1),
    term: int32.default(-1),
    commitIndex: int64.default(-1),
    voters: members,
    observers: members,
  },
);
