/**
 * All that the page and its server say to each other. They ship together, so none of it is promised to anyone else.
 *
 * A call is `POST api/NAME` with its request as `application/json`. It is answered 200 with its reply, or else with a
 * `Failure`. The server keeps nothing between calls: a live view polls, and a long read goes on from a cursor.
 * A figure is undefined if the user may not see it, or if the broker that has it gave no prompt answer.
 */
interface Calls {
  /** This and `signIn` alone need no session. */
  session: Call<Nothing, Session>;
  signIn: Call<{ name: string; password: string }, Session>;
  signOut: Call<Nothing, Session>;

  cluster: Call<Nothing, ClusterView>;

  topics: Call<Paging & { nameContains?: string; includeInternal?: boolean }, Page<TopicSummary>>;
  topic: Call<Paging & { topic: string; onlyTroubled?: boolean }, TopicView>;
  topicConfigs: Call<{ topic: string }, Config[]>;
  /** Newest first, as are the ledgers. */
  segments: Call<Paging & Place & { brokerId: number }, Page<Segment>>;
  ledgers: Call<Paging & Place, Page<Ledger>>;
  createTopic: Call<NewTopic, Nothing>;
  /** Null returns a setting to its default. */
  configureTopic: Call<{ topic: string; changes: Record<string, string | null> }, Nothing>;
  growTopic: Call<{ topic: string; partitionCount: number }, Nothing>;
  deleteTopic: Call<{ topic: string }, Nothing>;

  records: Call<RecordQuery, RecordPage>;
  /** One record, cut only if it has several megabytes. */
  record: Call<Place & { offset: number }, ShownRecord>;
  /** A group is past a record if its offset is greater than the record's. */
  commits: Call<Place, { groupId: string; committedOffset: number }[]>;
  produce: Call<NewRecord, { partition: number; offset: number }>;

  groups: Call<Paging & { nameContains?: string }, Page<GroupSummary>>;
  /** The paging is of its partitions. */
  group: Call<Paging & { groupId: string }, GroupView>;
  /** Newest first. */
  rebalances: Call<{ groupId: string }, Rebalance[]>;
  /** Without a topic, for every partition that the group has an offset for. */
  previewReset: Call<{ groupId: string; topic?: string; partitions?: number[]; to: ResetTarget }, ResetRow[]>;
  /** Commits what a preview showed. */
  resetOffsets: Call<{ groupId: string; offsets: (Place & { offset: number })[] }, Nothing>;

  /** The open ones, oldest first. */
  transactions: Call<Paging, Page<Transaction>>;

  /** Exists under `lograft dev` alone. It answers at once, and the cluster notices by itself. */
  fault: Call<{ brokerId: number; action: FaultAction }, Nothing>;
}

interface Call<Request, Reply> {
  request: Request;
  reply: Reply;
}

export type CallName = keyof Calls;
export type RequestTo<Name extends CallName> = Calls[Name]['request'];
export type ReplyTo<Name extends CallName> = Calls[Name]['reply'];

type Nothing = Record<string, never>;

/**
 * The status is 400 for bad input, 401 without a session, 403 without the right or on a read-only console, 404 for
 * what does not exist, 409 for any other refusal, 429 when too much is going on, and 503 if the cluster is silent.
 */
export interface Failure {
  /** The name of Kafka's error, if it is one. */
  code: string;
  /** To be shown as it is. */
  message: string;
}

interface Paging {
  /** 0 if left out. */
  skip?: number;
  /** 50 if left out, and at most 500. */
  limit?: number;
}

export interface Page<Item> {
  items: Item[];
  total: number;
}

export interface Place {
  topic: string;
  partition: number;
}

export interface Session {
  /** `open`: the cluster has no logins. `closed`: nobody can use this console, for `reason`. */
  access: 'open' | 'signed-in' | 'signed-out' | 'closed';
  user?: string | undefined;
  /** Not with a certificate, which the browser sends with every request. */
  canSignOut?: boolean | undefined;
  reason?: string | undefined;
  isReadOnly: boolean;
  /** Whether `fault` may be called. */
  hasFaults: boolean;
}

export type FaultAction = 'kill' | 'isolate' | 'heal' | 'restart';

export interface ClusterView {
  clusterId: string;
  controller: { id: number | undefined; term: number } | undefined;
  nodes: NodeView[];
  topicCount: number;
  partitionCount: number;
  /** Empty if all is well. The worst come first. */
  problems: { severity: 'critical' | 'warning'; message: string }[] | undefined;
}

export interface NodeView {
  id: number;
  roles: ('broker' | 'controller' | 'bookie')[];
  /** Where clients reach it. */
  address: string | undefined;
  rack: string | undefined;
  isLive: boolean;
  leaderCount: number;
  replicaCount: number;
  disk: { logBytes: number; freeBytes: number; totalBytes: number } | undefined;
  /** Totals since the node started, as of `atMs`. The difference of two is a rate, unless a restart came between. */
  traffic: { atMs: number; recordsIn: number; bytesIn: number; bytesOut: number } | undefined;
  /** What has been done to it under `lograft dev`. */
  fault: 'killed' | 'isolated' | undefined;
}

export interface TopicSummary {
  name: string;
  isInternal: boolean;
  storage: 'replicas' | 'ledgers';
  partitionCount: number;
  replicationFactor: number;
  underReplicatedCount: number;
  offlineCount: number;
}

