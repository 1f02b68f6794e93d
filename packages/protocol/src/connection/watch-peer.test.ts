import { expect, test } from 'vitest';
import { ApiVersions } from '../messages/api-versions.ts';
import { encodeResponse } from './headers.ts';
import { type Behaviour, PEER, reply, twoMachines } from './peer.fixture.ts';
import { watchPeer } from './watch-peer.ts';

const answer: Behaviour = (request, socket) =>
  reply(socket, encodeResponse(ApiVersions, request, { errorCode: 0, apiKeys: [] }));

async function watching(behaviour: Behaviour | undefined, seed = 1) {
  const scene = twoMachines(seed);
  const seen = { probes: 0, refusals: [] as boolean[] };
  if (behaviour !== undefined) {
    await scene.startPeer((request, socket) => {
      seen.probes += 1;
      behaviour(request, socket);
    });
  }
  const watch = watchPeer(scene.client, PEER, ({ hasEverAnswered }) => seen.refusals.push(hasEverAnswered));
  return { ...scene, seen, watch };
}

test('a live peer is asked once, and not accused', async () => {
  const { world, seen } = await watching(answer);
  await world.advance(60_000);
  expect(seen).toEqual({ probes: 1, refusals: [] });
});

test.each([1, 2, 3, 4, 5])('each death is reported within a few round trips (seed %i)', async (seed) => {
  const { world, seen, machine, startPeer } = await watching(answer, seed);
  for (let death = 0; death < 2; death++) {
    await world.advance(1000);
    seen.refusals.length = 0;
    machine.kill();
    await world.runUntil(() => seen.refusals.length > 0, 30);
    expect(seen.refusals).toEqual([true]);
    await world.advance(10_000);
    await startPeer(answer);
  }
});

test('a peer that was never up is reported as such, about twice a second', async () => {
  const { world, seen } = await watching(undefined);
  await world.advance(600_000);
  expect(seen.refusals).not.toContain(true);
  expect(seen.refusals.length).toBeGreaterThan(1100);
  expect(seen.refusals.length).toBeLessThan(1220);
});

test('a dying peer that still accepts is redialled until it refuses', async () => {
  const { world, seen, machine } = await watching((_request, socket) => socket.close());
  await world.runUntil(() => seen.probes === 3);
  expect(seen.refusals).toEqual([]);
  machine.kill();
  await world.runUntil(() => seen.refusals.length > 0, 100);
  expect(seen.refusals).toEqual([false]);
});

type Scene = Awaited<ReturnType<typeof watching>>;

test.each<[string, (scene: Scene) => void]>([
  ['nothing else', () => {}],
  ['a pause', ({ machine }) => machine.pause()],
  ['a partition', ({ world }) => world.network.isolate(PEER.host)],
  ['a power cut', ({ machine }) => machine.powerCut()],
])('a reset and %s is no evidence of death', async (_name, fault) => {
  const scene = await watching(answer);
  await scene.world.advance(1000);
  scene.world.network.reset('client', PEER.host);
  fault(scene);
  await scene.world.advance(60_000);
  expect(scene.seen.refusals).toEqual([]);
});

test.each([0, 2, 4, 6, 8, 1000])(
  'cancelled after %i ms, it leaves no connection or report',
  async (afterMs) => {
    for (const behaviour of [answer, undefined]) {
      const { world, seen, sockets, machine, watch } = await watching(behaviour);
      await world.advance(afterMs);
      watch.cancel();
      seen.refusals.length = 0;
      await world.advance(100);
      expect(sockets.size).toBe(0);
      machine.kill();
      await world.advance(60_000);
      expect(seen.refusals).toEqual([]);
    }
  },
);
