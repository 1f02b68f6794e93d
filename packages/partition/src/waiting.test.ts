import { World } from '@lograft/faults';
import { describe, expect, test } from 'vitest';
import { NOT_LEADER } from './partition.ts';
import { waitForAll, waitForAny } from './waiting.ts';
import { Watermark } from './watermark.ts';

const TIMED_OUT = expect.objectContaining({ error: 'REQUEST_TIMED_OUT' });

/** Two partitions that are waited on for offset 5. */
function rig() {
  const world = new World(1);
  const onClose = new Set<() => void>();
  const caller = {
    onClose(callback: () => void) {
      onClose.add(callback);
      return () => onClose.delete(callback);
    },
  };
  const [first, second] = [new Watermark(0), new Watermark(0)];
  return {
    world,
    first,
    second,
    targets: [first, second].map((watermark) => ({ watermark, offset: 5 })),
    limits: { clock: world.machine('a').start().clock, timeoutMs: 100, caller },
    hangUp: () => onClose.forEach((callback) => callback()),
    expectNothingLeft: async () => {
      expect([onClose.size, first['waiters'].length, second['waiters'].length]).toEqual([0, 0, 0]);
      await expect(world.runUntil(() => false)).rejects.toThrow(/nothing is scheduled/);
    },
  };
}

describe('a waiting produce', () => {
  test('ends when each partition has been reached or lost', async () => {
    const { first, second, targets, limits, expectNothingLeft } = rig();
    const waiting = waitForAll(targets, limits);
    second.close(NOT_LEADER);
    first.advanceTo(5);
    expect(await waiting).toEqual([undefined, NOT_LEADER]);
    await expectNothingLeft();
  });

  test('times out for just the partitions that were not reached', async () => {
    const { world, first, second, targets, limits, expectNothingLeft } = rig();
    first.advanceTo(5);
    const waiting = waitForAll(targets, limits);
    second.advanceTo(4);
    expect([await world.run(waiting), world.nowMs]).toEqual([[undefined, TIMED_OUT], 100]);
    await expectNothingLeft();
  });

  test('on no partition ends at once', async () => {
    const { limits, expectNothingLeft } = rig();
    expect(await waitForAll([], limits)).toEqual([]);
    await expectNothingLeft();
  });

  test('ends, and not in success, when its client hangs up', async () => {
    const { targets, limits, hangUp, expectNothingLeft } = rig();
    const waiting = waitForAll(targets, limits);
    hangUp();
    expect(await waiting).toEqual([TIMED_OUT, TIMED_OUT]);
    await expectNothingLeft();
  });
});

describe('a waiting fetch', () => {
  test.each([
    ['reached', (watermark: Watermark) => watermark.advanceTo(5)],
    ['lost', (watermark: Watermark) => watermark.close(NOT_LEADER)],
  ])('wakes when one partition is %s, or already was', async (_, change) => {
    const { second, targets, limits, expectNothingLeft } = rig();
    const early = waitForAny(targets, limits);
    change(second);
    expect([await early, await waitForAny(targets, limits)]).toEqual([true, true]);
    await expectNothingLeft();
  });

  test('says that nothing came when time runs out', async () => {
    const { world, targets, limits, expectNothingLeft } = rig();
    expect(await world.run(waitForAny(targets, limits))).toBe(false);
    await expectNothingLeft();
  });
});
