// The committed data directories, one set for each format version, and the simulated cluster that they belong to.
import { mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Cluster, type ClusterShape } from '../simulation/cluster.ts';

const ROOT = fileURLToPath(new URL('formats', import.meta.url));
/** A simulated world always begins at the same time, and the data was written in less than this. */
const DOWNTIME_MS = 120_000;

/** By path, such as `node1/identity`. */
export type Files = Map<string, Buffer>;

export const ALICE = { mechanism: 'PLAIN', username: 'alice', password: 'secret-of-alice' } as const;

/** Nodes 1 and 2 have every role, node 3 is only a broker, and node 101 only a controller. */
export const SHAPE = {
  brokers: 3,
  votingBrokers: 2,
  controllers: 1,
  bookieBrokers: 2,
  sasl: { mechanism: 'PLAIN', username: 'root', password: 'secret-of-root' },
  settings: {
    'authorizer.class.name': 'org.apache.kafka.metadata.authorizer.StandardAuthorizer',
    'auto.leader.rebalance.enable': false,
    'group.initial.rebalance.delay.ms': 0,
    'group.consumer.assignment.interval.ms': 0,
    'offsets.topic.num.partitions': 1,
    'transaction.state.log.num.partitions': 1,
    'log.cleaner.backoff.ms': 1e9,
    // The Raft log's spare room is a part of this.
    'log.disk.reserve.bytes': 64 * 1024,
  },
  // The others keep the whole log, with the records that no snapshot has.
  nodeSettings: { 1: { 'metadata.log.max.record.bytes.between.snapshots': 1000 } },
} satisfies ClusterShape;

export const storedVersions = (): number[] => readdirSync(ROOT).map(Number);

export function readStored(version: number): Files {
  const directory = join(ROOT, String(version));
  const paths = readdirSync(directory, { recursive: true, encoding: 'utf8' })
    .filter((path) => statSync(join(directory, path)).isFile())
    .sort();
  return new Map(paths.map((path) => [path.replaceAll('\\', '/'), readFileSync(join(directory, path))]));
}

export function writeStored(version: number, files: Files): string {
  const directory = join(ROOT, String(version));
  rmSync(directory, { recursive: true, force: true });
  for (const [path, bytes] of files) {
    mkdirSync(dirname(join(directory, path)), { recursive: true });
    writeFileSync(join(directory, path), bytes);
  }
  return directory;
}

/** Which node a file is on, and where. */
export function locate(cluster: Cluster, path: string) {
  const [, id, rest] = /^node(\d+)(.*)$/.exec(path)!;
  const node = cluster.node(Number(id));
  return { node, path: `${node.config.directory}${rest}` };
}

/** No node is started. */
export function clusterOn(files: Files): Cluster {
  const cluster = new Cluster(SHAPE);
  for (const [name, bytes] of files) {
    const { node, path } = locate(cluster, name);
    node.machine.disk.write(path, bytes);
  }
  for (const { machine } of cluster.nodes) machine.jumpWallClock(DOWNTIME_MS);
  return cluster;
}

export function filesOf({ nodes }: Cluster): Files {
  const files: Files = new Map();
  for (const { machine, config } of nodes) {
    const { disk, name } = machine;
    const visit = (path: string): void => {
      const found = `${config.directory}${path}`;
      if ('bytes' in disk.tree.find(found)!) files.set(`${name}${path}`, disk.read(found));
      else for (const child of disk.list(found)) visit(`${path}/${child}`);
    };
    if (disk.exists(config.directory)) visit('');
  }
  return files;
}
