// A short life of a simulated cluster, which leaves every kind of file and record behind. `open.test.ts` says what
// must be found in them afterwards.
import assert from 'node:assert/strict';
import { OFFSETS_TOPIC, TRANSACTIONS_TOPIC } from '@lograft/coordinator';
import {
  type Api,
  ConsumerGroupHeartbeat,
  JoinGroup,
  type RequestInput,
  SyncGroup,
  TxnOffsetCommit,
} from '@lograft/protocol';
import { Cluster } from '../simulation/cluster.ts';
import type { ProduceOptions } from '../simulation/raw-client.ts';
import { TransactionalEpoch } from '../simulation/raw-transactions.ts';
import { ALICE, type Files, filesOf, SHAPE } from './stored-cluster.ts';

/** Two batches to a segment, and an index entry for the second. */
const SMALL_SEGMENTS = { 'internal.segment.bytes': 200, 'index.interval.bytes': 1 };
/** So that node 1, which stops cleanly, is the one to lead again. */
const BOTH = { 'min.insync.replicas': 2 };
const LONG_MS = 900_000;

export async function liveALife(): Promise<Files> {
  const cluster = new Cluster({ ...SHAPE, brokers: 4 });
  await cluster.start();
  await changeNodes(cluster);
  await administer(cluster);
  await fillLogs(cluster);
  await fillLedgers(cluster);
  await formGroups(cluster);
  await transact(cluster);
  await interruptFollower(cluster);
  await interruptCompaction(cluster);
  for (const node of cluster.nodes) if (node.run !== undefined) node.beginStop();
  await cluster.until(() => cluster.nodes.every(({ run }) => run === undefined));
  return filesOf(cluster);
}

async function write(cluster: Cluster, topic: string, values: string, options?: ProduceOptions) {
  for (const value of values.split(' '))
    assert.equal((await cluster.produce(topic, value, options)).error, 'NONE', `writing ${value}`);
}

/** A broker leaves for good, and a voter is replaced. */
async function changeNodes(cluster: Cluster) {
  const [voter, leaver] = [cluster.node(2), cluster.node(4)];
  await cluster.stop(leaver, { handOver: true });
  await cluster.run(cluster.admin.unregisterBroker(leaver.id));
  leaver.wipe();
  voter.wipe();
  await cluster.start(voter);
  await cluster.until(() => cluster.logged(/The voters changed/).length >= 6);
  await cluster.settle();
}

async function administer(cluster: Cluster) {
  const { admin } = cluster;
  const principal = `User:${ALICE.username}`;
  const acl = { resourceType: 'TOPIC', resourceName: 'orders', principal } as const;
  await cluster.topic('orders', { replicas: [1, 2], settings: { ...SMALL_SEGMENTS, ...BOTH } });
  await cluster.run(admin.setUserPassword(ALICE.username, ALICE.password));
  await cluster.run(
    admin.createAcls((['READ', 'WRITE'] as const).map((operation) => ({ ...acl, operation }))),
  );
  await cluster.run(admin.deleteAcls([{ operation: 'WRITE' }]));
  await cluster.run(admin.alterConfigs({ topic: 'orders' }, { 'retention.ms': -1 }));
  await cluster.run(admin.alterConfigs({ broker: 'default' }, { 'message.max.bytes': 500_000 }));
  await cluster.run(admin.alterConfigs({ groupId: 'audit' }, { 'consumer.session.timeout.ms': 60_000 }));
}

async function fillLogs(cluster: Cluster) {
  const producer = await cluster.run(cluster.client.newProducer(cluster.node(1)));
  await write(cluster, 'orders', 'o0 o1 o2 o3 o4');
  await write(cluster, 'orders', 'o5', { ...producer, baseSequence: 0 });
  await cluster.run(cluster.admin.deleteRecords([{ topic: 'orders', partition: 0, offset: 3 }]));

  await cluster.topic('moved', { replicas: [2] });
  await write(cluster, 'moved', 'm0 m1');
  await reassign(cluster, 'moved', 1);
  await cluster.until(() => cluster.state('moved').leader === 1);

  const settings = {
    ...SMALL_SEGMENTS,
    ...BOTH,
    'cleanup.policy': 'compact',
    'min.cleanable.dirty.ratio': 0,
  };
  await cluster.topic('prices', { replicas: [2, 1], settings });
  await write(cluster, 'prices', 'a=1 b=1 a=2 c=1 b=2');
  await cluster.settle();
  for (const { run } of cluster.bookies) await cluster.run(run!.node!.broker!.cleanUp());
}

