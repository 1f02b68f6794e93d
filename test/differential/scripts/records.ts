// Produce, Fetch, ListOffsets, OffsetForLeaderEpoch and InitProducerId.
import {
  batchCrc,
  buildBatch,
  CODECS,
  errorName,
  Fetch,
  InitProducerId,
  ListOffsets,
  Metadata,
  OffsetForLeaderEpoch,
  OffsetQuery,
  Produce,
  type RequestInput,
  type ResponseOf,
} from '@lograft/protocol';
import { fetchRequest, produceRequest } from '../../cluster/requests.fixture.ts';
import { type Probe, type Script, versionsOf } from '../harness.ts';

/** Within retention, and too old to be taken for a reading of the clock. */
const TIME = Math.floor(Date.now() / 1000) * 1000 - 3_600_000;
const UNKNOWN_ID = 'AAAAAAAAAAAAAAAAAAAAAg';

function batch(deltasMs: number[], options: Parameters<typeof buildBatch>[1] = {}): Buffer {
  const records = deltasMs.map((deltaMs, index) => ({
    key: index === 0 ? null : Buffer.from(`key ${index}`),
    value: index === 1 ? null : Buffer.from(`value ${index}`.repeat(index + 1)),
    headers: [{ key: 'h', value: index === 0 ? null : Buffer.from('x') }],
    timestamp: TIME + deltaMs,
  }));
  return buildBatch(records, options);
}

function edited(bytes: Buffer, edit: (bytes: Buffer) => void): Buffer {
  edit(bytes);
  bytes.writeUInt32BE(batchCrc(bytes), 17);
  return bytes;
}

const produceError = ({ responses }: ResponseOf<typeof Produce>) =>
  errorName(responses[0]!.partitionResponses[0]!.errorCode);

/** Which record of a refused batch is at fault is a courtesy, like the message. */
function withoutRecordErrors({ responses }: ResponseOf<typeof Produce>): void {
  for (const each of responses.flatMap((topic) => topic.partitionResponses)) each.recordErrors = [];
}

/** To a retry, Kafka gives the batch's own greatest timestamp as the time of its append. */
function withoutTimes({ responses }: ResponseOf<typeof Produce>): void {
  for (const each of responses.flatMap((topic) => topic.partitionResponses)) each.logAppendTimeMs = -1;
}

async function filled(probe: Probe, suffix: string): Promise<string> {
  const topic = await probe.topic(suffix, { partitions: 2 });
  for (const deltasMs of [[0, 10, 20], [50, 30], [40], [60, 60]])
    await probe.unrecorded(Produce, 11, produceRequest(topic, batch(deltasMs)));
  return topic;
}

