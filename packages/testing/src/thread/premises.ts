import { mkdir, rm } from 'node:fs/promises';
import { sep } from 'node:path';
import { holdPort } from '@lograft/faults/live';
import { type Disk, type DiskError, formatEndpoint, messageOf } from '@lograft/host';
import { createNodeHost, type NodeHost } from '@lograft/host/node';
import type { CertificateAuthority } from '@lograft/host/node/certificates';
import { quote } from '@lograft/metadata';
import { configureLocalNode, type Layout, LOOPBACK, type NodeConfig } from '@lograft/node';
import type { ClusterOptions } from '../types.ts';
import { authorityFor, securitySettings } from './security.ts';
import { settingsOf } from './settings.ts';

/**
 * One controller, apart from the brokers. Were they its voters, a test that killed two of three would get no
 * failover and no shrinking ISR, only timeouts, and one that killed the Raft leader would wait for an election.
 */
const CONTROLLER_ID = 1000;

/** What a cluster keeps through every restart and reset: its ports, its directories and its nodes' settings. */
export class Premises {
  readonly authority: CertificateAuthority | undefined;
  readonly controller: NodeConfig;
  readonly brokers: readonly NodeConfig[];

  static async take(options: ClusterOptions): Promise<Premises> {
    const { brokers: length = 1, directory } = options;
    const holder = createNodeHost();
    try {
      if (directory !== undefined) await claim(holder.disk, directory);
      const hold = (count: number): Promise<number[]> =>
        Promise.all(Array.from({ length: count }, () => holdPort(holder.network, LOOPBACK)));
      const [ports, internalPorts, voterPorts] = await Promise.all([hold(length), hold(length), hold(1)]);
      const hosts = { host: LOOPBACK, advertisedHost: LOOPBACK };
      const layout = { ...hosts, ports, internalPorts, voterPorts, firstVoterId: CONTROLLER_ID };
      return new Premises(options, layout, holder);
    } catch (error) {
      holder.close();
      throw error;
    }
  }

  private constructor(
    readonly options: ClusterOptions,
    readonly layout: Layout,
    private readonly holder: NodeHost,
  ) {
    // In memory they lie at the top, as a directory above them that nobody had synced would not survive a power cut.
    const root = options.directory?.replaceAll(sep, '/') ?? '';
    this.authority = authorityFor(options);
    const settings = settingsOf(options, securitySettings(options, this.authority));
    this.brokers = layout.ports.map((_, id) =>
      configureLocalNode(layout, id, `${root}/broker-${id}`, settings),
    );
    this.controller = configureLocalNode(layout, CONTROLLER_ID, `${root}/controller`, settings);
  }

  get addresses(): string[] {
    return this.layout.ports.map((port) => formatEndpoint({ host: LOOPBACK, port }));
  }

  /** Removes the nodes' files, and nothing else. No node may be running. */
  async clear(): Promise<void> {
    if (this.options.directory === undefined) return;
    for (const { directory } of [this.controller, ...this.brokers])
      await rm(directory, { recursive: true, force: true });
  }

  leave(): void {
    this.holder.close();
  }
}

/** It is locked for as long as `disk` lasts, or of two clusters that start at once each would remove the other's files. */
async function claim(disk: Disk, directory: string): Promise<void> {
  // It would split `log.dirs` in two.
  if (directory.includes(','))
    throw new Error(`The directory ${quote(directory)} cannot have a comma in it.`);
  const refuse = (error: unknown): never => {
    throw new Error(`The directory ${quote(directory)} cannot be used: ${messageOf(error)}`);
  };
  const checkEmpty = async (): Promise<void> => {
    const names = await disk
      .list(directory)
      .catch((error: DiskError) => (error.code === 'ENOENT' ? [] : refuse(error)));
    if (names.length > 0) throw new Error(`The directory ${quote(directory)} is not empty.`);
  };
  // First, so that nothing is put among a user's own files.
  await checkEmpty();
  await mkdir(directory, { recursive: true }).catch(refuse);
  await disk.lock(directory).catch(refuse);
  await checkEmpty();
}
