import { describe, expect, test } from 'vitest';
import { fetch } from '../cluster/requests.fixture.ts';
import { createTopic, waitForTopic } from '../support/admin.ts';
import { STORAGE_MODES, type StorageMode, waitFor } from '../support/index.ts';
import { waitForEveryCopy } from '../support/ledgers.ts';
import {
  batchesIn,
  CODECS,
  partitionDirectory,
  segmentFiles,
  storedBytes,
} from '../support/partition-files.ts';
import { useCluster } from '../support/use-cluster.ts';
import { byPartition, java, kafkaJs, librdkafka, type ReadRecord, type SentRecord } from './clients/index.ts';
import { kcat, kcatConsume } from './clients/kcat.ts';

const FULL = Boolean(process.env.LOGRAFT_TEST_FULL);
const cluster = await useCluster({ nodes: 3, storage: 'isr' });
const servers = cluster.bootstrapServers;
const PARTITIONS = [0, 1, 2];
const YESTERDAY_MS = Date.now() - 24 * 3_600_000;

/** Compressible records with every awkward part: nulls, empty strings, one long value, and times that go back. */
function awkwardRecords(label: string): SentRecord[] {
  const records = Array.from({ length: 450 }, (_, n): SentRecord => {
    const headers: SentRecord['headers'] = [
      ['from', label],
      ['größe', ''],
    ];
    return {
      partition: n % 3,
      timestamp: YESTERDAY_MS + n * 10 - (n % 7) * 25,
      key: `ключ-${n}`,
      value: `${label} \u0001 ${n} 🪵 `.repeat(20),
      headers: n % 5 === 0 ? [] : headers,
    };
  });
  records[10]!.key = null;
  records[11]!.key = '';
  records[12]!.value = null;
  records[13]!.value = '';
  // Longer than a block of any codec.
  records[200]!.value = Array.from({ length: 40_000 }, (_, n) => `${n % 997} log`).join();
  return records;
}

/** What a new topic holds after `sent`, in the order of sending. */
function asStored(topic: string, sent: SentRecord[]): ReadRecord[] {
  const nextOffsets = [0, 0, 0];
  return sent.map((record) => ({
    ...record,
    topic,
    offset: nextOffsets[record.partition]!++,
    timestampType: 'CreateTime',
  }));
}

function create(mode: StorageMode, topic: string, configs = {}) {
  return createTopic(cluster, topic, {
    partitions: 3,
    replicationFactor: 3,
    configs: { 'storage.mode': mode, ...configs },
  });
}

async function expectEveryBookieToHold(topic: string, codec: string, recordsPerPartition: number) {
  const ledgers = await waitForEveryCopy(cluster, topic);
  expect(ledgers.map(({ endOffset }) => endOffset)).toEqual(PARTITIONS.map(() => recordsPerPartition));
  for (const { leaderId, partitionIndex } of await waitForTopic(cluster, topic)) {
    const { records } = await fetch(cluster.node(leaderId), topic, 0, { partitions: [partitionIndex] });
    expect(new Set(batchesIn(records!).map((batch) => batch.codec)), topic).toEqual(new Set([codec]));
  }
}

async function expectEveryReplicaToHold(topic: string, codec: string, recordsPerPartition: number) {
  for (const node of cluster.nodes) {
    for (const partition of PARTITIONS) {
      const batches = await waitFor(
        `node ${node.id} to store ${topic}-${partition}`,
        () => batchesIn(storedBytes(node, topic, partition)),
        {
          until: (all) => all.reduce((sum, { recordCount }) => sum + recordCount, 0) === recordsPerPartition,
        },
      );
      expect(new Set(batches.map((batch) => batch.codec)), topic).toEqual(new Set([codec]));
    }
  }
}

async function expectEveryConsumerToRead(topics: string[], records: ReadRecord[]) {
  const expected = byPartition(records);
  expect(await java.consume(servers, topics), 'Java').toEqual(expected);
  expect(await librdkafka.consume(servers, topics), 'librdkafka').toEqual(expected);
  expect(await kcatConsume(servers, topics), 'kcat').toEqual(expected);
}

