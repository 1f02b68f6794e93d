// Every kind of fault. Each is aimed at one node, and gives the way to end it, or nothing if it may not strike now.
import { ElectLeaders } from '@lograft/protocol';
import type { ClusterNode } from '../cluster-node.ts';
import type { Cluster } from '../cluster.ts';
import type { Budget } from './budget.ts';
import type { Dice } from './dice.ts';
import type { Observer } from './observer.ts';
import type { Supervisor } from './supervisor.ts';

export interface Scene {
  readonly cluster: Cluster;
  readonly observer: Observer;
  readonly budget: Budget;
  readonly supervisor: Supervisor;
  readonly dice: Dice;
}

export type Fault = (node: ClusterNode, scene: Scene) => (() => void) | undefined;

const HOUR_MS = 3_600_000;

export const processFaults = {
  kill: (node, { supervisor }) => supervisor.takeDown([node], () => node.kill()),
  'kill several': (node, scene) => scene.supervisor.takeDown(several(node, scene), (each) => each.kill()),
  stop: (node, { supervisor }) => supervisor.takeDown([node], () => node.beginStop()),
  'hand over and stop': (node, { supervisor }) =>
    supervisor.takeDown([node], () => node.beginStop({ handOver: true })),
  pause({ machine }) {
    machine.pause();
    return () => machine.resume();
  },
  'elect the preferred leaders'(node, { cluster: { client } }) {
    if (!node.config.isBroker) return undefined;
    const request = { electionType: 0, topicPartitions: null, timeoutMs: 1000 };
    client.ask(node, ElectLeaders, 2, request).catch(client.host.fail);
    return () => {};
  },
  'clock jump'({ machine }, { dice }) {
    const byMs = dice.pick([-1, 1]) * dice.pick([50, 10_000, 2 * HOUR_MS]);
    machine.jumpWallClock(byMs);
    return () => machine.jumpWallClock(-byMs);
  },
} satisfies Record<string, Fault>;

export const networkFaults = {
  isolate: (node, { cluster }) => cut(cluster, bothWays([node], others(node, cluster))),
  mute: (node, { cluster }) => cut(cluster, oneWay([node], others(node, cluster))),
  deafen: (node, { cluster }) => cut(cluster, oneWay(others(node, cluster), [node])),
  'cut one link'(node, { cluster, dice }) {
    const links = bothWays([node], [dice.pick(others(node, cluster))]);
    return cut(cluster, dice.oneIn(2) ? links : [dice.pick(links)]);
  },
  'cut off from the controller'(node, { cluster }) {
    const { controller } = cluster;
    return controller && controller !== node ? cut(cluster, bothWays([node], [controller])) : undefined;
  },
  'cut off from the other brokers'(node, { cluster }) {
    const brokers = cluster.brokers.filter((other) => other !== node && other !== cluster.controller);
    return cut(cluster, bothWays([node], brokers));
  },
  split(node, scene) {
    const side = several(node, scene);
    const rest = scene.cluster.nodes.filter((other) => !side.includes(other));
    return cut(scene.cluster, bothWays(side, rest));
  },
  'lose the replies to clients'(node, { cluster }) {
    const isClient = (peer: string) => cluster.nodes.every(({ machine }) => machine.name !== peer);
    const links = peersOf(node, cluster)
      .filter(isClient)
      .map((peer): Link => [node.machine.name, peer]);
    return cut(cluster, links);
  },
  'reset connections'(node, { cluster, dice }) {
    for (const peer of peersOf(node, cluster))
      if (dice.oneIn(2)) cluster.world.network.reset(node.machine.name, peer);
    return () => {};
  },
  'slow network'(_node, { cluster: { world }, dice }) {
    const { latency } = world.network;
    if (latency.minMs >= 1) return undefined;
    world.network.latency = { minMs: 1, maxMs: dice.pick([50, 500]) };
    return () => (world.network.latency = latency);
  },
} satisfies Record<string, Fault>;

/** The node and about two in three of the others, or all of them. */
export function several(node: ClusterNode, { cluster, dice }: Scene): ClusterNode[] {
  const isAll = dice.oneIn(3);
  return cluster.nodes.filter((other) => other === node || isAll || !dice.oneIn(3));
}

type Link = readonly [from: string, to: string];

function others(node: ClusterNode, { nodes }: Cluster): ClusterNode[] {
  return nodes.filter((other) => other !== node);
}

function peersOf({ machine }: ClusterNode, { world }: Cluster): string[] {
  const flows = [...world.network.flows].filter((flow) => flow.machine === machine.name);
  return [...new Set(flows.map(({ peerMachine }) => peerMachine))];
}

export function oneWay(senders: readonly ClusterNode[], receivers: readonly ClusterNode[]): Link[] {
  return senders.flatMap((from) => receivers.map((to): Link => [from.machine.name, to.machine.name]));
}

function bothWays(side: readonly ClusterNode[], otherSide: readonly ClusterNode[]): Link[] {
  return [...oneWay(side, otherSide), ...oneWay(otherSide, side)];
}

export function cut({ world: { network } }: Cluster, links: readonly Link[]): (() => void) | undefined {
  if (links.length === 0) return undefined;
  for (const link of links) network.cut(...link);
  return () => links.forEach((link) => network.mend(...link));
}
