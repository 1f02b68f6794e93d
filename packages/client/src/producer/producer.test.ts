import { sleep } from '@lograft/host';
import { codecOf, CODECS, ErrorCode } from '@lograft/protocol';
import { expect, test } from 'vitest';
import { bootstrapServers, FakeCluster, numbers } from '../fake-cluster.fixture.ts';
import { Producer, type ProducerOptions } from '../index.ts';

async function setUp(options: Partial<ProducerOptions> = {}, seed = 1) {
  const cluster = await FakeCluster.start(seed);
  const [log] = cluster.topic('t', 1);
  const producer = new Producer(cluster.host, { bootstrapServers, ...options });
  const send = (value: string, topic = 't') => producer.send({ topic, value });
  return { cluster, world: cluster.world, log, producer, send };
}

const refuseWith = (errorCode: number) => () => ({
  responses: [{ name: 't', partitionResponses: [{ index: 0, errorCode, baseOffset: -1 }] }],
});

test.each(CODECS)('records sent together go in one %s batch, and are copied at once', async (compression) => {
  const { cluster, world, log, producer, send } = await setUp({ compression });
  const value = Buffer.alloc(50_000, 'v');
  const first = producer.send({ topic: 't', key: 'k', value, headers: { h: 'x' }, timestamp: 5 });
  value.fill(0);
  const second = send('second');
  await world.run(producer.close());

  expect(await first).toEqual({ topic: 't', partition: 0, offset: 0, timestamp: 5 });
  expect(await second).toMatchObject({ offset: 1 });
  expect(log.values()).toEqual(['v'.repeat(50_000), 'second']);
  expect(log.records()[0]).toMatchObject({
    key: Buffer.from('k'),
    headers: [{ key: 'h', value: Buffer.from('x') }],
  });
  expect(log.headers().map(codecOf)).toEqual([compression]);
  expect(log.headers()[0]).toMatchObject({ producerId: 0n, baseSequence: 0 });
  expect(cluster.requests('Produce')).toMatchObject([{ request: { acks: -1 } }]);
  await expect(send('late')).rejects.toMatchObject({ code: 'CLIENT_CLOSED' });
  await cluster.expectNothingLeftOpen();
});

test("one broker's partitions share a request", async () => {
  const { cluster, world, producer } = await setUp();
  cluster.topic('wide', 1, 1, 2);
  await world.run(
    Promise.all([0, 1, 2].map((partition) => producer.send({ topic: 'wide', partition, value: '' }))),
  );
  expect(cluster.requests('Produce')).toHaveLength(2);
});

test.each(numbers(process.env.LOGRAFT_TEST_FULL ? 300 : 12))(
  'through lost answers and moving leaders, each record is stored once, in order (seed %s)',
  async (seed) => {
    const { cluster, world, producer } = await setUp(
      { batchBytes: 120, requestTimeoutMs: 3000 },
      Number(seed),
    );
    const logs = cluster.topic('t', 1, 2, 3);
    cluster.scripts.Produce = (_request, serve, { socket }) => {
      const fault = world.random.below(16);
      if (fault < 2) logs[world.random.below(3)]!.moveTo(1 + world.random.below(3));
      if (fault === 2) return socket.close();
      const response = serve();
      if (fault === 3) return socket.close();
      if (fault === 4) return undefined;
      if (fault === 5) response.responses[0].partitionResponses[0].errorCode = ErrorCode.REQUEST_TIMED_OUT;
      return response;
    };
    const sendAll = async () => {
      const sends = [];
      for (const value of numbers(300)) {
        sends.push(producer.send({ topic: 't', partition: Number(value) % 3, value }));
        if (world.random.below(10) === 0) await sleep(cluster.host.clock, 5);
      }
      await producer.close();
      return Promise.all(sends);
    };
    const results = await world.run(sendAll());
    expect(results.map(({ offset }) => offset)).toEqual(
      numbers(300).map((value) => Math.floor(Number(value) / 3)),
    );
    logs.forEach((log, index) =>
      expect(log.values()).toEqual(numbers(300).filter((value) => Number(value) % 3 === index)),
    );
    await cluster.expectNothingLeftOpen();
  },
);

test('the batch after one that timed out is not taken for its duplicate', async () => {
  const { cluster, world, log, send } = await setUp({ deliveryTimeoutMs: 1000 });
  cluster.scripts.Produce = (_request, serve) => (
    serve(),
    refuseWith(ErrorCode.NOT_ENOUGH_REPLICAS_AFTER_APPEND)()
  );
  await expect(world.run(send('doubtful'))).rejects.toMatchObject({
    code: 'NOT_ENOUGH_REPLICAS_AFTER_APPEND',
    message: expect.stringContaining('Could not deliver to partition 0 of topic "t" within 1000 ms'),
  });
  delete cluster.scripts.Produce;
  expect(await world.run(send('next'))).toMatchObject({ offset: 1 });
  expect(log.values()).toEqual(['doubtful', 'next']);
});

test('a partition that has lost its log is written from a new epoch', async () => {
  const { cluster, world, send } = await setUp();
  await world.run(send('old'));
  const [log] = cluster.topic('t', 1);
  await world.run(send('new'));
  expect(log.headers()).toMatchObject([{ producerEpoch: 1, baseSequence: 0 }]);
});

