import { expect, test } from 'vitest';
import { echo, NOTHING, PeerEcho, PORTS, startServer } from './server.fixture.ts';

const BUDGET_BYTES = 300_000;
const large = (label: string) => echo(label, { paddingBytes: 400_000 });

/** Bytes that have already reached a new connection are read once, so each is first made to notice the budget. */
async function rig(changes: Parameters<typeof startServer>[0] = {}) {
  const parts = await startServer({ maxQueuedRequestBytes: BUDGET_BYTES, ...changes });
  async function begin(frame: Buffer, sizeBytes: number) {
    const client = await parts.connect();
    await client.send(frame.subarray(0, sizeBytes));
    return Object.assign(client, { sendRest: () => client.send(frame.subarray(sizeBytes)) });
  }
  return { ...parts, begin };
}

test('memory is charged by the bytes received, not by the size declared', async () => {
  const { begin, usedBytes } = await rig();
  await begin(large('a'), 1000);
  expect(usedBytes()).toBe(1000);
});

test('when partial frames fill the budget, the oldest alone may finish, and then the next', async () => {
  const { begin, started, outstanding } = await rig();
  const [first, second, third] = [
    await begin(large('first'), 200_000),
    await begin(large('second'), 50_000),
    await begin(large('third'), 60_000),
  ];
  await third.sendRest();
  expect(started).toEqual([]);
  await first.sendRest();
  await second.sendRest();
  expect([started, outstanding()]).toEqual([['first', 'second', 'third'], NOTHING]);
});

test('when whole frames fill it, no partial one may join them', async () => {
  const { connect, begin, started, finish, usedBytes, outstanding } = await rig();
  await (await connect()).send(large('slow'));
  const waiting = await begin(large('waiting'), 10);
  await waiting.sendRest();
  expect(usedBytes()).toBeLessThan(401_000);
  await finish('slow');
  expect([started, outstanding()]).toEqual([['slow', 'waiting'], NOTHING]);
});

test.each(['hangs up', 'stalls'])('others go on when the holder of the oldest frame %s', async (end) => {
  const { begin, pass, outstanding } = await rig();
  const oldest = await begin(large('oldest'), 350_000);
  const next = await begin(large('next'), 10);
  await next.sendRest();
  expect(next.replies()).toEqual([]);

  if (end === 'hangs up') oldest.socket.close();
  await pass(end === 'hangs up' ? 500 : 12_000);
  expect([oldest.isClosed, next.isClosed, next.replies(), outstanding()]).toEqual([
    true,
    false,
    ['next'],
    NOTHING,
  ]);
});

test('a client that parks the whole budget behind a long wait is closed, and those it held up are not', async () => {
  const { connect, begin, pass, warnings } = await rig({ connectionsMaxIdleMs: 4000 });
  const hoarder = await connect();
  await hoarder.send(echo('slow'), large('parked'));
  const victim = await begin(echo('victim'), 10);
  await victim.sendRest();
  await pass(11_000);
  expect([hoarder.isClosed, victim.replies()]).toEqual([true, ['victim']]);
  expect(warnings()).toEqual([expect.stringMatching(/held memory/)]);
});

test.each([
  ['their own listener', 'CONTROLLER', PORTS.controller],
  ["the clients' listener", 'PLAINTEXT', PORTS.client],
])('nodes talk on %s while clients have spent their budget', async (_, peerListenerName, port) => {
  const { connect, finish, outstanding } = await rig({ peerListenerName });
  const peer = await connect(port);
  await peer.send(echo('before', { api: PeerEcho }));
  await (await connect()).send(large('slow'));
  await peer.send(echo('during', { api: PeerEcho, paddingBytes: 200_000 }));
  expect(peer.replies()).toEqual(['before', 'during']);
  await finish('slow');
  expect(outstanding()).toEqual(NOTHING);
});
