// Changes of the voters, on whole nodes.
import { expect, test } from 'vitest';
import type { ClusterNode } from '../cluster-node.ts';
import { type Cluster, scenario } from '../cluster.ts';

const addressOf = (id: number) => `node${id}:9093`;
const joining = (...ids: number[]) => ({ 'controller.quorum.bootstrap.servers': ids.map(addressOf).join() });

function voterOf({ id, run }: ClusterNode) {
  return { nodeId: id, directoryId: run!.node!.parts.directory.id, host: `node${id}`, port: 9093 };
}

const votersOf = (cluster: Cluster) => cluster.controller?.run?.node?.raft.voters ?? [];

test(
  'a voter that is shutting down does not make up a majority',
  scenario({ brokers: 3 }, async (cluster) => {
    const [stopping, leaver] = cluster.voters.filter((node) => node !== cluster.controller);
    await cluster.run(cluster.admin.describeHealth());
    // It goes on answering until its leave is committed.
    for (const { machine } of cluster.nodes) machine.disk.syncLatency = { minMs: 150, maxMs: 150 };
    stopping!.beginStop({ handOver: true });
    await expect(cluster.run(cluster.admin.removeRaftVoter(voterOf(leaver!)))).rejects.toThrow(
      'The quorum would be lost',
    );
    expect(votersOf(cluster)).toHaveLength(3);
  }),
);

test(
  'a lone founder that has been joined by two voters fetches a damaged metadata log again',
  scenario(
    {
      brokers: 3,
      settings: { 'controller.quorum.voters': '', ...joining(1) },
      nodeSettings: { 1: { 'controller.quorum.voters': `1@${addressOf(1)}`, ...joining(1, 2, 3) } },
    },
    async (cluster) => {
      const founder = cluster.node(1);
      for (const id of [2, 3]) await cluster.run(cluster.admin.addRaftVoter(voterOf(cluster.node(id))));
      const formerId = voterOf(founder).directoryId;
      await cluster.stop(founder, { handOver: true });
      founder.machine.disk.flip('/data/__cluster_metadata/raft.log', 40);
      await cluster.start(founder);
      const { directoryId } = voterOf(founder);
      expect(directoryId).not.toBe(formerId);
      await cluster.until(() => votersOf(cluster).some((voter) => voter.directoryId === directoryId));
      expect(votersOf(cluster)).toHaveLength(3);
    },
  ),
);

test(
  'a node that is back after a power cut is not taken for down',
  scenario({ brokers: 3 }, async (cluster) => {
    const node = cluster.voters.find((each) => each !== cluster.controller)!;
    // The controller keeps the connection on which it has asked, and nothing tells it of the cut.
    await cluster.run(cluster.admin.describeHealth());
    node.powerCut();
    await cluster.start(node);
    await cluster.settle();
    expect((await cluster.run(cluster.admin.describeHealth())).problems).toEqual([]);
  }),
);
