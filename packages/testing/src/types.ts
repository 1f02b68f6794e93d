// The types of `lograft/testing`. Whatever is here is promised for good.
import type { NewAcl } from '@lograft/client';

export type { NewAcl };

/** By Kafka's names. */
export type Settings = Readonly<Record<string, string | number | boolean>>;

export interface ClusterOptions {
  /** From 1, the default, to 9. Their ids count from 0. The controller is a node of its own, which no fault reaches. */
  readonly brokers?: number | undefined;
  /** They are there from the start, and again after each `reset`, as are the users and the ACLs. */
  readonly topics?: readonly TopicOptions[] | undefined;
  /** For every broker. Ids, roles, listeners and directories are the cluster's to choose. */
  readonly settings?: Settings | undefined;
  /** Keeps the data in real files, in a directory that is new or empty, and leaves them there. By default it is in memory. */
  readonly directory?: string | undefined;
  /** Clients must use TLS, and trust the cluster's `ca`. With `mutual` they also need one of `issueCertificate`'s. */
  readonly tls?: boolean | 'mutual' | undefined;
  /** Clients must log in, by PLAIN or either SCRAM. `users` has each one's password, by name. */
  readonly sasl?: { readonly users: Readonly<Record<string, string>> } | undefined;
  /** Switches ACLs on: clients may do only what these allow, unless the setting `super.users` names them. */
  readonly acls?: readonly NewAcl[] | undefined;
  /** Prints the brokers' log on standard error, from this level up. By default nothing is printed. */
  readonly logLevel?: 'debug' | 'info' | 'warn' | 'error' | undefined;
  /** For each wait that names none: 10,000 by default. Other calls get this long too, and at least 30,000. */
  readonly timeoutMs?: number | undefined;
}

export interface TopicOptions {
  readonly name: string;
  /** By default the brokers' `num.partitions`, which is 1. */
  readonly partitions?: number | undefined;
  /** By default 3, or the number of brokers if that is smaller. */
  readonly replicationFactor?: number | undefined;
  readonly configs?: Settings | undefined;
}

export interface WaitOptions {
  /** Real time, whatever fake timers and `advanceClock` do. */
  readonly timeoutMs?: number | undefined;
}

export interface ReadOptions {
  /** By default all of them. */
  readonly partition?: number | undefined;
  /** By default `read_committed`, which leaves out the records of open and aborted transactions. */
  readonly isolationLevel?: 'read_committed' | 'read_uncommitted' | undefined;
}

export interface RequestFaultOptions {
  /** How many requests it hits: 1 by default. `Infinity` lasts until `heal`. */
  readonly count?: number | undefined;
}

export interface NewRecord {
  readonly key?: string | Uint8Array | null | undefined;
  readonly value: string | Uint8Array | null;
  readonly headers?: Readonly<Record<string, string | Uint8Array | null>> | undefined;
  /** By default the key chooses, as in Java's client and KafkaJS. Records without one take the partitions in turn. */
  readonly partition?: number | undefined;
  /** Milliseconds since 1970. By default the cluster's time. */
  readonly timestamp?: number | undefined;
}

export interface StoredRecord {
  readonly partition: number;
  readonly offset: number;
  readonly timestamp: number;
  readonly key: Buffer | null;
  readonly value: Buffer | null;
  readonly headers: { readonly key: string; readonly value: Buffer | null }[];
}

export interface PartitionState {
  readonly partition: number;
  /** Undefined while it has none. */
  readonly leader: number | undefined;
  readonly isr: number[];
  /** In assignment order. `logEndOffset` is that broker's own, and undefined while it is down. */
  readonly replicas: { readonly brokerId: number; readonly logEndOffset: number | undefined }[];
  /** Consumers can read from `startOffset` up to `highWatermark`. Both are undefined unless the leader is serving. */
  readonly startOffset: number | undefined;
  readonly highWatermark: number | undefined;
}

/** In PEM, under the names of Node's TLS options. */
export interface Certificate {
  readonly cert: string;
  readonly key: string;
}

export interface CommittedOffset {
  readonly topic: string;
  readonly partition: number;
  /** That of the next record that the group will read. */
  readonly offset: number;
}

/**
 * A call that takes a broker out of the cluster resolves once its partitions have whatever new leaders they can get,
 * and the other brokers know of them. Each call can be repeated.
 */
export interface Broker {
  readonly id: number;
  /** As `host:port`. It stays the same for the life of the cluster. */
  readonly address: string;

  /** As `kill -9`: its connections close, its port refuses, and what it has written stays. */
  kill(): Promise<void>;
  /** As `kill`, and all that it had not synced is lost. Refused in a cluster that was given a `directory`. */
  cutPower(): Promise<void>;
  /** As SIGTERM: it hands its partitions over, and syncs its logs. */
  stop(): Promise<void>;
  /**
   * Starts it on the same port and data, after a `stop` if it is running. Resolves once it serves clients, or once it
   * listens if it is isolated from its peers. It may still be catching up: see `waitForFullIsr`.
   */
  restart(): Promise<void>;

