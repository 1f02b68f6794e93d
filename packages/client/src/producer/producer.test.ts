import { sleep } from '@lograft/host';
import { codecOf, CODECS, ErrorCode } from '@lograft/protocol';
import { expect, test } from 'vitest';
import { bootstrapServers, FakeCluster, numbers } from '../fake-cluster.fixture.ts';
import { type ClientHost, Producer, type ProducerOptions, serializers } from '../index.ts';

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
    isOutcomeUnknown: true,
    isRetriable: false,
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

test('on a full buffer sends wait, ready() holds back, and only too many waiting sends are refused', async () => {
  const { cluster, world, log, producer, send } = await setUp({
    maxBufferedBytes: 10_000,
    maxWaitingSends: 2,
  });
  cluster.scripts.Produce = refuseWith(ErrorCode.NOT_ENOUGH_REPLICAS);
  const large = 'v'.repeat(10_000);
  const sends = [send(large), send('waits'), send('waits too')];
  await expect(send('refused')).rejects.toMatchObject({ code: 'BUFFER_FULL', isRetriable: true });
  let isReady = false;
  const ready = producer.ready().then(() => (isReady = true));
  await world.advance(1000);
  expect(isReady).toBe(false);
  delete cluster.scripts.Produce;
  await world.run(Promise.all([ready, ...sends]));
  await world.run(Promise.all([send(large), send('a'), send('b')]));
  expect(log.values()).toEqual([large, 'waits', 'waits too', large, 'a', 'b']);
});

test('a full buffer does not linger', async () => {
  const { world, send } = await setUp({ maxBufferedBytes: 1000, lingerMs: 60_000 });
  const first = send('small');
  await world.advance(500);
  expect(await world.run(Promise.all([first, send('v'.repeat(1000))]), 100)).toHaveLength(2);
});

test('sendMany sends nothing if a record is invalid, and otherwise says what became of each', async () => {
  const { world, log, producer } = await setUp();
  const good = { topic: 't', value: 'good' };
  await expect(producer.sendMany([good, { topic: 't', value: 7 as never }])).rejects.toThrow(/value must be/);
  expect(await producer.sendMany([])).toEqual([]);
  expect(await world.run(producer.sendMany([good, good]))).toMatchObject([{ offset: 0 }, { offset: 1 }]);
  await expect(world.run(producer.sendMany([{ ...good, partition: 9 }, good]))).rejects.toMatchObject({
    code: 'UNKNOWN_PARTITION',
    message: expect.stringContaining('(1 of 2 records failed).'),
    isRetriable: false,
    results: [{ code: 'UNKNOWN_PARTITION' }, { offset: 2 }],
  });
  expect(log.values()).toHaveLength(3);
});

test('serializers see every key and value but null, and one that throws fails its record alone', async () => {
  const { cluster, world, log } = await setUp();
  const producer = new Producer(cluster.host, {
    bootstrapServers,
    keySerializer: { serialize: (id: number, topic) => `${topic}-${id}` },
    valueSerializer: serializers.json(),
  });
  await expect(producer.send({ topic: 't', value: 1n })).rejects.toMatchObject({
    code: 'SERIALIZATION_FAILED',
    cause: expect.any(TypeError),
  });
  await world.run(
    producer.sendMany([
      { topic: 't', key: 0, value: { a: 1 } },
      { topic: 't', value: null },
    ]),
  );
  expect(log.records()).toMatchObject([
    { key: Buffer.from('t-0'), value: Buffer.from('{"a":1}') },
    { key: null, value: null },
  ]);
});

test('new partitions are noticed once the metadata is old', async () => {
  const { cluster, world, producer } = await setUp({ metadataMaxAgeMs: 1000 });
  const sendKeys = () =>
    world.run(producer.sendMany(numbers(20).map((key) => ({ topic: 't', key, value: '' }))));
  await sendKeys();
  const [added] = cluster.topic('other', 2);
  cluster.topics.get('t')!.push(added);
  await sendKeys();
  expect(added.endOffset).toBe(0);
  await world.advance(1000);
  await sendKeys();
  await world.advance(50);
  await sendKeys();
  expect(added.endOffset).toBeGreaterThan(0);
});

test('a bug fails the sends that wait, and later ones, with its cause', async () => {
  const { cluster, world } = await setUp();
  const bug = new Error('no thread');
  let onFailure = (_error: unknown) => {};
  const host: ClientHost = {
    ...cluster.host,
    work: { run: () => Promise.reject(bug) },
    fail: (error) => onFailure(error),
    attach: (listener) => ((onFailure = listener), () => {}),
  };
  const producer = new Producer(host, { bootstrapServers, compression: 'gzip' });
  const send = () => producer.send({ topic: 't', value: Buffer.alloc(100_000) });
  await expect(world.run(send())).rejects.toMatchObject({ code: 'INTERNAL_ERROR', cause: bug });
  await expect(send()).rejects.toMatchObject({ code: 'INTERNAL_ERROR' });
  await world.run(producer.close());
  await cluster.expectNothingLeftOpen();
});

test('closing with discard fails what is outstanding at once', async () => {
  const { cluster, world, producer, send } = await setUp({ batchBytes: 1 });
  cluster.scripts.Produce = () => undefined;
  const results = Promise.allSettled([send('in flight'), send('queued'), send('unplaced', 'never')]);
  await world.advance(200);
  await world.run(producer.close({ discard: true }), 1);
  expect(await results).toMatchObject(
    [true, false, false].map((isOutcomeUnknown) => ({ reason: { code: 'CLIENT_CLOSED', isOutcomeUnknown } })),
  );
  await cluster.expectNothingLeftOpen();
});

test('bad options and records are refused by name', async () => {
  const { cluster, producer } = await setUp();
  const create = (options: object) => () => new Producer(cluster.host, { bootstrapServers, ...options });
  expect(create({ acks: 1, idempotent: true })).toThrow(/needs acks/);
  expect(create({ compression: 'brotli' })).toThrow(/compression must be one of/);
  expect(create({ bootstrapServers: 'b1' })).toThrow(/host:port/);
  expect(create({ lingerMS: 5 })).toThrow('Producer has no option "lingerMS"; did you mean lingerMs?');
  await expect(producer.send({ topic: 't', messages: [] } as never)).rejects.toThrow(/needs a value/);
  await expect(producer.send({ topic: 't', value: '', Key: 'k' } as never)).rejects.toThrow(/mean key\?/);
  const headers = new Map([['lost', 'silently']]) as never;
  await expect(producer.send({ topic: 't', value: '', headers })).rejects.toThrow(/headers must be/);
  await expect(producer.send({ topic: 't', value: 7 as never })).rejects.toThrow(/value must be/);
  await expect(producer.send({ topic: 't', value: '', timestamp: 1.5 })).rejects.toThrow(/timestamp/);
});
