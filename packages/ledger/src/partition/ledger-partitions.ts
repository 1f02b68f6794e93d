import { Condition, every, type Timer } from '@lograft/host';
import {
  type PartitionState,
  resolveTopicConfig,
  type Settings,
  type TopicConfig,
  withoutCompaction,
} from '@lograft/metadata';
import { type Partition, type Partitions, Proposals, type SendProposals } from '@lograft/partition';
import { Limiter } from '@lograft/storage';
import { LedgerPartition } from './ledger-partition.ts';
import { type ChainProposal, type OwnerConfig, type OwnerContext, Ownership } from './ownership.ts';
import { TailBudget } from './tail.ts';

const TICK_MS = 250;
const PRODUCER_EXPIRY_INTERVAL_MS = 5000;
/** Each holds a window of entries in memory. */
const MAX_CONCURRENT_TAKEOVERS = 32;
/** Requests wait for a takeover only in its first moments, so that a stuck one holds up no other partition. */
const TAKEOVER_WAIT_MS = 1000;

interface LedgerPartitionsConfig extends OwnerConfig {
  readonly nodeId: number;
  readonly settings: Settings;
  readonly producerIdExpirationMs: number;
  readonly retentionCheckIntervalMs: number;
  readonly tailCacheBytes: number;
}

interface Surroundings extends Pick<OwnerContext, 'image' | 'bookies' | 'hasController'> {
  readonly sendProposals: SendProposals<ChainProposal>;
}

interface Owned {
  readonly partition: LedgerPartition;
  readonly sinceMs: number;
}

/** All the ledger partitions that one broker owns, kept in step with the metadata. */
export class LedgerPartitions implements Omit<Partitions, 'localLogs' | 'localSegments'> {
  /** By topic id, then by partition index. */
  private readonly topics = new Map<string, Map<number, Owned>>();
  private readonly context: OwnerContext;
  private timers: Timer[] = [];
  private isRunning = false;

  constructor(
    private readonly host: OwnerContext['host'],
    private readonly config: LedgerPartitionsConfig,
    around: Surroundings,
  ) {
    this.context = {
      ...around,
      host,
      config,
      proposals: new Proposals(host, around.sendProposals),
      tailBudget: new TailBudget(config.tailCacheBytes),
      takeovers: new Limiter(MAX_CONCURRENT_TAKEOVERS),
      progress: new Condition(host.clock),
    };
  }

  /** The image must already hold this run's registration, which ends every leader epoch of the run before. */
  start(): void {
    this.isRunning = true;
    this.onMetadataChange(this.context.image.topics.keys());
  }

  onMetadataChange(changedTopicIds: Iterable<string>): void {
    if (!this.isRunning) return;
    for (const topicId of changedTopicIds) this.updateTopic(topicId);
    if (this.topics.size > 0 && this.timers.length === 0) this.startTimers();
    this.context.progress.notify();
  }

  find(topicId: string, index: number): LedgerPartition | undefined {
    return this.topics.get(topicId)?.get(index)?.partition;
  }

  led(topicId: string, index: number): Partition | undefined | Promise<Partition | undefined> {
    const owned = this.topics.get(topicId)?.get(index);
    if (owned === undefined || owned.partition.isServing) return owned?.partition;
    const { partition, sinceMs } = owned;
    const patienceMs = sinceMs + TAKEOVER_WAIT_MS - this.host.clock.monotonicMs();
    if (patienceMs <= 0) return undefined;
    return this.context.progress
      .until(() => partition.isServing || this.find(topicId, index) !== partition, patienceMs)
      .then(() => (partition.isServing ? partition : undefined));
  }

  localEndOffset(topicId: string, index: number): number | undefined {
    const partition = this.find(topicId, index);
    return partition?.isServing ? partition.endOffset : undefined;
  }

  /** Runs the retention that is due by the wall clock, and resolves once the controller has recorded it. */
  async cleanUp(): Promise<void> {
    const starts = Array.from(this.all(), (partition) => {
      partition.expireProducers(this.config.producerIdExpirationMs);
      return { partition, offset: partition.applyRetention() };
    });
    await this.context.progress.until(
      () => starts.every(({ partition, offset }) => !partition.isServing || partition.startOffset >= offset),
      Infinity,
    );
  }

  close(): void {
    this.isRunning = false;
    for (const timer of this.timers) timer.cancel();
    for (const partition of this.all()) partition.resign();
    this.topics.clear();
    this.context.progress.close();
  }

  private *all(): Generator<LedgerPartition> {
    for (const owned of this.topics.values()) for (const { partition } of owned.values()) yield partition;
  }

  private startTimers(): void {
    const { host, config } = this;
    const forAll = (intervalMs: number, act: (partition: LedgerPartition) => void): Timer =>
      every(host.clock, intervalMs, () => {
        for (const partition of this.all()) act(partition);
        this.context.progress.notify();
      });
    this.timers = [
      forAll(TICK_MS, (partition) => partition.onTick()),
      forAll(config.retentionCheckIntervalMs, (partition) => partition.applyRetention()),
      forAll(PRODUCER_EXPIRY_INTERVAL_MS, (partition) =>
        partition.expireProducers(config.producerIdExpirationMs),
      ),
    ];
  }

  private updateTopic(topicId: string): void {
    const { image } = this.context;
    const topic = image.topics.get(topicId);
    const owned = this.topics.get(topicId) ?? new Map<number, Owned>();
    for (const [index, { partition }] of owned) {
      if (topic?.partitions[index]?.leaderEpoch === partition.leaderEpoch) continue;
      partition.resign();
      owned.delete(index);
    }
    if (topic?.isLedger !== true) return void this.topics.delete(topicId);
    this.topics.set(topicId, owned);
    const config = resolveTopicConfig(
      topic.settings,
      withoutCompaction(image.effectiveSettings(this.config)),
    );
    for (const state of topic.partitions) {
      if (state.leader !== this.config.nodeId) continue;
      const known = owned.get(state.index);
      if (known !== undefined) known.partition.update(state, config);
      else owned.set(state.index, this.own(topic.name, state, config));
    }
  }

  private own(topicName: string, state: PartitionState, config: TopicConfig): Owned {
    const partition = new LedgerPartition(
      new Ownership(this.context, `${topicName}-${state.index}`, state, config),
    );
    partition.start().catch(this.host.fail);
    return { partition, sinceMs: this.host.clock.monotonicMs() };
  }
}
