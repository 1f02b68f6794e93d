import { expect, test } from 'vitest';
import { applyLoad } from './load.ts';
import { Measure } from './measure.ts';

/** A cluster that answers in 1 ms, on a clock of its own. During `stall` the producer has no room. */
async function simulate(changes, [stallFromMs, stallToMs] = [0, 0]) {
  const plan = {
    recordsPerSecond: 100,
    durationMs: 10_000,
    recordCount: Infinity,
    measureFromMs: 1000,
    groupSize: 7,
    ...changes,
  };
  const measure = new Measure(plan.measureFromMs);
  let nowMs = 0;
  let allCount = 0;
  const target = {
    nowMs: () => nowMs,
    pause: async (durationMs) => void (nowMs += Math.max(0.125, durationMs)),
    ready: async () => void (nowMs = nowMs >= stallFromMs && nowMs < stallToMs ? stallToMs : nowMs),
    send(dueTimesMs) {
      allCount += dueTimesMs.length;
      for (const dueMs of dueTimesMs) measure.add(dueMs, nowMs + 1);
    },
  };
  const outcome = await applyLoad(plan, target, new AbortController().signal);
  return { ...outcome, allCount, ...measure.figures(1000, outcome.scheduleEndMs) };
}

test('a fixed rate is kept, and the warm-up is not measured', async () => {
  expect(await simulate({})).toMatchObject({
    allCount: 1100,
    records: 1000,
    unsentCount: 0,
    seconds: 10,
    recordsPerSecond: 100,
    megabytesPerSecond: 0.1,
    latencyMs: { p50: 1, max: 1 },
  });
});

test('with no warm-up, a late start skips no record', async () => {
  expect(await simulate({ measureFromMs: -25 })).toMatchObject({ sentCount: 1000, records: 1000 });
});

test('a stall counts against every record that fell due in it', async () => {
  const { records, latencyMs } = await simulate({}, [3000, 5000]);
  expect(records).toBe(1000);
  // A fifth of the records waited, from 2 s down to nothing.
  expect(latencyMs.p50).toBe(1);
  expect(latencyMs.p90).toBeCloseTo(1000, -2);
  expect(latencyMs.max).toBeCloseTo(2000, -1);
});

test('records for which there was never room are counted, and do not prolong the run', async () => {
  expect(await simulate({}, [6000, 60_000])).toMatchObject({ sentCount: 500, unsentCount: 500 });
});

test('with no limit on the rate, it ends at a count or a time', async () => {
  const unlimited = { recordsPerSecond: Infinity, measureFromMs: 1 };
  expect(await simulate({ ...unlimited, durationMs: Infinity, recordCount: 20 })).toMatchObject({
    records: 20,
    allCount: 76,
  });
  expect(await simulate({ ...unlimited, durationMs: 1 })).toMatchObject({
    records: 56,
    sentCount: 56,
    unsentCount: 0,
  });
});
