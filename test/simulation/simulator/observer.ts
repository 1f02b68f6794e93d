// Looks inside whichever node an event has woken, and tells the watchers what has changed.
import {
  arrivalEpochOf,
  type Image,
  NO_LEADER,
  type PartitionState,
  resolveTopicConfig,
} from '@lograft/metadata';
import type { Partition } from '@lograft/partition';
import type { Replica } from '../../../packages/replication/src/internals.fixture.ts';
import type { ClusterNode, Run } from '../cluster-node.ts';
import type { Cluster } from '../cluster.ts';
import { CopyRecord } from './copy-record.ts';
import { LedgerObserver } from './ledgers/ledger-observer.ts';
import { PartitionRecord } from './partition-record.ts';
import { type Verdict, Violation, type Watched, type Watcher } from './watcher.ts';

/** What was last seen of one run of a node. */
class Sighting {
  wakeCount = -1;
  term = -1;
  isLeader = false;
  lastIndex = -1;
  commitIndex = -1;
  appliedIndex = 0;
  namesMark = -1;
  readonly replicas = new Map<Replica, ReplicaSighting>();
  /** The ledger partitions that it owns, or did until this event. */
  readonly owned = new Map<Partition, { readonly partition: PartitionRecord; highWatermark: number }>();

  constructor(readonly run: Run | undefined) {}
}

interface ReplicaSighting {
  readonly partition: PartitionRecord | undefined;
  role: unknown;
  activity: unknown;
}

export function isUncleanElection(before: PartitionState, { leader }: PartitionState): boolean {
  return leader !== NO_LEADER && !isTrusted(before, leader);
}

function isTrusted({ isr, eligible }: PartitionState, brokerId: number): boolean {
  return isr.includes(brokerId) || eligible.includes(brokerId);
}

export class Observer implements Watched {
  readonly partitions: PartitionRecord[] = [];
  readonly ledgers: LedgerObserver;
  private readonly watchers = new Map<keyof Watcher, { name: string; watcher: Watcher }[]>();
  private readonly sightings: Sighting[];
  /** The latest time that any node's clock has shown. */
  latestWallMs = 0;
  private newestIndex = 0;
  private violation: Violation | undefined;

  constructor(
    readonly cluster: Cluster,
    private readonly risksLoss: boolean,
  ) {
    this.ledgers = new LedgerObserver(this);
    this.sightings = cluster.nodes.map(() => new Sighting(undefined));
    cluster.world.afterEachEvent(() => {
      for (let index = 0; index < cluster.nodes.length; index++) this.look(index);
      this.throwIfViolated();
    });
  }

  add(name: string, watcher: Watcher): void {
    for (const hook of Object.keys(watcher) as (keyof Watcher)[]) {
      this.watchers.set(hook, [...(this.watchers.get(hook) ?? []), { name, watcher }]);
    }
  }

  /** The first violation ends the run, once the present event is over. */
  tell<Hook extends keyof Watcher>(hook: Hook, ...news: Parameters<NonNullable<Watcher[Hook]>>): void {
    for (const { name, watcher } of this.watchers.get(hook) ?? []) {
      const verdict = (watcher[hook] as (...news: unknown[]) => Verdict)(...news);
      if (typeof verdict === 'string') this.violation ??= new Violation(name, verdict);
    }
  }

  throwIfViolated(): void {
    if (this.violation !== undefined) throw this.violation;
  }

  private look(index: number): void {
    const node = this.cluster.nodes[index]!;
    const { run } = node;
    if (run?.node === undefined) return;
    if (this.sightings[index]!.run !== run) this.sightings[index] = new Sighting(run);
    const seen = this.sightings[index]!;
    if (seen.wakeCount === node.machine.wakeCount) return;
    seen.wakeCount = node.machine.wakeCount;
    this.latestWallMs = Math.max(this.latestWallMs, run.host.clock.wallMs());
    this.lookAtRaft(node, seen);
    for (const { replicas } of run.node['broker']?.['replicas']['topics'].values() ?? []) {
      for (const replica of replicas.values()) this.lookAtReplica(node, seen, replica);
    }
    if (this.cluster.bookies.length > 0) this.lookAtLedgers(node, seen);
  }

  private lookAtLedgers(node: ClusterNode, seen: Sighting): void {
    for (const partition of this.partitions) {
      const owned = partition.isLedger && !partition.isDeleted ? node.owned(partition.state) : undefined;
      if (owned?.isServing && !seen.owned.has(owned)) seen.owned.set(owned, { partition, highWatermark: -1 });
    }
    for (const [owned, sighting] of seen.owned) {
      const { offset } = owned.highWatermark;
      if (offset !== sighting.highWatermark)
        this.ledgers.onHighWatermark(
          sighting.partition,
          owned.leaderEpoch,
          (sighting.highWatermark = offset),
        );
      if (node.owned(sighting.partition.state) !== owned) seen.owned.delete(owned);
    }
    const { mark } = node.machine.disk.tree;
    if (!node.isBookie || !node.isReady || seen.namesMark === mark) return;
    seen.namesMark = mark;
    this.tell('onBookieFiles', node);
  }

