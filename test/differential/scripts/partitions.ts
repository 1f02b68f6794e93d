// CreatePartitions, DescribeTopicPartitions, DeleteRecords, DescribeLogDirs and DescribeProducers.
import {
  buildBatch,
  CreatePartitions,
  DeleteRecords,
  DescribeLogDirs,
  DescribeProducers,
  DescribeTopicPartitions,
  errorName,
  Fetch,
  InitProducerId,
  ListOffsets,
  OffsetQuery,
  Produce,
  type ResponseOf,
} from '@lograft/protocol';
import { fetchRequest, produceRequest } from '../../cluster/requests.fixture.ts';
import { type Probe, type Script, versionsOf } from '../harness.ts';

/** Within retention, and too old to be taken for a reading of the clock. */
const TIME = Math.floor(Date.now() / 1000) * 1000 - 3_600_000;
const OFFSETS_TOPIC = '__consumer_offsets';

function batch(firstMs: number, options: Parameters<typeof buildBatch>[1] = {}): Buffer {
  const bytes = Buffer.from('x');
  return buildBatch(
    [0, 1, 2].map((ms) => ({ key: bytes, value: bytes, timestamp: TIME + firstMs + ms })),
    options,
  );
}

/** Its first partition has nine records, in three batches. */
async function filled(probe: Probe, suffix: string | number, configs = {}): Promise<string> {
  const topic = await probe.topic(suffix, { partitions: 2, configs });
  for (const firstMs of [0, 10, 20])
    await probe.unrecorded(Produce, 11, produceRequest(topic, batch(firstMs)));
  return topic;
}

const deleting = (name: string, ...pairs: [partitionIndex: number, offset: number][]) => ({
  topics: [{ name, partitions: pairs.map(([partitionIndex, offset]) => ({ partitionIndex, offset })) }],
  timeoutMs: 10_000,
});