/** A ledger that is deleted, one that a new owner has fenced, and an open one. */
async function fillLedgers(cluster: Cluster) {
  const place = { topic: 'events', partition: 0 };
  await cluster.ledgerTopic('events', { quorums: [2, 2, 2], owner: 1 });
  await write(cluster, 'events', 'e0 e1');
  await cluster.run(cluster.admin.sealLedgers('events'));
  await write(cluster, 'events', 'e2 e3');
  await cluster.run(cluster.admin.movePartition(place, 2));
  await cluster.settle();
  await cluster.run(cluster.admin.deleteRecords([{ ...place, offset: 3 }]));
  await write(cluster, 'events', 'e4');
}

async function askGroups<A extends Api>(cluster: Cluster, api: A, version: number, request: RequestInput<A>) {
  return (await cluster.run(cluster.client.ask(cluster.leader(OFFSETS_TOPIC), api, version, request)))!;
}

/** One of each protocol, each with a member. */
async function formGroups(cluster: Cluster) {
  const groupId = 'billing';
  await cluster.run(cluster.admin.alterGroupOffsets(groupId, [{ topic: 'orders', partition: 0, offset: 4 }]));
  const { memberId, generationId } = await askGroups(cluster, JoinGroup, 3, {
    groupId,
    memberId: '',
    sessionTimeoutMs: LONG_MS,
    rebalanceTimeoutMs: LONG_MS,
    protocolType: 'custom',
    protocols: [{ name: 'range', metadata: Buffer.of(1) }],
  });
  const assignments = [{ memberId, assignment: Buffer.of(2) }];
  await askGroups(cluster, SyncGroup, 3, { groupId, memberId, generationId, assignments });

  const member = { groupId: 'audit', memberId: 'auditor' };
  const joining = { rebalanceTimeoutMs: LONG_MS, subscribedTopicRegex: 'ord.*', topicPartitions: [] };
  const { memberEpoch } = await askGroups(cluster, ConsumerGroupHeartbeat, 1, {
    ...member,
    ...joining,
    memberEpoch: 0,
  });
  await cluster.advance(1000);
  await askGroups(cluster, ConsumerGroupHeartbeat, 1, { ...member, memberEpoch });
}

/** One transaction commits, one aborts, and one stays open with a record and an offset. */
async function transact(cluster: Cluster) {
  const { client } = cluster;
  await cluster.topic('payments', { replicas: [1, 2], settings: BOTH });
  // This creates the coordinator's topic.
  await cluster.run(cluster.admin.describeTransaction('payer').catch(() => {}));
  const coordinator = cluster.leader(TRANSACTIONS_TOPIC);
  const taken = { protocol: 'newer', transactionalId: 'payer', transactionTimeoutMs: LONG_MS } as const;
  let epoch = (await cluster.run(TransactionalEpoch.take(client, coordinator, taken)))!;
  for (const outcome of ['commit', 'abort'] as const) {
    await write(cluster, 'payments', `to-${outcome}`, epoch.nextBatch('payments'));
    epoch = (await cluster.run(epoch.end(client, coordinator, outcome))).next!;
  }
  await write(cluster, 'payments', 'open', epoch.nextBatch('payments'));
  const partitions = [{ partitionIndex: 0, committedOffset: 5, committedMetadata: null }];
  const request = { ...epoch.producer, groupId: 'settlement', memberId: '' };
  await askGroups(cluster, TxnOffsetCommit, 5, { ...request, topics: [{ name: 'orders', partitions }] });
}

function reassign(cluster: Cluster, topic: string, brokerId: number) {
  return cluster.run(
    cluster.admin.alterPartitionReassignments([{ topic, partition: 0, replicas: [brokerId] }]),
  );
}

/** Node 3 dies while it deletes one log and starts another anew, and a third is then to move to it. */
async function interruptFollower(cluster: Cluster) {
  const node = cluster.node(3);
  await cluster.topic('dropped', { replicas: [3] });
  await cluster.topic('trimmed', { replicas: [1, 3] });
  await cluster.topic('moving', { replicas: [1] });
  await write(cluster, 'trimmed', 't0');
  await write(cluster, 'moving', 'v0 v1');
  await cluster.stop(node, { handOver: true });
  await write(cluster, 'trimmed', 't1 t2 t3');
  await cluster.run(cluster.admin.deleteRecords([{ topic: 'trimmed', partition: 0, offset: 3 }]));
  await cluster.run(cluster.admin.deleteTopic('dropped'));
  node.machine.disk.stall('remove');
  node.start();
  await cluster.until(() => node.files('trimmed-0', '.restart').length > 0);
  node.kill();
  await reassign(cluster, 'moving', 3);
  await cluster.settle();
}

/** Node 2 dies between deciding to swap a compacted segment in, and doing it. Its bookie's journal is not flushed. */
async function interruptCompaction(cluster: Cluster) {
  const node = cluster.node(2);
  await write(cluster, 'prices', 'a=3 c=2 d=1');
  await cluster.settle();
  void node.run!.node!.broker!.cleanUp();
  await cluster.until(() => node.files('prices-0', '.swap').length > 0);
  node.kill();
}
