// One coordinator on a simulated clock, and the classic members that talk to it.
import { World } from '@lograft/faults';
import { encodeRecords, Image, type MetadataRecord } from '@lograft/metadata';
import { NOT_LEADER, Watermark } from '@lograft/partition';
import { ConsumerSubscription, errorName } from '@lograft/protocol';
import { GroupCoordinator, OFFSETS_TOPIC, type Requester } from './group-coordinator.ts';
import type { GroupSettings } from './group-settings.ts';
import { MemoryLog } from './runtime/memory-log.fixture.ts';

export const GROUP = 'billing';
export const SESSION_MS = 10_000;
export const REBALANCE_MS = 30_000;
export const DAY_MS = 86_400_000;

const SETTINGS: GroupSettings = {
  maxGroups: 100,
  dropsDisconnectedMembers: false,
  classic: { initialRebalanceDelayMs: 0, minSessionTimeoutMs: 1, maxSessionTimeoutMs: 1e9, maxSize: 100 },
  consumer: {
    sessionTimeoutMs: SESSION_MS,
    heartbeatIntervalMs: 1000,
    assignmentIntervalMs: 0,
    maxSize: 100,
    assignors: ['uniform'],
    migrationPolicy: 'bidirectional',
  },
  offsets: {
    topicPartitions: 1,
    topicReplicationFactor: 3,
    topicSegmentBytes: 1e8,
    commitTimeoutMs: 5000,
    metadataMaxBytes: 4096,
    retentionMs: 7 * DAY_MS,
    retentionCheckIntervalMs: 600_000,
  },
};

type Changes = { [Key in keyof GroupSettings]?: Partial<GroupSettings[Key]> };

export class Rig {
  readonly world = new World(1);
  readonly machine = this.world.machine('broker');
  readonly host = this.machine.start();
  readonly image = new Image();
  readonly log = new MemoryLog();
  readonly coordinator: GroupCoordinator;
  private leaderEpoch = 0;
  private topicCount = 0;

  constructor({ classic, consumer, offsets, ...others }: Changes = {}) {
    const settings = {
      ...SETTINGS,
      ...others,
      classic: { ...SETTINGS.classic, ...classic },
      consumer: { ...SETTINGS.consumer, ...consumer },
      offsets: { ...SETTINGS.offsets, ...offsets },
    };
    const partitions = { led: () => this.log.lead(this.leaderEpoch) };
    this.coordinator = new GroupCoordinator(
      this.host,
      { nodeId: 1, image: this.image, partitions },
      settings,
    );
    for (const name of [OFFSETS_TOPIC, 'orders', 'refunds']) this.createTopic(name);
    this.coordinator.start();
  }

  run<Value>(promise: Promise<Value>) {
    return this.world.run(promise);
  }

  advance(durationMs: number) {
    return this.world.advance(durationMs);
  }

  /** Lets a check for expired offsets run that much later, with no session ending meanwhile. */
  skipDays(days: number) {
    this.machine.jumpWallClock(days * DAY_MS);
    return this.advance(10);
  }

  createTopic(name: string) {
    const id = Buffer.alloc(16, ++this.topicCount).toString('base64url');
    this.apply({ kind: 'topic', value: { id, name, settings: [] } }, this.partitionRecord(id, [1, 2, 3]));
  }

  deleteTopic(name: string) {
    this.apply({ kind: 'removeTopic', value: { id: this.image.topicNamed(name)!.id } });
  }

  setIsr(isr: number[]) {
    this.apply(this.partitionRecord(this.image.topicNamed(OFFSETS_TOPIC)!.id, isr));
  }

  /** A new lead of the same log, which knows nothing to be committed unless the log is committing. */
  failOver() {
    this.log.highWatermark.close(NOT_LEADER);
    this.log.highWatermark = new Watermark(this.log.isCommitting ? this.log.endOffset : 0);
    this.leaderEpoch += 1;
    this.setIsr([1, 2, 3]);
  }

  member(clientId: string, options: MemberOptions = {}) {
    return new TestMember(this, clientId, options);
  }

  /** Members that have joined an empty group together, and have their assignments. The first leads. */
  async stable(...members: TestMember[]) {
    await this.run(Promise.all(members.map((member) => member.join())));
    await this.run(Promise.all(members.map((member) => member.sync(members))));
    return members;
  }

  async state(groupId = GROUP) {
    const described = await this.run(this.coordinator.describeClassic(groupId));
    return 'ok' in described ? described.error : described.groupState;
  }

  /** By topic, of partition 0. */
  async offsets(groupId = GROUP) {
    const wanted = { groupId, topics: null, memberId: null, memberEpoch: -1 };
    const topics = await this.run(this.coordinator.fetchOffsets(wanted, 9));
    if ('ok' in topics) return topics.error;
    return Object.fromEntries(topics.map(({ name, partitions }) => [name, partitions[0]!.committedOffset]));
  }

  async history() {
    const rebalances = await this.run(this.coordinator.describeHistory(GROUP));
    if ('ok' in rebalances) throw new Error(rebalances.error);
    return rebalances;
  }

