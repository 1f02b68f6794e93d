import { NetworkError, type Socket } from '@lograft/host';
import { describe, expect } from 'vitest';
import { Recorder, send } from '../network/recorder.fixture.ts';
import { contract, type Rig } from './contract.fixture.ts';

const MIB = 2 ** 20;
const TIMEOUT_MS = 10_000;

/** `near` belongs to the rig's host and `far` to its peer. Adapters treat the two ends differently. */
async function connection({ host, peer, address, peerAddress, until }: Rig, nearEnd: 'accepted' | 'dialled') {
  const [server, client] = nearEnd === 'accepted' ? [host, peer] : [peer, host];
  const at = nearEnd === 'accepted' ? address : peerAddress;
  const accepted: Socket[] = [];
  const { port } = await server.network.listen({ host: at, port: 0 }, (socket) => accepted.push(socket));
  const dialled = await client.network.connect({ host: at, port }, TIMEOUT_MS);
  await until(() => accepted.length > 0);
  return nearEnd === 'accepted' ? { near: accepted[0]!, far: dialled } : { near: dialled, far: accepted[0]! };
}

async function codeOf(attempt: Promise<unknown>) {
  const error = await attempt.catch((thrown: unknown) => thrown);
  expect(error).toBeInstanceOf(NetworkError);
  return (error as NetworkError).code;
}

/** More than the buffers of any kernel hold. */
function flood(socket: Socket) {
  const chunk = Buffer.alloc(MIB, 1);
  const progress = { writes: 32, done: 0 };
  for (let count = 0; count < progress.writes; count++) socket.write([chunk], () => progress.done++);
  return progress;
}

