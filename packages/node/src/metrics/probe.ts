import { type Clock, DiskError } from '@lograft/host';
import type { Node } from '../node.ts';
import { type GroupLag, LagMeter } from './group-lag.ts';
import type { Pacer } from './pacer.ts';
import { countPartitions, type PartitionCounts } from './partition-counts.ts';

const DISK_PATIENCE_MS = 1000;
/** Longer than the questions take to time out by themselves, which on a node that has died they never do. */
const PEER_PATIENCE_MS = 6000;

interface DiskSpace {
  readonly directory: string;
  readonly freeBytes: number;
  readonly capacityBytes: number;
}

/** A node, and what had to be waited for about it. All else is read as its line is written. */
export interface Reading {
  readonly node: Node;
  readonly disks: readonly DiskSpace[];
  readonly lags: readonly GroupLag[];
  /** Undefined unless the node is following a controller, since its metadata may otherwise be of any age. */
  readonly partitionCounts: PartitionCounts | undefined;
}

/** Takes the readings of one node. A stuck disk or peer costs a scrape only the series that depend on it. */
export class Probe {
  private readonly disks: () => Promise<DiskSpace[] | undefined>;
  private readonly lags: () => Promise<GroupLag[] | undefined>;
  private readonly partitionCounts: () => Promise<PartitionCounts | undefined>;

  /** The clock must outlive the node. */
  constructor(
    private readonly node: Node,
    clock: Clock,
    pacer: Pacer,
  ) {
    const meter = node.broker && new LagMeter(node.broker.context, pacer);
    this.disks = shared(clock, DISK_PATIENCE_MS, () => measureDisks(node));
    this.lags = shared(clock, PEER_PATIENCE_MS, async () => meter?.measure());
    this.partitionCounts = shared(clock, Infinity, () => countPartitions(node.cluster.image, pacer));
  }

  async read({ withLags }: { withLags: boolean }): Promise<Reading> {
    const { node } = this;
    const isCurrent = node.hasJoined && node.raft.leader !== undefined;
    const [disks = [], lags = [], partitionCounts] = await Promise.all([
      this.disks(),
      withLags ? this.lags() : undefined,
      isCurrent ? this.partitionCounts() : undefined,
    ]);
    return { node, disks, lags, partitionCounts };
  }
}

/** Callers share the run that is under way, so none piles up, and get undefined once it has taken too long. */
function shared<Result>(
  clock: Clock,
  patienceMs: number,
  run: () => Promise<Result>,
): () => Promise<Result | undefined> {
  let current: Promise<Result | undefined> | undefined;
  return () =>
    (current ??= new Promise((resolve, reject) => {
      const timer = clock.after(patienceMs, () => resolve(undefined));
      const end = (): void => {
        timer.cancel();
        current = undefined;
      };
      run().finally(end).then(resolve, reject);
    }));
}

async function measureDisks({ parts: { host, config } }: Node): Promise<DiskSpace[]> {
  const { journalDirectory, ledgerDirectories } = config.bookie;
  const ofBookie = config.isBookie ? new Set([journalDirectory, ...ledgerDirectories]) : [];
  const apart = [...ofBookie].filter((each) => !`${each}/`.startsWith(`${config.directory}/`));
  const disks: DiskSpace[] = [];
  for (const directory of [config.directory, ...apart]) {
    try {
      const freeBytes = await host.disk.freeBytes(directory);
      disks.push({ directory, freeBytes, capacityBytes: await host.disk.capacityBytes(directory) });
    } catch (error) {
      if (!(error instanceof DiskError)) throw error;
    }
  }
  return disks;
}
