import { CODECS, stampTime } from '@lograft/protocol';
import { expect, test } from 'vitest';
import { bootstrapServers, FakeCluster, numbers } from '../fake-cluster.fixture.ts';
import { Consumer } from '../index.ts';
import { batchOf, resealed, setUp } from './consumer.fixture.ts';

test('every codec is read, and leaving the loop closes the consumer', async () => {
  const { cluster, world, log, records, read } = await setUp();
  CODECS.forEach((codec, index) => log.append(batchOf(numbers(2, 2 * index), codec)));
  stampTime(log.batches[4]!, 99, true);
  expect(await world.run(read(10))).toEqual(numbers(10));
  expect(records[1]).toMatchObject({
    topic: 't',
    partition: 0,
    offset: 1,
    timestamp: 10,
    timestampType: 'CreateTime',
  });
  expect(records[9]).toMatchObject({ offset: 9, timestamp: 99, timestampType: 'LogAppendTime' });
  expect(cluster.requests('Metadata').at(-1)?.request.allowAutoTopicCreation).toBe(false);
  await cluster.expectNothingLeftOpen();
});

test('from an offset inside a batch, past a control batch and batches that come cut short', async () => {
  const { cluster, world, log, records, read } = await setUp({
    partitions: [{ topic: 't', partition: 0, offset: 2 }],
  });
  log.append(batchOf(numbers(3)));
  log.append(resealed(batchOf(['marker']), (batch) => batch.writeInt16BE(0x30, 21)));
  log.append(batchOf(['4']));
  log.append(batchOf(['5']));
  cluster.scripts.Fetch = async (request, serve) => {
    const response = await serve();
    const [answer] = response.responses[0].partitions;
    if (request.topics[0].partitions[0].fetchOffset < 5) answer.records = answer.records.subarray(0, -3);
    return response;
  };
  expect(await world.run(read(3))).toEqual(['2', '4', '5']);
  expect(records.map(({ offset }) => offset)).toEqual([2, 4, 5]);
});

test('from the latest offset only new records come, and close ends a waiting loop', async () => {
  const { cluster, world, log, consumer, read } = await setUp({ autoOffsetReset: undefined });
  log.append(batchOf(['old']));
  const reading = read(Infinity);
  await world.advance(1000);
  log.append(batchOf(['new']));
  await world.advance(70_000);
  await consumer.close();
  expect(await world.run(reading, 1)).toEqual(['new']);
  await cluster.expectNothingLeftOpen();
});

test('an offset outside the log is reset, or is an error', async () => {
  const partitions = [{ topic: 't', partition: 0, offset: 50 }];
  const resetting = await setUp({ partitions });
  resetting.log.append(batchOf(numbers(3)));
  resetting.log.startOffset = 1;
  expect(await resetting.world.run(resetting.read(2))).toEqual(['1', '2']);

  const strict = await setUp({ partitions, autoOffsetReset: 'none' });
  await expect(strict.world.run(strict.read(1), 1000)).rejects.toMatchObject({
    code: 'OFFSET_OUT_OF_RANGE',
    message: 'There is no offset 50 in partition 0 of topic "t".',
  });
});

test.each([
  ['a wrong CRC', 'CORRUPT_MESSAGE', () => batchOf(['bad']).fill(0, 65)],
  ['an old format', 'CORRUPT_MESSAGE', () => batchOf(['bad']).fill(1, 16, 17)],
  ['a negative length', 'CORRUPT_MESSAGE', () => batchOf(['bad']).fill(0xff, 8, 12)],
  ['a batch that never comes whole', 'CORRUPT_MESSAGE', () => batchOf(['bad']).subarray(0, -1)],
  ['a malformed record', 'INVALID_RECORD', () => resealed(batchOf(['bad']), (batch) => batch.fill(0x7e, 61))],
])('%s is an error, after the records before it', async (_name, code, damaged) => {
  const { cluster, world, log, values, read } = await setUp();
  log.append(batchOf(['good']));
  log.append(damaged());
  await expect(world.run(read(2))).rejects.toMatchObject({
    code,
    message: expect.stringContaining('at offset 1 in partition 0'),
  });
  expect(values()).toEqual(['good']);
  await cluster.expectNothingLeftOpen();
});

test.each(numbers(process.env.LOGRAFT_TEST_FULL ? 300 : 4))(
  'through lost answers and moving leaders, each record is read once, in order (seed %s)',
  async (seed) => {
    const { cluster, world, records, read } = await setUp({ requestTimeoutMs: 3000 }, Number(seed));
    const logs = cluster.topic('t', 1, 1, 3);
    for (const log of logs) for (let from = 0; from < 80; from += 2) log.append(batchOf(numbers(2, from)));
    cluster.scripts.Fetch = (_request, serve, { socket }) => {
      const fault = world.random.below(10);
      if (fault < 2) logs[world.random.below(3)]!.moveTo(1 + world.random.below(3));
      if (fault === 2) return socket.close();
      return fault === 3 ? undefined : serve();
    };
    await world.run(read(240));
    for (const index of [0, 1, 2]) {
      expect(
        records.filter(({ partition }) => partition === index).map(({ value }) => String(value)),
      ).toEqual(numbers(80));
    }
    await cluster.expectNothingLeftOpen();
  },
);

test('a partition without a leader holds up no other, and fails in the end', async () => {
  const { cluster, world, values, read } = await setUp({ timeoutMs: 5000 });
  cluster.topic('t', -1, 2)[1].append(batchOf(['served']));
  await expect(world.run(read(2), 6000)).rejects.toMatchObject({ code: 'LEADER_NOT_AVAILABLE' });
  expect(values()).toEqual(['served']);
});

test('while the application is busy, no more is fetched than prefetchBytes and one answer', async () => {
  const sizeBytes = batchOf(['0']).length;
  const { cluster, world, log, consumer } = await setUp({ prefetchBytes: 3 * sizeBytes });
  for (let count = 0; count < 20; count++) log.append(batchOf(['0']));
  await world.run(consumer[Symbol.asyncIterator]().next());
  await world.advance(120_000);
  expect(cluster.requests('Fetch')).toHaveLength(2);
});

test('an assignment that makes no sense is refused', async () => {
  const { host } = await FakeCluster.start();
  const create = (options: object) => () => new Consumer(host, { bootstrapServers, ...options });
  const first = { topic: 't', partition: 0 };
  expect(() => create({})()[Symbol.asyncIterator]()).toThrow(/either topics or partitions/);
  expect(create({ partitions: [first, first] })).toThrow(/twice/);
  expect(create({ partitions: [{ ...first, offset: -1 }] })).toThrow(/offset must be/);
  expect(create({ partitions: [first], autoOffsetReset: 'none' })).toThrow(/needs an offset/);
});
