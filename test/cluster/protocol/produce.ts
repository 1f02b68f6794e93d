import { batchCrc, buildBatch } from '@lograft/protocol';
import { beforeAll, describe, expect, test } from 'vitest';
import { createTopic } from '../../support/admin.ts';
import type { Cluster } from '../../support/index.ts';
import { batchesIn, storedBytes } from '../../support/partition-files.ts';
import { batchOf, fetch, listOffset, newProducer, produce, valuesIn } from '../requests.fixture.ts';

/** Positions in a batch's header. */
const AT = { leaderEpoch: 12, magic: 16, crc: 17, attributes: 21, recordCount: 57, records: 61 };

/** A batch after `change`, with its CRC made right again. */
function altered(change: (batch: Buffer) => unknown, batch = batchOf(['a', 'b'])) {
  change(batch);
  batch.writeUInt32BE(batchCrc(batch), AT.crc);
  return batch;
}

function badBatches(): [string, string, Buffer][] {
  const good = batchOf(['a', 'b']);
  const inTwoHours = Date.now() + 2 * 3_600_000;
  return [
    ['a wrong CRC', 'CORRUPT_MESSAGE', Buffer.from(good).fill('z', good.length - 2, good.length - 1)],
    ['more than max.message.bytes', 'MESSAGE_TOO_LARGE', batchOf(['x'.repeat(1_048_588)])],
    [
      'a time two hours ahead',
      'INVALID_TIMESTAMP',
      buildBatch([{ key: null, value: null, timestamp: inTwoHours }]),
    ],
    ['no batch', 'INVALID_RECORD', Buffer.alloc(0)],
    ['two batches', 'INVALID_RECORD', Buffer.concat([good, good])],
    ['a batch cut short', 'INVALID_RECORD', good.subarray(0, -1)],
    ['an old format', 'INVALID_RECORD', altered((batch) => batch.writeInt8(1, AT.magic))],
    ['a base offset of 5', 'INVALID_RECORD', altered((batch) => batch.writeBigInt64BE(5n))],
    ['a control batch', 'INVALID_RECORD', altered((batch) => batch.writeInt16BE(0x20, AT.attributes))],
    ['a wrong count', 'INVALID_RECORD', altered((batch) => batch.writeInt32BE(3, AT.recordCount))],
    [
      'a record longer than its batch',
      'INVALID_RECORD',
      altered((batch) => batch.writeInt8(100, AT.records)),
    ],
  ];
}

