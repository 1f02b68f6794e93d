// The cluster's history. Each record carries the whole new state of one thing, so replay decides nothing.
import { NewerFormatError, OperatorError } from '@lograft/host';
import {
  array,
  bool,
  id64,
  int8,
  int16,
  int32,
  int64,
  Reader,
  type ReadStruct,
  Schema,
  string,
  struct,
  structs,
  uint16,
  uuid,
  Writer,
} from '@lograft/protocol';
import { aclFields } from './acls/acl.ts';
import { type FormatImage, nodeReleaseFields } from './formats.ts';
import { bookieFields, ledgerFields } from './ledgers/records.ts';
import { decoyKeyFields, userChangesFields, userFields } from './users/records.ts';

export const NO_LEADER = -1;

/** Stands for a broker's id where a setting is the default of every broker. */
export const ALL_BROKERS = -1;

/** How a leader came to lead. Any but a clean election may lose records, and stands until a leader has said so. */
export const Election = { CLEAN: 0, LONGEST_LOG: 1, UNCLEAN: 2 } as const;

/** What a broker says of itself when it starts. */
export const registrationFields = {
  id: int32,
  /** New for each run of the process. */
  incarnationId: uuid,
  directoryId: uuid,
  rack: string.nullable(),
  listeners: structs({ name: string, host: string, port: uint16 }),
  /** Where other nodes reach it. */
  peerEndpoint: struct({ host: string, port: uint16 }),
  diskIgnoresCase: bool,
};

const brokerFields = {
  ...registrationFields,
  /** Rises with each registration, so that what a past run said cannot be mistaken for the present one's. */
  epoch: int64,
  /** A fenced broker leads nothing and is in no ISR. */
  isFenced: bool,
  /** Its disk is down to `log.disk.reserve.bytes`, so it takes no records from producers. */
  isFull: bool.tag(0).default(false),
};

const partitionFields = {
  topicId: uuid,
  index: int32,
  /** In order of preference for the lead. During a move, its target and then those that are to leave. */
  replicas: array(int32),
  isr: array(int32),
  /** Left an ISR that became too small to commit, so they still hold every committed record. */
  eligible: array(int32),
  /** Were in the ISR or eligible when they crashed, and may have lost writes that were not synced. */
  lastKnownEligible: array(int32),
  leader: int32,
  election: int8.default(Election.CLEAN),
  /** Rises whenever `leader` or the set of `replicas` changes. */
  leaderEpoch: int32,
  /** Rises with every change. */
  partitionEpoch: int32,
  /** Of a ledger partition, whose one replica is its present owner: the broker that it goes back to. Otherwise -1. */
  preferredOwner: int32.default(-1),
  /** A move that is under way. `original` is what the partition had before it, and what a cancel goes back to. */
  reassignment: struct({ original: array(int32), target: array(int32) })
    .nullable()
    .tag(0)
    .default(null),
  /** The replicas that a move brought, and when. A log that a broker has from before then is not that replica's. */
  arrivals: structs({ brokerId: int32, leaderEpoch: int32 }).tag(1).default([]),
};

export const settingsField = structs({ name: string, value: string });

export type Registration = Readonly<ReadStruct<typeof registrationFields>>;
export type BrokerState = Readonly<ReadStruct<typeof brokerFields>>;
export type PartitionState = Readonly<ReadStruct<typeof partitionFields>>;

/** A kind's position in this table is its number on disk: add only at the end. */
const schemas = {
  broker: new Schema(brokerFields),
  topic: new Schema({ id: uuid, name: string, settings: settingsField, isLedger: bool }),
  removeTopic: new Schema({ id: uuid }),
  partition: new Schema(partitionFields),
  producerIds: new Schema({ nextProducerId: id64 }),
  /** The `min.insync.replicas` in the controller's own settings, or null. Leaders and the controller must agree on it. */
  clusterDefaults: new Schema({ minInsyncReplicas: string.nullable() }),
  /** A voter that is no broker, and so does not count towards the default replication factor. */
  dedicatedController: new Schema({ nodeId: int32 }),
  /** In snapshots only: the ids that `removeTopic` records have most lately retired. */
  removedTopics: new Schema({ ids: array(uuid) }),
  topicSettings: new Schema({ id: uuid, settings: settingsField }),
  /** What was set at run time, for one broker or for `ALL_BROKERS`. */
  brokerSettings: new Schema({ brokerId: int32, settings: settingsField }),
  groupSettings: new Schema({ groupId: string, settings: settingsField }),
  bookie: new Schema(bookieFields),
  ledger: new Schema(ledgerFields),
  removeLedger: new Schema({ id: int64 }),
  chainStart: new Schema({ topicId: uuid, index: int32, startOffset: int64 }),
  /** In snapshots only, which lack the ledgers that were deleted. */
  ledgerIds: new Schema({ nextId: int64 }),
  user: new Schema(userFields),
  decoyKey: new Schema(decoyKeyFields),
  userChanges: new Schema(userChangesFields),
  acl: new Schema({ id: int64, ...aclFields }),
  removeAcl: new Schema({ id: int64 }),
  /** In snapshots only, which lack the ACLs that were removed. */
  aclIds: new Schema({ nextId: int64 }),
  /** Comes before all that needs that version, in a snapshot too, so that an older node stops here. */
  formatVersion: new Schema({ version: int16 }),
  nodeRelease: new Schema(nodeReleaseFields),
  /** It was unregistered at this epoch, from which any later broker with its id counts on. */
  removedBroker: new Schema({ id: int32, epoch: int64 }),
};

type Kind = keyof typeof schemas;
export const KINDS = Object.keys(schemas) as Kind[];
const RECORD_VERSION = 0;

export type MetadataRecord = {
  [K in Kind]: { readonly kind: K; readonly value: Readonly<ReadStruct<(typeof schemas)[K]['fields']>> };
}[Kind];

/** The records of one decision, or of a snapshot. They are applied together or not at all. */
export function encodeRecords(records: Iterable<MetadataRecord>): Buffer {
  const writer = new Writer();
  for (const { kind, value } of records) {
    writer.unsignedVarint(KINDS.indexOf(kind));
    writer.unsignedVarint(RECORD_VERSION);
    (schemas[kind] as Schema).write(writer, value, RECORD_VERSION);
  }
  return Buffer.concat(writer.finish());
}

export function decodeRecords(bytes: Buffer, formats: Pick<FormatImage, 'check'>): MetadataRecord[] {
  const records: MetadataRecord[] = [];
  const reader = new Reader(bytes);
  while (reader.remainingBytes > 0) {
    const kindNumber = reader.unsignedVarint();
    const version = reader.unsignedVarint();
    const kind = KINDS[kindNumber];
    const subject = "The cluster's metadata";
    if (kind === undefined)
      throw new NewerFormatError(subject, `a record of kind ${kindNumber}`, `kinds 0 to ${KINDS.length - 1}`);
    if (version > RECORD_VERSION)
      throw new NewerFormatError(
        subject,
        `a ${kind} record of version ${version}`,
        `version ${RECORD_VERSION}`,
      );
    const record = { kind, value: schemas[kind].read(reader, version) } as MetadataRecord;
    if (record.kind === 'formatVersion') formats.check(record.value.version);
    records.push(record);
  }
  return records;
}

export function damaged(subject: string): OperatorError {
  return new OperatorError(`The cluster's metadata is damaged: a record names ${subject}.`);
}
