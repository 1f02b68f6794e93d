// Those who ask parse too: a follower its leader's answers, and our client a broker's.
import { Admin, ClientError, Consumer, Producer } from '@lograft/client';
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

test('a producer and an admin that are given damaged answers, or none, succeed or fail in time', async () => {
  const cluster = new Cluster({ brokers: 1 });
  await cluster.start();
  await cluster.topic('t');
  const outcomes = new Set<string>();

  await fuzz(40, async (random) => {
    const silentFrom = random.oneIn(4) ? random.below(8) : Infinity;
    const damaging = tampering(cluster.client.host, (frame) =>
      random.oneIn(3) ? mutate(random, frame) : undefined,
    );
    const host = fallingSilent(damaging, silentFrom);
    const options = { bootstrapServers: cluster.bootstrapServers, bootstrapTimeoutMs: 300, timeoutMs: 300 };
    const producer = new Producer(host, { ...options, batchBytes: 1, deliveryTimeoutMs: 300 });
    const admin = new Admin(host, options);
    const calls = [
      ...['a', 'b', null].map((key) => producer.send({ topic: 't', key, value: 'v' })),
      admin.describeTopics(),
      admin.listOffsets('t', 'latest'),
    ];
    const startMs = host.clock.monotonicMs();
    for (const outcome of await cluster.run(Promise.allSettled(calls))) {
      if (outcome.status === 'rejected') {
        rethrowUnless(outcome.reason, ClientError);
        expect(outcome.reason.code).not.toBe('INTERNAL_ERROR');
      }
      outcomes.add(outcome.status);
    }
    // Simulated time: one limit for finding the topic, and one for the delivery.
    expect(host.clock.monotonicMs() - startMs).toBeLessThanOrEqual(601);
    await cluster.run(Promise.all([producer.close(), admin.close()]));
  });
  expect(outcomes.size).toBe(2);
});

/** After so many requests, no more reach a broker. */
function fallingSilent(host: Host, requestCount: number): Host {
  let writeCount = 0;
  const connect: Host['network']['connect'] = async (endpoint, timeoutMs) => {
    const socket = await host.network.connect(endpoint, timeoutMs);
    return {
      ...socket,
      write(chunks, done) {
        if (writeCount++ < requestCount) socket.write(chunks, done);
      },
    };
  };
  return { ...host, network: { ...host.network, connect } };
}
