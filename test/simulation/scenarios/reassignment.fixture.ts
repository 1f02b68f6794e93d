import { expect } from 'vitest';
import type { ClusterNode } from '../cluster-node.ts';
import type { Cluster } from '../cluster.ts';
import { TOPIC } from './replication.fixture.ts';

/** Broker 4 starts with nothing. */
export const WITH_SPARE = { brokers: 4 };

/** Null cancels. Gives the name of the error. */
export function ask(cluster: Cluster, replicas: number[] | null, topic = TOPIC) {
  const broker = cluster.brokers.find(({ isReady, id }) => isReady && cluster.image!.isLive(id))!;
  return cluster.run(cluster.client.reassign(broker, topic, replicas));
}

export async function begin(cluster: Cluster, replicas: number[] | null, topic = TOPIC) {
  expect(await ask(cluster, replicas, topic)).toBe('NONE');
}

export async function move(cluster: Cluster, replicas: number[], topic = TOPIC) {
  await begin(cluster, replicas, topic);
  await cluster.settle();
  expect(cluster.state(topic)).toMatchObject({ replicas, reassignment: null });
}

export function untilDeleted(cluster: Cluster, node: ClusterNode) {
  const isLeft = (name: string) => name === `${TOPIC}-0` || name.endsWith('.deleted');
  return cluster.until(() => !node.machine.disk.list(node.config.directory).some(isLeft));
}

/** Sets the rate of every broker, or with null lifts it. */
export async function throttle(cluster: Cluster, side: 'leader' | 'follower', bytesPerSecond: number | null) {
  const changes = { [`${side}.replication.throttled.rate`]: bytesPerSecond?.toString() ?? null };
  await cluster.run(cluster.admin.alterConfigs({ broker: 'default' }, changes));
  await cluster.advance(100);
}
