import { readdirSync } from 'node:fs';
import { DescribeCluster, DescribeQuorum, Metadata, METADATA_TOPIC } from '@lograft/protocol';
import { expect, test } from 'vitest';
import { activeControllerId, createTopic, only, waitForIsr } from '../support/admin.ts';
import { waitFor } from '../support/index.ts';
import { ask } from '../support/raw-connection.ts';
import { useCluster } from '../support/use-cluster.ts';
import { batchOf, fetch, produce, valuesIn } from './requests.fixture.ts';

const CONTROLLER_IDS = [1, 2, 3];
/** Neighbours share a rack, so placement that ignored racks would put both copies in one. */
const RACKS: Record<number, string> = { 4: 'east', 5: 'east', 6: 'west', 7: 'west' };

const cluster = await useCluster({
  nodes: [
    ...CONTROLLER_IDS.map(() => ({ roles: ['controller'] as const })),
    ...Object.values(RACKS).map((rack) => ({
      roles: ['broker'] as const,
      settings: { 'broker.rack': rack },
    })),
  ],
  settings: { 'auto.create.topics.enable': false },
});
const broker = cluster.node(4);

test('clients see the brokers with their racks, and no controller', async () => {
  const { brokers, controllerId } = await waitFor(
    'four brokers',
    () => ask(broker, Metadata, 12, { topics: [] }),
    { until: (reply) => reply.brokers.length >= 4 },
  );
  expect(Object.fromEntries(brokers.map(({ nodeId, rack }) => [nodeId, rack]))).toEqual(RACKS);
  expect(RACKS).toHaveProperty(`${controllerId}`);

  const described = await ask(broker, DescribeCluster, 2, { includeClusterAuthorizedOperations: false });
  expect(Object.fromEntries(described.brokers.map(({ brokerId, rack }) => [brokerId, rack]))).toEqual(RACKS);
});

test('controllers vote and brokers only observe', async () => {
  const request = { topics: [{ topicName: METADATA_TOPIC, partitions: [{ partitionIndex: 0 }] }] };
  const { topics } = await ask(broker, DescribeQuorum, 2, request);
  const { currentVoters, observers } = only(only(topics).partitions);
  expect(new Set(currentVoters.map(({ replicaId }) => replicaId))).toEqual(new Set(CONTROLLER_IDS));
  expect(new Set(observers.map(({ replicaId }) => replicaId))).toEqual(new Set([4, 5, 6, 7]));
});

test('every partition spans both racks, the lead is shared evenly, and controllers store none', async () => {
  const partitions = await createTopic(cluster, 'spread', { partitions: 8, replicationFactor: 2 });
  for (const { replicaNodes } of partitions) {
    expect(new Set(replicaNodes.map((id) => RACKS[id]))).toEqual(new Set(['east', 'west']));
  }
  const leaders = partitions.map(({ leaderId }) => leaderId);
  expect(leaders.sort((a, b) => a - b)).toEqual([4, 4, 5, 5, 6, 6, 7, 7]);
  for (const id of CONTROLLER_IDS) {
    expect(readdirSync(cluster.node(id).dataDirectory).join()).not.toContain('spread');
  }
});

test('Metadata creates no topic where the brokers forbid it', async () => {
  const request = { topics: [{ name: 'unwanted' }], allowAutoTopicCreation: true };
  await ask(broker, Metadata, 12, request);
  await createTopic(cluster, 'wanted', {});
  expect(only((await ask(broker, Metadata, 12, request)).topics).errorCode).toBe(3);
});

test('another controller takes over, and replaces a leader that dies after it', async () => {
  await createTopic(cluster, 'orders', { assignment: [[5, 6, 4]] });
  await produce(cluster.node(5), 'orders', batchOf(['before']));
  await cluster.node(await activeControllerId(cluster)).kill();
  await cluster.node(5).kill();

  expect(only(await waitForIsr(cluster, 'orders', [4, 6])).leaderId).toBe(6);
  expect((await produce(cluster.node(6), 'orders', batchOf(['after']))).error).toBe('NONE');
  expect(valuesIn((await fetch(cluster.node(6), 'orders', 0)).records)).toEqual(['before', 'after']);
});

test('records still flow while every controller is down', async () => {
  await createTopic(cluster, 'headless', { assignment: [[4, 6, 7]] });
  await Promise.all(CONTROLLER_IDS.map((id) => cluster.node(id).kill()));

  expect((await produce(broker, 'headless', batchOf(['a']))).error).toBe('NONE');
  expect(valuesIn((await fetch(broker, 'headless', 0)).records)).toEqual(['a']);

  await cluster.startAll();
  await activeControllerId(cluster);
  await createTopic(cluster, 'resumed', {});
});
