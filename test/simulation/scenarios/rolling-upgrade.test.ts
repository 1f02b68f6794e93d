// This release beside a later one, which is the same code claiming to know one more format version.
import { THIS_RELEASE } from '@lograft/metadata';
import { ApiVersions } from '@lograft/protocol';
import { expect, test } from 'vitest';
import manifest from '../../../package.json' with { type: 'json' };
import type { ClusterNode } from '../cluster-node.ts';
import type { Cluster } from '../cluster.ts';
import { expectAllToHold, story, TOPIC, write } from './replication.fixture.ts';

const { maxFormat: NOW } = THIS_RELEASE;
const NEXT = { ...THIS_RELEASE, name: 'next', maxFormat: NOW + 1 };
const REFUSAL = `The cluster has format version ${NOW + 1}, but this release of Lograft knows only version`;

async function restartAs(cluster: Cluster, node: ClusterNode, release = NEXT) {
  if (node.run) await cluster.stop(node, { handOver: true });
  node.config = { ...node.config, release };
  await cluster.start(node);
  await cluster.settle();
}

async function featuresAt(cluster: Cluster, node: ClusterNode) {
  const request = { clientSoftwareName: 'test', clientSoftwareVersion: '1' };
  const reply = (await cluster.run(cluster.client.ask(node, ApiVersions, 3, request)))!;
  const isOurs = ({ name }: { name: string }) => name === 'format.version';
  return {
    known: reply.supportedFeatures.find(isOurs)!.maxVersion,
    used: reply.finalizedFeatures.find(isOurs)!.maxVersionLevel,
  };
}

test('a node announces the version of its package', () => {
  expect(THIS_RELEASE.name).toBe(manifest.version);
});

const LAST_IDS = { controller: 101, ...(process.env.LOGRAFT_TEST_FULL && { broker: 3, bookie: 201 }) };
for (const [role, lastId] of Object.entries(LAST_IDS)) {
  story(
    `a new format waits for the last ${role}, even while it is down`,
    { votingBrokers: 2, bookies: 1 },
    async (cluster, a) => {
      const last = cluster.node(lastId);
      for (const node of cluster.nodes) if (node !== last) await restartAs(cluster, node);
      await cluster.stop(last, { handOver: true });
      await cluster.settle();
      expect(await featuresAt(cluster, a)).toEqual({ known: NOW + 1, used: NOW });
      await restartAs(cluster, last, THIS_RELEASE);
      const { nodes, formatVersion } = await cluster.run(cluster.admin.describeHealth());
      expect(formatVersion).toBe(NOW);
      expect(nodes.filter(({ release }) => release !== 'next').map(({ id }) => id)).toEqual([lastId]);

      await restartAs(cluster, last);
      await cluster.until(() => a.image!.formats.version > NOW);
      expect(await featuresAt(cluster, a)).toEqual({ known: NOW + 1, used: NOW + 1 });
    },
  );
}

story('a node may go back until the last is upgraded, and is then refused', {}, async (cluster, a) => {
  await restartAs(cluster, a);
  await write(cluster, 'mixed');
  await restartAs(cluster, a, THIS_RELEASE);
  for (const node of cluster.nodes) await restartAs(cluster, node);
  await write(cluster, 'upgraded');
  await cluster.stop(a, { handOver: true });
  const filesOf = () => a.files(`${TOPIC}-0`, '').map((path) => [path, a.machine.disk.read(path)]);
  const before = filesOf();

  for (const isWiped of [false, true]) {
    if (isWiped) a.wipe();
    a.config = { ...a.config, release: THIS_RELEASE };
    const failure = a.machine.expectFailure();
    a.start();
    expect(String(await cluster.run(failure))).toContain(REFUSAL);
    expect(filesOf()).toEqual(isWiped ? [] : before);
  }
  await restartAs(cluster, a);
  await expectAllToHold(cluster, ['mixed', 'upgraded']);
});

story(
  'a broker that is gone for good holds a new format back until it is unregistered',
  {},
  async (cluster) => {
    const gone = cluster.node(3);
    await cluster.run(cluster.admin.deleteTopic(TOPIC));
    await cluster.stop(gone, { handOver: true });
    for (const node of cluster.nodes) if (node !== gone) await restartAs(cluster, node);
    expect(cluster.image!.formats.version).toBe(NOW);
    await cluster.run(cluster.admin.unregisterBroker(gone.id));
    await cluster.until(() => cluster.image!.formats.version > NOW, 1000);
  },
);
