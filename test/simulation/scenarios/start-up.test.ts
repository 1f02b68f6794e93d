import { Producer } from '@lograft/client';
import { expect, test } from 'vitest';
import { Cluster } from '../cluster.ts';

const INSTANT = { minMs: 0.001, maxMs: 0.003 };
/** Less than the delay of any retry, election or heartbeat. */
const NO_TIMER_MS = 20;

test.for([{ brokers: 1 }, { brokers: 3 }, { brokers: 3, bookieBrokers: 3 }, { brokers: 2, controllers: 3 }])(
  'from start to the first record, %j waits out no retry or heartbeat',
  async (shape) => {
    for (let seed = 1; seed <= 3; seed++) {
      const cluster = new Cluster({ ...shape, seed });
      cluster.world.network.latency = INSTANT;
      for (const { machine } of cluster.nodes) machine.disk.latency = machine.disk.syncLatency = INSTANT;
      await cluster.start();
      const producer = new Producer(cluster.client.host, { bootstrapServers: cluster.bootstrapServers });
      await cluster.run(producer.send({ topic: 'first', value: 'record' }));
      expect(cluster.world.nowMs, `seed ${seed}`).toBeLessThan(NO_TIMER_MS);
    }
  },
);