  /** As SIGSTOP, until `heal`: it does nothing, and its connections stay open. */
  pause(): Promise<void>;
  /** Until `heal`, nothing passes between it and the other nodes, or the clients. Neither side is told. */
  isolateFrom(whom: 'peers' | 'clients'): Promise<void>;
  /** Until `heal`, what it sends to clients and to other brokers leaves this much later. Its heartbeats stay on time. */
  setLatency(delayMs: number): Promise<void>;
  /** Until `heal`, its disk has no room. It gives up the lead of each partition that can take writes without it. */
  fillDisk(): Promise<void>;
  /** Ends those four, and resolves as `restart` does. A broker that is down stays down. */
  heal(): Promise<void>;
}

/** No call needs a client, or is hit by a fault that is meant for clients. A timeout's error shows the cluster's state. */
export interface Cluster {
  /** What to give a client: each broker's `host:port`, by id. */
  readonly bootstrapServers: string[];
  /** By id. */
  readonly brokers: readonly Broker[];
  /** Throws if there is none with that id. */
  broker(id: number): Broker;
  /** With `tls`: the certificate, in PEM, of an authority that was made for this cluster alone. */
  readonly ca: string | undefined;
  /** One from that authority, for a client. With `tls: 'mutual'` and no `sasl`, its principal is `User:CN=name`. */
  issueCertificate(name: string): Promise<Certificate>;

  /** Resolves once every partition is served. */
  createTopic(topic: TopicOptions): Promise<void>;
  /** Appends records, and resolves once they are committed. */
  seed(topic: string, records: readonly NewRecord[]): Promise<void>;
  /** What a consumer would read, by partition and then by offset. It waits for writes that are about to commit. */
  records(topic: string, options?: ReadOptions): Promise<StoredRecord[]>;
  /** As they are now, in order. It waits for nothing. */
  partitions(topic: string): Promise<PartitionState[]>;
  /** By topic and then by partition. A group that does not exist has none. */
  committedOffsets(groupId: string): Promise<CommittedOffset[]>;

  /** The id of the partition's leader. Waits until it has one that serves it. */
  leaderOf(topic: string, partition: number, options?: WaitOptions): Promise<number>;
  /** The id of the group's coordinator. Waits until it has one that serves it. */
  coordinatorOf(groupId: string, options?: WaitOptions): Promise<number>;
  /** Until every replica of each of the topic's partitions is in sync. */
  waitForFullIsr(topic: string, options?: WaitOptions): Promise<void>;
  /**
   * Until the group has members, exactly `members` if that is given, and each has its assignment. Those with no committed
   * offset then get up to 3 s to fetch, so that one that starts at the log's end does not miss what is written next.
   */
  waitForStableGroup(
    groupId: string,
    options?: WaitOptions & { readonly members?: number | undefined },
  ): Promise<void>;
  /** Until the group has committed past the last record of each partition of the topic. */
  waitForCaughtUpGroup(groupId: string, topic: string, options?: WaitOptions): Promise<void>;
  /** Until `records` gives at least `count`, and resolves with them all. The topic need not exist yet. */
  waitForRecords(topic: string, count: number, options?: WaitOptions & ReadOptions): Promise<StoredRecord[]>;

  /** Makes a replica that is in sync the leader. Any broker can take a partition that is stored in ledgers. */
  moveLeader(topic: string, partition: number, brokerId: number): Promise<void>;
  /** The groups that share its partition of `__consumer_offsets` move with it. */
  moveCoordinator(groupId: string, brokerId: number): Promise<void>;
  /** The next request of this kind, such as `Produce`, takes effect. Its connection then closes in place of a reply. */
  dropNextReply(api: string, options?: RequestFaultOptions): Promise<void>;
  /** The next request of this kind has no effect, and is answered with this error, such as `NOT_ENOUGH_REPLICAS`. */
  failNextRequest(api: string, error: string, options?: RequestFaultOptions): Promise<void>;
  /** Ends every fault: heals each broker, restarts those that are down, and resolves once every ISR is full. */
  heal(): Promise<void>;

  /**
   * Moves the cluster's wall clock forward. Resolves once the running brokers have done the retention, compaction,
   * expiry and transaction timeouts that fell due. Sessions and heartbeats go by real time, as do the clients' clocks.
   */
  advanceClock(byMs: number): Promise<void>;

  /** Makes the cluster as it was at the start, at the same addresses. Clients lose their connections, and calls in progress are rejected. */
  reset(): Promise<void>;
  /** Calls in progress and later ones are rejected, except for `stop` itself. A cluster never keeps its process alive. */
  stop(): Promise<void>;
  [Symbol.asyncDispose](): Promise<void>;
}
