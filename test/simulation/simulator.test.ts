import { AsyncLocalStorage, createHook } from 'node:async_hooks';
import { expect, test } from 'vitest';
import { withBundle } from './runner/bundle.ts';
import { type Outcome, runSeeds } from './runner/workers.ts';
import { runSeed } from './simulator/run-seed.ts';

const SEEDS = Array.from({ length: process.env.LOGRAFT_TEST_FULL ? 200 : 12 }, (_, index) => index + 1);

test('a short run passes, and a seed replays exactly in a fresh process and after other seeds', async () => {
  const run = async (script: string, seeds: number[]) => {
    const outcomes: Outcome[] = [];
    await runSeeds({
      script,
      workerCount: 1,
      nextSeed: () => seeds.shift(),
      onOutcome: (each) => outcomes.push(each),
    });
    return outcomes;
  };
  const hashOf = (outcome: Outcome) => ('traceHash' in outcome ? outcome.traceHash : undefined);
  await withBundle([], async (script) => {
    const outcomes = await run(script, [...SEEDS]);
    expect(outcomes.filter(({ failure }) => failure).map(({ seed, failure }) => ({ seed, failure }))).toEqual(
      [],
    );
    expect(new Set(outcomes.map(hashOf)).size).toBe(SEEDS.length);

    const replays = await run(script, SEEDS.slice(-3).reverse());
    expect(replays.map(hashOf)).toEqual(outcomes.slice(-3).reverse().map(hashOf));
  });
}, 600_000);

test('a run waits on nothing but promises and the simulated world', async () => {
  const types = new Set<string>();
  // The test runner shares this thread, so only what descends from the run counts.
  const inRun = new AsyncLocalStorage<true>();
  const hook = createHook({
    init(_id, type) {
      if (inRun.getStore()) types.add(type);
    },
  }).enable();
  const result = await inRun.run(true, () => runSeed(1));
  hook.disable();
  inRun.disable();
  expect(result.failure).toBeUndefined();
  expect(result.acknowledgedBatches).toBeGreaterThan(0);
  // Synchronous gzip makes a handle too, which nothing waits on.
  types.delete('ZLIB');
  expect([...types].sort()).toEqual(['Immediate', 'PROMISE']);
});
