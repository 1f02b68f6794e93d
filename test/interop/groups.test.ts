import { describe, expect, onTestFinished, test } from 'vitest';
import { createTopic, waitForIsr } from '../support/admin.ts';
import { committedOffsets, coordinatorOf, waitForStableGroup } from '../support/groups.ts';
import { Cluster, STORAGE_MODES, waitFor } from '../support/index.ts';
import { useCluster } from '../support/use-cluster.ts';
import { kafkaJs, type Member, type Peer, PEERS, type Protocol, type Sender } from './groups/index.ts';

const FULL = Boolean(process.env.LOGRAFT_TEST_FULL);
const PARTITIONS = [0, 1, 2, 3, 4, 5];
const RECORDS_PER_ROUND = 90;

const cluster = await useCluster({
  nodes: 3,
  storage: 'isr',
  settings: {
    'group.initial.rebalance.delay.ms': 0,
    'group.consumer.min.heartbeat.interval.ms': 300,
    'group.consumer.heartbeat.interval.ms': 300,
  },
});

/** One topic, the producer that feeds it in rounds, and the group of the same name that reads it. */
class Application {
  readonly members: Member[] = [];
  readonly #name: string;
  readonly #sender: Sender;
  /** For each partition, what the last round committed. */
  #committed = PARTITIONS.map(() => 0);

  constructor(name: string, sender: Sender) {
    this.#name = name;
    this.#sender = sender;
  }

  async join(peer: Peer, protocol: Protocol): Promise<Member> {
    const member = await peer.member(cluster.bootstrapServers, this.#name, this.#name, protocol);
    onTestFinished(() => member.process.signal('SIGKILL'));
    this.members.push(member);
    return member;
  }

  /** Sends records, and waits until all are read and committed. Gives the partitions that each member read. */
  async round(label: string): Promise<number[][]> {
    const readBefore = this.members.map(({ reads }) => reads.length);
    const newReads = () => this.members.map(({ reads }, index) => reads.slice(readBefore[index]));
    const values = Array.from({ length: RECORDS_PER_ROUND }, (_, index) => `${label}-${index}`);
    await this.#sender.send(values);
    const unread = () =>
      values.filter(
        (value) =>
          !newReads()
            .flat()
            .some((read) => read.value === value),
      );
    await this.#explain(
      waitFor(`round ${label} to be read`, unread, { until: ({ length }) => length === 0 }),
    );

    const offsets = PARTITIONS.map((index) =>
      newReads()
        .flat()
        .flatMap(({ partition, offset }) => (partition === index ? offset : [])),
    );
    // Nothing that was committed is read again, and nothing is skipped.
    for (const index of PARTITIONS) {
      const distinct = [...new Set(offsets[index])];
      expect(distinct).not.toEqual([]);
      expect(distinct).toEqual(distinct.map((_, count) => this.#committed[index]! + count));
    }
    const ends = offsets.map((read) => Math.max(...read) + 1);
    this.#committed = await this.#explain(
      waitFor(`commits of ${ends.join()}`, () => committedOffsets(cluster, this.#name, this.#name), {
        until: (committed) => committed.join() === ends.join(),
      }),
    );
    return newReads().map((reads) => [...new Set(reads.map(({ partition }) => partition))]);
  }

  #explain<Result>(waiting: Promise<Result>): Promise<Result> {
    return waiting.catch((error: Error) => {
      const outputs = this.members.map(({ process }) => process.failure('is a member').message);
      throw new Error([error.message, ...outputs].join('\n'));
    });
  }
}

const CASES = STORAGE_MODES.flatMap((mode) =>
  (FULL || mode === 'isr' ? PEERS : [kafkaJs]).map((peer) => ({ name: peer.name, mode, peer })),
);

describe.each(CASES)('$name on $mode topics', ({ peer, mode }) => {
  test.each(peer.protocols)('produces, shares a %s group, and outlives its coordinator', async (protocol) => {
    const name = `${peer.name}-${protocol}-${mode}`;
    await createTopic(cluster, name, {
      partitions: PARTITIONS.length,
      replicationFactor: 3,
      configs: { 'storage.mode': mode },
    });
    if (mode === 'isr') await waitForIsr(cluster, name, [1, 2, 3]);
    const sender = await peer.producer(cluster.bootstrapServers, name);
    const application = new Application(name, sender);
    const type = protocol === 'consumer' ? 'consumer' : 'classic';
    const sizes = (shares: number[][]) => shares.map(({ length }) => length);

    const first = await application.join(peer, protocol);
    expect(sizes(await application.round('alone'))).toEqual([6]);

    const second = await application.join(peer, protocol);
    await waitForStableGroup(cluster, name, type, [3, 3]);
    // This client hands out the answer to a fetch that was under way when it gave the partition up. A round ends those.
    if (peer.name === 'platformatic' && protocol === 'consumer') await application.round('in-flight');
    expect(sizes(await application.round('shared'))).toEqual([3, 3]);

    await (await coordinatorOf(cluster, name)).kill();
    await application.round('after-a-death');
    await cluster.startAll();
    await waitForStableGroup(cluster, name, type, [3, 3]);

    await first.leave();
    await waitForStableGroup(cluster, name, type, [6]);
    expect(sizes(await application.round('left-behind'))).toEqual([0, 6]);
    await second.leave();
    await sender.close();
    await waitForIsr(cluster, '__consumer_offsets', [1, 2, 3]);
  });
});

test("on a blank cluster, KafkaJS's first send and first join log nothing", async () => {
  const blank = await Cluster.start({ nodes: 3 });
  onTestFinished(() => blank.destroy());
  const sender = await kafkaJs.producer(blank.bootstrapServers, 'new');
  await sender.send(['first']);
  await sender.close();
  const member = await kafkaJs.member(blank.bootstrapServers, 'new', 'new', 'range');
  await member.process.line((line) => line.startsWith('read'));
  await member.leave();
  expect([...sender.lines, ...member.process.lines]).toEqual(['sent first', 'read 0 0 first']);
});
