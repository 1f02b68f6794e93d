import { World } from '@lograft/faults';
import { sleep } from '@lograft/host';
import { expect, test } from 'vitest';
import { CheckpointSchedule } from './checkpoint-schedule.ts';

test('logs are due 30 s after their first append, in turn, and one that was removed is not', async () => {
  const world = new World(1);
  const { clock } = world.machine('a').start();
  const schedule = new CheckpointSchedule(clock);
  const due = [];
  const log = (name) => ({
    onCheckpointDue: () => due.push([name, Math.round(clock.monotonicMs() - startMs)]),
  });
  const [first, second, removed, late] = ['first', 'second', 'removed', 'late'].map(log);
  const startMs = clock.monotonicMs();
  for (const each of [first, removed, second]) schedule.add(each);
  await world.run(sleep(clock, 10_000));
  for (const each of [late, first]) schedule.add(each);
  schedule.remove(removed);
  await world.run(sleep(clock, 100_000));
  expect(due).toEqual([
    ['first', 30_000],
    ['second', 30_050],
    ['late', 40_000],
  ]);
});
