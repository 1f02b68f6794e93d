import { AsyncLocalStorage, createHook } from 'node:async_hooks';
import { every, type Host, sleep } from '@lograft/host';
import { describe, expect, test } from 'vitest';
import { Recorder, send } from './network/recorder.fixture.ts';
import { World } from './world.ts';

/** Uses every port: the server stores what the client sends, and loses power part of the way through. */
async function busyRun(seed: number, payload = (host: Host) => host.random.bytes(100)) {
  const world = new World(seed);
  const machine = world.machine('server');
  machine.disk.write('/log', Buffer.of());
  const server = machine.start();
  const client = world.machine('client').start();
  const file = await world.run(server.disk.open('/log', 'write'));
  let size = 0;
  const store = (bytes: Buffer) => {
    file.writeNow(bytes, size);
    size += bytes.length;
    server.work
      .run({ name: 'idle', run: () => 0 }, 0)
      .then(() => file.sync())
      .catch(server.fail);
  };
  await world.run(
    server.network.listen({ host: '', port: 1 }, (socket) =>
      socket.read(Object.assign(new Recorder(), { onBytes: store })),
    ),
  );
  const socket = await world.run(client.network.connect({ host: 'server', port: 1 }, 100));
  every(client.clock, 1, () => void send(socket, payload(client)));
  await world.advance(100);
  machine.powerCut();
  return { hash: world.trace.hash, stored: machine.disk.read('/log').toString('hex') };
}

describe('replay', () => {
  test('the same seed gives the same run, and each other seed another', async () => {
    const seeds = [1, 2, 3, 4, 5];
    const runs = await Promise.all(seeds.map((seed) => busyRun(seed)));
    for (const [index, seed] of seeds.entries()) expect(await busyRun(seed)).toEqual(runs[index]);
    expect(new Set(runs.map(({ hash }) => hash)).size).toBe(seeds.length);
    expect(new Set(runs.map(({ stored }) => stored)).size).toBe(seeds.length);
  });

  test('the hash covers bytes as well as timing', async () => {
    const zeros = await busyRun(1, () => Buffer.alloc(100, 0));
    const ones = await busyRun(1, () => Buffer.alloc(100, 1));
    expect(zeros.hash).not.toBe(ones.hash);
  });

  test('a run waits on nothing but promises and its own immediate', async () => {
    const types = new Set<string>();
    // The test runner shares this thread, so only what descends from the run counts.
    const inRun = new AsyncLocalStorage<true>();
    const hook = createHook({
      init(_id, type) {
        if (inRun.getStore()) types.add(type);
      },
    }).enable();
    await inRun.run(true, () => busyRun(1));
    hook.disable();
    inRun.disable();
    expect([...types].sort()).toEqual(['Immediate', 'PROMISE']);
  });

  test("one machine's draws do not shift another's", () => {
    const [quiet, busy] = [new World(1), new World(1)];
    busy.random.bytes(10);
    busy.machine('other').start().random.bytes(10);
    expect(busy.machine('a').start().random.bytes(8)).toEqual(quiet.machine('a').start().random.bytes(8));
  });
});