describe.each(STORAGE_MODES)(
  'on %s topics, every codec is stored as sent, and every consumer reads it back',
  (mode) => {
    const expectEveryCopyToHold = mode === 'isr' ? expectEveryReplicaToHold : expectEveryBookieToHold;

    test.for(FULL || mode === 'isr' ? [java, librdkafka, kafkaJs] : [librdkafka])(
      'from $name',
      async (producer) => {
        const topics = CODECS.map((codec) => `${mode}-${producer.name}-${codec}`);
        const stored = await Promise.all(
          CODECS.map(async (codec, index) => {
            const topic = topics[index]!;
            await create(mode, topic);
            const sent = awkwardRecords(topic);
            const expected = asStored(topic, sent);

            expect(await producer.produce(servers, topic, codec, sent)).toEqual(
              expected.map(({ partition, offset, timestamp }) => ({ partition, offset, timestamp })),
            );
            await expectEveryCopyToHold(topic, codec, sent.length / 3);
            return expected;
          }),
        );
        await expectEveryConsumerToRead(topics, stored.flat());
      },
    );

    test.runIf(FULL || mode === 'isr')('from kcat', async () => {
      const numbers = Array.from({ length: 100 }, (_, n) => n);
      const valueOf = (n: number) => `value ${n} `.repeat(50);
      const input = numbers.map((n) => `key-${n}:${valueOf(n)}\n`).join('');
      const topics = CODECS.map((codec) => `${mode}-kcat-${codec}`);
      const startMs = Date.now();
      const expected = [];
      for (const codec of CODECS) {
        const topic = `${mode}-kcat-${codec}`;
        await create(mode, topic);
        for (const partition of PARTITIONS) {
          const flags = ['-t', topic, '-p', `${partition}`, '-z', codec, '-K:', '-H', 'from=kcat'];
          await kcat(servers, ['-P', ...flags], input);
          expected.push(
            ...numbers.map((n) => ({
              topic,
              partition,
              offset: n,
              // kcat cannot be given a timestamp; it takes the clock's.
              timestamp: expect.toSatisfy((ms) => ms >= startMs && ms <= Date.now()),
              timestampType: 'CreateTime' as const,
              key: `key-${n}`,
              value: valueOf(n),
              headers: [['from', 'kcat']] as [string, string][],
            })),
          );
        }
        await expectEveryCopyToHold(topic, codec, numbers.length);
      }
      await expectEveryConsumerToRead(topics, expected);
    });
  },
);

test.for(FULL ? STORAGE_MODES : (['isr'] as const))(
  "on %s topics with LogAppendTime, producers are told the broker's time and consumers read the same",
  async (mode) => {
    const configs = { 'message.timestamp.type': 'LogAppendTime' };
    const stamped: ReadRecord[] = [];
    const producers = [
      [java, 'lz4'],
      [kafkaJs, 'none'],
    ] as const;
    for (const [producer, codec] of producers) {
      const topic = `${mode}-append-time-${producer.name}`;
      await create(mode, topic, configs);
      const sent = awkwardRecords(topic);
      const startMs = Date.now();
      const acks = await producer.produce(servers, topic, codec, sent);

      const times = acks.map(({ timestamp }) => timestamp);
      expect(Math.min(...times)).toBeGreaterThanOrEqual(startMs);
      expect(Math.max(...times)).toBeLessThanOrEqual(Date.now());
      for (const [index, record] of asStored(topic, sent).entries()) {
        stamped.push({ ...record, timestamp: times[index]!, timestampType: 'LogAppendTime' });
      }
    }
    await expectEveryConsumerToRead([...new Set(stamped.map(({ topic }) => topic))], stamped);
  },
);

test.for(STORAGE_MODES)(
  'on %s topics, a lookup by time finds the first record at or after it, across rolls and inside compressed batches',
  async (mode) => {
    const topic = `${mode}-by-time`;
    // An index with room for a few entries forces a roll every few batches.
    const configs = { 'segment.index.bytes': 48, 'index.interval.bytes': 1, 'ledger.max.entries': 4 };
    await create(mode, topic, configs);
    const sent = awkwardRecords(topic).map((record) => ({ ...record, partition: 0 }));
    await librdkafka.produce(servers, topic, 'zstd', sent);
    const pieces =
      mode === 'isr'
        ? segmentFiles(partitionDirectory(cluster.node(1), topic), '.log')
        : (await waitForEveryCopy(cluster, topic)).filter(({ entryCount }) => entryCount > 0);
    expect(pieces.length).toBeGreaterThan(1);

    const lastMs = Math.max(...sent.map(({ timestamp }) => timestamp));
    const sampled = sent.filter((_, n) => n % 37 === 0).map(({ timestamp }) => timestamp);
    const times = [1, ...sampled, ...sampled.map((ms) => ms + 1), lastMs, lastMs + 1];
    const expected = times.map((ms) => sent.findIndex(({ timestamp }) => timestamp >= ms));

    expect(await java.seek(servers, topic, times)).toEqual(expected);
    expect(await librdkafka.seek(servers, topic, times)).toEqual(expected);
    expect(await kcat(servers, ['-Q', '-t', `${topic}:0:${times[5]}`])).toBe(
      `${topic} [0] offset ${expected[5]}\n`,
    );
  },
);