test("a batch over the topic's limit is split, and only a record that is too large by itself fails", async () => {
  const { cluster, world, log, send } = await setUp();
  cluster.scripts.Produce = (request, serve) =>
    request.topicData[0].partitionData[0].records.length > 150
      ? refuseWith(ErrorCode.MESSAGE_TOO_LARGE)()
      : serve();
  const values = [...numbers(20), 'x'.repeat(200), ...numbers(20, 20)];
  const results = await world.run(Promise.allSettled(values.map((value) => send(value))));
  expect(results.filter(({ status }) => status === 'rejected')).toMatchObject([
    { reason: { code: 'MESSAGE_TOO_LARGE' } },
  ]);
  expect(log.values()).toEqual(numbers(40));
});

test('a refusal that cannot pass is not retried', async () => {
  const { cluster, world, send } = await setUp();
  cluster.scripts.Produce = refuseWith(ErrorCode.INVALID_TIMESTAMP);
  await expect(world.run(send('v'))).rejects.toMatchObject({ code: 'INVALID_TIMESTAMP' });
  expect(cluster.requests('Produce')).toHaveLength(1);
});

test('records wait for their topic to be created, but not for ever, nor for a partition it lacks', async () => {
  const { cluster, world, producer, send } = await setUp({ timeoutMs: 5000 });
  const early = send('0', 'new');
  await world.advance(1000);
  const [log] = cluster.topic('new', 2);
  await world.run(Promise.all([early, send('1', 'new')]));
  expect(log.values()).toEqual(['0', '1']);
  expect(cluster.requests('Metadata').at(-1)?.request.allowAutoTopicCreation).toBe(true);
  await expect(world.run(send('v', 'never'))).rejects.toMatchObject({ code: 'UNKNOWN_TOPIC_OR_PARTITION' });
  await expect(world.run(producer.send({ topic: 't', partition: 1, value: '' }), 100)).rejects.toMatchObject({
    code: 'UNKNOWN_PARTITION',
  });
});

test('a silent leader is left as soon as the cluster has fenced it', async () => {
  const { cluster, world, log, send } = await setUp();
  log.moveTo(3);
  await world.run(send('0'));
  world.machine('b3').pause();
  cluster.fenced.add(3);
  log.moveTo(2);
  expect(await world.run(send('1'), 3000)).toMatchObject({ offset: 1 });
});

test('with acks=0 nothing is awaited, and a closed connection leads to the new leader', async () => {
  const { cluster, world, log, producer, send } = await setUp({ acks: 0 });
  expect(await world.run(send('0'))).toMatchObject({ offset: -1 });
  await world.advance(50);
  log.moveTo(2);
  await world.run(send('lost'));
  await world.advance(50);
  await world.run(Promise.all([send('1'), producer.close()]));
  await cluster.expectNothingLeftOpen();
  expect(log.values()).toEqual(['0', '1']);
  expect(cluster.requests('InitProducerId')).toEqual([]);
});

test('a batch lingers until its time is up or it is flushed', async () => {
  const { world, log, producer, send } = await setUp({ lingerMs: 1000 });
  const first = send('0');
  await world.advance(500);
  await world.run(Promise.all([first, send('1')]));
  await world.run(Promise.all([send('2'), producer.flush()]), 100);
  expect(log.headers()).toMatchObject([{ recordCount: 2 }, { recordCount: 1 }]);
});

test('a full buffer refuses records, and ready() waits for room', async () => {
  const { world, log, producer, send } = await setUp({ maxBufferedBytes: 10_000 });
  const large = 'v'.repeat(5000);
  const sends = [send(large), send(large)];
  await expect(send('refused')).rejects.toMatchObject({ code: 'BUFFER_FULL' });
  await world.run(producer.ready());
  await world.run(Promise.all([...sends, send('accepted')]));
  expect(log.values()).toEqual([large, large, 'accepted']);
});

test('closing with discard fails what is outstanding at once', async () => {
  const { cluster, world, producer, send } = await setUp({ batchBytes: 1 });
  cluster.scripts.Produce = () => undefined;
  const results = Promise.allSettled([send('in flight'), send('queued'), send('unplaced', 'never')]);
  await world.advance(200);
  await world.run(producer.close({ discard: true }), 1);
  expect(await results).toMatchObject(numbers(3).map(() => ({ reason: { code: 'CLIENT_CLOSED' } })));
  await cluster.expectNothingLeftOpen();
});

test('bad options and records are refused by name', async () => {
  const { cluster, producer } = await setUp();
  const create = (options: object) => () => new Producer(cluster.host, { bootstrapServers, ...options });
  expect(create({ acks: 1, idempotent: true })).toThrow(/needs acks/);
  expect(create({ compression: 'brotli' })).toThrow(/compression must be one of/);
  expect(create({ bootstrapServers: 'b1' })).toThrow(/host:port/);
  await expect(producer.send({ topic: 't', value: 7 as never })).rejects.toThrow(/value must be/);
  await expect(producer.send({ topic: 't', value: '', timestamp: 1.5 })).rejects.toThrow(/timestamp/);
});
