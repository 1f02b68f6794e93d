import type { Machine, World } from '@lograft/faults';
import type { Host } from '@lograft/host';
import type { PartitionState } from '@lograft/metadata';
import { Node, type NodeConfig } from '@lograft/node';
import type { RaftCore } from '../../packages/raft/src/internals.fixture.ts';
import type { Replica } from '../../packages/replication/src/internals.fixture.ts';
import { recordsIn, type StoredBatch, storedBatches } from './stored-log.ts';

/** One life of a node's process. */
export interface Run {
  readonly host: Host;
  /** Set once it listens. */
  node?: Node;
  isReady: boolean;
  isStopping: boolean;
}

/** One production node on one simulated machine. Nothing here moves time: the cluster's waits do. */
export class ClusterNode {
  readonly id: number;
  readonly machine: Machine;
  /** For listening in on the ports of each run. */
  wrapHost = (host: Host) => host;
  private latestRun: Run | undefined;

  constructor(
    world: World,
    /** Each start reads it anew. */
    public config: NodeConfig,
  ) {
    this.id = config.nodeId;
    this.machine = world.machine(`node${this.id}`);
  }

  /** Undefined while no process runs. */
  get run(): Run | undefined {
    return this.machine.running ? this.latestRun : undefined;
  }

  get isReady(): boolean {
    return this.run?.isReady === true && !this.run.isStopping;
  }

  get isBookie(): boolean {
    return this.config.isBookie;
  }

  get image() {
    return this.run?.node?.cluster.image;
  }

  get raft(): RaftCore | undefined {
    return this.run?.node?.['raft']['driver']?.core;
  }

  /** Set from the moment that this run has opened its logs. */
  get brokerEpoch(): number | undefined {
    return this.run?.node?.['broker']?.['brokerEpoch'];
  }

  replica({ topicId, index }: Pick<PartitionState, 'topicId' | 'index'>): Replica | undefined {
    return this.run?.node?.['broker']?.['replicas']['find'](topicId, index);
  }

  /** The ledger partition, if this node takes itself for its owner. */
  owned({ topicId, index }: Pick<PartitionState, 'topicId' | 'index'>) {
    return this.run?.node?.['broker']?.ledgerPartitions.find(topicId, index);
  }

  start(): void {
    const run: Run = { host: this.wrapHost(this.machine.start()), isReady: false, isStopping: false };
    this.latestRun = run;
    Node.start(run.host, this.config)
      .then(async (node) => {
        run.node = node;
        await node.ready;
        run.isReady = true;
      })
      .catch(run.host.fail);
  }

  kill(): void {
    this.machine.kill();
  }

  /** By default all that was not synced is lost; `seeded` keeps and tears some of it. */
  powerCut(loss: Parameters<Machine['powerCut']>[0] = 'lose-unsynced'): void {
    this.machine.powerCut(loss);
  }

  wipe(): void {
    this.machine.wipe();
  }

  /** Begins a graceful stop, at the end of which the process exits. One that is not yet listening just dies. */
  beginStop({ handOver = false } = {}): void {
    const { run } = this;
    if (run?.node === undefined) return this.kill();
    run.isStopping = true;
    run.host.logger.debug({ handOver }, '(told to stop)');
    run.node.stop({ handOver }).then(() => this.run === run && this.kill(), run.host.fail);
  }

  /** What its files hold of a partition, committed or not, whether or not it runs. */
  batches(topic: string, partition = 0): StoredBatch[] {
    return storedBatches(this.machine, `${this.config.directory}/${topic}-${partition}`);
  }

  /** The paths of the files with this ending, in one directory of its data directory. */
  files(directory: string, suffix: string): string[] {
    const { disk } = this.machine;
    const path = `${this.config.directory}/${directory}`;
    const names = disk.exists(path) ? disk.list(path) : [];
    return names.filter((name) => name.endsWith(suffix)).map((name) => `${path}/${name}`);
  }

  file(path: string) {
    const { disk } = this.machine;
    return disk.exists(path) ? disk.tree.file(path) : undefined;
  }

  isDamaged(directory: string, suffix: string): boolean {
    return this.files(directory, suffix).some((path) => this.file(path)!.isDamaged);
  }

  values(topic: string, partition = 0): string[] {
    return recordsIn(this.batches(topic, partition)).map(({ value }) => value);
  }
}
