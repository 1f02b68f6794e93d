/** Where the nodes of a `dev` cluster listen, and their settings. */
import type { networkInterfaces } from 'node:os';
import { formatEndpoint, OperatorError } from '@lograft/host';
import { type NodeConfig, parseNodeConfig } from '@lograft/node';
import type { DevFlags } from './flags.ts';

export const LOOPBACK = '127.0.0.1';
export const MAX_VOTERS = 3;

export interface Layout {
  readonly host: string;
  readonly advertisedHost: string;
  /** For clients, by node id. */
  readonly ports: readonly number[];
  /** On loopback, for this process's own traffic: the advertised host may mean something only in a container. */
  readonly internalPorts: readonly number[];
  readonly voterPorts: readonly number[];
}

function isWildcard(host: string): boolean {
  return host === '0.0.0.0' || /^[0:]*:[0:]*$/.test(host);
}

export function advertisedHostOf(
  { host, 'advertised-host': given }: Pick<DevFlags, 'host' | 'advertised-host'>,
  interfaces: typeof networkInterfaces,
): string {
  if (given !== undefined && isWildcard(given))
    throw new OperatorError(`Nobody can dial ${given}, so give it to --host and not to --advertised-host.`);
  if (given !== undefined) return given;
  // A client may resolve localhost to either family, and some cannot take an IPv6 address from Metadata.
  if (host === 'localhost') return LOOPBACK;
  if (!isWildcard(host)) return host;
  // Both this machine's programs and its containers can reach that one.
  const addresses = Object.values(interfaces()).flat();
  return addresses.find((each) => each?.family === 'IPv4' && !each.internal)?.address ?? LOOPBACK;
}

export function configure(
  layout: Layout,
  nodeId: number,
  directory: string,
  storageMode?: DevFlags['storage'],
): NodeConfig {
  const listener = (name: string, host: string, ports: readonly number[]): string[] => {
    const port = ports[nodeId];
    return port === undefined ? [] : [`${name}://${formatEndpoint({ host, port })}`];
  };
  const settings = {
    'node.id': nodeId,
    'process.roles': nodeId < layout.voterPorts.length ? 'broker,controller,bookie' : 'broker,bookie',
    listeners: [
      ...listener('PLAINTEXT', layout.host, layout.ports),
      ...listener('INTERNAL', LOOPBACK, layout.internalPorts),
      ...listener('CONTROLLER', LOOPBACK, layout.voterPorts),
    ],
    'advertised.listeners': listener('PLAINTEXT', layout.advertisedHost, layout.ports),
    'listener.security.protocol.map': 'PLAINTEXT:PLAINTEXT,INTERNAL:PLAINTEXT,CONTROLLER:PLAINTEXT',
    'inter.broker.listener.name': 'INTERNAL',
    'controller.quorum.voters': layout.voterPorts.map((port, id) => `${id}@${LOOPBACK}:${port}`),
    'log.dirs': directory,
    ...(storageMode && { 'log.storage.mode': storageMode }),
    // After a restart one broker leads everything, until the others get their partitions back.
    'leader.imbalance.check.interval.seconds': 2,
    // An app that a file watcher restarts waits neither for other members nor for its dead self.
    'group.initial.rebalance.delay.ms': 0,
    'group.drop.disconnected.members': true,
    'group.consumer.assignment.interval.ms': 0,
    'group.consumer.heartbeat.interval.ms': 500,
  };
  return parseNodeConfig(
    Object.entries(settings).map(([key, value]) => ({ key, value: String(value), origin: 'lograft dev' })),
  );
}
