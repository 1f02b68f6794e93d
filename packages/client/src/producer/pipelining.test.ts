import { sleep } from '@lograft/host';
import { buildBatch, ErrorCode, readBatchHeader } from '@lograft/protocol';
import { expect, test } from 'vitest';
import { bootstrapServers, FakeCluster, numbers } from '../fake-cluster.fixture.ts';
import { type ClientError, Producer, type ProducerOptions, type RecordMetadata } from '../index.ts';

/** Each record is a batch, and the log holds one of another producer, so that it takes any first sequence. */
async function setUp(options: Partial<ProducerOptions> = {}, seed = 1) {
  const cluster = await FakeCluster.start(seed);
  const writtenLog = (leader = 1) => {
    const [log] = cluster.topic('t', leader);
    log.append(buildBatch([{ key: null, value: Buffer.from('other'), timestamp: 0 }]));
    return log;
  };
  const producer = new Producer(cluster.host, { bootstrapServers, batchBytes: 1, ...options });
  const send = (value: string): Promise<Partial<RecordMetadata & ClientError>> =>
    producer.send({ topic: 't', value }).catch((error) => error);
  const sendAll = (values: string[]) => cluster.world.run(Promise.all(values.map(send)));
  return { cluster, world: cluster.world, log: writtenLog(), writtenLog, producer, send, sendAll };
}

const refusal = (errorCode: number) => ({
  responses: [{ name: 't', partitionResponses: [{ index: 0, errorCode, baseOffset: -1 }] }],
});

test.each([
  ['five batches once the leader knows the producer', {}, ['first'], 5],
  ['one before that', {}, [], 1],
  ['one without idempotence', { idempotent: false }, ['first'], 1],
])('a partition has in flight %s', async (_name, options, earlier, expected) => {
  const { cluster, world, log, send, sendAll } = await setUp(options);
  await sendAll(earlier);
  cluster.scripts.Produce = (_request, serve) => void serve();
  numbers(9).forEach((value) => void send(value));
  await world.advance(1000);
  expect(log.values()).toEqual(['other', ...earlier, ...numbers(expected)]);
});

test('a refused first batch is not overtaken', async () => {
  const { cluster, log, sendAll } = await setUp();
  cluster.once('Produce', () => refusal(ErrorCode.NOT_LEADER_OR_FOLLOWER));
  await sendAll(numbers(9));
  expect(log.values()).toEqual(['other', ...numbers(9)]);
});

test('a batch that has been overtaken, where the producer was forgotten, fails rather than come late', async () => {
  const { cluster, writtenLog, sendAll } = await setUp();
  await sendAll(['first']);
  const log = writtenLog();
  cluster.once('Produce', () => refusal(ErrorCode.NOT_ENOUGH_REPLICAS));
  const [overtaken] = await sendAll(numbers(9));
  expect(overtaken).toMatchObject({ code: 'OUT_OF_ORDER_SEQUENCE_NUMBER', isOutcomeUnknown: false });
  expect(log.values()).toEqual(['other', ...numbers(8, 1)]);
});

test('after UNKNOWN_PRODUCER_ID all go again, in order, under a new epoch', async () => {
  const { cluster, log, sendAll } = await setUp();
  await sendAll(['first']);
  cluster.scripts.Produce = (request, serve) =>
    readBatchHeader(request.topicData[0].partitionData[0].records).producerEpoch === 0
      ? refusal(ErrorCode.UNKNOWN_PRODUCER_ID)
      : serve();
  await sendAll(numbers(9));
  expect(log.values()).toEqual(['other', 'first', ...numbers(9)]);
  expect(log.headers()[2]).toMatchObject({ producerEpoch: 1, baseSequence: 0 });
});

test('the batches behind one that is refused for good are stored, in order', async () => {
  const { cluster, log, sendAll } = await setUp();
  await sendAll(['first']);
  cluster.once('Produce', () => refusal(ErrorCode.INVALID_RECORD));
  const [refused] = await sendAll(numbers(9));
  expect(refused).toMatchObject({ code: 'INVALID_RECORD', isOutcomeUnknown: false, isRetriable: false });
  expect(log.values()).toEqual(['other', 'first', ...numbers(8, 1)]);
});

