import { describe } from 'vitest';
import type { Product } from '../../support/index.ts';
import { useCluster } from '../../support/use-cluster.ts';
import { connectionCases } from './connections.ts';
import { fetchCases } from './fetch.ts';
import { leaderChangeCases } from './leader-change.ts';
import { produceCases } from './produce.ts';
import { topicCases } from './topics.ts';

/**
 * The corners of the protocol on which real clients depend. The same cases run against Lograft
 * and against Apache Kafka, which shows that what they expect is what Kafka does.
 */
export async function protocolCases(product: Product): Promise<void> {
  // With node 1 as the only voter, a case may stop both of the others.
  const cluster = await useCluster({
    product,
    nodes: [{}, { roles: ['broker'] }, { roles: ['broker'] }],
    settings: { 'num.partitions': 2, 'default.replication.factor': 2 },
  });
  describe('connections', () => connectionCases(cluster));
  describe('topics', () => topicCases(cluster));
  describe('produce', () => produceCases(cluster));
  describe('fetch and offsets', () => fetchCases(cluster));
  describe('after a change of leader', () => leaderChangeCases(cluster));
}
