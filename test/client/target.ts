import { Admin } from '@lograft/client/node';
import { onTestFinished } from 'vitest';
import { createTopic } from '../support/admin.ts';
import type { Product, Settings, StorageMode } from '../support/index.ts';
import { useCluster } from '../support/use-cluster.ts';

/** The three brokers that all suites share. No test may stop one. */
export interface Target {
  readonly isKafka: boolean;
  /** The mode of a topic that names none. */
  readonly storage: StorageMode;
  readonly bootstrapServers: string;
  /** Creates a topic with three replicas and a name of its own, and waits until every broker knows it. */
  topic(partitions?: number, configs?: Settings): Promise<string>;
  /** Closed when the test ends. */
  admin(): Admin;
  /** A name that no other test has, for a topic or a group. */
  name(prefix: string): string;
}

export async function useTarget(product: Product, storage?: StorageMode): Promise<Target> {
  const cluster = await useCluster({
    product,
    nodes: 3,
    storage,
    settings: {
      'group.initial.rebalance.delay.ms': 0,
      'offsets.topic.num.partitions': 3,
      'transaction.state.log.num.partitions': 3,
    },
  });
  let nameCount = 0;
  const name = (prefix: string) => `${prefix}-${++nameCount}`;
  return {
    isKafka: product === 'kafka',
    storage: storage ?? 'isr',
    bootstrapServers: cluster.bootstrapServers,
    name,
    admin() {
      const admin = new Admin({ bootstrapServers: cluster.bootstrapServers });
      onTestFinished(() => admin.close());
      return admin;
    },
    async topic(partitions = 1, configs = {}) {
      const topic = name('topic');
      await createTopic(cluster, topic, { partitions, replicationFactor: 3, configs });
      return topic;
    },
  };
}
