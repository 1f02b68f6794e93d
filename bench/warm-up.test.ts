import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { warmUp } from './warm-up.ts';

const FLAT = { produceCpuSecondsPerGb: 2, consumeCpuSecondsPerGb: 1, latencyCpuSecondsPerGb: 30 };

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

/** Rounds of ten seconds, in which one cost follows `costs` and then stays at the last. */
async function warm(cost: string, costs: number[], limitSeconds = 1000, options = {}) {
  let round = 0;
  const { rounds, hasLevelledOff } = await warmUp(
    async () => {
      vi.advanceTimersByTime(10_000);
      return { ...FLAT, [cost]: costs[round++] ?? costs.at(-1) };
    },
    limitSeconds,
    options,
  );
  return { rounds: rounds.length, hasLevelledOff };
}

test('a broker that is warm from the start gets six rounds', async () => {
  expect(await warm('produceCpuSecondsPerGb', [2])).toEqual({ rounds: 6, hasLevelledOff: true });
});

test.each(Object.keys(FLAT))('it goes on while %s falls, through one slow round', async (cost) => {
  expect(await warm(cost, [10, 9, 8, 7, 6, 11, 5, 4, 3])).toEqual({ rounds: 13, hasLevelledOff: true });
});

test('running out of time is reported', async () => {
  expect(await warm('produceCpuSecondsPerGb', [10, 9, 8, 7, 6, 5, 4, 3], 65)).toEqual({
    rounds: 7,
    hasLevelledOff: false,
  });
});

test('it leaves time for the trials', async () => {
  const falling = [10, 9, 8, 7, 6, 5, 4, 3];
  expect(await warm('produceCpuSecondsPerGb', falling, 65, { spareRounds: 3 })).toMatchObject({ rounds: 4 });
});
