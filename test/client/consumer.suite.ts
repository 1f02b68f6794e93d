import {
  type ConsumedRecord,
  Consumer,
  type ConsumerOptions,
  Producer,
  serializers,
} from '@lograft/client/node';
import { describe, expect, onTestFinished, test } from 'vitest';
import { waitFor } from '../support/index.ts';
import type { Target } from './target.ts';

type Options = Partial<ConsumerOptions<Buffer, string>>;

const numbers = (count: number, from = 0) => Array.from({ length: count }, (_, index) => from + index);

export function consumerSuite(target: Target): void {
  const { bootstrapServers } = target;

  function open(options: Options) {
    const isMember = options.groupId !== undefined && options.topics !== undefined;
    const consumer = new Consumer({
      bootstrapServers,
      autoOffsetReset: 'earliest',
      valueDeserializer: serializers.string,
      fetchMaxWaitMs: 50,
      ...(isMember && { heartbeatIntervalMs: 50 }),
      ...options,
    });
    onTestFinished(() => consumer.close());
    return consumer;
  }

  /** The value and the timestamp's last digits are the record's number within its partition. */
  async function fill(topic: string, partitions: number, count: number, from = 0) {
    const producer = new Producer({ bootstrapServers });
    const records = numbers(partitions).flatMap((partition) =>
      numbers(count, from).map((number) => ({
        topic,
        partition,
        value: String(number),
        timestamp: epochMs + number,
      })),
    );
    await producer.sendMany(records);
    await producer.close();
    return topic;
  }
  const epochMs = Date.now() - 60_000;
  const filled = async (partitions: number, count: number) =>
    fill(await target.topic(partitions), partitions, count);

  async function take(consumer: Consumer<Buffer, string>, count: number) {
    const records = [];
    for await (const record of consumer) if (records.push(record) === count) break;
    return records;
  }
  const offsetsOf = (records: readonly ConsumedRecord<Buffer, string>[]) =>
    records.map(({ offset }) => offset);

  /** A member that runs until it is stopped. */
  function member(options: Options, seen: string[] = []) {
    const stopping = new AbortController();
    const revoked: number[] = [];
    const consumer = open({
      signal: stopping.signal,
      onRevoked: (partitions) => revoked.push(...partitions.map(({ partition }) => partition)),
      ...options,
    });
    const running = consumer.run(({ partition, offset }) => seen.push(`${partition}:${offset}`), {
      concurrency: 2,
    });
    running.catch(() => {});
    const has = (count: number) =>
      waitFor(`${count} partitions`, () => consumer.assignment().length === count);
    return { consumer, running, revoked, has, stop: () => (stopping.abort(), running) };
  }

  describe('Consumer', () => {
    test('break and throw commit every record before the one in hand', async () => {
      const options = { groupId: target.name('group'), topics: [await filled(1, 10)] };
      expect(offsetsOf(await take(open(options), 3))).toEqual([0, 1, 2]);
      const failing = async () => {
        for await (const { offset } of open(options))
          if (offset === 5) throw new Error(`failed at ${offset}`);
      };
      await expect(failing()).rejects.toThrow('failed at 5');
      expect(offsetsOf(await take(open(options), 2))).toEqual([5, 6]);
      expect(await target.admin().describeGroup(options.groupId)).toMatchObject({ members: [] });
    });

    test('batches are committed whole, and tell where the partition ends', async () => {
      const options = { groupId: target.name('group'), topics: [await filled(1, 10)] };
      const ends = [];
      for await (const { nextOffset, highWatermark } of open(options).batches({ maxRecords: 4 })) {
        if (ends.push([nextOffset, highWatermark]) === 2) break;
      }
      expect(ends).toEqual([
        [4, 10],
        [8, 10],
      ]);
      expect(offsetsOf(await take(open(options), 1))).toEqual([4]);
    });

    test('committing a record from before a seek does not hold back the commits of the replay', async () => {
      const groupId = target.name('group');
      const consumer = open({ groupId, topics: [await filled(1, 10)], autoCommit: false });
      let count = 0;
      for await (const record of consumer) {
        if (++count === 9) consumer.seek({ topic: record.topic, partition: 0, offset: 0 });
        await consumer.commit(record);
        if (count === 11) break;
      }
      expect(await target.admin().listGroupOffsets(groupId)).toMatchObject([{ offset: 2 }]);
    });

    test('a manual commit includes its record, in a group or beside one', async () => {
      const topic = await filled(1, 10);
      const groupId = target.name('group');
      const sources = [{ topics: [topic] }, { partitions: [{ topic, partition: 0 }] }, { topics: [topic] }];
      const firsts = [];
      for (const source of sources) {
        const consumer = open({ groupId, autoCommit: false, ...source });
        const offsets = [];
        for await (const record of consumer) {
          if (offsets.push(record.offset) === 2) await consumer.commit(record);
          if (offsets.length === 4) break;
        }
        firsts.push(offsets[0]);
      }
      expect(firsts).toEqual([0, 2, 4]);
    });

    test.each(['range', 'roundrobin', 'cooperative-sticky'] as const)(
      'with %s, members that come and go share the partitions and handle each record once',
      async (assignor) => {
        const topic = await filled(4, 5);
        const options = { groupId: target.name('group'), topics: [topic], assignors: [assignor] };
        const seen: string[] = [];
        const handled = (count: number) => waitFor(`${count} records`, () => seen.length >= count);
        const first = member(options, seen);
        await handled(20);
        const second = member(options, seen);
        await Promise.all([second.has(2), fill(topic, 4, 5, 5)]);
        await Promise.all([first.has(2), handled(40)]);
        expect(first.revoked).toHaveLength(assignor === 'cooperative-sticky' ? 2 : 4);
        await first.stop();
        await Promise.all([second.has(4), fill(topic, 4, 5, 10)]);
        await handled(60);
        await second.stop();
        const all = numbers(4).flatMap((partition) => numbers(15).map((offset) => `${partition}:${offset}`));
        expect(seen.toSorted()).toEqual(all.toSorted());
      },
    );

    test('a static member comes back to its partitions, and fences one that has its name', async () => {
      const options = { groupId: target.name('group'), topics: [await target.topic(2)] };
      const stayer = member({ ...options, groupInstanceId: 'b' });
      await stayer.has(2);
      const before = member({ ...options, groupInstanceId: 'a' });
      await Promise.all([before.has(1), stayer.has(1)]);
      const partitions = before.consumer.assignment();
      await before.stop();
      const after = member({ ...options, groupInstanceId: 'a' });
      await after.has(1);
      expect(after.consumer.assignment()).toEqual(partitions);
      expect(stayer.revoked).toHaveLength(2);
      member({ ...options, groupInstanceId: 'a' });
      await expect(after.running).rejects.toMatchObject({ code: 'FENCED_INSTANCE_ID' });
    });

    test('a pattern finds new topics and partitions, and reads them from their start', async () => {
      const topic = await filled(1, 1);
      const later = `${topic}.later`;
      const seen: string[] = [];
      const options = {
        topics: new RegExp(`^${topic}($|\\.)`),
        autoOffsetReset: 'latest',
        metadataMaxAgeMs: 100,
      } as const;
      const reader = member(
        { groupId: target.name('group'), assignors: ['cooperative-sticky'], ...options },
        seen,
      );
      await reader.has(1);
      const admin = target.admin();
      await admin.createTopic({ name: later, partitions: 1 });
      await fill(later, 1, 2);
      await admin.createPartitions(topic, { partitions: 2 });
      await reader.has(3);
      await waitFor('the records of the new topic', () => seen.length === 2);
      expect(seen).toEqual(['0:0', '0:1']);
    });

    test('reading starts at an offset or a time, and a seek drops what was fetched ahead', async () => {
      const topic = await filled(1, 10);
      const place = { topic, partition: 0 };
      const consumer = open({ partitions: [{ ...place, timestamp: epochMs + 7 }] });
      const seeks = [{ offset: 2 }, { offset: 'earliest' }, { timestamp: epochMs + 9 }] as const;
      const offsets: number[] = [];
      for await (const { offset } of consumer) {
        if (offsets.push(offset) > seeks.length) break;
        consumer.seek({ ...place, ...seeks[offsets.length - 1] });
      }
      expect(offsets).toEqual([7, 2, 0, 9]);
      const tooLate = open({ partitions: [{ ...place, timestamp: epochMs + 1000 }] });
      for await (const batch of tooLate.batches({ includeEmpty: true })) {
        expect(batch).toEqual({ ...place, records: [], nextOffset: 10, highWatermark: 10 });
        break;
      }
    });

    test('fetch is one plain fetch', async () => {
      const topic = await filled(1, 5);
      const consumer = open({});
      const batch = await consumer.fetch({ topic, partition: 0, offset: 3, maxBytes: 1 });
      expect(batch).toMatchObject({
        records: [{ value: '3' }, { value: '4' }],
        nextOffset: 5,
        highWatermark: 5,
      });
      expect(await consumer.fetch({ topic, partition: 0, offset: 5 })).toMatchObject({
        records: [],
        nextOffset: 5,
      });
      await expect(consumer.fetch({ topic, partition: 0, offset: 99 })).rejects.toMatchObject({
        code: 'OFFSET_OUT_OF_RANGE',
      });
    });

    test('a session timeout that the broker does not allow is an error', async () => {
      const consumer = open({
        groupId: target.name('group'),
        topics: [await target.topic()],
        sessionTimeoutMs: 99,
      });
      await expect(take(consumer, 1)).rejects.toMatchObject({ code: 'INVALID_SESSION_TIMEOUT' });
    });
  });
}
