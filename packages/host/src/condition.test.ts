import { World } from '@lograft/faults';
import { expect, test } from 'vitest';
import { Condition } from './condition.ts';

function rig() {
  const world = new World(1);
  return { world, condition: new Condition(world.machine('a').start().clock) };
}

test('what holds already needs no wait', async () => {
  expect(await rig().condition.until(() => true, 0)).toBe(true);
});

test('a notification wakes only those whose fact holds, and the others time out', async () => {
  const { world, condition } = rig();
  let count = 0;
  const [one, two] = [condition.until(() => count >= 1, 100), condition.until(() => count >= 2, 100)];
  count = 1;
  condition.notify();
  expect(await one).toBe(true);
  expect([await world.run(two), world.nowMs]).toEqual([false, 100]);
});

test('a fact that holds only for the moment of a notification is not missed', async () => {
  const { condition } = rig();
  let holds = false;
  const waiting = condition.until(() => holds, 100);
  holds = true;
  condition.notify();
  holds = false;
  expect(await waiting).toBe(true);
});

test('a finished wait is never tried again', async () => {
  const { world, condition } = rig();
  let tries = 0;
  const waiting = condition.until(() => ++tries === 2, 100);
  condition.notify();
  condition.notify();
  await world.advance(200);
  expect([await waiting, tries]).toEqual([true, 2]);
});

test('closing fails every wait, present and future, even one that holds', async () => {
  const { condition } = rig();
  let holds = false;
  const waiting = condition.until(() => holds, Infinity);
  holds = true;
  condition.close();
  expect([await waiting, await condition.until(() => true, Infinity)]).toEqual([false, false]);
});