  private lookAtRaft(node: ClusterNode, seen: Sighting): void {
    const { raft } = node;
    if (raft === undefined) return;
    const { lastIndex, commitIndex, appliedIndex } = raft.log;
    const isLeader = raft.leadership !== undefined;
    const isSameRole = seen.term === raft.term && seen.isLeader === isLeader;
    if (!isSameRole || seen.lastIndex !== lastIndex || seen.commitIndex !== commitIndex) {
      Object.assign(seen, { term: raft.term, isLeader, lastIndex, commitIndex });
      this.tell('onRaft', node, raft);
    }
    if (seen.appliedIndex === appliedIndex) return;
    seen.appliedIndex = appliedIndex;
    this.tell('onImage', node, appliedIndex, node.image!);
    if (appliedIndex <= this.newestIndex) return;
    this.newestIndex = appliedIndex;
    this.adopt(node.image!);
  }

  /** A controller applies each decision before it makes the next, so no state of a partition is missed. */
  private adopt(image: Image): void {
    for (const partition of this.partitions) partition.isDeleted = !image.topics.has(partition.state.topicId);
    for (const { name, partitions, isLedger } of image.topics.values()) {
      for (const state of partitions) {
        if (!this.partitionOf(state)) this.partitions.push(new PartitionRecord(name, state, isLedger));
      }
    }
    this.ledgers.adopt(image);
    for (const topic of image.topics.values()) {
      for (const state of topic.partitions) {
        const partition = this.partitionOf(state)!;
        if (partition.settings !== topic.settings) {
          partition.settings = topic.settings;
          partition.allow(resolveTopicConfig(topic.settings, this.cluster.nodes[0]!.config.settings));
          this.tell('onSettings', partition);
        }
        if (partition.state.partitionEpoch !== state.partitionEpoch) {
          const before = partition.state;
          partition.state = state;
          for (const [id, copy] of partition.copies) copy.isAwaitingDistrust &&= isTrusted(state, id);
          partition.mayHaveLost ||= this.risksLoss && !partition.isLedger && isUncleanElection(before, state);
          this.tell('onState', partition, before);
        }
      }
    }
  }

  partitionOf({ topicId, index }: Pick<PartitionState, 'topicId' | 'index'>): PartitionRecord | undefined {
    return this.partitions.find(({ state }) => state.topicId === topicId && state.index === index);
  }

  private lookAtReplica(node: ClusterNode, { replicas }: Sighting, replica: Replica): void {
    let seen = replicas.get(replica);
    if (seen === undefined) {
      seen = { partition: this.partitionOf(replica.state), role: undefined, activity: undefined };
      replicas.set(replica, seen);
    }
    if (seen.partition === undefined || seen.partition.isDeleted) return;
    this.lookAtLog(node, seen.partition, replica);
    const role = replica['role'];
    const activity = role && ('truncation' in role ? role.truncation : role.proposal);
    if (seen.role === role && seen.activity === activity) return;
    Object.assign(seen, { role, activity });
    this.tell('onRole', node, replica);
    const copy = seen.partition.copies.get(node.id);
    if (!copy?.isAwaitingDistrust || replica.leader === undefined) return;
    copy.isAwaitingDistrust = false;
    this.tell('onCopy', copy);
  }

  private lookAtLog(node: ClusterNode, partition: PartitionRecord, replica: Replica): void {
    if (replica.copy === undefined) return;
    const { log } = replica.copy;
    // A cut that meets damage ends lower than planned, and the high watermark follows only once the cut is durable.
    const highWatermark = Math.min(replica.copy.highWatermark, log['obstacle'] ? log.endOffset : Infinity);
    const contents = log['contents'];
    const arrivalEpoch = arrivalEpochOf(replica.state, node.id);
    const last = partition.copies.get(node.id);
    const before = last?.stay.arrivalEpoch === arrivalEpoch ? last : undefined;
    // The files of a log that is being cut are in no state to be read, and it vouches for none of them.
    if (contents.isRetired) {
      if (before !== undefined && !log['isClosed']) before.syncedOffset = 0;
      return;
    }
    const stay = before?.stay ?? { arrivalEpoch, mostSyncedOffset: 0 };
    const copy =
      before?.contents === contents ? before : new CopyRecord(partition, node, node.run!, contents, stay);
    copy.syncedOffset = log.syncedOffset;
    stay.mostSyncedOffset = Math.max(stay.mostSyncedOffset, log.syncedOffset);
    // A cut below the first segment empties the log by one write, before its contents are retired.
    if (contents.baseOffset > replica.copy.highWatermark) copy.syncedOffset = 0;
    if (copy === before && copy.isUpToDate && copy.highWatermark === highWatermark) return;
    copy.highWatermark = highWatermark;
    const gaps = copy.readNewBatches();
    partition.copies.set(node.id, copy);
    if (last !== before) this.tell('onReturn', copy, last!);
    if (before !== undefined && copy !== before) {
      copy.isMediumHarmed = node.isDamaged(partition.name, '.log');
      copy.isAwaitingDistrust = before.isMediumHarmed && isTrusted(partition.state, node.id);
      this.tell('onRecovery', copy, before);
    }

    const { highestStartOffset } = partition;
    partition.highestStartOffset = Math.max(highestStartOffset, copy.startOffset);
    if (copy.startOffset > highestStartOffset) this.tell('onNewStart', copy, highestStartOffset);
    if (gaps.length > 0) this.tell('onGaps', copy, gaps);

    const fromOffset = partition.committed.length;
    const commits = highWatermark > fromOffset && copy.committedEndOffset === fromOffset;
    if (commits) partition.commit(copy.records.slice(fromOffset, highWatermark));
    this.tell('onCopy', copy);
    if (commits) this.tell('onCommit', partition, fromOffset);
  }
}
