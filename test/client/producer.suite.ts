import { Consumer, Producer, type ProducerOptions } from '@lograft/client/node';
import { CODECS } from '@lograft/protocol';
import { describe, expect, onTestFinished, test } from 'vitest';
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
  });
}
