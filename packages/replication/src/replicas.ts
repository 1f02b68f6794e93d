import { every, invariant, type Timer } from '@lograft/host';
import {
  arrivalEpochOf,
  type LogReports,
  effectiveMinInsync,
  type Image,
  isReservedTopic,
  NO_LEADER,
  type PartitionState,
  replicationFactorOf,
  resolveTopicConfig,
  type Settings,
  type TopicConfig,
  type TopicState,
} from '@lograft/metadata';
import {
  type LocalLog,
  type Partition,
  type Partitions,
  Proposals,
  type SegmentOutline,
  type SendProposals,
} from '@lograft/partition';
import type { BufferPool, Service } from '@lograft/protocol';
import type { LogId, LogStore } from '@lograft/storage';
import { Cleanup, type CleanupConfig } from './cleanup.ts';
import { FetchSessions } from './fetch-sessions.ts';
import { Fetcher, type FetcherConfig } from './fetcher.ts';
import { HighWatermarkFile, type SavedMarks } from './high-watermark-file.ts';
import type { IsrProposal } from './isr-tracker.ts';
import type { LocalCopy, ReplicationHost } from './local-copy.ts';
import { openCopy } from './open-copy.ts';
import { Replica, type ReplicaContext } from './replica.ts';
import { keyOf } from './replica-fetch.ts';
import { Throttles } from './throttles.ts';

const MAX_TICK_MS = 250;

interface ReplicationConfig extends FetcherConfig, CleanupConfig {
  readonly nodeId: number;
  readonly directory: string;
  readonly settings: Settings;
  readonly replicaLagTimeMaxMs: number;
  readonly highWatermarkCheckpointIntervalMs: number;
  readonly producerIdExpirationMs: number;
  readonly maxPartitionsPerCluster: number;
}

interface Surroundings {
  readonly image: Image;
  readonly store: LogStore;
  readonly pool: BufferPool;
  readonly sendProposals: SendProposals<IsrProposal>;
}

interface HeldTopic {
  readonly name: string;
  readonly config: TopicConfig;
  readonly replicas: Map<number, Replica>;
}

/** All the replicas on one broker, kept in step with the metadata. */
export class Replicas implements Partitions {
  /** By topic id, then by partition index. */
  private readonly topics = new Map<string, HeldTopic>();
  /** By the leader's id and broker epoch, so that a restarted leader is dialled afresh, at its new address. */
  private readonly fetchers = new Map<string, Fetcher>();
  private readonly sessions: FetchSessions;
  private readonly highWatermarkFile: HighWatermarkFile;
  private readonly cleanup: Cleanup;
  private readonly throttles: Throttles;
  private readonly context: ReplicaContext;
  private readonly tickMs: number;
  private savedMarks = new Map<string, SavedMarks>();
  private lastSessionId = 0;
  private timers: Timer[] = [];
  /** Set from `start` until `close`. */
  private brokerEpoch: number | undefined;

  constructor(
    private readonly host: ReplicationHost,
    private readonly config: ReplicationConfig,
    private readonly around: Surroundings,
  ) {
    const { image } = around;
    const proposals = new Proposals(host, around.sendProposals);
    this.tickMs = Math.min(MAX_TICK_MS, config.replicaLagTimeMaxMs / 4);
    this.highWatermarkFile = new HighWatermarkFile(host, config.directory);
    this.cleanup = new Cleanup(host, config, () => this.all());
    this.throttles = new Throttles(host.clock, image, config);
    this.sessions = new FetchSessions(
      {
        clock: host.clock,
        maxPartitions: config.maxPartitionsPerCluster,
        throttles: this.throttles,
        leaderOf: ({ topicId, index }) => this.find(topicId, index)?.leader,
      },
      (brokerId) => image.brokers.has(brokerId),
    );
    this.context = {
      host,
      brokerId: config.nodeId,
      space: around.store.space,
      awake: new Set(),
      isrRules: {
        maxLagTicks: Math.ceil(config.replicaLagTimeMaxMs / this.tickMs),
        isLive: (id) => image.isLive(id),
        isFull: (id) => image.isFull(id),
        mayJoin: (id, epoch) => image.isLive(id) && image.brokers.get(id)?.epoch === epoch,
      },
      fetcherFrom: (leaderId) => this.fetcherFrom(leaderId),
      onProposal: (leader) => proposals.add(leader),
      onElected: ({ state }) => this.sessions.onElected(state),
    };
  }

  get service(): Service {
    return this.sessions.service;
  }

