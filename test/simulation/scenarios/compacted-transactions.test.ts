// Compaction settles transactions, and no replica or reader may be misled by what it removes.
import { buildBatch, Produce } from '@lograft/protocol';
import { expect } from 'vitest';
import { stable, UNVERIFIED, Writer } from './partition-transactions.fixture.ts';
import {
  compact,
  COMPACTED,
  handLeadToSecond,
  recoverAll,
  story,
  TOPIC,
  write,
} from './replication.fixture.ts';

const SETTING = { ...COMPACTED, settings: { ...COMPACTED.settings, ...UNVERIFIED } };

story('neither an open nor an aborted value replaces a committed one', SETTING, async (cluster, a, b, c) => {
  const writer = new Writer(cluster);
  await writer.write('k=1', 'commit', 'k=2');
  await compact(cluster, a, b, c);
  expect(a.values(TOPIC)).toEqual(['k=1', 'commit', 'k=2']);

  await writer.write('abort');
  await compact(cluster, a, b, c);
  expect(a.values(TOPIC)).toEqual(['k=1']);
  expect(await stable(cluster)).toEqual({ values: ['k=1'], lastStableOffset: 4 });
});

story(
  "a record with a marker's key neither deletes a marker nor is deleted by one",
  { ...SETTING, topic: { ...SETTING.topic, 'delete.retention.ms': 1e9 } },
  async (cluster, a, b, c) => {
    const writer = new Writer(cluster);
    await writer.write('k=1', 'commit');
    const records = buildBatch([
      {
        key: Buffer.of(0, 0, 0, 1),
        value: Buffer.from('lookalike'),
        timestamp: cluster.client.host.clock.wallMs(),
      },
    ]);
    const topicData = [{ name: TOPIC, partitionData: [{ index: 0, records }] }];
    await cluster.run(cluster.client.ask(a, Produce, 11, { acks: -1, timeoutMs: 1000, topicData }));
    await writer.write('k=2', 'commit');
    await compact(cluster, a, b, c);
    expect(a.values(TOPIC)).toEqual(['commit', 'lookalike', 'k=2', 'commit']);
  },
);

story(
  'markers stay until a replica that was away has learnt from them',
  SETTING,
  async (cluster, a, b, c) => {
    const [kept, dropped] = [new Writer(cluster, 1000n), new Writer(cluster, 1001n)];
    await kept.write('kept=1');
    await dropped.write('dropped=1');
    await cluster.stop(b, { handOver: true });
    await kept.write('commit', 'dropped=2', 'abort');
    await dropped.write('abort', 'kept=2', 'commit');
    await compact(cluster, a, c);
    expect(a.values(TOPIC)).toEqual(['commit', 'abort', 'abort', 'kept=2', 'commit']);

    await recoverAll(cluster);
    await handLeadToSecond(cluster);
    expect(await stable(cluster)).toEqual({ values: ['kept=1', 'kept=2'], lastStableOffset: 8 });
    await compact(cluster, a, b, c);
    expect([a, b, c].map((node) => node.values(TOPIC))).toEqual([['kept=2'], ['kept=2'], ['kept=2']]);
  },
);

story(
  'a replica that copies a log without its markers has nothing open, and knows the producer',
  SETTING,
  async (cluster, a, b, c) => {
    const writer = new Writer(cluster);
    await writer.write('k=1', 'commit', 'k=2', 'abort');
    await write(cluster, 'other=1');
    await compact(cluster, a, b, c);
    b.wipe();
    await recoverAll(cluster);
    await handLeadToSecond(cluster);

    const retry = {
      transactionalId: 'id',
      producerId: 1000n,
      producerEpoch: 0,
      isTransactional: true,
      baseSequence: 0,
    };
    expect(await cluster.produce(TOPIC, 'k=1', retry)).toEqual({ error: 'NONE', offset: 0 });
    await writer.write('k=3', 'abort');
    expect(await stable(cluster)).toEqual({ values: ['k=1', 'other=1'], lastStableOffset: 7 });
  },
);

story(
  'a recovery from old snapshots does not bring back a transaction whose marker has gone',
  {
    // A producer that is remembered would keep its marker's header, and so would the end of a segment.
    settings: {
      ...SETTING.settings,
      'producer.id.expiration.ms': 1,
      'replica.high.watermark.checkpoint.interval.ms': 500,
    },
    topic: { ...SETTING.topic, 'cleanup.policy': 'compact,delete', 'internal.segment.bytes': 200 },
  },
  async (cluster, a, b, c) => {
    const writer = new Writer(cluster);
    await writer.write('k=1', 'k=2');
    await compact(cluster, a, b, c);
    expect((await cluster.run(cluster.client.deleteRecords(a, TOPIC, 1))).error).toBe('NONE');
    await writer.write('abort');
    await write(cluster, 'other=1');
    await compact(cluster, a, b, c);
    expect(a.batches(TOPIC).some(({ header }) => header.isControl)).toBe(false);

    // Each start goes by an older checkpoint, and the last by the snapshot at the log's start.
    for (const count of [1, Infinity]) {
      for (const node of [a, b, c]) {
        node.kill();
        for (const path of node.files(`${TOPIC}-0`, '.checkpoint').sort().slice(-count))
          node.machine.disk.remove(path);
      }
      await recoverAll(cluster);
      expect(await stable(cluster, 1)).toEqual({ values: ['other=1'], lastStableOffset: 4 });
    }
  },
);
