import { expect, test } from 'vitest';
import { scenario } from './cluster.ts';

const shapes = [{ brokers: 3 }, { brokers: 5 }, { brokers: 3, controllers: 3 }];

for (const shape of shapes) {
  test(
    `a story runs on ${JSON.stringify(shape)}`,
    scenario(shape, async (cluster) => {
      const { name, leader: deposed } = await cluster.topic('orders');
      expect(await cluster.produce(name, 'shared')).toEqual({ error: 'NONE', offset: 0 });

      cluster.isolate(deposed);
      await cluster.produce(name, 'orphan', { acks: 1 });
      await cluster.leaderChange(name);
      await cluster.produce(name, 'successor');
      expect(deposed.values(name)).toEqual(['shared', 'orphan']);

      cluster.heal();
      await cluster.restart(cluster.leader(name), { handOver: true });
      await cluster.settle();
      expect(deposed.values(name)).toEqual(['shared', 'successor']);
      expect((await cluster.fetch(name)).values).toEqual(['shared', 'successor']);
    }),
  );
}
