import { expect, test } from 'vitest';
import { activeControllerId, createTopic, waitForIsr, waitForPartitions } from '../support/admin.ts';
import { type Subprocess, waitFor } from '../support/index.ts';
import { waitForEveryCopy } from '../support/ledgers.ts';
import { partitionDirectory, segmentFiles, storedDigest } from '../support/partition-files.ts';
import { useCluster } from '../support/use-cluster.ts';
import { java, librdkafka } from './clients/index.ts';

const FULL = Boolean(process.env.LOGRAFT_TEST_FULL);
const ROUNDS = FULL ? 3 : 1;
const PARTITIONS = [0, 1, 2];
const ALL_NODES = [1, 2, 3];
const RECORDS_OUTSTANDING = 16;
const VALUE = 'x'.repeat(300);
/** The least that Kafka allows. */
const SEGMENT_BYTES = 1_048_576;

const cluster = await useCluster({ nodes: 3, storage: 'isr' });

/** Follows what a streaming producer reports. */
class Acknowledgements {
  /** For each partition, `KEY@OFFSET` in the order of acknowledgement. */
  readonly acked: string[][] = PARTITIONS.map(() => []);
  readonly #producer: Subprocess;
  #linesRead = 0;

  constructor(producer: Subprocess) {
    this.#producer = producer;
  }

  /** Waits until every partition has taken more records than were outstanding at the call. */
  async progress() {
    const targets = this.#counts().map((count) => count + 10 * RECORDS_OUTSTANDING);
    await waitFor(`acknowledgements to reach ${targets.join(', ')}`, () => this.#counts(), {
      until: (counts) => counts.every((count, partition) => count >= targets[partition]!),
    }).catch((error) => {
      throw this.#producer.failure(`stalled: ${error.message}`);
    });
  }

  async finish() {
    this.#producer.stdin.end();
    const { exitCode, stderr } = await this.#producer.end();
    expect(exitCode, stderr.slice(-2000)).toBe(0);
    expect(this.#producer.lines.filter((line) => line.startsWith('failed'))).toEqual([]);
    this.#counts();
  }

  #counts() {
    const { lines } = this.#producer;
    for (; this.#linesRead < lines.length; this.#linesRead++) {
      const [word, partition, key, offset] = lines[this.#linesRead]!.split(' ');
      if (word === 'ack') this.acked[Number(partition)]!.push(`${key}@${offset}`);
    }
    return this.acked.map(({ length }) => length);
  }
}

/** The lists are long, so a failure shows only where they part. */
function expectSameSequence(actual: string[], expected: string[], what: string) {
  const differsAt = expected.findIndex((item, index) => item !== actual[index]);
  const from = Math.max(0, (differsAt === -1 ? expected.length : differsAt) - 3);
  expect(actual.slice(from, from + 10), what).toEqual(expected.slice(from, from + 10));
}

const CASES = [
  { client: java, mode: 'isr' },
  { client: librdkafka, mode: 'isr' },
  { client: java, mode: 'ledger' },
  { client: librdkafka, mode: 'ledger' },
].map((each) => ({ ...each, name: each.client.name }));

test.for(FULL ? CASES : CASES.slice(0, 1))(
  'what $name had acknowledged on a $mode topic survives kill -9 of each broker, and of all at once',
  { timeout: ROUNDS * 300_000 },
  async ({ client, mode }, { onTestFinished }) => {
    const topic = `survivor-${client.name}-${mode}`;
    const configs =
      mode === 'isr'
        ? { 'min.insync.replicas': 2, 'segment.bytes': SEGMENT_BYTES }
        : { 'storage.mode': mode, 'ledger.max.entries': 100 };
    const untilHeldBy = (ids: number[]) =>
      mode === 'isr'
        ? waitForIsr(cluster, topic, ids)
        : waitForPartitions(cluster, topic, 'a live owner', ({ leaderId }) => ids.includes(leaderId));
    await createTopic(cluster, topic, { partitions: 3, replicationFactor: 3, configs });
    const servers = cluster.bootstrapServers;
    const producer = await client.stream(servers, topic, RECORDS_OUTSTANDING, VALUE);
    onTestFinished(() => producer.signal('SIGKILL'));
    const acks = new Acknowledgements(producer);
    const recover = async () => {
      await cluster.startAll();
      await acks.progress();
      await untilHeldBy(ALL_NODES);
      await acks.progress();
    };
    await acks.progress();

    for (let round = 0; round < (mode === 'isr' ? ROUNDS : 1); round++) {
      // Killing another node does not move the controller, so one of the three turns meets it.
      const controllersKilled = [];
      for (const node of cluster.nodes) {
        if ((await activeControllerId(cluster)) === node.id) controllersKilled.push(node.id);
        await node.kill();
        await untilHeldBy(ALL_NODES.filter((id) => id !== node.id));
        await acks.progress();
        await recover();
      }
      expect(controllersKilled).not.toEqual([]);

      // Back before its session can expire, as under a supervisor.
      for (const node of cluster.nodes) {
        await node.kill();
        await recover();
      }

      await cluster.killAll();
      await recover();
    }

    const logs = PARTITIONS.map((index) => partitionDirectory(cluster.node(1), topic, index));
    if (mode === 'isr')
      await waitFor('every partition to roll twice', () =>
        logs.every((directory) => segmentFiles(directory, '.log').length > 2),
      );
    await acks.finish();
    await (mode === 'isr' ? untilHeldBy(ALL_NODES) : waitForEveryCopy(cluster, topic));

    const read = await client.consume(servers, [topic]);
    expect(read.filter(({ value }) => value !== VALUE)).toEqual([]);
    for (const partition of PARTITIONS) {
      const acked = acks.acked[partition]!;
      const onceAndInOrder = acked.map((_, number) => `${number}@${number}`);
      const records = read
        .filter((record) => record.partition === partition)
        .map(({ key, offset }) => `${key}@${offset}`);
      // When a batch succeeds behind one that failed, librdkafka infers that both are stored, and has no offset for the first.
      const lastWithOffset = acked.findLastIndex((ack) => !ack.endsWith('@None'));
      const reported = onceAndInOrder.map((ack, number) =>
        number < lastWithOffset && acked[number] === `${number}@None` ? acked[number] : ack,
      );
      expectSameSequence(acked, reported, `acknowledged in partition ${partition}`);
      expectSameSequence(records, onceAndInOrder, `read from partition ${partition}`);

      if (mode === 'ledger') continue;
      const digests = cluster.nodes.map((node) => storedDigest(node, topic, partition));
      expect(digests).toEqual(ALL_NODES.map(() => digests[0]));
    }
  },
);
