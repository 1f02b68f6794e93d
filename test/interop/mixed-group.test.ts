// Our consumer in one group with Java's and librdkafka's. The oldest member leads, so each of the three leads in turn.
import { Consumer, Producer } from '@lograft/client/node';
import { expect, onTestFinished, test } from 'vitest';
import { createTopic } from '../support/admin.ts';
import { committedOffsets, waitForStableGroup } from '../support/groups.ts';
import { waitFor } from '../support/index.ts';
import { useCluster } from '../support/use-cluster.ts';
import { java, librdkafka, type Member, type Read } from './groups/index.ts';

const PARTITIONS = 6;
const cluster = await useCluster({
  nodes: 1,
  settings: {
    'group.initial.rebalance.delay.ms': 0,
    'offsets.topic.num.partitions': 1,
    'offsets.topic.replication.factor': 1,
  },
});
const { bootstrapServers } = cluster;

type Protocol = 'range' | 'cooperative';
type AnyMember = Pick<Member, 'reads' | 'leave'>;

function ours(name: string, protocol: Protocol): AnyMember {
  const reads: Read[] = [];
  const leaving = new AbortController();
  const consumer = new Consumer({
    bootstrapServers,
    groupId: name,
    topics: [name],
    assignors: [protocol === 'range' ? 'range' : 'cooperative-sticky'],
    autoOffsetReset: 'earliest',
    heartbeatIntervalMs: 300,
    autoCommitIntervalMs: 200,
    signal: leaving.signal,
  });
  onTestFinished(() => consumer.close());
  const running = consumer.run(({ partition, offset, value }) =>
    reads.push({ partition, offset, value: String(value) }),
  );
  return { reads, leave: () => (leaving.abort(), running) };
}

test.each<Protocol>(['range', 'cooperative'])(
  'with %s, each leads the other two, and every record is read once',
  async (protocol) => {
    const name = `mixed-${protocol}`;
    await createTopic(cluster, name, { partitions: PARTITIONS, replicationFactor: 1 });
    const producer = new Producer({ bootstrapServers });
    onTestFinished(() => producer.close());
    const everyone: AnyMember[] = [];
    const present: AnyMember[] = [];
    let roundCount = 0;

    /** Each member reads its even share of one more record in each partition, and commits it. */
    async function round() {
      const share = PARTITIONS / present.length;
      await waitForStableGroup(
        cluster,
        name,
        'classic',
        present.map(() => share),
      );
      const offset = roundCount++;
      await producer.sendMany(
        Array.from({ length: PARTITIONS }, (_, partition) => ({ topic: name, partition, value: 'v' })),
      );
      await waitFor(
        'each to read its share',
        () => present.map(({ reads }) => reads.filter((read) => read.offset === offset).length),
        {
          until: (counts) => counts.every((count) => count === share),
        },
      );
      await waitFor('the commits', () => committedOffsets(cluster, name, name), {
        until: (offsets) => offsets.filter((each) => each === roundCount).length === PARTITIONS,
      });
    }

    const starts = [
      async () => ours(name, protocol),
      () => java.member(bootstrapServers, name, name, protocol),
      () => librdkafka.member(bootstrapServers, name, name, protocol),
    ];
    for (const start of [...starts, ...starts.slice(0, 2)]) {
      if (present.length === 3) {
        await present.shift()!.leave();
        await round();
      }
      const member = await start();
      everyone.push(member);
      present.push(member);
      await round();
    }
    await Promise.all(present.map((member) => member.leave()));
    expect(everyone.flatMap(({ reads }) => reads)).toHaveLength(roundCount * PARTITIONS);
  },
);
