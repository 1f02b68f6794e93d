import { ElectionType, ElectLeaders, errorName } from '@lograft/protocol';
import { expect, test } from 'vitest';
import type { ClusterNode } from '../cluster-node.ts';
import { type Cluster, type ClusterShape, scenario, type Settings } from '../cluster.ts';
import type { ProduceOptions } from '../raw-client.ts';

export const TOPIC = 'orders';
export const FIRST_SEGMENT = `/data/${TOPIC}-0/00000000000000000000.log`;
export const SHORT_LAG = { 'replica.lag.time.max.ms': 1000 };
/** Reads then come from the disk, where a story can slow or damage them. */
export const NO_TAIL_CACHE = { 'log.tail.cache.bytes': 0 };
export const COMPACTED = {
  settings: { 'log.cleaner.backoff.ms': 1e9 },
  topic: { 'cleanup.policy': 'compact', 'delete.retention.ms': 0, 'max.compaction.lag.ms': 1 },
};

interface Setting extends Partial<ClusterShape> {
  readonly replicas?: number[];
  readonly topic?: Settings;
}

/**
 * A story about the one partition of a topic, which starts empty and led by `a`. Unless the setting says
 * otherwise, `a`, `b` and `c` each hold it, and the controller is a node of its own that outlives them all.
 */
export function story(
  title: string,
  setting: Setting,
  tell: (cluster: Cluster, a: ClusterNode, b: ClusterNode, c: ClusterNode) => Promise<void>,
) {
  const settings = { 'auto.leader.rebalance.enable': false, ...setting.settings };
  test(
    title,
    scenario({ brokers: 3, controllers: 1, ...setting, settings }, async (cluster) => {
      await cluster.topic(TOPIC, { replicas: setting.replicas ?? [1, 2, 3], settings: setting.topic ?? {} });
      await tell(cluster, cluster.node(1), cluster.node(2), cluster.node(3));
    }),
  );
}

/** Each value as a batch of its own, which must be acknowledged. */
export async function write(cluster: Cluster, values: string | string[], acks: 'all' | 1 = 'all') {
  for (const value of [values].flat())
    expect((await cluster.produce(TOPIC, value, { acks })).error).toBe('NONE');
}

export function untilIsr(cluster: Cluster, ...members: ClusterNode[]) {
  const expected = members.map(({ id }) => id).join();
  const isKnownTo = ({ image }: ClusterNode) =>
    image
      ?.topicNamed(TOPIC)
      ?.partitions[0]?.isr.toSorted((x, y) => x - y)
      .join() === expected;
  return cluster.until(() => (members.length > 0 ? members : [cluster.controller!]).every(isKnownTo));
}

export function untilLeads(cluster: Cluster, node: ClusterNode) {
  return cluster.until(() => node.replica(cluster.state(TOPIC))?.leader !== undefined);
}

export function highWatermarkOf(cluster: Cluster, node: ClusterNode) {
  return node.replica(cluster.state(TOPIC))?.copy?.highWatermark;
}

/** Fails the story at the first moment that the claim is false. */
export function always(cluster: Cluster, claim: string, holds: () => boolean) {
  cluster.world.afterEachEvent(() => {
    if (!holds()) throw new Error(`it is no longer true that ${claim}`);
  });
}

/** Mends and starts everything. The client dials anew, since nothing told it of a power cut. */
export async function recoverAll(cluster: Cluster) {
  cluster.heal();
  await cluster.start();
  await cluster.settle();
  for (const { machine } of cluster.brokers) cluster.world.network.reset('client', machine.name);
  await cluster.advance(10);
}

/** Once all has recovered, every replica must hold just these values, and consumers must get them. */
export async function expectAllToHold(cluster: Cluster, values: string[]) {
  await recoverAll(cluster);
  const logs = cluster.state(TOPIC).replicas.map((id) => cluster.node(id).values(TOPIC));
  expect(logs).toEqual(logs.map(() => values));
  expect((await cluster.fetch(TOPIC)).values).toEqual(values);
}

export async function elect(cluster: Cluster, type: keyof typeof ElectionType, via: ClusterNode) {
  const topicPartitions = [{ topic: TOPIC, partitions: [0] }];
  const request = { electionType: ElectionType[type], topicPartitions, timeoutMs: 3000 };
  const response = await cluster.run(cluster.client.ask(via, ElectLeaders, 2, request));
  return errorName(response!.replicaElectionResults[0]!.partitionResult[0]!.errorCode);
}

/** Leaves `b` leading with all in sync, so that a preferred election can depose it without a failure. */
export async function handLeadToSecond(cluster: Cluster) {
  await cluster.restart(cluster.node(1), { handOver: true });
  await cluster.settle();
  expect(cluster.leader(TOPIC).id).toBe(2);
}

/** `c` leaves before `b`, so `a` stands alone, `b` is eligible, and `c` lacks the last record. */
export async function leaveFirstAlone(cluster: Cluster, values: [shared: string, last: string]) {
  await write(cluster, values[0]);
  await cluster.stop(cluster.node(3), { handOver: true });
  await write(cluster, values[1]);
  await cluster.settle();
  await cluster.stop(cluster.node(2), { handOver: true });
  await untilIsr(cluster, cluster.node(1));
}

export const valuesOf = (sequences: number[]) => sequences.map((sequence) => `value${sequence}`);

/** Pipelines one batch for each sequence to the leader, and gives each one's offset or error. */
export async function newProducer(cluster: Cluster, valueOf = (sequence: number) => `value${sequence}`) {
  const identity = await cluster.run(cluster.client.newProducer(cluster.node(1)));
  return async (sequences: number[], options: ProduceOptions = {}) => {
    const sent = sequences.map((baseSequence) =>
      cluster.client.produce(cluster.leader(TOPIC), TOPIC, [valueOf(baseSequence)], {
        ...identity,
        baseSequence,
        ...options,
      }),
    );
    return (await cluster.run(Promise.all(sent))).map(({ error, offset }) =>
      error === 'NONE' ? offset : error,
    );
  };
}

export function logOf(cluster: Cluster, node: ClusterNode) {
  return node.replica(cluster.state(TOPIC))!.copy!.log;
}

/** Runs the retention and compaction that are due, on one node after another. */
export async function cleanUp(cluster: Cluster, ...nodes: ClusterNode[]) {
  for (const { run } of nodes) await cluster.run(run!.node!['broker']!['replicas'].cleanUp());
}

/** Enough rounds for each to hear how far the others have come, and then to drop a tombstone. */
export async function compact(cluster: Cluster, ...nodes: ClusterNode[]) {
  for (let round = 0; round < 3; round++) {
    await cluster.advance(1100);
    await cleanUp(cluster, ...nodes);
  }
}

/** Changes the topic's settings, and waits until every running node has heard. */
export async function alter(cluster: Cluster, settings: Settings) {
  expect(await cluster.run(cluster.client.alterTopic(cluster.leader(TOPIC), TOPIC, settings))).toBe('NONE');
  await cluster.settle();
}
