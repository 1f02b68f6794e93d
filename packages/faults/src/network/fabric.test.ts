import type { Socket } from '@lograft/host';
import { describe, expect, test } from 'vitest';
import { World } from '../world.ts';
import { Recorder, send } from './recorder.fixture.ts';

/** Machine `a` has dialled machine `b`. */
async function setUp(seed = 1) {
  const world = new World(seed);
  const [a, b] = [world.machine('a').start(), world.machine('b').start()];
  const accepted: Socket[] = [];
  await world.run(b.network.listen({ host: '', port: 1 }, (socket) => accepted.push(socket)));
  const dial = (host = 'b', port = 1) => world.run(a.network.connect({ host, port }, 1000));
  const atA = await dial();
  await world.runUntil(() => accepted.length > 0);
  return { world, a, b, dial, accepted, atA, atB: accepted[0]! };
}

describe('bytes', () => {
  test('are split and joined by the seed', async () => {
    const seen = new Set<string>();
    for (let seed = 1; seed <= 300; seed++) {
      const { world, atA, atB } = await setUp(seed);
      const recorder = new Recorder(atB);
      await world.run(send(atA, 'ab').then(() => send(atA, 'c')));
      await world.advance(50);
      seen.add(recorder.chunks.join('|'));
    }
    expect([...seen].sort()).toEqual(['abc', 'ab|c', 'a|bc', 'a|b|c']);
  });

  test('that were lent are poisoned, and offered memory is sometimes declined', async () => {
    const { world, atA, atB } = await setUp();
    const offered = Buffer.alloc(1);
    const kept = new Set<string>();
    let last: Buffer = offered;
    atB.read({ nextBuffer: () => offered, onBytes: (bytes) => (last = bytes), onClose() {} });
    await world.run(send(atA, 'x'));
    for (let count = 0; count < 50; count++) {
      await world.advance(20);
      await world.run(send(atA, 'x'));
      await world.advance(20);
      kept.add(`${last.buffer === offered.buffer ? 'offered' : 'lent'} ${last.toString('hex')}`);
    }
    expect([...kept].sort()).toEqual(['lent db', 'offered 78']);
  });

  test('reused before their write is done are sent as they are then', async () => {
    const { world, atA, atB } = await setUp();
    const recorder = new Recorder(atB);
    const bytes = Buffer.from('abc');
    atA.write([bytes], () => {});
    bytes.fill('?');
    await world.advance(50);
    expect(recorder.text).toBe('???');
  });
});

describe('cuts', () => {
  test('one way holds bytes and the close in that direction until healed', async () => {
    const { world, atA, atB } = await setUp();
    const [heardByA, heardByB] = [new Recorder(atA), new Recorder(atB)];
    world.network.cut('a', 'b');
    await world.run(Promise.all([send(atA, 'held'), send(atB, 'through')]));
    await world.advance(1000);
    atA.close();
    await world.advance(1000);
    expect([heardByA.text, heardByB.text, heardByB.closed]).toEqual(['through', '', false]);
    world.network.heal();
    await world.runUntil(() => heardByB.closed);
    expect([heardByB.text, heardByB.closes]).toEqual(['held', [undefined]]);
  });

  test.each<[string, (world: World) => void]>([
    ['a cut there', ({ network }) => network.cut('a', 'b')],
    ['a cut back', ({ network }) => network.cut('b', 'a')],
    ['a partition', ({ network }) => network.partition(['b'], ['a'])],
    ['isolation', ({ network }) => network.isolate('b')],
    ['a power cut', (world) => world.machine('b').powerCut()],
  ])('%s times a dial out, and never refuses it', async (_name, fault) => {
    const { world, dial } = await setUp();
    fault(world);
    await expect(dial()).rejects.toMatchObject({ code: 'timed-out' });
    await expect(dial('b', 2)).rejects.toMatchObject({ code: 'timed-out' });
  });

  test('a dial that outlasts a cut connects once', async () => {
    const { world, a, dial, accepted } = await setUp();
    world.network.isolate('a');
    a.clock.after(500, () => {
      world.network.heal();
      world.network.heal();
    });
    await dial();
    await world.advance(2000);
    expect(accepted).toHaveLength(2);
  });

  test('a reset reaches both ends', async () => {
    const { world, atA, atB } = await setUp();
    const recorders = [new Recorder(atA), new Recorder(atB)];
    world.network.reset('b', 'a');
    await world.advance(50);
    expect(recorders).toMatchObject([{ closes: [{ code: 'reset' }] }, { closes: [{ code: 'reset' }] }]);
  });
});

describe('a peer', () => {
  test('that is killed resets, after any prefix of what it sent', async () => {
    const seen = new Set<string>();
    for (let seed = 1; seed <= 50; seed++) {
      const { world, atA, atB } = await setUp(seed);
      const recorder = new Recorder(atA);
      await world.run(send(atB, 'ab'));
      world.machine('b').kill();
      await world.runUntil(() => recorder.closed);
      seen.add(`${recorder.text}:${recorder.closes[0]?.code}`);
    }
    expect([...seen].sort()).toEqual([':reset', 'a:reset', 'ab:reset']);
  });

  test.each(['before', 'after'])('that lost power is found out by a write %s its restart', async (when) => {
    const { world, atA } = await setUp();
    const recorder = new Recorder(atA);
    world.machine('b').powerCut();
    if (when === 'before') await world.run(send(atA, 'x'));
    await world.advance(60_000);
    expect(recorder.closed).toBe(false);
    world.machine('b').start();
    await world.advance(60_000);
    expect(recorder.closed).toBe(when === 'before');
    await world.run(send(atA, 'x'));
    await world.advance(50);
    expect(recorder.closes).toMatchObject([{ code: 'reset' }]);
  });

  test('that is paused still lets a dial succeed, and accepts it on resuming', async () => {
    const { world, dial, accepted } = await setUp();
    world.machine('b').pause();
    await world.run(send(await dial(), 'waiting'));
    await world.advance(1000);
    expect(accepted).toHaveLength(1);
    world.machine('b').resume();
    await world.runUntil(() => accepted.length === 2);
    const recorder = new Recorder(accepted[1]);
    await world.runUntil(() => recorder.text === 'waiting');
  });
});

test('addresses: unknown names are unreachable, and loopback is private', async () => {
  const { world, b, dial } = await setUp();
  const listen = (host: string) => world.run(b.network.listen({ host, port: 2 }, () => {}));
  await expect(dial('nowhere')).rejects.toMatchObject({ code: 'unreachable' });
  await expect(listen('a')).rejects.toMatchObject({ code: 'cannot-bind' });
  await listen('localhost');
  await expect(dial('b', 2)).rejects.toMatchObject({ code: 'refused' });
});

test('mending one cut lets a waiting connection through, and leaves the other cuts', async () => {
  const world = new World(1);
  const [a, b] = [world.machine('a').start(), world.machine('b').start()];
  await world.run(b.network.listen({ host: '', port: 1 }, () => {}));
  world.network.cut('a', 'b');
  world.network.cut('a', 'c');
  const connecting = a.network.connect({ host: 'b', port: 1 }, 1000);
  await world.advance(500);
  world.network.mend('a', 'b');
  expect((await world.run(connecting)).peer).toEqual({ host: 'b', port: 1 });
  expect(world.network.carries('a', 'c')).toBe(false);
});
