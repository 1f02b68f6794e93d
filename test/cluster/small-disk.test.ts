// Real nodes, each on a file system of 24 MiB. Those are mounted in a user namespace, so Linux must allow one.
import { appendFileSync, mkdirSync, statfsSync } from 'node:fs';
import { Admin, Consumer, Producer } from '@lograft/client/node';
import { expect, onTestFailed, onTestFinished, test } from 'vitest';
import { Cluster, type ClusterNode, Subprocess, waitFor } from '../support/index.ts';

const RESERVE_BYTES = 4 * 1024 * 1024;
const VALUE = 'x'.repeat(200_000);

/** The file system lasts as long as the process that holds it, and so outlives the node's. */
async function mountUnder(node: ClusterNode) {
  mkdirSync(node.dataDirectory);
  const script = 'mount -t tmpfs -o size=24m tmpfs "$0" && echo mounted && exec cat';
  const holder = new Subprocess(['unshare', '-Urm', 'sh', '-c', script, node.dataDirectory]);
  onTestFinished(() => holder.signal('SIGKILL'));
  await holder.line((line) => line === 'mounted');
  const path = `/proc/${holder.pid}/root${node.dataDirectory}`;
  const enter = ['nsenter', '-U', '-m', '--preserve-credentials', '-t', String(holder.pid)] as const;
  return {
    start: () => node.start((command) => [...enter, ...command]),
    freeBytes: () => statfsSync(path).bavail * statfsSync(path).bsize,
    takeTheRest: () => expect(() => appendFileSync(`${path}/filler`, Buffer.alloc(25e6))).toThrow('ENOSPC'),
  };
}

test.runIf(process.env.LOGRAFT_TEST_FULL && process.platform === 'linux').for([1, 3])(
  'on %i full disks, reads, restarts and a deletion work, and writes resume',
  async (nodes) => {
    const settings = {
      'log.disk.reserve.bytes': RESERVE_BYTES,
      'bookie.disk.reserve.bytes': RESERVE_BYTES,
      'offsets.topic.num.partitions': 3,
      'group.initial.rebalance.delay.ms': 0,
    };
    const cluster = await Cluster.create({ nodes, storage: 'isr', settings });
    const disks = await Promise.all(cluster.nodes.map(mountUnder));
    const startAll = () => Promise.all(disks.map(({ start }) => start()));
    const { bootstrapServers } = cluster;
    const admin = new Admin({ bootstrapServers });
    const hasty = new Producer({ bootstrapServers, deliveryTimeoutMs: 4000, requestTimeoutMs: 3000 });
    const patient = new Producer({ bootstrapServers, deliveryTimeoutMs: 240_000 });
    onTestFinished(async () => {
      await Promise.all([admin, hasty, patient].map((client) => client.close()));
      await cluster.destroy();
    });
    onTestFailed(() => console.error(cluster.logTails()));

    async function keysIn(topic: string, count: number, groupId?: string) {
      const keys: string[] = [];
      const consumer = new Consumer({
        bootstrapServers,
        groupId,
        topics: [topic],
        autoOffsetReset: 'earliest',
      });
      for await (const { key } of consumer) if (keys.push(String(key)) === count) break;
      await consumer.close();
      return keys;
    }

    await startAll();
    await admin.createTopic({ name: 'flood' });
    await admin.createTopic({ name: 'kept' });
    await admin.createTopic({ name: 'striped', configs: { 'storage.mode': 'ledger' } });
    await hasty.send({ topic: 'striped', key: 'entry', value: 'x' });
    const acknowledged: string[] = [];
    const flooding = async () => {
      for (let count = 0; count < 200; count++) {
        await hasty.send({ topic: 'flood', key: String(count), value: VALUE });
        acknowledged.push(String(count));
      }
    };
    await expect(flooding()).rejects.toThrow(/room on their disks|disk/);
    expect(acknowledged.length).toBeGreaterThan(80);
    for (const { freeBytes } of disks) expect(freeBytes()).toBeGreaterThan(RESERVE_BYTES / 2);
    const waiting = patient.send({ topic: 'kept', key: 'waited', value: 'x' });

    // The cluster's first group, so even the topic for its offsets is made now.
    expect(await keysIn('flood', acknowledged.length, 'readers')).toEqual(acknowledged);
    expect(await admin.listGroupOffsets('readers')).toHaveLength(1);

    for (const end of ['kill', 'stop'] as const) {
      for (const { takeTheRest } of disks) takeTheRest();
      await Promise.all(cluster.nodes.map((node) => node[end]()));
      for (const { takeTheRest } of disks) takeTheRest();
      await startAll();
      expect(await keysIn('flood', acknowledged.length)).toEqual(acknowledged);
      expect(await keysIn('striped', 1)).toEqual(['entry']);
    }

    await admin.deleteTopic('flood');
    expect(await waiting).toMatchObject({ offset: 0 });
    await patient.send({ topic: 'striped', key: 'again', value: 'x' });
    await waitFor('health', async () => (await admin.describeHealth()).problems, {
      until: ({ length }) => length === 0,
    });
  },
);
