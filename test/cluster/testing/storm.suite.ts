import { SeededRandom } from '@lograft/faults';
import { describe, expect, test } from 'vitest';
import { inProcess } from '../../support/testing.ts';
import { MODES } from './orders.ts';

const STORMS = 12;
const ROUNDS = 6;

const FAULTS = {
  kill: (broker) => broker.kill(),
  stop: (broker) => broker.stop(),
  restart: (broker) => broker.restart(),
  pause: (broker) => broker.pause(),
  isolate: (broker) => broker.isolateFrom('peers'),
  slow: (broker) => broker.setLatency(30),
  fill: (broker) => broker.fillDisk(),
  heal: (broker) => broker.heal(),
};

describe
  .runIf(process.env.LOGRAFT_TEST_FULL)
  .concurrent('calls in any order, and at once, all end and lose nothing', () => {
    test.for(Array.from({ length: STORMS }, (_, seed) => seed))('seed %i', async (seed, context) => {
      const random = new SeededRandom(`storm ${seed}`);
      const topics = MODES.map((name) => ({ name, partitions: 2, configs: { 'storage.mode': name } }));
      const compacted = {
        name: 'compacted',
        configs: { 'cleanup.policy': 'compact', 'max.compaction.lag.ms': 1000 },
      };
      const { cluster, valuesOf } = await inProcess(context, {
        brokers: 3,
        timeoutMs: 30_000,
        topics: [...topics, compacted],
      });
      await cluster.coordinatorOf('billing');
      const steps: string[] = [];
      context.onTestFailed(() => console.error(`Seed ${seed} took these steps: ${steps.join(', ')}`));
      function strike() {
        const [name, fault] = Object.entries(FAULTS)[random.below(Object.keys(FAULTS).length)]!;
        const broker = cluster.broker(random.below(3));
        steps.push(`${name} ${broker.id}`);
        return fault(broker);
      }

      for (let round = 1; round <= ROUNDS; round++) {
        for (const { name } of topics) await cluster.seed(name, [{ value: 'a' }, { value: 'b' }]);
        await cluster.seed('compacted', [{ key: 'k', value: `${round}` }]);
        await strike();
        await Promise.all([strike(), strike()]);
        steps.push('advance, heal all');
        await cluster.advanceClock(2000);
        await cluster.heal();
        await cluster.advanceClock(2000);
        for (const { name } of topics) expect(await valuesOf(name)).toHaveLength(2 * round);
        expect((await valuesOf('compacted')).at(-1)).toBe(`${round}`);
      }
    });
  });
