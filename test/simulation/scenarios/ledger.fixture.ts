import { MovePartition, SealLedgers } from '@lograft/protocol';
import { expect, test } from 'vitest';
import type { ClusterNode } from '../cluster-node.ts';
import { Cluster, type ClusterShape, type LedgerTopicShape, type Settings } from '../cluster.ts';
import { ledgerInvariants } from '../invariants/index.ts';
import { type ProduceOptions, RawClient } from '../raw-client.ts';
import { unrepaired } from '../simulator/ledgers/ledger-health.ts';
import { Observer } from '../simulator/observer.ts';
import { TOPIC, write } from './replication.fixture.ts';

export { TOPIC, write };

interface Setting extends Partial<ClusterShape> {
  readonly quorums?: LedgerTopicShape['quorums'];
  readonly topic?: Settings;
  /** Whether the story begins before anything is written. */
  readonly isEmpty?: boolean;
}

export interface Stage {
  readonly cluster: Cluster;
  readonly observer: Observer;
  /** Broker 1, which owns the partition at first, and broker 2. */
  readonly owner: ClusterNode;
  readonly heir: ClusterNode;
  /** The first ledger's bookies, by position. */
  readonly x: ClusterNode;
  readonly y: ClusterNode;
  readonly z: ClusterNode;
  readonly ledger: { readonly id: number };
  /** Produces one batch without waiting. Batches go in order, on a connection that nothing else uses. */
  readonly send: (value: string, options?: ProduceOptions) => ReturnType<RawClient['produce']>;
}

/**
 * A story about the one partition of a ledger topic, told under the simulator's invariants for ledgers. Its entry 0
 * is a snapshot and its entry 1 holds `first`. Unless the setting says otherwise, every node has a single role.
 */
export function ledgerStory(title: string, setting: Setting, tell: (stage: Stage) => Promise<void>) {
  const settings = {
    'auto.leader.rebalance.enable': false,
    'broker.session.timeout.ms': 2000,
    'log.tail.cache.bytes': 0,
    ...setting.settings,
  };
  test(title, async () => {
    const cluster = new Cluster({ brokers: 2, controllers: 1, bookies: 3, ...setting, settings });
    const observer = new Observer(cluster, false);
    for (const invariant of ledgerInvariants) observer.add(invariant.name, invariant.watch(observer));
    await cluster.start();
    await cluster.settle();
    const { quorums = [3, 3, 2], topic = {} } = setting;
    const { owner } = await cluster.ledgerTopic(TOPIC, { quorums, owner: 1, settings: topic });
    if (!setting.isEmpty) await write(cluster, 'first');
    await cluster.advance(50);
    const ledger = cluster.tail(TOPIC);
    const [x, y, z] = cluster.ensemble(ledger) as [ClusterNode, ClusterNode, ClusterNode];
    const sender = new RawClient(cluster.world.machine('sender').start());
    const send: Stage['send'] = (value, options) =>
      sender.produce(owner, TOPIC, [value], { timeoutMs: 30_000, ...options });
    await tell({ cluster, observer, owner, heir: cluster.node(2), x, y, z, ledger, send });
  });
}

/** Holds what one node sends to the others, until the cluster is healed. */
export function hold({ world }: Cluster, from: ClusterNode, ...others: ClusterNode[]) {
  for (const to of others) world.network.cut(from.machine.name, to.machine.name);
}

export function release({ world }: Cluster, from: ClusterNode, ...others: ClusterNode[]) {
  for (const to of others) world.network.mend(from.machine.name, to.machine.name);
}

/** Every value from the partition's start to its high watermark. */
export async function readAll(cluster: Cluster): Promise<string[]> {
  const values = [];
  for (let offset = cluster.chain(TOPIC).startOffset; ;) {
    const answer = await cluster.fetch(TOPIC, { offset });
    expect(answer.error).toBe('NONE');
    values.push(...answer.values);
    if (answer.nextOffset >= answer.highWatermark) return values;
    expect(answer.nextOffset).toBeGreaterThan(offset);
    offset = answer.nextOffset;
  }
}

export function stateOf(cluster: Cluster, { id }: { id: number }) {
  return cluster.image!.ledgers.byId.get(id);
}

/** Asks, and waits for nothing. */
export function beginMove({ client }: Cluster, to: ClusterNode) {
  const request = { topic: TOPIC, partition: 0, brokerId: to.id, timeoutMs: 100 };
  client.ask(to, MovePartition, 0, request).catch(client.host.fail);
}

export async function move(cluster: Cluster, to: ClusterNode) {
  beginMove(cluster, to);
  expect(await cluster.leaderChange(TOPIC)).toBe(to);
}

export async function seal(cluster: Cluster) {
  const request = { topic: TOPIC, timeoutMs: 4000 };
  const answer = await cluster.run(cluster.client.ask(cluster.leader(TOPIC), SealLedgers, 0, request));
  expect(answer?.errorCode).toBe(0);
}

/** Until every entry is on the disks of its whole write set, and what was deleted is reclaimed. */
export async function untilRepaired({ cluster, observer }: Pick<Stage, 'cluster' | 'observer'>) {
  for (let turn = 0; turn < 600 && unrepaired(observer) !== undefined; turn++) await cluster.advance(100);
  expect(unrepaired(observer)).toBeUndefined();
}

/** Flips a bit in every copy of the text that the bookie has. */
export function corrupt({ observer }: Pick<Stage, 'observer'>, bookie: ClusterNode, text: string) {
  observer.ledgers.noteHarm(bookie);
  const paths = [...bookie.files('bookie-journal', ''), ...bookie.files('bookie-ledgers', '')];
  const holders = paths.filter((path) => bookie.file(path)!.bytes.includes(text));
  expect(holders).not.toEqual([]);
  for (const path of holders) bookie.machine.disk.flip(path, bookie.file(path)!.bytes.indexOf(text));
}