export function produceCases(cluster: Cluster) {
  const broker = cluster.node(1);

  describe('a refusal has the offset -1 and stores nothing:', () => {
    beforeAll(async () => {
      await createTopic(cluster, 'strict', { assignment: [[1]] });
    });

    async function expectRefusal(result: Awaited<ReturnType<typeof produce>>, error: string) {
      expect(result).toMatchObject({ error, baseOffset: -1 });
      expect(await listOffset(broker, 'strict')).toMatchObject({ error: 'NONE', offset: 0 });
      expect(storedBytes(broker, 'strict')).toHaveLength(0);
    }

    test.for(badBatches())('%s gives %s', async ([, error, batch]) => {
      const result = await produce(broker, 'strict', batch);
      await expectRefusal(result, error);
      // Kafka gives a message for only some of these.
      if (cluster.product === 'lograft') expect(result.errorMessage).toMatch(/\w+ \w+/);
    });

    test('zstd before Produce 7', async () => {
      const result = await produce(broker, 'strict', batchOf(['a'], { codec: 'zstd' }), { version: 6 });
      await expectRefusal(result, 'UNSUPPORTED_COMPRESSION_TYPE');
    });

    test('acks=2', async () => {
      const result = await produce(broker, 'strict', batchOf(['a']), { acks: 2 });
      await expectRefusal(result, 'INVALID_REQUIRED_ACKS');
    });

    test('a partition that does not exist', async () => {
      const result = await produce(broker, 'strict', batchOf(['a']), { partition: 1 });
      await expectRefusal(result, 'UNKNOWN_TOPIC_OR_PARTITION');
    });

    test('a broker that is not the leader', async () => {
      const result = await produce(cluster.node(2), 'strict', batchOf(['a']));
      await expectRefusal(result, 'NOT_LEADER_OR_FOLLOWER');
    });
  });

  test("a topic's max.message.bytes is the size of the largest batch it takes", async () => {
    const largest = batchOf(['x'.repeat(500)]);
    const configs = { 'max.message.bytes': largest.length };
    await createTopic(cluster, 'limited', { assignment: [[1]], configs });
    expect((await produce(broker, 'limited', largest)).error).toBe('NONE');
    const oneMore = batchOf(['x'.repeat(501)]);
    expect((await produce(broker, 'limited', oneMore)).error).toBe('MESSAGE_TOO_LARGE');
  });

  test('a compacted topic refuses a record without a key', async () => {
    const configs = { 'cleanup.policy': 'compact' };
    await createTopic(cluster, 'compacted', { assignment: [[1]], configs });
    expect(await produce(broker, 'compacted', batchOf(['a']))).toMatchObject({
      error: 'INVALID_RECORD',
      baseOffset: -1,
    });
  });

  test('the leader epoch that a client puts in a batch is overwritten, not judged', async () => {
    await createTopic(cluster, 'stamped', { assignment: [[1]] });
    for (const epoch of [-1, 0, 77]) {
      const batch = altered((bytes) => bytes.writeInt32BE(epoch, AT.leaderEpoch));
      expect((await produce(broker, 'stamped', batch)).error).toBe('NONE');
    }
    const { records } = await fetch(broker, 'stamped', 0);
    expect(batchesIn(records!).map(({ leaderEpoch }) => leaderEpoch)).toEqual([0, 0, 0]);
  });

  test.for([3, 4, 5, 6, 7, 8, 9, 10, 11])('Produce %i is served', async (version) => {
    const topic = `produce-${version}`;
    await createTopic(cluster, topic, { assignment: [[1]] });
    expect(await produce(broker, topic, batchOf(['a']), { version })).toMatchObject({
      error: 'NONE',
      baseOffset: 0,
      logAppendTimeMs: -1,
      logStartOffset: version < 5 ? -1 : 0,
    });
  });

  describe('an idempotent producer', () => {
    async function start(topic: string) {
      await createTopic(cluster, topic, { assignment: [[1, 2]] });
      const producer = await newProducer(broker);
      return async (baseSequence: number, producerEpoch = producer.producerEpoch) => {
        const values = [`${baseSequence}`, `${baseSequence + 1}`];
        const batch = batchOf(values, { ...producer, producerEpoch, baseSequence });
        const { error, baseOffset } = await produce(broker, topic, batch);
        return error === 'NONE' ? baseOffset : error;
      };
    }

    test('may repeat any of its last five batches, and gets the first answer again', async () => {
      const send = await start('retried');
      for (const sequence of [0, 2, 4, 6, 8, 10]) expect(await send(sequence)).toBe(sequence);
      for (const sequence of [2, 4, 6, 8, 10]) expect(await send(sequence)).toBe(sequence);
      expect(await send(0)).toBe('OUT_OF_ORDER_SEQUENCE_NUMBER');

      const { records } = await fetch(broker, 'retried', 0);
      expect(valuesIn(records)).toEqual([...Array(12).keys()].map(String));
    });

    test('may not skip a sequence, nor go back to an older epoch', async () => {
      const send = await start('fenced');
      expect(await send(0)).toBe(0);
      expect(await send(3)).toBe('OUT_OF_ORDER_SEQUENCE_NUMBER');
      expect(await send(2, 1)).toBe('OUT_OF_ORDER_SEQUENCE_NUMBER');
      expect(await send(0, 1)).toBe(2);
      expect(await send(2, 0)).toBe('INVALID_PRODUCER_EPOCH');
    });

    test('gets an id that no broker has given to another', async () => {
      const producers = await Promise.all([1, 2, 3, 1, 2, 3].map((id) => newProducer(cluster.node(id))));
      expect(new Set(producers.map(({ producerId }) => producerId)).size).toBe(6);
    });
  });
}