describe.each(['accepted', 'dialled'] as const)('the %s end', (end) => {
  contract('gets bytes whole and in order, and finishes writes in order', async (rig) => {
    const { near, far } = await connection(rig, end);
    const received = [new Recorder(near), new Recorder(far)];
    const chunks = [1, 0, 70_000, 3, 300_000, 500].map((size) => rig.host.random.bytes(size));
    const writes = [chunks.slice(0, 2), [], chunks.slice(2, 3), chunks.slice(3), [Buffer.of()]];
    const done: number[] = [];
    writes.forEach((write, index) => {
      near.write(write, () => done.push(index));
      far.write(write, () => {});
    });
    expect(done).toEqual([]);
    const sent = Buffer.concat(chunks);
    await rig.until(() => done.length === 5 && received.every(({ sizeBytes }) => sizeBytes >= sent.length));
    expect(done).toEqual([0, 1, 2, 3, 4]);
    expect(received.map(({ bytes }) => bytes.equals(sent))).toEqual([true, true]);
  });

  contract('keeps the bytes and the close that come before its reader', async (rig) => {
    const { near, far } = await connection(rig, end);
    await send(far, 'early');
    far.close();
    await rig.wait(20);
    const recorder = new Recorder(near);
    expect(recorder.sizeBytes).toBe(0);
    await rig.until(() => recorder.closed);
    expect(recorder.text).toBe('early');
    expect(recorder.closes).toEqual([undefined]);
  });

  contract('may reuse a buffer once its write is done', async (rig) => {
    const { near, far } = await connection(rig, end);
    const recorder = new Recorder(far);
    const bytes = Buffer.from('first');
    near.write([bytes], () => near.write([bytes.fill('again')], () => bytes.fill(0)));
    await rig.until(() => recorder.sizeBytes === 10);
    expect(recorder.text).toBe('firstagain');
  });

  contract('reads into a prefix of the memory offered, or leaves it alone', async (rig) => {
    const { near, far } = await connection(rig, end);
    const sent = rig.host.random.bytes(20_000);
    const frame = Buffer.allocUnsafeSlow(sent.length);
    const calls = { accepted: 0, misplaced: 0 };
    let filled = 0;
    near.read({
      nextBuffer: () => (filled < frame.length ? frame.subarray(filled, filled + 700) : undefined),
      onBytes(bytes) {
        if (bytes.buffer !== frame.buffer) bytes.copy(frame, filled);
        else calls[bytes.byteOffset === filled && bytes.length <= 700 ? 'accepted' : 'misplaced']++;
        filled += bytes.length;
      },
      onClose() {},
    });
    for (let position = 0; position < sent.length; position += 1000) {
      await send(far, sent.subarray(position, position + 1000));
      await rig.until(() => filled === position + 1000);
    }
    expect(frame.equals(sent)).toBe(true);
    expect(calls.misplaced).toBe(0);
    expect(calls.accepted).toBeGreaterThan(0);
  });

  contract('declines an offer of no memory', async (rig) => {
    const { near, far } = await connection(rig, end);
    const recorder = Object.assign(new Recorder(), { nextBuffer: () => Buffer.alloc(0) });
    near.read(recorder);
    await send(far, 'one');
    await rig.until(() => recorder.sizeBytes === 3);
    await send(far, 'two');
    await rig.until(() => recorder.sizeBytes === 6 || recorder.closed);
    expect(recorder.text).toBe('onetwo');
  });

  contract('gets nothing while paused, which holds the writer back', async (rig) => {
    const { near, far } = await connection(rig, end);
    let deliveries = 0;
    let sizeBytes = 0;
    near.read({
      nextBuffer: () => undefined,
      onBytes(bytes) {
        sizeBytes += bytes.length;
        if (++deliveries === 1) near.pause();
      },
      onClose() {},
    });
    const progress = flood(far);
    await rig.until(() => deliveries > 0);
    await rig.wait(50);
    expect(deliveries).toBe(1);
    expect(progress.done).toBeLessThan(progress.writes);
    near.resume();
    await rig.until(() => progress.done === progress.writes && sizeBytes === progress.writes * MIB);
  });

  contract('reports its own close once, later, and after every write is done', async (rig) => {
    const { near } = await connection(rig, end);
    const progress = flood(near);
    const closes: unknown[] = [];
    near.read({
      nextBuffer: () => undefined,
      onBytes() {},
      onClose: (error) => closes.push({ error, done: progress.done }),
    });
    await rig.wait(10);
    const doneBefore = progress.done;
    near.close();
    near.close();
    expect([closes, progress.done]).toEqual([[], doneBefore]);
    await rig.until(() => closes.length > 0);
    await rig.wait(10);
    expect(closes).toEqual([{ error: undefined, done: progress.writes }]);
  });

  contract('finishes a write that was made just before or after its close', async (rig) => {
    const { near } = await connection(rig, end);
    const recorder = new Recorder(near);
    const done: string[] = [];
    near.write([Buffer.from('x')], () => done.push('before'));
    near.close();
    near.write([Buffer.from('x')], () => done.push('after'));
    expect(done).toEqual([]);
    await rig.until(() => recorder.closed);
    expect(done.toSorted()).toEqual(['after', 'before']);
    await send(near, 'long after');
    expect(recorder.closes).toEqual([undefined]);
  });

  contract('gets no more bytes once it has closed', async (rig) => {
    const { near, far } = await connection(rig, end);
    const events: string[] = [];
    near.read({
      nextBuffer: () => undefined,
      onBytes() {
        events.push('bytes');
        near.close();
      },
      onClose: () => events.push('close'),
    });
    const progress = flood(far);
    await rig.until(() => events.includes('close') && progress.done === progress.writes);
    expect(events).toEqual(['bytes', 'close']);
  });

  contract('is reset, even while paused, if it writes to a peer that has closed', async (rig) => {
    const { near, far } = await connection(rig, end);
    const recorder = new Recorder(near);
    near.pause();
    const progress = flood(near);
    await rig.wait(10);
    far.close();
    await rig.until(() => recorder.closed);
    expect(recorder.closes).toMatchObject([{ code: 'reset' }]);
    expect(progress.done).toBe(progress.writes);
  });

  contract('closes for the peer when its process dies, and tells that process nothing', async (rig) => {
    const { near, far } = await connection(rig, end);
    const [dead, survivor] = [new Recorder(near), new Recorder(far)];
    let done = false;
    near.write([Buffer.from('x')], () => (done = true));
    rig.kill();
    await rig.until(() => survivor.closed);
    await rig.wait(10);
    expect([dead.closed, done]).toEqual([false, false]);
  });

  for (const callback of ['onBytes', 'nextBuffer', 'onClose', 'done']) {
    contract(`fails its process on a throw from ${callback}`, async (rig) => {
      const { near, far } = await connection(rig, end);
      const failure = rig.expectFailure();
      const error = new Error('a bug');
      const raise = () => {
        throw error;
      };
      near.read(Object.assign(new Recorder(), { [callback]: raise }));
      if (callback === 'done') near.write([Buffer.from('x')], raise);
      await send(far, 'x');
      far.close();
      expect(await failure).toBe(error);
    });
  }
});

