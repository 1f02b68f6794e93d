/** Where the nodes of a cluster in one process listen, and their settings. `dev` and `testing` share it. */
import { formatEndpoint } from '@lograft/host';
import { type NodeConfig, parseNodeConfig, type SettingEntry } from './settings/index.ts';

export const LOOPBACK = '127.0.0.1';
export const CLIENT_LISTENER = 'PLAINTEXT';

export interface Layout {
  readonly host: string;
  readonly advertisedHost: string;
  /** For clients, by node id. */
  readonly ports: readonly number[];
  /** On loopback, for this process's own traffic: the advertised host may mean something only in a container. */
  readonly internalPorts: readonly number[];
  readonly voterPorts: readonly number[];
  /** 0 by default. A voter whose id is no broker's is only a controller. */
  readonly firstVoterId?: number;
}

/** `overrides` count over all that is chosen here. */
export function configureLocalNode(
  layout: Layout,
  nodeId: number,
  directory: string,
  overrides: readonly SettingEntry[],
): NodeConfig {
  const { ports, internalPorts, voterPorts, firstVoterId = 0 } = layout;
  const listener = (name: string, host: string, port: number | undefined): string[] =>
    port === undefined ? [] : [`${name}://${formatEndpoint({ host, port })}`];
  const isBroker = nodeId < ports.length;
  const voterPort = voterPorts[nodeId - firstVoterId];
  const roles = { broker: isBroker, controller: voterPort !== undefined, bookie: isBroker };
  const settings = {
    'node.id': nodeId,
    'process.roles': Object.entries(roles).flatMap(([role, has]) => (has ? role : [])),
    listeners: [
      ...listener(CLIENT_LISTENER, layout.host, ports[nodeId]),
      ...listener('INTERNAL', LOOPBACK, internalPorts[nodeId]),
      ...listener('CONTROLLER', LOOPBACK, voterPort),
    ],
    ...(isBroker && {
      'advertised.listeners': listener(CLIENT_LISTENER, layout.advertisedHost, ports[nodeId]),
      'inter.broker.listener.name': 'INTERNAL',
    }),
    'listener.security.protocol.map': 'PLAINTEXT:PLAINTEXT,INTERNAL:PLAINTEXT,CONTROLLER:PLAINTEXT',
    'controller.quorum.voters': voterPorts.map((port, at) => `${firstVoterId + at}@${LOOPBACK}:${port}`),
    'log.dirs': directory,
    // After a restart one broker leads everything, until the others get their partitions back.
    'leader.imbalance.check.interval.seconds': 2,
    // An app that a file watcher restarts waits neither for other members nor for its dead self.
    'group.initial.rebalance.delay.ms': 0,
    'group.drop.disconnected.members': true,
    'group.consumer.assignment.interval.ms': 0,
    'group.consumer.heartbeat.interval.ms': 500,
  };
  const origin = "the cluster's layout";
  const chosen = Object.entries(settings).map(([key, value]) => ({ key, value: String(value), origin }));
  return parseNodeConfig([...chosen, ...overrides]);
}