export const scripts: Record<string, Script> = {
  async 'adding partitions'(probe) {
    for (const version of versionsOf(CreatePartitions)) {
      const name = await probe.topic(version, { partitions: 2 });
      const to = (count: number, assignment?: number[][]) => ({
        name,
        count,
        assignments: assignment?.map((brokerIds) => ({ brokerIds })) ?? null,
      });
      const send = (topics: ReturnType<typeof to>[], validateOnly = false) =>
        probe.call(
          CreatePartitions,
          version,
          { topics, timeoutMs: 10_000, validateOnly },
          { about: JSON.stringify(topics) },
        );
      for (const count of [2, 1, 0, -1]) await send([to(count)]);
      for (const assignment of [[], [[]], [[2]], [[1, 1]], [[1], [1]]]) await send([to(3, assignment)]);
      await send([to(3), to(4)]);
      await send([
        { ...to(3), name: probe.name('none') },
        { ...to(3), name: 'bad name' },
      ]);
      await send([]);
      await send([to(9)], true);
      await send([to(3)]);
      await send([to(5, [[1], [1]])]);
      const request = { topics: [{ name }] };
      await probe.until(
        DescribeTopicPartitions,
        0,
        request,
        ({ topics }) => topics[0]!.partitions.length === 5,
      );
      await probe.call(DescribeTopicPartitions, 0, request);
    }
  },

  async 'the partitions of an internal topic'(probe) {
    await probe.group('g');
    await probe.call(DescribeTopicPartitions, 0, { topics: [{ name: OFFSETS_TOPIC }] });
    await probe.call(DeleteRecords, 2, deleting(OFFSETS_TOPIC, [0, 0], [99, 0]));
    const request = {
      topics: [{ name: OFFSETS_TOPIC, count: 99, assignments: null }],
      timeoutMs: 10_000,
      validateOnly: true,
    };
    const show = ({ results }: ResponseOf<typeof CreatePartitions>) => errorName(results[0]!.errorCode);
    await probe.call(CreatePartitions, 3, request, {
      departure: { show, kafka: 'NONE', lograft: 'INVALID_REQUEST' },
    });
  },

  async 'paging through partitions'(probe) {
    const [a, b] = [await probe.topic('a', { partitions: 3 }), await probe.topic('b', { partitions: 2 })];
    const topics = [b, probe.name('ab'), a, a, `${a} !`].map((name) => ({ name }));
    const cursors = [null, [a, 1], [a, 3], [a, 99], [a, -1], [b, 0], [probe.name('c'), 0]] as const;
    for (const responsePartitionLimit of [0, 2, 3, 5, 2000]) {
      for (const at of cursors) {
        const cursor = at && { topicName: at[0], partitionIndex: at[1] };
        const about = `${responsePartitionLimit} from ${JSON.stringify(at)}`;
        await probe.call(DescribeTopicPartitions, 0, { topics, responsePartitionLimit, cursor }, { about });
      }
    }
    const cursor = { topicName: a, partitionIndex: 2 };
    await probe.call(
      DescribeTopicPartitions,
      0,
      { topics: [], responsePartitionLimit: 2, cursor },
      { about: 'of all topics' },
    );
  },

  async 'deleting records'(probe) {
    for (const version of versionsOf(DeleteRecords)) {
      const topic = await filled(probe, version);
      const send = (...request: Parameters<typeof deleting>) =>
        probe.call(DeleteRecords, version, deleting(...request), { about: JSON.stringify(request) });
      await send(topic, [0, 10], [1, 1], [2, 0], [-1, 0]);
      await send(topic, [0, -2]);
      await send(probe.name('none'), [0, 0]);
      await send(topic);
      // The second is inside a batch, the third lies behind it, and the last is the high watermark.
      for (const offset of [0, 4, 2, 6, -1]) {
        await send(topic, [0, offset], [1, 0]);
        for (const timestamp of [
          OffsetQuery.EARLIEST,
          OffsetQuery.LATEST,
          OffsetQuery.EARLIEST_LOCAL,
          TIME,
          TIME + 12,
        ]) {
          const topics = [{ name: topic, partitions: [{ partitionIndex: 0, timestamp }] }];
          await probe.call(
            ListOffsets,
            8,
            { replicaId: -1, topics },
            { about: `${timestamp} after deleting to ${offset}` },
          );
        }
        for (const from of [3, 4, 6, 9]) {
          await probe.call(Fetch, 12, fetchRequest(topic, from), {
            about: `from ${from} after deleting to ${offset}`,
          });
        }
      }
      await probe.call(Produce, 11, produceRequest(topic, batch(30)));
    }
    for (const [index, policy] of ['compact', 'compact,delete', ''].entries()) {
      const topic = await filled(probe, `policy-${index}`, { 'cleanup.policy': policy });
      await probe.call(DeleteRecords, 2, deleting(topic, [0, 3]), { about: policy });
    }
    await probe.call(DeleteRecords, 2, deleting(await filled(probe, 'twice'), [0, 6], [0, 3]), {
      about: 'twice',
    });
  },

  async 'log directories'(probe) {
    const topic = await filled(probe, 't');
    const mask = ({ results }: ResponseOf<typeof DescribeLogDirs>) => {
      for (const result of results) result.topics = result.topics.filter(({ name }) => name === topic);
    };
    for (const version of versionsOf(DescribeLogDirs)) {
      await probe.call(DescribeLogDirs, version, { topics: null }, { mask });
      for (const topics of [
        [],
        [{ topic, partitions: [] }],
        [
          { topic, partitions: [0, 0, 7] },
          { topic: probe.name('none'), partitions: [0] },
        ],
      ])
        await probe.call(DescribeLogDirs, version, { topics }, { about: JSON.stringify(topics) });
    }
  },

  async 'active producers'(probe) {
    const topic = await filled(probe, 't');
    const { producerId } = await probe.until(
      InitProducerId,
      4,
      { transactionalId: null, transactionTimeoutMs: 0 },
      ({ errorCode }) => errorCode === 0,
    );
    for (const baseSequence of [0, 3])
      await probe.call(
        Produce,
        11,
        produceRequest(topic, batch(40 + baseSequence, { producerId, producerEpoch: 0, baseSequence })),
      );
    const topics = [topic, probe.name('none'), 'bad name'].map((name) => ({
      name,
      partitionIndexes: [0, 1, 2],
    }));
    await probe.call(DescribeProducers, 0, { topics });
  },
};
