import { Admin, Producer } from '@lograft/client/node';
import { afterAll, expect, test } from 'vitest';
import { createTopic } from '../support/admin.ts';
import { waitFor } from '../support/index.ts';
import { httpGet, nodesWithHttp, scrapeAll } from '../support/metrics.ts';
import { useCluster } from '../support/use-cluster.ts';
import { batchOf, fetch, produce } from './requests.fixture.ts';

const { nodes, urls } = await nodesWithHttp(3);
const cluster = await useCluster({ nodes, settings: { 'offsets.topic.num.partitions': 1 } });
const admin = new Admin({ bootstrapServers: cluster.bootstrapServers });
afterAll(() => admin.close());

test('traffic, errors and offsets are those that the clients saw', async () => {
  for (const path of ['/health', '/ready'])
    expect(await httpGet(urls[0] + path)).toMatchObject({ status: 200, body: 'ok\n' });
  await createTopic(cluster, 'counted', { assignment: [[2, 1, 3]] });
  const batch = batchOf(['a', 'b', 'c']);
  await produce(cluster.node(2), 'counted', batch);
  await produce(cluster.node(2), 'counted', batch);
  await produce(cluster.node(1), 'counted', batch);
  await fetch(cluster.node(2), 'counted', 3);

  const all = await scrapeAll(urls);
  const onLeader = (name: string) => all.values(`lograft_${name}`, { topic: 'counted', node_id: 2 });
  expect(onLeader('topic_produced_records_total')).toEqual([6]);
  expect(onLeader('topic_produced_bytes_total')).toEqual([2 * batch.length]);
  expect(onLeader('topic_fetched_bytes_total')).toEqual([batch.length]);
  expect(onLeader('topic_size_bytes')).toEqual([2 * batch.length]);
  expect(onLeader('partition_in_sync_replicas')).toEqual([3]);
  expect(all.values('lograft_produced_records_total')).toEqual([0, 6, 0]);
  expect(all.values('lograft_partition_high_watermark', { topic: 'counted' })).toEqual([6]);
  expect(all.values('lograft_partition_log_end_offset', { topic: 'counted' })).toEqual([6, 6, 6]);
  expect(all.values('lograft_request_duration_seconds_count', { api: 'Produce' })).toEqual([1, 2]);
  expect(all.series.filter(({ labels }) => labels.api === 'Produce' && labels.error)).toMatchObject([
    { labels: { node_id: '1', error: 'NOT_LEADER_OR_FOLLOWER' }, value: 1 },
  ]);
  expect(all.sum('lograft_raft_is_leader')).toBe(1);
});

test("a group's lag is the age of its next record, whichever broker has that", async ({ onTestFinished }) => {
  const [topic, group] = ['lagged', 'a "slow"\\\ngroup'];
  await createTopic(cluster, topic, { assignment: [[1], [2], [3]] });
  const producer = new Producer({ bootstrapServers: cluster.bootstrapServers, compression: 'gzip' });
  onTestFinished(() => producer.close());
  const startMs = Date.now();
  const hoursAgo = [
    [9, 5, 1],
    [8, 4, 1],
    [7, 3, 1],
  ];
  await producer.sendMany(
    hoursAgo.flatMap((ages, partition) =>
      ages.map((age) => ({ topic, partition, value: 'v', timestamp: startMs - age * 3_600_000 })),
    ),
  );
  async function lagAt(...offsets: number[]) {
    await admin.alterGroupOffsets(
      group,
      offsets.map((offset, partition) => ({ topic, partition, offset })),
    );
    return lag();
  }
  async function lag() {
    const all = await scrapeAll(urls);
    const [records, seconds, unknown] = ['records', 'seconds', 'unknown_partitions'].map((name) =>
      all.sum(`lograft_group_lag_${name}`, { group, topic }),
    );
    return { records, hours: seconds && Math.floor(seconds / 3600), unknown };
  }

  expect(await lagAt(1, 3, 3)).toEqual({ records: 2, hours: 5, unknown: 0 });
  expect(await lagAt(2, 1, 2)).toEqual({ records: 4, hours: 4, unknown: 0 });
  expect(await lagAt(3, 3, 3)).toEqual({ records: 0, hours: 0, unknown: 0 });
  expect(await lagAt(3, 3, 0)).toEqual({ records: 3, hours: 7, unknown: 0 });
  await admin.deleteRecords([{ topic, partition: 2, offset: 1 }]);
  expect(await lag()).toEqual({ records: 3, hours: 3, unknown: 0 });

  await admin.deleteTopic(topic);
  await waitFor('the series to go', async () => !(await scrapeAll(urls)).named('topic').includes(topic));
});
