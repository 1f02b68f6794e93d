import type { Host } from '../host.ts';
import { type Logger, silentLogger } from '../logger.ts';
import { Lifetime } from './lifetime.ts';
import { NodeClock } from './node-clock.ts';
import { NodeDisk } from './node-disk.ts';
import { NodeNetwork } from './node-network.ts';
import { nodeRandom } from './node-random.ts';
import { NodeWork } from './node-work.ts';

export interface NodeHost extends Host {
  /** Drops every timer, socket, file and lock that is left, and wakes nobody. */
  close(): void;
  /** After `close`: resolves once its last writes have landed and its locks are free. */
  whenIdle(): Promise<void>;
}

export interface NodeHostOptions {
  readonly logger?: Logger;
  /** Told of the first failure, once the ports have closed. By default it becomes an unhandled rejection. */
  readonly onFailure?: (error: unknown) => void;
  /** A script that calls `serveJobs`. */
  readonly workerScript?: URL;
}

export function createNodeHost(options: NodeHostOptions = {}): NodeHost {
  const lifetime = new Lifetime(options.onFailure ?? ((error) => void Promise.reject(error)));
  return {
    clock: new NodeClock(lifetime),
    random: nodeRandom,
    disk: new NodeDisk(lifetime),
    network: new NodeNetwork(lifetime),
    work: new NodeWork(lifetime, options.workerScript),
    logger: options.logger ?? silentLogger,
    fail: (error) => lifetime.fail(error),
    close: () => lifetime.end(),
    whenIdle: () => new Promise((resolve) => lifetime.whenIdle(resolve)),
  };
}
