import { setTimeout as sleep } from 'node:timers/promises';
import type { Admin } from '@lograft/client/node';
import { buildBatch, ErrorCode, Produce } from '@lograft/protocol';
import { activeControllerId, createTopic, only, type TopicShape } from '../test/support/admin.ts';
import { type Cluster, type ClusterNode, type Settings, waitFor } from '../test/support/index.ts';
import { ask } from '../test/support/raw-connection.ts';
import { checkLedgerCopies, waitForEmptyBookies } from './bookies.ts';
import { syncDisks } from './contender.ts';
import type { Load, Topic, Usage } from './load.ts';
import { WORKLOAD } from './plan.ts';

export const KINDS = {
  ledger: { 'storage.mode': 'ledger' },
  syncedIsr: { 'min.insync.replicas': 2, 'flush.messages': 1 },
  isr: { 'min.insync.replicas': 2 },
} satisfies Record<string, Settings>;
export type Kind = keyof typeof KINDS;

export const LATENCY = { recordsPerSecond: 2000, seconds: 4, freezeAfterSeconds: 0.5 } as const;

/** Less than an owner holds for a slow bookie. One that falls further behind has the ledger sealed, to catch up. */
const FILL_STEP_BYTES = 25e6;
const THAW_SECONDS = 0.5;
const MOVE_TIMEOUT_MS = 30_000;
const MOVE_RETRY_MS = 2;

/** Each trial has a topic of its own, and reads back or counts what it wrote. */
export class LedgerTrials {
  private topicCount = 0;

  constructor(
    private readonly cluster: Cluster,
    private readonly admin: Admin,
    private readonly load: Load,
  ) {}

  /** The nodes are charged until they fall quiet, so the third copy counts too. */
  async produce(
    kind: Kind,
    batchRecords: number,
    records: number,
  ): Promise<Record<'mbPerSecond' | 'cpuSecondsPerGb', number>> {
    const shape = { partitions: WORKLOAD.partitions, replicationFactor: 3, configs: KINDS[kind] };
    const topic = { ...(await this.create(shape)), batchRecords };
    const before = await this.quiet();
    const { seconds } = await this.load.produce(topic, records);
    const after = await this.quiet();
    await this.load.consume(topic, 0);
    await this.checkCopies(kind, topic);
    await this.discard(topic);
    const gb = (records * topic.recordBytes) / 1e9;
    return {
      mbPerSecond: (1000 * gb) / seconds,
      cpuSecondsPerGb: (after.cpuSeconds - before.cpuSeconds) / gb,
    };
  }

  /** The node that freezes leads no partition and is not the controller. The moment of its freezing is measured too. */
  async latency(kind: Kind, isFrozen: boolean): Promise<Record<'p50Ms' | 'p99Ms', number>> {
    const { cluster, load } = this;
    const controllerId = await activeControllerId(cluster);
    const victim = cluster.node((controllerId % cluster.nodes.length) + 1);
    const others = cluster.nodes.filter((node) => node !== victim);
    const assignment = Array.from({ length: WORKLOAD.partitions }, (_, index) =>
      [...(index % 2 === 0 ? others : others.toReversed()), victim].map(({ id }) => id),
    );
    const topic = await this.create({ assignment, configs: KINDS[kind] }, others);
    await this.quiet();
    const freezing = sleep(1000 * LATENCY.freezeAfterSeconds).then(() => isFrozen && victim.pause());
    const [{ p50Ms, p99Ms }] = await Promise.all([
      load.latency(topic, LATENCY.recordsPerSecond, LATENCY.seconds),
      freezing,
    ]);
    victim.resume();
    await waitFor(`node ${victim.id} to be back`, async () => {
      const [{ brokers }, bookies] = [await this.admin.describeCluster(), await this.admin.describeBookies()];
      return brokers.length === cluster.nodes.length && bookies.every(({ isLive }) => isLive);
    });
    // Writes go on for a while, since only they show an owner that a bookie is back.
    if (isFrozen) await load.latency(topic, LATENCY.recordsPerSecond, THAW_SECONDS);
    await this.discard(topic);
    return { p50Ms, p99Ms };
  }

