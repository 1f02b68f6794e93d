import { Consumer, Producer, type ProducerOptions } from '@lograft/client/node';
import { CODECS } from '@lograft/protocol';
import { describe, expect, onTestFinished, test } from 'vitest';
import { REPOSITORY_ROOT, run } from '../support/index.ts';
import type { Target } from './target.ts';

export function producerSuite(target: Target): void {
  const { bootstrapServers } = target;

  function open(options: Partial<ProducerOptions> = {}) {
    const producer = new Producer({ bootstrapServers, ...options });
    onTestFinished(() => producer.close({ discard: true }));
    return producer;
  }

  async function read(topic: string, count: number) {
    const records = [];
    const consumer = new Consumer({ bootstrapServers, topics: [topic], autoOffsetReset: 'earliest' });
    for await (const record of consumer) if (records.push(record) === count) break;
    return records;
  }

  describe('Producer', () => {
    test.each(CODECS)('a record compressed with %s comes back whole', async (compression) => {
      const topic = await target.topic();
      const value = 'é'.repeat(50_000);
      const timestamp = Date.now() - 5000;
      const sent = await open({ compression }).send({
        topic,
        key: 'k',
        value,
        headers: { h: 'x' },
        timestamp,
      });
      expect(sent).toEqual({ topic, partition: 0, offset: 0, timestamp });
      const [record] = await read(topic, 1);
      expect(record).toMatchObject({ timestamp, headers: [{ key: 'h', value: Buffer.from('x') }] });
      expect([String(record!.key), String(record!.value)]).toEqual(['k', value]);
    });

    test('sends that are not awaited keep their order, in batches larger than the topic takes', async () => {
      const topic = await target.topic(3, { 'max.message.bytes': 3000 });
      const producer = open({ batchBytes: 8000 });
      const values = Array.from({ length: 3000 }, (_, index) => String(index));
      const sends = values.map((value, index) => producer.send({ topic, partition: index % 3, value }));
      const tooLarge = producer
        .send({ topic, partition: 0, value: Buffer.alloc(4000) })
        .catch((error) => error);
      const last = await producer.send({ topic, partition: 0, value: 'last' });

      expect(await tooLarge).toMatchObject({ code: 'MESSAGE_TOO_LARGE', isOutcomeUnknown: false });
      expect(last.offset).toBe(1000);
      const offsets = (await Promise.all(sends)).map(({ offset }) => offset);
      expect(offsets).toEqual(values.map((_, index) => Math.floor(index / 3)));
      const records = (await read(topic, 3001)).filter(({ offset }) => offset < 1000);
      expect(records.map(({ value }) => Number(value))).toEqual(
        records.map(({ partition, offset }) => 3 * offset + partition),
      );
    });

    test('a refused record does not stop the ones behind it', async () => {
      const topic = await target.topic(1, { 'cleanup.policy': 'compact' });
      const producer = open({ batchBytes: 1 });
      await producer.send({ topic, key: 'a', value: '' });
      const keys = ['b', null, 'c', 'd'];
      await expect(producer.sendMany(keys.map((key) => ({ topic, key, value: '' })))).rejects.toMatchObject({
        results: [
          { offset: 1 },
          { code: 'INVALID_RECORD', isRetriable: false },
          { offset: 2 },
          { offset: 3 },
        ],
      });
    });

    test.each([1, 0] as const)('with acks=%s, close waits until the records have left', async (acks) => {
      const topic = await target.topic();
      const producer = open({ acks, lingerMs: 60_000 });
      const sent = producer.send({ topic, value: 'v' });
      await producer.close();
      expect(await sent).toMatchObject({ offset: acks === 0 ? -1 : 0 });
      expect(await read(topic, 1)).toMatchObject([{ value: Buffer.from('v') }]);
    });

    test("the broker's time is reported where the topic keeps it", async () => {
      const topic = await target.topic(1, { 'message.timestamp.type': 'LogAppendTime' });
      const { timestamp } = await open().send({ topic, value: '', timestamp: 5 });
      expect(timestamp).not.toBe(5);
      expect(await read(topic, 1)).toMatchObject([{ timestamp }]);
    });

    test('it creates a topic by sending to it, and refuses a name that cannot be one', async () => {
      const producer = open();
      expect(await producer.send({ topic: target.name('new'), value: '' })).toMatchObject({ offset: 0 });
      await expect(producer.send({ topic: 'a b', value: '' })).rejects.toMatchObject({
        code: 'INVALID_TOPIC_EXCEPTION',
      });
    });

    test('a program ends by itself once it has closed, with a thread at work before, and prints nothing', async () => {
      const program = `
        import { Producer } from 'lograft/client';
        const producer = new Producer({ bootstrapServers: process.argv[1], compression: 'gzip' });
        producer.send({ topic: process.argv[2], value: Buffer.alloc(200_000) }).then(() => producer.close());`;
      const topic = await target.topic();
      const command = [
        process.execPath,
        '--input-type=module',
        '--eval',
        program,
        bootstrapServers,
        topic,
      ] as const;
      expect(await run(command, { cwd: REPOSITORY_ROOT })).toEqual({ exitCode: 0, stdout: '', stderr: '' });
      expect((await read(topic, 1))[0]!.value).toHaveLength(200_000);
    });
  });
}
