import { afterAll, beforeAll, beforeEach } from 'vitest';
import { Cluster, type ClusterOptions } from './cluster.ts';

/**
 * A cluster for the tests of one file. Each test begins with every node running,
 * and one that fails prints the end of the nodes' logs.
 *
 * `LOGRAFT_TEST_PRODUCT=kafka` puts Apache Kafka in Lograft's place, to settle who is wrong: the test or the broker.
 */
export async function useCluster(options: ClusterOptions): Promise<Cluster> {
  const product = process.env.LOGRAFT_TEST_PRODUCT === 'kafka' ? 'kafka' : 'lograft';
  const cluster = await Cluster.create({ product, ...options });
  beforeAll(() => cluster.startAll());
  beforeEach(({ onTestFailed }) => {
    onTestFailed(() => console.error(cluster.logTails()));
    return cluster.startAll();
  });
  afterAll(() => cluster.destroy());
  return cluster;
}