test('a batch that was stored behind one that expired is not stored again', async () => {
  const { cluster, world, log, send, sendAll } = await setUp({ deliveryTimeoutMs: 2000 });
  await sendAll(['first']);
  cluster.scripts.Produce = async (_request, serve) => {
    serve();
    await sleep(cluster.host.clock, 1200);
    return refusal(ErrorCode.REQUEST_TIMED_OUT);
  };
  const early = send('early');
  await world.advance(1100);
  const late = send('late');
  await world.advance(200);
  delete cluster.scripts.Produce;
  expect(await world.run(early)).toMatchObject({ code: 'REQUEST_TIMED_OUT', isOutcomeUnknown: true });
  expect(await world.run(late)).toMatchObject({ offset: 3 });
  expect(log.values()).toEqual(['other', 'first', 'early', 'late']);
});

test('a batch that may still arrive behind one that expired is not sent under a new epoch', async () => {
  const { cluster, world, log, send, sendAll } = await setUp({
    deliveryTimeoutMs: 1400,
    requestTimeoutMs: 1500,
  });
  await sendAll(['first']);
  // Both wait on a connection that the client leaves, and take effect just as the retry is refused.
  let release = () => {};
  cluster.once('Produce', (_request, serve) =>
    new Promise<void>((resolve) => (release = resolve)).then(serve),
  );
  const early = send('early');
  await world.advance(1000);
  const late = send('late');
  cluster.once('Produce', (_request, serve) => (release(), serve()));
  expect(await world.run(early)).toMatchObject({ isOutcomeUnknown: true });
  expect(await world.run(late)).toMatchObject({ isOutcomeUnknown: true });
  await sendAll(['last']);
  expect(log.values()).toEqual(['other', 'first', 'early', 'late', 'last']);
});

test.each(numbers(process.env.LOGRAFT_TEST_FULL ? 400 : 10))(
  'whatever fails, the log has no record twice or out of order, and agrees with every result (seed %s)',
  async (seed) => {
    const options = { batchBytes: 200, requestTimeoutMs: 300, deliveryTimeoutMs: 700 };
    const { cluster, world, log, producer, send } = await setUp(options, Number(seed));
    const { random } = world;
    const { clock } = cluster.host;
    cluster.scripts.Produce = async (request, serve, { socket }) => {
      if (request.topicData[0].partitionData[0].records.length > 150)
        return refusal(ErrorCode.MESSAGE_TOO_LARGE);
      const fault = random.below(40);
      if (fault === 0) log.moveTo(1 + random.below(3));
      if (fault === 1) return socket.close();
      if (fault === 2) return refusal(ErrorCode.NOT_ENOUGH_REPLICAS);
      if (fault === 3) return refusal(ErrorCode.INVALID_RECORD);
      // This request, and those behind it, take effect after the client has left the connection.
      if (fault === 4) await sleep(clock, random.below(1000));
      const response = serve();
      if (fault === 5) return socket.close();
      if (fault === 6) await sleep(clock, random.below(1000));
      return fault === 7 ? refusal(ErrorCode.NOT_LEADER_OR_FOLLOWER) : response;
    };
    const sendAll = async () => {
      const sends = [];
      for (const value of numbers(150)) {
        sends.push(send(random.oneIn(50) ? value.padStart(100, '0') : value));
        if (random.oneIn(5)) await sleep(clock, random.oneIn(4) ? random.below(300) : 0);
      }
      await producer.close();
      return Promise.all(sends);
    };
    const results = await world.run(sendAll());
    await world.advance(10_000);

    const stored = log.values().map(Number);
    expect(stored.slice(1)).toEqual([...new Set(stored.slice(1))].toSorted((a, b) => a - b));
    const claims = results.map(({ offset = -1 }) => offset);
    const truths = results.map(({ isOutcomeUnknown }, value) =>
      isOutcomeUnknown ? -1 : stored.indexOf(value),
    );
    expect(claims).toEqual(truths);
    expect(Math.max(...claims)).toBeGreaterThan(0);
    await cluster.expectNothingLeftOpen();
  },
);
