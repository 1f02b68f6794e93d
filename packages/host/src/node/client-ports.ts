// Apart from `index.ts`, so that a program that only has a client loads no code for disks.
import type { Host } from '../host.ts';
import { Lifetime } from './lifetime.ts';
import { NodeClock } from './node-clock.ts';
import { NodeNetwork } from './node-network.ts';
import { nodeRandom } from './node-random.ts';
import { NodeWork } from './node-work.ts';

export { parseIdentity, parseTrusted } from './tls/keystore.ts';

export interface ClientPorts extends Pick<Host, 'clock' | 'random' | 'network' | 'work' | 'fail'> {
  /** Drops the sockets, even those that are still connecting, and the thread. Their users are told. */
  readonly disconnect: () => void;
}

/** A node that fails wakes nobody. A client's callers are waiting, so its ports go on working. */
class Survivor extends Lifetime {
  override fail(error: unknown): void {
    this.onFailure(error);
  }
}

export function createClientPorts(
  onFailure: (error: unknown) => void,
  workerScript: URL | undefined,
): ClientPorts {
  const connections = new Survivor(onFailure);
  return {
    clock: new NodeClock(new Survivor(onFailure)),
    random: nodeRandom,
    network: new NodeNetwork(connections),
    work: new NodeWork(connections, workerScript),
    fail: onFailure,
    disconnect: () => connections.disposeAll(),
  };
}
