import { World } from '@lograft/faults';
import { expect, test } from 'vitest';
import { every, sleep } from './clock.ts';

function rig() {
  const world = new World(1);
  const machine = world.machine('a');
  return { world, machine, clock: machine.start().clock };
}

test('sleep ends after its delay', async () => {
  const { world, clock } = rig();
  await world.run(sleep(clock, 250));
  expect(clock.monotonicMs()).toBe(250);
});

test('a ticker can be cancelled from its own tick', async () => {
  const { world, clock } = rig();
  const ticks: number[] = [];
  const ticker = every(clock, 100, () => ticks.push(clock.monotonicMs()) === 3 && ticker.cancel());
  await world.advance(1000);
  expect(ticks).toEqual([100, 200, 300]);
});

test('a stall of many intervals is one tick', async () => {
  const { world, machine, clock } = rig();
  const ticks: number[] = [];
  every(clock, 100, () => ticks.push(clock.monotonicMs()));
  machine.pause();
  await world.advance(1050);
  machine.resume();
  await world.advance(150);
  expect(ticks).toEqual([1050, 1150]);
});
