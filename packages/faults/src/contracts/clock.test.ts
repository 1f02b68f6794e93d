import { sleep } from '@lograft/host';
import { expect } from 'vitest';
import { contract } from './contract.fixture.ts';

const DAY_MS = 86_400_000;

contract('a timer fires once, and not before its delay', async ({ host: { clock }, wait, until }) => {
  const startedMs = clock.monotonicMs();
  const elapsed: number[] = [];
  clock.after(10, () => elapsed.push(clock.monotonicMs() - startedMs));
  await until(() => elapsed.length > 0);
  await wait(25);
  expect(elapsed).toHaveLength(1);
  expect(elapsed[0]).toBeGreaterThanOrEqual(10);
});

contract('a wall timer fires when the wall clock has reached it', async ({ host: { clock } }) => {
  const dueMs = clock.wallMs() + 10;
  await new Promise<void>((resolve) => clock.at(dueMs, resolve));
  expect(clock.wallMs()).toBeGreaterThanOrEqual(dueMs);
  expect(clock.wallMs()).toSatisfy(Number.isInteger);
});

contract('nothing fires synchronously, even if overdue', async ({ host: { clock }, until }) => {
  let fired = 0;
  clock.after(0, () => fired++);
  clock.after(-5, () => fired++);
  clock.at(0, () => fired++);
  clock.endOfTurn(() => fired++);
  await Promise.resolve();
  expect(fired).toBe(0);
  await until(() => fired === 4);
});

contract('a long delay is not cut short', async ({ host: { clock }, wait }) => {
  let fired = 0;
  clock.after(30 * DAY_MS, () => fired++);
  clock.after(Infinity, () => fired++);
  clock.at(clock.wallMs() + 30 * DAY_MS, () => fired++);
  await wait(15);
  expect(fired).toBe(0);
});

contract('a cancelled timer never fires, and a late cancel is harmless', async ({ host: { clock } }) => {
  const fired: string[] = [];
  clock.after(1, () => fired.push('after')).cancel();
  clock.at(0, () => fired.push('at')).cancel();
  const kept = clock.after(1, () => fired.push('kept'));
  await sleep(clock, 15);
  kept.cancel();
  kept.cancel();
  expect(fired).toEqual(['kept']);
});

contract('the end of a turn keeps the order of its callers', async ({ host: { clock }, until }) => {
  const fired: number[] = [];
  for (const caller of [1, 2, 3]) clock.endOfTurn(() => fired.push(caller));
  await until(() => fired.length === 3);
  expect(fired).toEqual([1, 2, 3]);
});

for (const method of ['after', 'at', 'endOfTurn'] as const) {
  contract(`a throw from ${method} fails the process`, async ({ host: { clock }, expectFailure }) => {
    const failure = expectFailure();
    const error = new Error('a bug');
    const fire = () => {
      throw error;
    };
    if (method === 'endOfTurn') clock.endOfTurn(fire);
    else clock[method](0, fire);
    expect(await failure).toBe(error);
  });
}

contract('a failed process is never woken again', async ({ host, directory, expectFailure, wait }) => {
  const failure = expectFailure();
  const woken: string[] = [];
  host.clock.after(1, () => woken.push('timer'));
  host.clock.endOfTurn(() => woken.push('turn'));
  void host.disk.list(directory).finally(() => woken.push('disk'));
  host.fail('first');
  host.fail('second');
  host.clock.after(1, () => woken.push('later timer'));
  void host.disk.list(directory).finally(() => woken.push('later disk'));
  await wait(20);
  expect(await failure).toBe('first');
  expect(woken).toEqual([]);
});