describe('running', () => {
  test('events fire by due time, then in the order they were made', async () => {
    const world = new World(1);
    const { clock } = world.machine('a').start();
    const timers = Array.from({ length: 500 }, (_, index) => ({ index, dueMs: 1 + world.random.below(40) }));
    const fired: typeof timers = [];
    for (const { index, dueMs } of timers)
      clock.after(dueMs, () => fired.push({ index, dueMs: world.nowMs }));
    await world.advance(40);
    expect(fired).toEqual(timers.toSorted((one, other) => one.dueMs - other.dueMs));
  });

  test('all continuations of an event run before the next event', async () => {
    const world = new World(1);
    const { clock } = world.machine('a').start();
    const order: string[] = [];
    const deep = sleep(clock, 1).then(async () => {
      for (let depth = 0; depth < 1000; depth++) await Promise.resolve();
      order.push('continuation');
    });
    clock.after(1, () => order.push('next event'));
    await world.advance(1);
    await deep;
    expect(order).toEqual(['continuation', 'next event']);
  });

  test('advance moves time exactly, and run settles as its promise does', async () => {
    const world = new World(1);
    const { clock } = world.machine('a').start();
    await world.advance(7);
    expect(await world.run(sleep(clock, 5).then(() => world.nowMs))).toBe(12);
    const error = new Error('refused');
    await expect(world.run(sleep(clock, 5).then(() => Promise.reject(error)))).rejects.toBe(error);
  });

  test('a run that cannot finish says why, with its seed and its log', async () => {
    const world = new World(42);
    const { clock, logger } = world.machine('a').start();
    await world.advance(5);
    logger.warn({ topic: 'x\ny', error: new Error('lost') }, 'waiting');
    await expect(world.runUntil(() => false)).rejects.toThrow(
      'deadlock: nothing is scheduled (seed 42, at 5.000 ms)\n' +
        '       5.000 a warn waiting {"topic":"x\\ny","error":"Error: lost"}',
    );
    await expect(world.run(sleep(clock, 101), 100)).rejects.toThrow('not done within 100 ms');
    const spin = () => clock.endOfTurn(spin);
    spin();
    await expect(world.advance(1)).rejects.toThrow('livelock');
  });

  test('a check sees every event, and fails the run', async () => {
    const world = new World(1);
    let count = 0;
    every(world.machine('a').start().clock, 1, () => count++);
    world.afterEachEvent(() => {
      if (count === 3) throw new Error('three is too many');
    });
    await expect(world.advance(10)).rejects.toThrow('three is too many (seed 1, at 3.000 ms)');
  });

  test('two callers cannot run it at once', async () => {
    const world = new World(1);
    const first = world.advance(1);
    await expect(world.advance(1)).rejects.toThrow('one caller at a time');
    await first;
  });
});

describe('machines', () => {
  test('an expected failure excuses one failure, and the next fails the run', async () => {
    const world = new World(1);
    const machine = world.machine('a');
    const expected = machine.expectFailure();
    const first = machine.start();
    first.fail('foreseen');
    expect(await world.run(expected)).toBe('foreseen');
    expect(machine.running).toBe(false);

    const cause = new Error('a bug');
    const second = machine.start();
    first.fail('from beyond the grave');
    first.logger.info({}, 'from beyond the grave');
    await world.advance(1);
    expect(world.trace.tail(10)).not.toContain('grave');
    second.fail(cause);
    await expect(world.advance(1)).rejects.toMatchObject({
      message: expect.stringContaining('a failed: a bug'),
      cause,
    });
  });

  test('a paused process gets its overdue events late, in order, less those it cancels', async () => {
    const world = new World(1);
    const machine = world.machine('a');
    const { clock } = machine.start();
    const fired: string[] = [];
    const last = clock.after(30, () => fired.push('cancelled'));
    clock.after(20, () => fired.push(`second at ${clock.monotonicMs()}`));
    clock.after(10, () => {
      fired.push('first');
      last.cancel();
    });
    machine.pause();
    await world.advance(100);
    expect(fired).toEqual([]);
    machine.resume();
    await world.advance(0);
    expect(fired).toEqual(['first', 'second at 100']);
  });

  test('a jump of the wall clock moves wall timers only, on that machine only', async () => {
    const world = new World(1);
    const machine = world.machine('a');
    const [{ clock }, other] = [machine.start(), world.machine('b').start()];
    const fired: string[] = [];
    clock.at(clock.wallMs() + 100, () => fired.push('wall'));
    clock.after(100, () => fired.push('monotonic'));
    machine.jumpWallClock(-1000);
    await world.advance(500);
    expect(fired).toEqual(['monotonic']);
    machine.jumpWallClock(5000);
    await world.advance(1);
    expect(fired).toEqual(['monotonic', 'wall']);
    expect(clock.wallMs() - other.clock.wallMs()).toBe(4000);
  });

  test('a machine runs one process at a time', () => {
    const machine = new World(1).machine('a');
    machine.start();
    expect(() => machine.start()).toThrow('no process runs on it');
  });
});
