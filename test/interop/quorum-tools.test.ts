// Kafka's metadata-quorum and leader-election tools change a cluster. The full run demands the same of Apache Kafka.
import { writeFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { createTopic, waitForIsr, waitForPartitions } from '../support/admin.ts';
import { waitFor } from '../support/index.ts';
import { useCluster } from '../support/use-cluster.ts';
import { runTools } from './admin-tools/index.ts';

const PRODUCTS = process.env.LOGRAFT_TEST_FULL ? (['lograft', 'kafka'] as const) : (['lograft'] as const);

describe.for(PRODUCTS)('on %s', async (product) => {
  const settings = { 'auto.leader.rebalance.enable': false };
  const cluster = await useCluster({ product, nodes: 2, founders: 1, settings });

  const wordsOf = (line: string) => {
    const [tool, ...args] = line.split(' ');
    return [tool!, '--bootstrap-server', cluster.node(1).address, ...args];
  };
  const kafkas = (...lines: string[]) => runTools(lines.map(wordsOf));
  const REPLICATION = 'metadata-quorum describe --replication';
  const rolesIn = (printed: string) =>
    [...printed.matchAll(/^(\d+)\s.*\s(\w+)\s*$/gm)].map(([, id, role]) => `${id} ${role}`);

  test('kafka-leader-election hands partitions back to their preferred leaders', async () => {
    const assignment = [
      [2, 1],
      [2, 1],
      [2, 1],
    ];
    await createTopic(cluster, 'orders', { assignment });
    await cluster.node(2).stop();
    await waitForIsr(cluster, 'orders', [1]);
    await cluster.node(2).start();
    const partitions = await waitForIsr(cluster, 'orders', [1, 2]);
    expect(partitions.map(({ leaderId }) => leaderId)).toEqual([1, 1, 1]);

    const file = `${cluster.node(1).settingsFile}.json`;
    writeFileSync(file, JSON.stringify({ partitions: [{ topic: 'orders', partition: 1 }] }));
    const printed = await kafkas(
      'leader-election --election-type preferred --topic orders --partition 0',
      'leader-election --election-type preferred --topic orders --partition 0',
      `leader-election --election-type preferred --path-to-json-file ${file}`,
      'leader-election --election-type preferred --all-topic-partitions',
      'leader-election --election-type unclean --topic orders --partition 0',
    );
    expect(printed.map((text) => text.trim())).toEqual([
      'Successfully completed leader election (PREFERRED) for partitions orders-0',
      'Valid replica already elected for partitions orders-0',
      'Successfully completed leader election (PREFERRED) for partitions orders-1',
      'Successfully completed leader election (PREFERRED) for partitions orders-2',
      'Valid replica already elected for partitions orders-0',
    ]);
    await waitForPartitions(cluster, 'orders', 'the leader 2', ({ leaderId }) => leaderId === 2);
  });

  test('kafka-metadata-quorum adds a controller, and removes it', async () => {
    await waitFor('the observer', async () => rolesIn((await kafkas(REPLICATION))[0]!), {
      until: (roles) => roles.join() === '1 Leader,2 Observer',
    });
    const [added, grown] = await kafkas(
      `metadata-quorum --command-config ${cluster.node(2).settingsFile} add-controller`,
      REPLICATION,
    );
    const [, directoryId] = /^Added controller 2 with directory id (\S+) and endpoints/.exec(added!) ?? [];
    expect(grown).toContain(directoryId);
    expect(rolesIn(grown!)).toEqual(['1 Leader', '2 Follower']);

    const [removed, shrunk] = await kafkas(
      `metadata-quorum remove-controller --controller-id 2 --controller-directory-id=${directoryId}`,
      REPLICATION,
    );
    expect(removed).toContain(`KRaft controller 2 with directory id ${directoryId}`);
    expect(rolesIn(shrunk!).filter((role) => role !== '2 Observer')).toEqual(['1 Leader']);
  });
});
