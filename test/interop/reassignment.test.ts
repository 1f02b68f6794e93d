// Kafka's reassign-partitions tool and our Admin move replicas. The full run demands the same of Apache Kafka.
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Admin, Producer } from '@lograft/client/node';
import { describe, expect, onTestFinished, test } from 'vitest';
import { createTopic, waitForIsr, waitForPartitions } from '../support/admin.ts';
import { waitFor } from '../support/index.ts';
import { partitionDirectory, storedDigest } from '../support/partition-files.ts';
import { useCluster } from '../support/use-cluster.ts';
import { runTools } from './admin-tools/index.ts';

const PRODUCTS = process.env.LOGRAFT_TEST_FULL ? (['lograft', 'kafka'] as const) : (['lograft'] as const);

describe.for(PRODUCTS)('on %s', async (product) => {
  const cluster = await useCluster({ product, nodes: 3 });
  const { bootstrapServers } = cluster;

  function newAdmin(): Admin {
    const admin = new Admin({ bootstrapServers });
    onTestFinished(() => admin.close());
    return admin;
  }

  const untilOn = (topic: string, ids: number[]) =>
    waitForPartitions(
      cluster,
      topic,
      `the replicas ${ids.join()}`,
      (each) => each.replicaNodes.join() === ids.join(),
    );

  const tools = (...commands: string[][]) =>
    runTools(commands.map((words) => [...words, '--bootstrap-server', bootstrapServers]));

  function fileOf(name: string, text: string): string {
    const path = join(cluster.node(1).dataDirectory, '..', name);
    writeFileSync(path, text);
    return path;
  }

  const withPlan = (plan: string, ...flags: string[]) => [
    'reassign',
    '--reassignment-json-file',
    plan,
    ...flags,
  ];
  const plansIn = (printed = '') => printed.match(/^\{"version".*$/gm) ?? [];

  test("Kafka's tool generates a plan, throttles, lists, cancels, verifies and rolls it back", async () => {
    const admin = newAdmin();
    await createTopic(cluster, 'moved', { assignment: [[1]] });
    const producer = new Producer({ bootstrapServers });
    // More than Kafka lets through before its throttle bites.
    for (let count = 0; count < 6; count++)
      await producer.send({ topic: 'moved', value: Buffer.alloc(900_000, count) });
    await producer.close();
    const digest = storedDigest(cluster.node(1), 'moved');
    const throttles = async () =>
      [...(await admin.describeConfigs({ topic: 'moved' })), ...(await admin.describeConfigs({ broker: 3 }))]
        .filter(({ name, source }) => name.includes('.throttled.') && source.startsWith('DYNAMIC'))
        .map(({ name, value }) => `${name}=${value}`)
        .sort();

    const planOf = (replicas: number[]) => ({
      version: 1,
      partitions: [{ topic: 'moved', partition: 0, replicas }],
    });
    const plan = fileOf('plan.json', JSON.stringify(planOf([3])));
    const topics = fileOf('topics.json', JSON.stringify({ version: 1, topics: [{ topic: 'moved' }] }));
    const [generated, unknown, started, listed, verified, repeated] = await tools(
      ['reassign', '--generate', '--topics-to-move-json-file', topics, '--broker-list', '3'],
      withPlan(fileOf('unknown.json', JSON.stringify(planOf([9]))), '--execute'),
      withPlan(plan, '--execute', '--throttle', '1'),
      ['reassign', '--list'],
      withPlan(plan, '--verify'),
      withPlan(plan, '--execute'),
    );
    expect(plansIn(generated).map((text) => JSON.parse(text) as unknown)).toMatchObject([
      planOf([1]),
      planOf([3]),
    ]);
    expect(unknown).toContain('Unknown broker id 9');
    expect(started).toContain('Successfully started partition reassignment for moved-0');
    expect(listed).toContain('moved-0: replicas: 3,1. adding: 3. removing: 1.');
    expect(verified).toContain('Reassignment of partition moved-0 is still in progress.');
    expect(repeated).toContain('Cannot execute because there is an existing partition assignment');
    expect(await throttles()).toEqual([
      'follower.replication.throttled.rate=1',
      'follower.replication.throttled.replicas=0:3',
      'leader.replication.throttled.rate=1',
      'leader.replication.throttled.replicas=0:1',
    ]);

    await untilOn('moved', [3, 1]);
    const [described, cancelled, idle, restarted] = await tools(
      ['topics', '--describe', '--topic', 'moved'],
      withPlan(plan, '--cancel'),
      ['reassign', '--list'],
      withPlan(plan, '--execute', '--throttle', '100000000'),
    );
    expect(described).toMatch(/ReplicationFactor: 1\s[^]*Adding Replicas: 3\s+Removing Replicas: 1/);
    expect(cancelled).toContain('Successfully cancelled partition reassignment for: moved-0');
    expect(idle).toContain('No partition reassignments found.');
    expect(restarted).toContain('Successfully started partition reassignment for moved-0');
    await untilOn('moved', [3]);
    expect(storedDigest(cluster.node(3), 'moved')).toBe(digest);
    await waitFor(
      'broker 1 to delete its copy',
      () => !existsSync(partitionDirectory(cluster.node(1), 'moved')),
    );

    // The plan for a rollback names the replica's directory.
    const [rollback = ''] = plansIn(started);
    expect(rollback).toContain(JSON.stringify(cluster.node(1).dataDirectory));
    const [complete, rolledBack] = await tools(
      withPlan(plan, '--verify'),
      withPlan(fileOf('rollback.json', rollback), '--execute'),
    );
    expect(complete).toContain('Reassignment of partition moved-0 is completed.');
    expect(rolledBack).toContain('Successfully started moving log directory');
    await untilOn('moved', [1]);
    expect(storedDigest(cluster.node(1), 'moved')).toBe(digest);
    expect(await throttles()).toEqual([]);
  });

  test('Admin starts, redirects and cancels a move that waits for a broker', async () => {
    const admin = newAdmin();
    const place = { topic: 'waiting', partition: 0 };
    await createTopic(cluster, place.topic, { assignment: [[1, 2]] });
    await cluster.node(3).stop();
    const reassign = (replicas: number[] | null, allowReplicationFactorChange = true) =>
      admin.alterPartitionReassignments([{ ...place, replicas }], { allowReplicationFactorChange }).then(
        () => admin.listPartitionReassignments([place]),
        (error: { code: string }) => error.code,
      );
    const moving = (replicas: number[], addingReplicas: number[], removingReplicas: number[]) => [
      { ...place, replicas, addingReplicas, removingReplicas },
    ];

    expect(await reassign([1, 9])).toBe('INVALID_REPLICA_ASSIGNMENT');
    expect(await reassign([1, 2, 3], false)).toBe('INVALID_REPLICATION_FACTOR');
    expect(await reassign([3, 2], false)).toEqual(moving([3, 2, 1], [3], [1]));
    expect(await reassign([3, 2], false)).toEqual(moving([3, 2, 1], [3], [1]));
    expect(await reassign([3])).toEqual(moving([3, 1, 2], [3], [1, 2]));
    expect(await reassign([2, 3])).toEqual(moving([2, 3, 1], [3], [1]));
    expect(await reassign(null)).toEqual([]);
    await untilOn(place.topic, product === 'kafka' ? [2, 1] : [1, 2]);
    expect(await reassign(null)).toBe('NO_REASSIGNMENT_IN_PROGRESS');
    expect(await reassign([2])).toEqual([]);
    await waitForIsr(cluster, place.topic, [2]);

    expect(await reassign([3, 2])).toEqual(moving([3, 2], [3], []));
    await cluster.startAll();
    await waitForIsr(cluster, place.topic, [2, 3]);
    expect(await admin.listPartitionReassignments()).toEqual([]);
  });
});