  /**
   * Opens every log. The image must already hold this run's registration: anything older might give this
   * broker a role that belonged to its last run, or lack a topic whose log would then be deleted.
   */
  async start(brokerEpoch: number): Promise<void> {
    const { host, config, around } = this;
    this.savedMarks = await this.highWatermarkFile.read();
    for (const id of around.store.stored()) {
      // Only what is known to have been moved or deleted loses its data. Anything else may be someone's backup.
      const state = around.image.partition(id.topicId, id.partition);
      if (state?.replicas.includes(config.nodeId) === false) this.removeMovedLog(id);
      else if (around.image.wasRemoved(id.topicId)) this.removeLog(id);
      else if (!around.image.topics.has(id.topicId)) await around.store.setAside(id);
    }
    this.brokerEpoch = brokerEpoch;
    this.onMetadataChange(around.image.topics.keys());
    await Promise.all(this.all().flatMap(({ busy }) => busy ?? []));
    this.cleanup.start();
    this.timers = [
      every(host.clock, this.tickMs, () => this.tick()),
      every(host.clock, config.highWatermarkCheckpointIntervalMs, () => {
        this.expireProducers();
        // Whoever has just shortened a topic's retention should not have to wait minutes for the room.
        if (around.store.space.isFull) this.cleanup.retainAll().catch(host.fail);
        if (!this.highWatermarkFile.isWriting) this.saveHighWatermarks().catch(host.fail);
      }),
    ];
  }

  onMetadataChange(changedTopicIds: Iterable<string>): void {
    if (this.brokerEpoch === undefined) return;
    const { image } = this.around;
    const topicIds = [...changedTopicIds];
    this.throttles.onMetadataChange();
    // Removals come first, since a new topic may reuse a name, and with it the directories.
    for (const id of topicIds) if (!image.topics.has(id)) this.removeTopic(id);
    for (const topic of topicIds.flatMap((id) => image.topics.get(id) ?? []))
      if (!topic.isLedger) this.updateTopic(topic);
    for (const [key, fetcher] of this.fetchers) {
      if (!fetcher.isIdle) continue;
      fetcher.close();
      this.fetchers.delete(key);
    }
    // A follower that had caught up while it was fenced may join now.
    for (const leader of this.context.awake) leader.review();
  }

  led(topicId: string, index: number): Partition | undefined | Promise<Partition | undefined> {
    const replica = this.find(topicId, index);
    const isAboutToLead = replica?.busy !== undefined && replica.state.leader === this.config.nodeId;
    return isAboutToLead ? replica.busy?.then(() => replica.leader) : replica?.leader;
  }

  localEndOffset(topicId: string, index: number): number | undefined {
    return this.find(topicId, index)?.copy?.log.endOffset;
  }

  localSegments(topicId: string, index: number): SegmentOutline[] | undefined {
    return this.find(topicId, index)?.copy?.log.segments.map(({ extent }) => extent);
  }

  /** What bounds the retention and compaction of this broker's copy. */
  cleanupMarks(
    topicId: string,
    index: number,
  ): { highWatermark: number; cleanedOffset: number; cleanedByAllOffset: number } | undefined {
    const copy = this.find(topicId, index)?.copy;
    if (copy === undefined) return undefined;
    const { highWatermark, cleanedByAllOffset, log } = copy;
    return { highWatermark, cleanedByAllOffset, cleanedOffset: log.cleanedOffset };
  }

  localLogs(): LocalLog[] {
    return [...this.topics].flatMap(([topicId, { name, replicas }]) =>
      [...replicas].flatMap(([index, { copy }]) => {
        if (copy === undefined) return [];
        const { sizeBytes, endOffset } = copy.log;
        return {
          topic: name,
          topicId,
          index,
          sizeBytes,
          offsetLag: Math.max(0, copy.heardHighWatermark - endOffset),
        };
      }),
    );
  }

  /** Runs all the retention and compaction that is due by the wall clock, without waiting for their timers. */
  cleanUp(): Promise<void> {
    this.expireProducers();
    return this.cleanup.runDue();
  }

  /** What the controller must hear of this broker's logs, for each heartbeat to carry. */
  reports(): LogReports {
    const reports: LogReports = { orphanedLogs: [], damagedLogs: [] };
    for (const { state, copy, busy, isTrusted } of this.all()) {
      if (copy === undefined) continue;
      const { topicId, index, leaderEpoch, partitionEpoch, leader, eligible } = state;
      if (isTrusted && copy.damage)
        reports.damagedLogs.push({ topicId, index, partitionEpoch, isCut: copy.damage.isCut });
      if (leader === NO_LEADER && eligible.length === 0 && busy === undefined) {
        // Nobody leads in this epoch. A batch of it or a later one is damaged, and must not make this log the newest.
        const { epoch: lastEpoch, endOffset } = copy.log.endOfEpoch(leaderEpoch - 1);
        reports.orphanedLogs.push({ topicId, index, leaderEpoch, lastEpoch, endOffset });
      }
    }
    return reports;
  }