contract('each end knows the address of the other', async ({ host, peer, address, until }) => {
  const accepted: Socket[] = [];
  const { port } = await host.network.listen({ host: address, port: 0 }, (socket) => accepted.push(socket));
  const dialled = await peer.network.connect({ host: address, port }, TIMEOUT_MS);
  await until(() => accepted.length > 0);
  expect(dialled.peer).toEqual({ host: address, port });
  expect(accepted[0]!.peer.host).not.toBe('');
  expect(accepted[0]!.peer.port).toBeGreaterThan(0);
});

contract('localhost is reached by name and by address', async ({ host: { network }, until }) => {
  let accepted = 0;
  const { port } = await network.listen({ host: 'localhost', port: 0 }, () => accepted++);
  await network.connect({ host: 'localhost', port }, TIMEOUT_MS);
  await network.connect({ host: '127.0.0.1', port }, TIMEOUT_MS);
  await until(() => accepted === 2);
});

contract('a port has one listener at a time', async ({ host: { network }, address }) => {
  const first = await network.listen({ host: address, port: 0 }, () => {});
  const endpoint = { host: address, port: first.port };
  expect(await codeOf(network.listen(endpoint, () => {}))).toBe('address-in-use');
  first.close();
  expect(await network.listen(endpoint, () => {})).toMatchObject({ port: first.port });
});

contract('a closed listener refuses, and its sockets stay open', async ({ host, peer, address, until }) => {
  const recorders: Recorder[] = [];
  const listener = await host.network.listen({ host: address, port: 0 }, (socket) => {
    recorders.push(new Recorder(socket));
  });
  const endpoint = { host: address, port: listener.port };
  const socket = await peer.network.connect(endpoint, TIMEOUT_MS);
  await until(() => recorders.length > 0);
  listener.close();
  expect(await codeOf(peer.network.connect(endpoint, TIMEOUT_MS))).toBe('refused');
  await send(socket, 'still here');
  await until(() => recorders[0]!.text === 'still here');
});

contract(
  "a dead process's port refuses, and is free again",
  async ({ host, peer, address, kill, restart }) => {
    const { port } = await host.network.listen({ host: address, port: 0 }, () => {});
    kill();
    expect(await codeOf(peer.network.connect({ host: address, port }, TIMEOUT_MS))).toBe('refused');
    expect(await restart().network.listen({ host: address, port }, () => {})).toMatchObject({ port });
  },
);

contract('a throw from accept fails the process', async ({ host, peer, address, expectFailure }) => {
  const failure = expectFailure();
  const error = new Error('a bug');
  const { port } = await host.network.listen({ host: address, port: 0 }, () => {
    throw error;
  });
  // The process may die before or after the peer hears that it has connected.
  await Promise.allSettled([peer.network.connect({ host: address, port }, TIMEOUT_MS)]);
  expect(await failure).toBe(error);
});
