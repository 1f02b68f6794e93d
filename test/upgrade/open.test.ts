// Every release must open the data of every earlier format version, and find all this in it.
import { OFFSETS_TOPIC, TRANSACTIONS_TOPIC } from '@lograft/coordinator';
import { beforeAll, describe, expect, test } from 'vitest';
import type { Cluster } from '../simulation/cluster.ts';
import { RawClient } from '../simulation/raw-client.ts';
import { TransactionalEpoch } from '../simulation/raw-transactions.ts';
import { ALICE, clusterOn, filesOf, readStored, storedVersions } from './stored-cluster.ts';

/** What a `read_committed` consumer gets from the start, as `offset:value`. */
async function contentsOf(cluster: Cluster, topic: string): Promise<string> {
  const [start] = await cluster.run(cluster.admin.listOffsets(topic, 'earliest'));
  const found: string[] = [];
  for (let { offset } = start!; ;) {
    const fetched = await cluster.fetch(topic, { offset, isolationLevel: 'read_committed' });
    expect(fetched.error).toBe('NONE');
    if (fetched.nextOffset === offset) return found.join(' ');
    for (const record of fetched.records) found.push(`${record.offset}:${record.value}`);
    offset = fetched.nextOffset;
  }
}

// The tests run in order, on one cluster.
describe.each(storedVersions())('the data of format version %i', (version) => {
  const cluster = clusterOn(readStored(version));
  const { admin, client } = cluster;
  const offsetsOf = async (groupId: string) =>
    (await cluster.run(admin.listGroupOffsets(groupId))).map(({ offset }) => offset);

  beforeAll(async () => {
    await cluster.start(...cluster.voters);
    await cluster.settle();
  });

  test('has its records, less those that were deleted, compacted or aborted', async () => {
    const expected = {
      events: '3:e3 4:e4',
      moved: '0:m0 1:m1',
      moving: '0:v0 1:v1',
      orders: '3:o3 4:o4 5:o5',
      payments: '0:to-commit',
      prices: '1:b=1 2:a=2 3:c=1 4:b=2 5:a=3 6:c=2 7:d=1',
      trimmed: '3:t3',
    };
    const topics = (await cluster.run(admin.listTopics())).filter((name) => !name.startsWith('__'));
    const found: Record<string, string> = {};
    for (const topic of topics) found[topic] = await contentsOf(cluster, topic);
    expect(found).toEqual(expected);
  });

  test('has its settings', async () => {
    const valueOf = async (resource: Parameters<typeof admin.describeConfigs>[0], name: string) =>
      (await cluster.run(admin.describeConfigs(resource))).find((entry) => entry.name === name)?.value;
    expect(await valueOf({ topic: 'orders' }, 'retention.ms')).toBe('-1');
    expect(await valueOf({ topic: 'prices' }, 'cleanup.policy')).toBe('compact');
    expect(await valueOf({ broker: 'default' }, 'message.max.bytes')).toBe('500000');
    expect(await valueOf({ groupId: 'audit' }, 'consumer.session.timeout.ms')).toBe('60000');
  });

  test('has its users and their rights', async () => {
    const alice = new RawClient(client.host, ALICE);
    const leader = cluster.leader('orders');
    expect((await cluster.run(alice.fetch(leader, 'orders', { offset: 5 }))).values).toEqual(['o5']);
    expect((await cluster.run(alice.produce(leader, 'orders', ['no']))).error).toBe(
      'TOPIC_AUTHORIZATION_FAILED',
    );
  });

  test('has its groups, with their members, offsets and history', async () => {
    expect(await offsetsOf('billing')).toEqual([4]);
    expect(await cluster.run(admin.describeGroup('billing'))).toMatchObject({
      state: 'Stable',
      members: [{}],
    });
    expect(await cluster.run(admin.describeGroupHistory('billing'))).toHaveLength(1);
    expect(await cluster.run(admin.describeGroup('audit'))).toMatchObject({
      members: [{ memberId: 'auditor', assignment: [{ topic: 'orders', partition: 0 }] }],
    });
  });

  test("knows a producer's retry, and gives no producer id again", async () => {
    const [known] = await cluster.run(admin.describeProducers([{ topic: 'orders', partition: 0 }]));
    const retry = { producerId: BigInt(known!.producerId), producerEpoch: 0, baseSequence: 0 };
    expect(await cluster.produce('orders', 'o5', retry)).toEqual({ error: 'NONE', offset: 5 });
    const fresh = await cluster.run(client.newProducer(cluster.node(1)));
    expect(fresh!.producerId).toBeGreaterThan(retry.producerId);
  });

  test('can commit its open transaction', async () => {
    const { producerId, producerEpoch, state } = await cluster.run(admin.describeTransaction('payer'));
    expect(state).toBe('Ongoing');
    const producer = { transactionalId: 'payer', producerId: BigInt(producerId), producerEpoch };
    const ending = new TransactionalEpoch('newer', producer).end(
      client,
      cluster.leader(TRANSACTIONS_TOPIC),
      'commit',
    );
    expect((await cluster.run(ending)).error).toBe('NONE');
    await cluster.advance(500);
    expect(await contentsOf(cluster, 'payments')).toBe('0:to-commit 4:open');
    expect(await offsetsOf('settlement')).toEqual([5]);
  });

  test('finishes the reassignment, the deletions and the compaction that were under way', async () => {
    expect(await cluster.run(admin.listPartitionReassignments())).toMatchObject([
      { topic: 'moving', addingReplicas: [3], removingReplicas: [1] },
    ]);
    await cluster.start();
    await cluster.until(() => cluster.state('moving').leader === 3);
    await cluster.settle();
    await cluster.advance(1000);
    expect(await contentsOf(cluster, 'moving')).toBe('0:v0 1:v1');
    expect(cluster.node(3).values('trimmed')).toEqual(['t3']);
    expect(cluster.node(2).values('prices')).toEqual(['a=2', 'c=1', 'b=2', 'a=3', 'c=2', 'd=1']);
    expect(
      [...filesOf(cluster).keys()].filter((path) => /\.(swap|cleaned|restart|deleted)/.test(path)),
    ).toEqual([]);
  });

  test('needed no repair, and takes writes', async () => {
    const complaints = cluster.world.trace.lines.filter(({ level }) => level === 'warn' || level === 'error');
    expect(complaints.map(({ message }) => message)).toEqual([expect.stringMatching(/^Denied Produce/)]);
    const { nodes, problems } = await cluster.run(admin.describeHealth());
    expect(nodes.map(({ id }) => id)).toEqual([1, 2, 3, 101]);
    expect(problems).toEqual([]);
    expect(cluster.isr(OFFSETS_TOPIC)).toEqual([1, 2, 3]);
    // One node began with a snapshot, and the others with the whole log.
    expect(new Set(cluster.nodes.map(({ image }) => image!.snapshot().toString('hex'))).size).toBe(1);
    expect(await cluster.produce('orders', 'o6')).toEqual({ error: 'NONE', offset: 6 });
    expect(await cluster.produce('events', 'e5')).toEqual({ error: 'NONE', offset: 5 });
  });
});