  /** Gives up every role. The logs stay open, for their store to close. */
  async close(): Promise<void> {
    if (this.brokerEpoch === undefined) return;
    this.brokerEpoch = undefined;
    for (const timer of this.timers) timer.cancel();
    for (const replica of this.all()) replica.stop();
    for (const fetcher of this.fetchers.values()) fetcher.close();
    await this.cleanup.stop();
    await Promise.all(this.all().flatMap(({ busy }) => busy ?? []));
    await this.saveHighWatermarks();
  }

  private find(topicId: string, index: number): Replica | undefined {
    return this.topics.get(topicId)?.replicas.get(index);
  }

  /** Each heartbeat calls this, and `flatMap` is several times slower. */
  private all(): Replica[] {
    const all: Replica[] = [];
    for (const { replicas } of this.topics.values())
      for (const replica of replicas.values()) all.push(replica);
    return all;
  }

  private expireProducers(): void {
    for (const { copy } of this.all()) copy?.producers.expire(this.config.producerIdExpirationMs);
  }

  private tick(): void {
    for (const leader of this.context.awake) leader.onTick();
  }

  private updateTopic(topic: TopicState): void {
    const held = this.topics.get(topic.id);
    const replicas = held?.replicas ?? new Map<number, Replica>();
    const config = {
      ...resolveTopicConfig(topic.settings, this.around.image.effectiveSettings(this.config)),
      isInternal: isReservedTopic(topic.name),
    };
    this.topics.set(topic.id, { name: topic.name, config, replicas });
    if (JSON.stringify(config) !== JSON.stringify(held?.config)) {
      for (const replica of replicas.values()) replica.reconfigure(config);
    }
    const { nodeId } = this.config;
    const open = (state: PartitionState): Promise<LocalCopy> =>
      openCopy(this.host, this.around.store, {
        topic,
        state,
        arrivalEpoch: arrivalEpochOf(state, nodeId),
        config,
        saved: this.savedMarks.get(keyOf(state)),
      });
    for (const state of topic.partitions) {
      const former = replicas.get(state.index);
      if (former?.isReplacedIn(state)) {
        former.stop();
        replicas.delete(state.index);
        this.removeMovedLog({ topic: topic.name, topicId: topic.id, partition: state.index });
      }
      if (!state.replicas.includes(nodeId)) continue;
      const minimum = effectiveMinInsync(
        topic.settings,
        this.around.image.defaultMinInsyncReplicas,
        replicationFactorOf(state),
      );
      const replica = replicas.get(state.index);
      if (replica !== undefined) replica.update(state, minimum);
      else replicas.set(state.index, new Replica(this.context, state, minimum, () => open(state)));
    }
  }

  private removeTopic(topicId: string): void {
    const topic = this.topics.get(topicId);
    if (topic === undefined) return;
    this.topics.delete(topicId);
    for (const [partition, replica] of topic.replicas) {
      replica.stop();
      this.removeLog({ topic: topic.name, topicId, partition });
    }
  }

  private removeMovedLog(id: LogId): void {
    const partition = `${id.topic}-${id.partition}`;
    this.host.logger.info({ partition }, `Deleting this broker's copy of ${partition}, which has moved away`);
    this.savedMarks.delete(keyOf({ topicId: id.topicId, index: id.partition }));
    this.removeLog(id);
  }

  private removeLog(id: LogId): void {
    this.around.store.removeLog(id).catch(this.host.fail);
  }

  private fetcherFrom(leaderId: number): Fetcher {
    const leader = this.around.image.brokers.get(leaderId);
    const { brokerEpoch } = this;
    invariant(leader !== undefined && brokerEpoch !== undefined, 'a leader and its follower are registered');
    const key = `${leaderId}-${leader.epoch}`;
    const self = {
      brokerId: this.config.nodeId,
      brokerEpoch,
      rate: this.throttles.fetching,
      nextSessionId: () => (this.lastSessionId += 1),
    };
    const fetcher =
      this.fetchers.get(key) ?? new Fetcher(this.host, this.config, this.around.pool, self, leader);
    this.fetchers.set(key, fetcher);
    return fetcher;
  }

  private saveHighWatermarks(): Promise<void> {
    return this.highWatermarkFile.write(
      this.all().map(({ state: { topicId, index }, copy }) => ({
        topicId,
        index,
        highWatermark: copy?.highWatermark ?? 0,
        endOffset: copy?.log.endOffset ?? 0,
      })),
    );
  }
}
