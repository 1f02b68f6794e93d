// What every kind of `Partition` owes its clients.
import { OffsetQuery } from '@lograft/protocol';
import { describe, expect, test } from 'vitest';
import { scenario, type Settings } from '../cluster.ts';
import { RawClient } from '../raw-client.ts';
import { RETENTION_CHECK_MS, STORAGES, Subject, TOPIC } from './partition-contract.fixture.ts';

const { EARLIEST, LATEST, MAX_TIMESTAMP } = OffsetQuery;
const NOT_FOUND = { offset: -1, timestamp: -1, leaderEpoch: -1 };
/** Of a batch of one record. */
const BATCH_BYTES = 88;

describe.each(STORAGES)('a partition in $name', (storage) => {
  function contract(title: string, topic: Settings, check: (partition: Subject) => Promise<void>) {
    const settings = {
      'auto.leader.rebalance.enable': false,
      'log.retention.check.interval.ms': RETENTION_CHECK_MS,
      ...storage.shape.settings,
    };
    test(
      title,
      scenario({ brokers: 3, controllers: 1, ...storage.shape, settings }, async (cluster) => {
        await cluster.topic(TOPIC, { settings: { ...storage.topic, ...topic } });
        await check(new Subject(cluster));
      }),
    );
  }

  contract('is empty at first, and stays so under a new leader', {}, async (partition) => {
    for (const step of ['first', 'second']) {
      expect(await partition.fetch(), step).toMatchObject({ error: 'NONE', highWatermark: 0, values: [] });
      for (const query of [EARLIEST, LATEST]) expect((await partition.find(query)).offset).toBe(0);
      for (const query of [0, MAX_TIMESTAMP]) expect(await partition.find(query)).toEqual(NOT_FOUND);
      await partition.failOver();
    }
    await partition.write(1);
  });

  contract('gives back what it took, from any offset and under any leader', {}, async (partition) => {
    await partition.write(10, 3);
    expect(await partition.send([partition.nowMs], { codec: 'gzip' }, 1)).toBe(30);
    await partition.cluster.settle();
    await partition.failOver();
    await partition.write(10, 2);
    for (let offset = 0; offset <= 51; offset++)
      expect(await partition.readFrom(offset)).toEqual(partition.values(offset));
    expect((await partition.fetch({ offset: 52 })).error).toBe('OFFSET_OUT_OF_RANGE');
  });

  contract('keeps the order of requests that are in flight together', {}, async (partition) => {
    const { cluster } = partition;
    const values = Array.from({ length: 40 }, (_, index) => `v${index}`);
    const sent = values.map((value) => cluster.client.produce(cluster.leader(TOPIC), TOPIC, [value]));
    expect(await cluster.run(Promise.all(sent))).toEqual(
      values.map((_, offset) => ({ error: 'NONE', offset })),
    );
    expect(await partition.readFrom(0)).toEqual(values);
  });

  contract('serves only through its leader', {}, async (partition) => {
    const { cluster } = partition;
    const other = cluster.brokers.find((broker) => broker !== cluster.leader(TOPIC))!;
    expect((await cluster.produce(TOPIC, 'v', { to: other })).error).toBe('NOT_LEADER_OR_FOLLOWER');
    expect((await cluster.fetch(TOPIC, { from: other })).error).toBe('NOT_LEADER_OR_FOLLOWER');
  });

  contract(
    'refuses a batch that is too large, and goes on',
    { 'max.message.bytes': 200 },
    async (partition) => {
      expect(await partition.send(Array(10).fill(partition.nowMs))).toBe('MESSAGE_TOO_LARGE');
      await partition.write(1);
    },
  );

  contract("fetches whole batches within the limit, but always one's worth", {}, async (partition) => {
    await partition.write(20);
    for (const offset of [0, 4, 13]) {
      expect((await partition.fetch({ offset, maxBytes: 1 })).values).toEqual(
        partition.values(offset, offset + 1),
      );
      const { values } = await partition.fetch({ offset, maxBytes: 3 * BATCH_BYTES + 10 });
      // A fetch may stop early, where a segment or a ledger ends.
      expect(values.length).toBeOneOf([1, 2, 3]);
      expect(values).toEqual(partition.values(offset, offset + values.length));
    }
    expect((await partition.fetch({ maxBytes: 2 * BATCH_BYTES })).values).toEqual(partition.values(0, 2));
  });

  contract('wakes a fetch that waits at the end', {}, async (partition) => {
    const { cluster } = partition;
    await partition.write(1);
    const leader = cluster.leader(TOPIC);
    const waiting = cluster.client.fetch(leader, TOPIC, { offset: 1, maxWaitMs: 60_000 });
    await cluster.advance(100);
    // The raw client's one connection is taken up by the fetch.
    const writer = new RawClient(cluster.client.host);
    const startMs = partition.nowMs;
    await cluster.run(writer.produce(leader, TOPIC, ['late']));
    expect((await cluster.run(waiting)).values).toEqual(['late']);
    expect(partition.nowMs - startMs).toBeLessThan(1000);
  });

  contract('knows a repeat and a gap, under any leader', {}, async (partition) => {
    const producer = await partition.newProducer();
    const send = (baseSequence: number, overrides = {}) =>
      partition.send([partition.nowMs], { ...producer, baseSequence, ...overrides });
    for (let sequence = 0; sequence < 12; sequence++) expect(await send(sequence)).toBe(sequence);
    // Others' batches put the producer's behind a snapshot.
    await partition.write(9);
    for (const step of ['first', 'second', 'third']) {
      expect([await send(7), await send(11), await send(13)], step).toEqual([
        7,
        11,
        'OUT_OF_ORDER_SEQUENCE_NUMBER',
      ]);
      expect(await partition.producers()).toMatchObject([{ ...producer, lastSequence: 11 }]);
      await partition.failOver();
    }
    expect(await send(12)).toBe(21);
    expect(await send(0, { producerEpoch: 1 })).toBe(22);
    await partition.failOver();
    expect(await send(13)).toBe('INVALID_PRODUCER_EPOCH');
    expect(await partition.readFrom(0)).toEqual(partition.values());
  });

  contract('remembers a producer whose records have expired', { 'retention.ms': 1000 }, async (partition) => {
    const producer = await partition.newProducer();
    const send = (baseSequence: number) => partition.send([partition.nowMs], { ...producer, baseSequence });
    for (let sequence = 0; sequence < 10; sequence++) await send(sequence);
    await partition.cluster.advance(1000 + 4 * RETENTION_CHECK_MS);
    expect((await partition.find(EARLIEST)).offset).toBe(10);
    await partition.failOver();
    expect([await send(9), await send(11), await send(10)]).toEqual([9, 'OUT_OF_ORDER_SEQUENCE_NUMBER', 10]);
  });

  contract('finds by time what a scan finds, though times go back', {}, async (partition) => {
    const startMs = partition.nowMs - 10_000;
    const timeOf = (offset: number) => startMs + 3 * offset + ((offset * 37) % 41);
    const expectLookups = async (startOffset: number) => {
      const kept = partition.records.map((record, offset) => ({ ...record, offset })).slice(startOffset);
      const found = (record: (typeof kept)[number] | undefined) =>
        record
          ? { offset: record.offset, timestamp: record.timestamp, leaderEpoch: record.leaderEpoch }
          : NOT_FOUND;
      const newestMs = Math.max(...kept.map(({ timestamp }) => timestamp));
      for (let ms = startMs - 1; ms <= newestMs + 3; ms += 3)
        expect(await partition.find(ms), `${ms - startMs}`).toEqual(
          found(kept.find(({ timestamp }) => timestamp >= ms)),
        );
      expect(await partition.find(MAX_TIMESTAMP)).toEqual(
        found(kept.find(({ timestamp }) => timestamp === newestMs)),
      );
    };
    for (let offset = 0; offset < 60; offset += 3) {
      if (offset === 30) await partition.failOver();
      await partition.send([offset, offset + 1, offset + 2].map(timeOf), offset % 2 ? { codec: 'gzip' } : {});
    }
    await expectLookups(0);
    expect(await partition.deleteBefore(22)).toBe(22);
    await partition.failOver();
    await expectLookups(22);
  });

  contract('gives the first of several records with the greatest time', {}, async (partition) => {
    const ms = partition.nowMs;
    await partition.send([ms, ms + 50, ms + 50]);
    for (let batch = 0; batch < 12; batch++) await partition.send([ms + (batch === 9 ? 50 : batch)]);
    expect(await partition.find(MAX_TIMESTAMP)).toMatchObject({ offset: 1, timestamp: ms + 50 });
  });

  contract("stamps the broker's time", { 'message.timestamp.type': 'LogAppendTime' }, async (partition) => {
    await partition.send([5]);
    await partition.cluster.advance(1000);
    const betweenMs = partition.nowMs - 500;
    await partition.send([5]);
    await partition.failOver();
    expect((await partition.find(betweenMs)).offset).toBe(1);
  });

  contract('tells where each epoch ends', {}, async (partition) => {
    const first = partition.leaderEpoch;
    await partition.write(9);
    await partition.failOver();
    const idle = partition.leaderEpoch;
    await partition.failOver();
    const second = partition.leaderEpoch;
    await partition.write(9);
    await partition.failOver();
    const last = partition.leaderEpoch;

    expect(await partition.endOfEpoch(first)).toEqual([first, 9]);
    // An epoch that wrote nothing need not be remembered.
    expect(await partition.endOfEpoch(idle)).toEqual([expect.toBeOneOf([first, idle]), 9]);
    expect(await partition.endOfEpoch(second)).toEqual([second, 18]);
    expect(await partition.endOfEpoch(last)).toEqual([last, 18]);
    expect(await partition.endOfEpoch(last + 1)).toEqual([-1, -1]);
    expect(await partition.find(EARLIEST)).toMatchObject({ offset: 0, leaderEpoch: first });
    expect(await partition.find(LATEST)).toMatchObject({ offset: 18, leaderEpoch: last });
    expect((await partition.fetch({ currentLeaderEpoch: second })).error).toBe('FENCED_LEADER_EPOCH');
    expect((await partition.fetch({ currentLeaderEpoch: last + 1 })).error).toBe('UNKNOWN_LEADER_EPOCH');
  });

  contract('deletes records before an offset, for good', {}, async (partition) => {
    await partition.write(15, 2);
    expect(await partition.deleteBefore(31)).toBe('OFFSET_OUT_OF_RANGE');
    expect(await partition.deleteBefore(17)).toBe(17);
    expect(await partition.deleteBefore(3)).toBe(17);
    await partition.failOver();
    expect((await partition.find(EARLIEST)).offset).toBe(17);
    expect((await partition.fetch({ offset: 16 })).error).toBe('OFFSET_OUT_OF_RANGE');
    expect(await partition.readFrom(17)).toEqual(partition.values(17));

    expect(await partition.deleteBefore(-1)).toBe(30);
    await partition.cluster.advance(2 * RETENTION_CHECK_MS);
    await partition.failOver();
    await partition.write(1);
    expect((await partition.find(EARLIEST)).offset).toBe(30);
    expect(await partition.readFrom(30)).toEqual(partition.values(30));
  });

  const IN_FIVES = { [storage.unitBytes]: 5 * BATCH_BYTES };

  contract(
    'expires old records, and at last all',
    { ...IN_FIVES, 'retention.ms': 10_000 },
    async (partition) => {
      await partition.write(20);
      await partition.cluster.advance(6000);
      await partition.write(10);
      expect((await partition.find(EARLIEST)).offset).toBe(0);
      await partition.cluster.advance(6000);
      const { offset: start } = await partition.find(EARLIEST);
      expect(start).toBeGreaterThan(15);
      expect(start).toBeLessThanOrEqual(20);
      expect(await partition.readFrom(start)).toEqual(partition.values(start));

      await partition.cluster.advance(6000);
      expect((await partition.find(EARLIEST)).offset).toBe(30);
      await partition.failOver();
      expect((await partition.fetch({ offset: 29 })).error).toBe('OFFSET_OUT_OF_RANGE');
      await partition.write(1);
    },
  );

  contract(
    'keeps its size, and little more',
    { ...IN_FIVES, 'retention.bytes': 12 * BATCH_BYTES },
    async (partition) => {
      await partition.write(43);
      await partition.cluster.advance(2 * RETENTION_CHECK_MS);
      const { offset: start } = await partition.find(EARLIEST);
      expect(43 - start).toBeGreaterThanOrEqual(12);
      expect(43 - start).toBeLessThan(12 + 5);
      expect(await partition.readFrom(start)).toEqual(partition.values(start));
    },
  );

  contract('begins anew when its topic is deleted and made again', {}, async (partition) => {
    const { cluster } = partition;
    await partition.write(10);
    await cluster.run(cluster.admin.deleteTopic(TOPIC));
    await cluster.topic(TOPIC, { settings: storage.topic });
    const again = new Subject(cluster);
    await again.write(2);
    expect(await again.readFrom(0)).toEqual(again.values());
  });
});
