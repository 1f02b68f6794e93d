// What fuzzing has found, as stories that do not depend on a seed.
import { errorName, ListOffsets } from '@lograft/protocol';
import { expect, test } from 'vitest';
import type { ClusterNode } from '../simulation/cluster-node.ts';
import { type Cluster, scenario } from '../simulation/cluster.ts';
import { renewCrc } from './mutate.ts';

const LEADER_EPOCH_AT = 12;
const ATTRIBUTES_LOW_AT = 22;

/** The node crashes, and its last batch comes back with a huge leader epoch. */
function crashWithBadEpoch(node: ClusterNode) {
  node.kill();
  const { path, position } = node.batches('t').at(-1)!;
  node.machine.disk.flip(path, position + LEADER_EPOCH_AT);
}

/** Searches partition 0 by time, naming its topic this many times. */
async function searchErrors(cluster: Cluster, mentions: number) {
  const topics = Array(mentions).fill({ name: 't', partitions: [{ partitionIndex: 0, timestamp: 0 }] });
  const response = await cluster.run(
    cluster.client.ask(cluster.leader('t'), ListOffsets, 7, { replicaId: -1, topics }),
  );
  return response!.topics.map(({ partitions }) => errorName(partitions[0]!.errorCode));
}

test(
  'a copy whose last batch has an epoch that has not begun is cut there and fetched again',
  scenario({ brokers: 3 }, async (cluster) => {
    const {
      leader,
      followers: [follower],
    } = await cluster.topic('t');
    for (const value of ['first', 'second']) await cluster.produce('t', value);
    crashWithBadEpoch(follower!);
    await cluster.start();
    await cluster.produce('t', 'third');
    await cluster.settle();
    expect(cluster.logged(/offset 1 has a leader epoch that has not begun/)).toHaveLength(1);
    expect(follower!.batches('t')).toEqual(leader.batches('t'));
  }),
);

test(
  'if it is the only copy, it refuses writes and the node lives on',
  scenario({ brokers: 1 }, async (cluster) => {
    const { leader } = await cluster.topic('t');
    await cluster.produce('t', 'first');
    crashWithBadEpoch(leader);
    await cluster.start();
    await cluster.settle();
    expect(await cluster.produce('t', 'second')).toMatchObject({ error: 'KAFKA_STORAGE_ERROR' });
    expect(leader.values('t')).toEqual(['first']);
  }),
);

test(
  'a search by time fails alone at records that cannot be read despite their CRC',
  scenario({ brokers: 1 }, async (cluster) => {
    const { leader } = await cluster.topic('t');
    await cluster.produce('t', 'first');
    await cluster.stop(leader);
    const { path, bytes } = leader.batches('t')[0]!;
    leader.machine.disk.write(path, renewCrc(bytes.fill(7, ATTRIBUTES_LOW_AT, ATTRIBUTES_LOW_AT + 1)));
    await cluster.start();
    await cluster.settle();
    expect(await searchErrors(cluster, 1)).toEqual(['KAFKA_STORAGE_ERROR']);
  }),
);

test(
  'naming a topic again does not buy another search of its log',
  scenario({ brokers: 1 }, async (cluster) => {
    await cluster.topic('t');
    expect(await searchErrors(cluster, 2)).toEqual(['INVALID_REQUEST', 'INVALID_REQUEST']);
  }),
);