export const scripts: Record<string, Script> = {
  async 'sound batches'(probe) {
    const topic = await probe.topic('t');
    const stamped = await probe.topic('stamped', { configs: { 'message.timestamp.type': 'LogAppendTime' } });
    for (const version of versionsOf(Produce)) {
      for (const codec of CODECS)
        await probe.call(Produce, version, produceRequest(topic, batch([0, 2, 1], { codec })), {
          about: codec,
        });
      await probe.call(Produce, version, produceRequest(stamped, batch([0, 1]), { acks: 1 }));
      await probe.call(Produce, version, { acks: -1, timeoutMs: 1000, topicData: [] }, { about: 'empty' });
    }
    for (const name of [topic, stamped]) await probe.call(Fetch, 12, fetchRequest(name, 0));
  },

  async 'refused batches'(probe) {
    const topic = await probe.topic('t', { configs: { 'max.message.bytes': 500 } });
    const compacted = await probe.topic('compacted', { configs: { 'cleanup.policy': 'compact' } });
    const requests: Record<string, RequestInput<typeof Produce>> = {
      'unknown topic': produceRequest(probe.name('unknown'), batch([0])),
      'unknown partition': produceRequest(topic, batch([0]), { partition: 1 }),
      'negative partition': produceRequest(topic, batch([0]), { partition: -1 }),
      'acks=2': produceRequest(topic, batch([0]), { acks: 2 }),
      'too large': produceRequest(topic, batch(Array.from({ length: 20 }, () => 0))),
      'wrong CRC': produceRequest(topic, batch([0]).fill(7, 17, 21)),
      'cut short': produceRequest(topic, batch([0, 1]).subarray(0, -3)),
      'no bytes': produceRequest(topic, Buffer.alloc(0)),
      'two batches': produceRequest(topic, Buffer.concat([batch([0]), batch([0])])),
      'base offset 5': produceRequest(
        topic,
        edited(batch([0]), (it) => it.writeInt32BE(5, 4)),
      ),
      'control batch': produceRequest(
        topic,
        edited(batch([0]), (it) => it.writeInt16BE(0x20, 21)),
      ),
      'wrong count': produceRequest(
        topic,
        edited(batch([0, 1]), (it) => it.writeInt32BE(3, 57)),
      ),
      'far ahead': produceRequest(topic, batch([3 * 3_600_000])),
      'no key': produceRequest(compacted, batch([0, 1])),
    };
    for (const version of versionsOf(Produce)) {
      for (const [about, request] of Object.entries(requests))
        await probe.call(Produce, version, request, { about, mask: withoutRecordErrors });
    }
    await probe.closes(Produce, 11, produceRequest(topic, batch([0]), { acks: 0, partition: 1 }), 'acks=0');
    await probe.closes(Produce, 2, produceRequest(topic, batch([0])), 'too old');
    for (const name of [topic, compacted]) await probe.call(Fetch, 12, fetchRequest(name, 0));
  },

  async 'idempotent producers'(probe) {
    const wanted = { transactionalId: null, transactionTimeoutMs: 60_000 };
    await probe.until(InitProducerId, 4, wanted, ({ errorCode }) => errorCode === 0);
    for (const version of versionsOf(InitProducerId)) {
      const topic = await probe.topic(version);
      const { producerId } = await probe.call(InitProducerId, version, wanted);
      await probe.call(
        InitProducerId,
        version,
        { ...wanted, producerId, producerEpoch: 0 },
        { about: 'again' },
      );
      await probe.call(
        InitProducerId,
        version,
        { ...wanted, producerId },
        { about: 'an id without an epoch' },
      );
      await probe.call(InitProducerId, version, { ...wanted, transactionalId: '' }, { about: 'empty name' });
      const steps = [
        [0, 0],
        [0, 2],
        [0, 0],
        [0, 6],
        [0, 1],
        [1, 4],
        [1, 0],
        [0, 4],
      ] as const;
      for (const [producerEpoch, baseSequence] of steps) {
        const records = batch([0, 1], { producerId, producerEpoch, baseSequence });
        const about = `epoch ${producerEpoch}, sequence ${baseSequence}`;
        await probe.call(Produce, 6 + version, produceRequest(topic, records), { about, mask: withoutTimes });
      }
      await probe.call(Fetch, 12, fetchRequest(topic, 0));
    }
    const { producerId } = await probe.unrecorded(InitProducerId, 4, wanted);
    const late = batch([0], { producerId, producerEpoch: 0, baseSequence: 3 });
    await probe.call(Produce, 11, produceRequest(await probe.topic('unwritten'), late), {
      departure: { show: produceError, kafka: 'NONE', lograft: 'OUT_OF_ORDER_SEQUENCE_NUMBER' },
    });
  },

  async fetches(probe) {
    const topic = await filled(probe, 't');
    const zstd = await probe.topic('zstd');
    await probe.unrecorded(Produce, 11, produceRequest(zstd, batch([0], { codec: 'zstd' })));
    const { topics } = await probe.unrecorded(Metadata, 12, { topics: [{ name: topic }, { name: zstd }] });
    const requests = {
      everything: fetchRequest(topic, 0, { partitions: [0, 1] }),
      'inside a batch': fetchRequest(topic, 4),
      'at the end': fetchRequest(topic, 8),
      'a short wait': fetchRequest(topic, 8, { maxWaitMs: 10 }),
      'past the end': fetchRequest(topic, 9),
      'negative offset': fetchRequest(topic, -1),
      'one byte': fetchRequest(topic, 0, { maxBytes: 1 }),
      'one byte a partition': fetchRequest(topic, 3, { partitionMaxBytes: 1 }),
      'unknown partition': fetchRequest(topic, 0, { partitions: [2, 0] }),
      'unknown topic': fetchRequest(probe.name('unknown'), 0),
      'future epoch': fetchRequest(topic, 0, { currentLeaderEpoch: 5 }),
      'read committed': { ...fetchRequest(topic, 0), isolationLevel: 1 },
      'unknown session': { ...fetchRequest(topic, 0), sessionId: 77, sessionEpoch: 1 },
      'no topics': { ...fetchRequest(topic, 0), topics: [] },
      zstd: fetchRequest(zstd, 0),
    };
    for (const version of versionsOf(Fetch)) {
      for (const [about, request] of Object.entries(requests)) {
        const withIds = request.topics.map((each) => ({
          ...each,
          topicId: topics.find(({ name }) => name === each.topic)?.topicId ?? UNKNOWN_ID,
        }));
        await probe.call(Fetch, version, { ...request, topics: withIds }, { about });
      }
    }
  },

  async 'offsets by time and by epoch'(probe) {
    const name = await filled(probe, 't');
    const times = [...Object.values(OffsetQuery), -9, 0, ...[0, 15, 30, 45, 60, 61].map((ms) => TIME + ms)];
    for (const version of versionsOf(ListOffsets)) {
      const list = (
        about: string,
        partitions: { partitionIndex: number; timestamp: number }[],
        topic = name,
      ) =>
        probe.call(ListOffsets, version, { replicaId: -1, topics: [{ name: topic, partitions }] }, { about });
      for (const timestamp of times)
        await list(
          `time ${timestamp}`,
          [0, 1, 2].map((partitionIndex) => ({ partitionIndex, timestamp })),
        );
      const latest = { partitionIndex: 0, timestamp: OffsetQuery.LATEST, currentLeaderEpoch: -1 };
      await list('twice', [latest, latest]);
      await list('unknown topic', [latest], probe.name('unknown'));
      await list('future epoch', [{ ...latest, currentLeaderEpoch: 3 } as typeof latest]);
    }
    for (const version of versionsOf(OffsetForLeaderEpoch)) {
      for (const [currentLeaderEpoch, leaderEpoch] of [
        [-1, 0],
        [0, 0],
        [0, 1],
        [0, -1],
        [1, 0],
      ] as const) {
        const partitions = [0, 1, 2].map((partition) => ({ partition, currentLeaderEpoch, leaderEpoch }));
        const topics = [name, probe.name('unknown')].map((topic) => ({ topic, partitions }));
        const about = `epoch ${leaderEpoch} under ${currentLeaderEpoch}`;
        await probe.call(OffsetForLeaderEpoch, version, { replicaId: -1, topics }, { about });
      }
    }
  },
};
