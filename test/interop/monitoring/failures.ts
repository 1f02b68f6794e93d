import { Admin, Producer } from '@lograft/client/node';
import { expect, onTestFinished, test } from 'vitest';
import { batchOf, produce } from '../../cluster/requests.fixture.ts';
import { createTopic } from '../../support/admin.ts';
import { coordinatorOf } from '../../support/groups.ts';
import { Cluster, waitFor } from '../../support/index.ts';
import { httpGet, nodesWithHttp, scrape, scrapeAll } from '../../support/metrics.ts';
import { useCluster } from '../../support/use-cluster.ts';
import { commitOffset } from './commit.ts';

export async function failureCases(): Promise<void> {
  const { nodes, urls, urlOf } = await nodesWithHttp(3);
  const cluster = await useCluster({
    nodes,
    storage: 'isr',
    settings: { 'offsets.topic.num.partitions': 1 },
  });
  const { bootstrapServers } = cluster;

  function deleteTopic(topic: string): Promise<void> {
    const admin = new Admin({ bootstrapServers });
    return admin.deleteTopic(topic).finally(() => admin.close());
  }

  /** Waits until a node gives these sums, by the names of the metrics without `lograft_`. */
  async function expectSums(
    nodeId: number,
    sums: Record<string, number | undefined>,
    labels = {},
  ): Promise<void> {
    const observe = async () => {
      const seen = await scrape(urlOf(nodeId));
      return Object.fromEntries(Object.keys(sums).map((name) => [name, seen.sum(`lograft_${name}`, labels)]));
    };
    await expect.poll(observe, { timeout: 60_000 }).toEqual(sums);
  }

  test.for(['isr', 'ledger'])(
    '%s: markers and aborted records do not make a group seem ever later',
    async (mode) => {
      const topic = `transactional-${mode}`;
      await createTopic(cluster, topic, { partitions: 1, configs: { 'storage.mode': mode } });
      const producer = new Producer({ bootstrapServers, transactionalId: topic });
      onTestFinished(() => producer.close());
      const write = (timestamp: number, outcome: 'commit' | 'abort') =>
        producer.transaction(async (transaction) => {
          await transaction.send({ topic, value: 'v', timestamp });
          if (outcome === 'abort') throw new Error('on purpose');
        });
      await write(1000, 'commit');
      await expect(write(2000, 'abort')).rejects.toThrow('on purpose');
      await commitOffset(cluster, topic, topic, 1);
      const { id } = await coordinatorOf(cluster, topic);
      await expectSums(
        id,
        { group_lag_records: 3, group_lag_seconds: 0, group_lag_unknown_partitions: 0 },
        { topic },
      );

      await write(Date.now() - 3_600_000, 'commit');
      await expectSums(id, { group_lag_records: 5 }, { topic });
      expect(Math.floor((await scrapeAll(urls)).sum('lograft_group_lag_seconds', { topic })! / 3600)).toBe(1);
      await deleteTopic(topic);
    },
  );

  test("under LogAppendTime, a producer's own times do not count", async () => {
    const topic = 'stamped';
    await createTopic(cluster, topic, {
      partitions: 1,
      configs: { 'message.timestamp.type': 'LogAppendTime' },
    });
    const producer = new Producer({ bootstrapServers });
    await producer.send({ topic, value: 'v', timestamp: 1000 }).finally(() => producer.close());
    await commitOffset(cluster, topic, topic, 0);
    expect((await scrapeAll(urls)).sum('lograft_group_lag_seconds', { topic })).toBeLessThan(3600);
    await deleteTopic(topic);
  });

  test('a node that is short of space says so, and stays ready for readers', async () => {
    const own = await nodesWithHttp(1);
    const full = await Cluster.start({ nodes: own.nodes, settings: { 'log.disk.reserve.bytes': 2 ** 52 } });
    onTestFinished(() => full.destroy());
    const seen = await scrape(own.urlOf(1));
    expect([seen.sum('lograft_disk_full'), seen.sum('lograft_ready')]).toEqual([1, 1]);
    expect(seen.sum('lograft_disk_free_bytes')).toBeLessThan(seen.sum('lograft_disk_capacity_bytes')!);
    expect((await scrapeAll(urls)).values('lograft_disk_full')).toEqual([0, 0, 0]);
  });

  test('the counts follow the loss of one node, and readiness that of the quorum', async () => {
    const watcher = await coordinatorOf(cluster, 'g');
    const [first, second] = cluster.nodes.filter((node) => node !== watcher);
    const lost = first!.id;
    await createTopic(cluster, 'lone', { assignment: [[lost], [watcher.id]] });
    await createTopic(cluster, 'strict', {
      assignment: [[watcher.id, lost]],
      configs: { 'min.insync.replicas': 2 },
    });
    const [striped] = await createTopic(cluster, 'striped', {
      partitions: 1,
      configs: { 'storage.mode': 'ledger' },
    });
    await produce(cluster.node(striped!.leaderId), 'striped', batchOf(['a']));
    await produce(first!, 'lone', batchOf(['a', 'b']));
    await produce(watcher, 'lone', batchOf(['a']), { partition: 1 });
    await commitOffset(cluster, 'g', 'lone', 0, 2);
    const healthy = {
      cluster_broker_live: 3,
      cluster_bookie_writable: 3,
      cluster_offline_partitions: 0,
      cluster_under_min_isr_partitions: 0,
      cluster_under_replicated_partitions: 0,
      cluster_under_replicated_ledgers: 0,
      group_lag_records: 3,
      group_lag_unknown_partitions: 0,
    };
    await expectSums(watcher.id, healthy);

    await first!.kill();
    await expectSums(watcher.id, {
      cluster_broker_live: 2,
      cluster_bookie_writable: 2,
      cluster_offline_partitions: 1,
      cluster_under_min_isr_partitions: 1,
      group_lag_records: 1,
      group_lag_unknown_partitions: 1,
    });
    const degraded = await scrape(urlOf(watcher.id));
    expect(degraded.sum('lograft_cluster_under_replicated_partitions')).toBeGreaterThan(1);
    expect(degraded.sum('lograft_cluster_under_replicated_ledgers')).toBeGreaterThan(0);

    await second!.kill();
    await expectSums(watcher.id, { ready: 0, raft_has_leader: 0, cluster_broker_live: undefined });
    expect(await httpGet(`${urlOf(watcher.id)}/ready`)).toMatchObject({
      status: 503,
      body: `Node ${watcher.id} knows of no controller.\n`,
    });
    expect((await httpGet(`${urlOf(watcher.id)}/health`)).status).toBe(200);

    await cluster.startAll();
    await expectSums((await coordinatorOf(cluster, 'g')).id, {
      ready: 1,
      cluster_broker_live: 3,
      cluster_offline_partitions: 0,
    });
  });

  test.runIf(process.env.LOGRAFT_TEST_FULL)(
    'a frozen leader costs a scrape only the lag that depends on it',
    async () => {
      const watcher = await coordinatorOf(cluster, 'h');
      const frozen = cluster.nodes.find((node) => node !== watcher)!;
      await createTopic(cluster, 'frozen', { assignment: [[frozen.id], [watcher.id]] });
      await commitOffset(cluster, 'h', 'frozen', 0, 2);
      frozen.pause();
      onTestFinished(() => frozen.resume());
      const seen = await scrape(urlOf(watcher.id));
      expect(seen.sum('lograft_group_lag_unknown_partitions', { group: 'h' })).toBe(1);
      expect(seen.sum('lograft_group_lag_records', { group: 'h' })).toBe(0);
    },
  );

  test.runIf(process.env.LOGRAFT_TEST_FULL)(
    'a node that waits for its quorum is healthy but not ready',
    async () => {
      await cluster.killAll();
      const starting = cluster.node(1).start();
      await waitFor('an answer', async () => (await httpGet(`${urlOf(1)}/health`)).status === 200);
      expect((await httpGet(`${urlOf(1)}/ready`)).status).toBe(503);
      await expectSums(1, { ready: 0, raft_has_leader: 0 });
      await Promise.all([starting, cluster.startAll()]);
      await expectSums(1, { ready: 1 });
    },
  );
}