  /** Those of the newest rebalance. */
  async causes() {
    const { causes } = (await this.history()).at(-1)!;
    return causes.map(({ clientId, kind, detail }) => `${clientId} ${kind}${detail && `: ${detail}`}`);
  }

  private partitionRecord(topicId: string, isr: number[]): MetadataRecord {
    const { leaderEpoch } = this;
    const roles = { replicas: [1, 2, 3], isr, eligible: [], lastKnownEligible: [], leader: 1, election: 0 };
    return { kind: 'partition', value: { topicId, index: 0, ...roles, leaderEpoch, partitionEpoch: 0 } };
  }

  private apply(...records: MetadataRecord[]) {
    this.image.apply(encodeRecords(records));
    this.coordinator.onMetadataChange(this.image.takeChangedTopicIds());
  }
}

interface MemberOptions {
  groupId?: string;
  instanceId?: string;
  topics?: string[];
  protocols?: string[];
  protocolType?: string;
  /** Of JoinGroup. By default the last in which a new member joins with one request. */
  version?: number;
}

export class TestMember {
  memberId = '';
  generationId = -1;
  readonly closeCallbacks = new Set<() => void>();
  private connection = this.connect();

  constructor(
    private readonly rig: Rig,
    readonly clientId: string,
    readonly options: MemberOptions,
  ) {}

  get requester(): Requester {
    const { clientId, connection } = this;
    return {
      clientId,
      clientHost: '/10.0.0.1',
      version: this.options.version ?? 3,
      connection,
      onDecided() {},
    };
  }

  private get identity() {
    const { groupId = GROUP, instanceId = null } = this.options;
    return { groupId, memberId: this.memberId, groupInstanceId: instanceId, generationId: this.generationId };
  }

  /** Opens another connection, and gives the way to close the one before. */
  reconnect() {
    const old = this.connection;
    this.connection = this.connect();
    return () => old.close();
  }

  disconnect() {
    this.reconnect()();
  }

  async join(metadata = ConsumerSubscription.encode({ topics: this.options.topics ?? ['orders'] })) {
    const { protocolType = 'consumer', protocols = ['range'] } = this.options;
    const request = {
      ...this.identity,
      sessionTimeoutMs: SESSION_MS,
      rebalanceTimeoutMs: REBALANCE_MS,
      protocolType,
      protocols: protocols.map((name) => ({ name, metadata })),
      reason: null,
    };
    const reply = await this.rig.coordinator.join(request, this.requester);
    this.memberId = reply.memberId;
    this.generationId = reply.generationId ?? -1;
    return { ...reply, error: errorName(reply.errorCode) };
  }

  /** Each member is assigned its own client id. Gives the assignment, or the error. */
  async sync(members: TestMember[] = [this], bytes?: Buffer) {
    const assignments = members.map(({ memberId, clientId }) => ({
      memberId,
      assignment: bytes ?? Buffer.from(clientId),
    }));
    const request = { ...this.identity, protocolType: null, protocolName: null, assignments };
    const reply = await this.rig.coordinator.sync(request, { ...this.requester, version: 3 });
    return reply.errorCode === 0 ? String(reply.assignment) : errorName(reply.errorCode);
  }

  heartbeat() {
    return this.rig.run(this.rig.coordinator.heartbeat(this.identity, this.requester));
  }

  /** Lets time pass, with heartbeats. */
  async stayFor(durationMs: number) {
    for (let leftMs = durationMs; leftMs > 0; leftMs -= SESSION_MS / 2) {
      await this.heartbeat();
      await this.rig.advance(Math.min(leftMs, SESSION_MS / 2));
    }
  }

  leave(reason: string | null = null) {
    const { groupId, memberId } = this.identity;
    return this.rig.run(this.rig.coordinator.leave(groupId, [{ memberId, instanceId: null, reason }]));
  }

  async commit(
    committedOffset: number,
    {
      topic = 'orders',
      retentionTimeMs = -1,
      metadata = '',
      copies = 1,
      generation = this.generationId,
    } = {},
  ) {
    const partition = {
      partitionIndex: 0,
      committedOffset,
      committedLeaderEpoch: -1,
      committedMetadata: metadata,
    };
    const topics = [{ name: topic, partitions: Array.from({ length: copies }, () => partition) }];
    const request = {
      ...this.identity,
      generationIdOrMemberEpoch: generation,
      retentionTimeMs,
      topics,
    };
    const outcomes = await this.rig.coordinator.commitOffsets(request, this.requester);
    return errorName(outcomes[0]!.partitions[0]!.errorCode);
  }

  private connect() {
    const own = new Set<() => void>();
    return {
      onClose: (callback: () => void) => {
        for (const set of [own, this.closeCallbacks]) set.add(callback);
        return () => [own, this.closeCallbacks].forEach((set) => set.delete(callback));
      },
      close: () => own.forEach((callback) => callback()),
    };
  }
}

/** A request in flight, whose outcome can be looked at without waiting for it. */
export function pending<Value>(promise: Promise<Value>) {
  const watched: { value?: Value } = {};
  void promise.then((value) => (watched.value = value));
  return watched;
}