export interface TopicView extends TopicSummary {
  /** The grid's columns: every broker of the cluster. */
  brokers: { id: number; isLive: boolean }[];
  partitions: Page<PartitionView>;
}

export interface PartitionView {
  partition: number;
  leader: number | undefined;
  leaderEpoch: number;
  startOffset: number | undefined;
  highWatermark: number | undefined;
  /** In assignment order. A partition in ledgers has only its owner. */
  replicas: { brokerId: number; isInSync: boolean; logEndOffset: number | undefined }[];
}

export interface Config {
  name: string;
  value: string | null;
  /** Set on this topic, rather than inherited. */
  isSet: boolean;
  /** What applies if it is not. Null if DescribeConfigs does not tell, as for a default in another unit. */
  defaultValue: string | null;
  description: string;
}

interface NewTopic {
  topic: string;
  partitionCount?: number;
  replicationFactor?: number;
  configs?: Record<string, string>;
}

export interface Segment {
  baseOffset: number;
  endOffset: number;
  sizeBytes: number;
  /** Undefined while it is empty. */
  maxTimestamp: number | undefined;
}

export interface Ledger {
  id: number;
  /** `OPEN`, `SEALED` or `IN_RECOVERY`. */
  state: string;
  ensembleSize: number;
  writeQuorum: number;
  ackQuorum: number;
  openedAtMs: number;
  baseOffset: number;
  endOffset: number;
  entryCount: number;
  sizeBytes: number;
  /** Entry `n` is on `writeQuorum` bookies in a row, from `bookieIds[n % ensembleSize]` round. */
  ensembles: readonly { firstEntry: number; bookieIds: readonly number[] }[];
  copies: readonly { bookieId: number; expectedEntries: number; heldEntries: number | undefined }[];
  isUnderReplicated: boolean;
}

/**
 * A reply comes when `limit` records are found or after about half a second, so a search may give many that are
 * empty. To go on, send the same query with the reply's `next` as `from`. To cancel, stop asking.
 */
export interface RecordQuery {
  topic: string;
  /** All of them if left out. */
  partition?: number;
  /** `newest` reads backwards. `tail` starts at the end, waits for records, and always has a `next`. */
  from: 'oldest' | 'newest' | 'tail' | { offset: number } | { timestamp: number } | { cursor: string };
  /** `key` is the whole key, byte for byte. `text` is part of the key, the value or a header, as UTF-8. */
  search?: { key: Bytes } | { text: string };
  /** 50 if left out, and at most 500. */
  limit?: number;
}

export interface RecordPage {
  /** In the order of reading: by offset within a partition, and by time between partitions. */
  records: ShownRecord[];
  /** Undefined at the end. */
  next: { cursor: string } | undefined;
  /** In offsets, since the read began. */
  progress: { done: number; total: number };
  /** Partitions that have no leader in reach just now. They stay in `next`. */
  unreachable: number[];
}

export interface Bytes {
  /** From the server, `utf8` if the bytes are valid text with no control character but white space. */
  encoding: 'utf8' | 'base64';
  data: string;
}

export interface ShownBytes extends Bytes {
  /** Of the whole. */
  sizeBytes: number;
  isCut: boolean;
}

export interface ShownRecord {
  partition: number;
  offset: number;
  timestamp: number;
  key: ShownBytes | null;
  value: ShownBytes | null;
  headers: { key: string; value: ShownBytes | null }[];
  /** Something is shortened or left out, and `record` gives it. */
  isCut: boolean;
  /** Undefined outside a transaction. Consumers with `read_committed` see only what is committed. */
  transaction: 'committed' | 'aborted' | 'open' | undefined;
}

export interface NewRecord {
  topic: string;
  /** Chosen by the key if left out. */
  partition?: number;
  key: Bytes | null;
  value: Bytes | null;
  headers?: { key: string; value: Bytes | null }[];
}

export interface Lag {
  lagRecords: number | undefined;
  /** The age of the oldest record that the group has yet to commit. */
  lagSeconds: number | undefined;
}

/** Its lag is the sum of its partitions' in records, and the greatest of theirs in seconds. */
export interface GroupSummary extends Lag {
  groupId: string;
  /** `classic` or `consumer`. */
  type: string;
  state: string;
  memberCount: number | undefined;
}

export interface GroupView extends GroupSummary {
  coordinatorId: number;
  assignor: string | undefined;
  members: Member[];
  partitions: Page<GroupPartition>;
}

export interface Member {
  memberId: string;
  groupInstanceId: string | undefined;
  clientId: string;
  clientHost: string;
  assignment: { topic: string; partitions: number[] }[];
}

interface GroupPartition extends Place, Lag {
  committedOffset: number | undefined;
  endOffset: number | undefined;
  memberId: string | undefined;
}

export interface Rebalance {
  startedAtMs: number;
  /** Undefined while it is under way. */
  durationMs: number | undefined;
  generation: number;
  /** `text` is in plain words, and names the member. */
  causes: { kind: string; text: string }[];
  omittedCauseCount: number;
}

export type ResetTarget =
  | 'earliest'
  | 'latest'
  | { timestamp: number }
  | { offset: number }
  | { shiftBy: number };

export interface ResetRow extends Place {
  committedOffset: number | undefined;
  offset: number;
}

export interface Transaction {
  transactionalId: string;
  producerId: string;
  /** `Ongoing`, `PrepareCommit` or `PrepareAbort`. */
  state: string;
  startedAtMs: number | undefined;
  timeoutMs: number;
  partitions: readonly Place[];
}
