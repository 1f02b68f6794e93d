import { expect, test } from 'vitest';
import { clusterChanges, partitionChanges } from './changes.ts';

/** Each partition is its leader and its ISR, among brokers 0, 1 and 2. */
function topic(...partitions) {
  const items = partitions.map(([leader, isr], partition) => {
    const replicas = [0, 1, 2].map((brokerId) => ({ brokerId, isInSync: isr.includes(brokerId) }));
    return { partition, leader, replicas };
  });
  return { storage: 'replicas', partitions: { items } };
}

const texts = (findings) => findings.map(({ text }) => text);

test('partitions that changed alike share a sentence, and a new one gets none', () => {
  const before = topic([0, [0, 1, 2]], [1, [0, 1, 2]], [0, [0]]);
  const after = topic([1, [1, 2]], [1, [1, 2]], [undefined, [0]], [2, [2]]);
  expect(texts(partitionChanges(before, after))).toEqual([
    'Broker 0 left the ISR of partitions 0 and 1.',
    'Broker 1 became the leader of partition 0, in place of broker 0.',
    'No broker is the leader of partition 2, so reads and writes wait.',
  ]);
});

test('a fault, its effect and an election are each told once', () => {
  const cluster = (fault, isLive, id, term) => ({
    nodes: [{ id: 0, fault, isLive }],
    controller: { id, term },
  });
  const states = [
    cluster(undefined, true, 0, 1),
    cluster('isolated', true, 0, 1),
    cluster('isolated', true, undefined, 2),
    cluster('isolated', false, 1, 2),
    cluster('isolated', false, 1, 2),
    cluster(undefined, true, 1, 2),
  ];
  expect(states.slice(1).flatMap((state, index) => texts(clusterChanges(states[index], state)))).toEqual([
    'Broker 0 was isolated.',
    'There is no controller until a majority elects one.',
    'The cluster counts node 0 as down.',
    'Node 1 was elected controller, in term 2.',
    'Broker 0 was reconnected.',
  ]);
});
