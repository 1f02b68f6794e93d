// Those who ask parse too: a follower its leader's answers, and our client a broker's.
import { ClientError, Consumer } from '@lograft/client';
import type { Host, Socket } from '@lograft/host';
import { BufferPool, CODECS, FRAME_PREFIX_BYTES, FrameReader } from '@lograft/protocol';
import { expect, test } from 'vitest';
import { Cluster } from '../simulation/cluster.ts';
import { fuzz, mutate, overwriteUnderBatchCrcs, pick, rethrowUnless } from './mutate.ts';

const REPLICA_FETCH_KEY = 1040;
const HANG_UP_AFTER_MS = 20;

/** Gives other bytes for an answer on a connection whose last request had this API key, or undefined to leave it. */
type Tamper = (frame: Buffer, apiKey: number) => Buffer | undefined;

/** A connection ends soon after a changed answer, since the peer may believe that it has said all there is. */
function tampering(host: Host, tamper: Tamper): Host {
  const wrap = (socket: Socket): Socket => {
    let apiKey = -1;
    return {
      peer: socket.peer,
      pause: () => socket.pause(),
      resume: () => socket.resume(),
      close: () => socket.close(),
      write(chunks, done) {
        apiKey = chunks[0]!.readInt16BE(FRAME_PREFIX_BYTES);
        socket.write(chunks, done);
      },
      read(reader) {
        const frames = new FrameReader(new BufferPool(0), 2 ** 30, ({ bytes }) => {
          const changed = tamper(bytes, apiKey);
          if (changed !== undefined) host.clock.after(HANG_UP_AFTER_MS, () => socket.close());
          const framed = Buffer.concat([Buffer.alloc(FRAME_PREFIX_BYTES), changed ?? bytes]);
          framed.writeInt32BE(framed.length - FRAME_PREFIX_BYTES);
          reader.onBytes(framed);
        });
        socket.read({
          nextBuffer: () => undefined,
          onBytes: (bytes) => frames.onBytes(bytes),
          onClose: (error) => reader.onClose(error),
        });
      },
    };
  };
  const network: Host['network'] = {
    listen: (endpoint, accept) => host.network.listen(endpoint, accept),
    connect: async (endpoint, timeoutMs) => wrap(await host.network.connect(endpoint, timeoutMs)),
  };
  return { ...host, network };
}

test('a follower outlives damaged answers, and catches up when they stop', async () => {
  let damagedCount = 0;
  await fuzz(3, async (random, seed) => {
    const cluster = new Cluster({
      brokers: 2,
      votingBrokers: 1,
      seed,
      settings: { 'replica.fetch.backoff.ms': 10 },
    });
    let isDamaging = false;
    const { machine } = cluster.node(2);
    const start = machine.start.bind(machine);
    machine.start = () =>
      tampering(start(), (frame, apiKey) => {
        if (!isDamaging || apiKey !== REPLICA_FETCH_KEY || random.oneIn(3)) return undefined;
        damagedCount++;
        return pick(random, [mutate, overwriteUnderBatchCrcs])(random, frame);
      });
    await cluster.start();
    await cluster.topic('t', { replicas: [1, 2], settings: { 'internal.segment.bytes': 500 } });

    isDamaging = true;
    for (let index = 0; index < 50; index++) {
      expect(await cluster.produce('t', `value ${index}`, { acks: 1 })).toMatchObject({ error: 'NONE' });
      await cluster.advance(2 * HANG_UP_AFTER_MS);
    }
    isDamaging = false;
    await cluster.settle();
    await cluster.restart(cluster.node(2));
    await cluster.settle();
  });
  expect(damagedCount).toBeGreaterThan(100);
});

test('a consumer that is given damaged answers reads on, or throws a ClientError', async () => {
  const cluster = new Cluster({ brokers: 1 });
  await cluster.start();
  await cluster.topic('t');
  for (const codec of CODECS) await cluster.produce('t', ['one', 'two'], { codec });
  const outcomes = new Set<string>();

  await fuzz(80, async (random) => {
    const host = tampering(cluster.client.host, (frame) =>
      random.oneIn(3) ? pick(random, [mutate, overwriteUnderBatchCrcs])(random, frame) : undefined,
    );
    const { bootstrapServers } = cluster;
    const consumer = new Consumer(host, { bootstrapServers, topics: ['t'], autoOffsetReset: 'earliest' });
    const timer = host.clock.after(1000, () => void consumer.close());
    const read = async () => {
      for await (const { offset } of consumer)
        if (offset >= 2 * CODECS.length - 1) return outcomes.add('read');
    };
    await cluster.run(read()).catch((error) => {
      rethrowUnless(error, ClientError);
      outcomes.add('refused');
    });
    timer.cancel();
  });
  expect(outcomes.size).toBe(2);
});