  /** From the request to move until the new owner has acknowledged a write. */
  async move(bytes: number): Promise<Record<'ledgerBytes' | 'ms' | 'addedBytes', number>> {
    const { admin, cluster } = this;
    const configs = { ...KINDS.ledger, 'ledger.max.bytes': 2 * bytes };
    const topic = await this.create({ assignment: [[1]], configs });
    await this.fill(topic, bytes);
    await this.quiet();
    const [ledger] = await admin.describeLedgers({ topic: topic.name });
    if (ledger?.state !== 'OPEN')
      throw new Error(`The ledger was sealed before the move: ${JSON.stringify(ledger)}`);
    const addedBefore = await this.addedBytes();

    const startMs = performance.now();
    const [, offset] = await Promise.all([
      admin.movePartition({ topic: topic.name, partition: 0 }, 2),
      firstWrite(cluster.node(2), topic.name),
    ]);
    const ms = performance.now() - startMs;
    const end = topic.ends?.[0];
    if (offset !== end) throw new Error(`The new owner went on at ${offset}, not ${end}.`);

    await this.quiet();
    await this.checkCopies('ledger', topic);
    const addedBytes = (await this.addedBytes()) - addedBefore;
    await this.discard(topic);
    return { ledgerBytes: ledger.sizeBytes, ms, addedBytes };
  }

  private async fill(topic: Topic, bytes: number): Promise<void> {
    for (let filled = 0; filled < bytes; filled += FILL_STEP_BYTES) {
      const wanted = (await this.addedBytes()) + topic.replicas * FILL_STEP_BYTES;
      await this.load.produce(topic, Math.ceil(FILL_STEP_BYTES / topic.recordBytes));
      await waitFor('every bookie to catch up', async () => (await this.addedBytes()) >= wanted);
    }
  }

  private async create(shape: TopicShape, brokers = this.cluster.nodes): Promise<Topic> {
    const name = `bench-${++this.topicCount}`;
    const partitions = await createTopic(this.cluster, name, shape);
    return {
      brokers: brokers.map(({ address }) => address),
      name,
      partitions: partitions.length,
      replicas: this.cluster.nodes.length,
      recordBytes: WORKLOAD.recordBytes,
      ends: partitions.map(() => 0),
    };
  }

  private checkCopies(kind: Kind, topic: Topic): Promise<void> {
    return kind === 'ledger' ? checkLedgerCopies(this.admin, topic.name) : this.load.check(topic);
  }

  private async addedBytes(): Promise<number> {
    const bookies = await this.admin.describeBookies();
    return bookies.reduce((sum, { space }) => sum + (space?.addedBytes ?? NaN), 0);
  }

  private quiet(): Promise<Usage> {
    return this.load.quiet(this.cluster.nodes.map(({ pid }) => pid));
  }

  private async discard(topic: Topic): Promise<void> {
    await this.admin.deleteTopic(topic.name);
    await waitForEmptyBookies(this.admin);
    await syncDisks();
  }
}

/** Gives the offset of the first write that the broker takes. */
async function firstWrite(broker: ClusterNode, name: string): Promise<number> {
  const records = buildBatch([{ key: null, value: Buffer.from('first'), timestamp: Date.now() }]);
  const topicData = [{ name, partitionData: [{ index: 0, records }] }];
  const deadlineMs = performance.now() + MOVE_TIMEOUT_MS;
  for (; performance.now() < deadlineMs; await sleep(MOVE_RETRY_MS)) {
    const { responses } = await ask(broker, Produce, 11, { acks: -1, timeoutMs: MOVE_TIMEOUT_MS, topicData });
    const { errorCode, baseOffset } = only(only(responses).partitionResponses);
    if (errorCode === ErrorCode.NONE) return baseOffset;
  }
  throw new Error(`Broker ${broker.id} took no write to ${name}.`);
}
