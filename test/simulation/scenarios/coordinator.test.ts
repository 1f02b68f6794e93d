// What a group keeps when its coordinator fails.
import { OFFSETS_TOPIC } from '@lograft/coordinator';
import {
  type Api,
  DescribeGroupHistory,
  DescribeGroups,
  errorName,
  FindCoordinator,
  JoinGroup,
  OffsetCommit,
  OffsetFetch,
  type RequestInput,
  SyncGroup,
} from '@lograft/protocol';
import { expect } from 'vitest';
import type { ClusterNode } from '../cluster-node.ts';
import type { Cluster } from '../cluster.ts';
import { RawClient } from '../raw-client.ts';
import { story, TOPIC } from './replication.fixture.ts';

const groupId = 'billing';
const SESSION_MS = 6000;
const OUTSIDER = { memberId: '', generationId: -1 };
const settings = {
  'offsets.topic.num.partitions': 1,
  'offsets.topic.segment.bytes': 1024 * 1024,
  'group.initial.rebalance.delay.ms': 0,
  'log.cleaner.backoff.ms': 100,
};

/** Requests about the one group, by default to the broker that the newest metadata names. */
class Requests {
  constructor(
    private readonly cluster: Cluster,
    private readonly client = cluster.client,
  ) {}

  static async start(cluster: Cluster) {
    const requests = new Requests(cluster);
    const found = await requests.ask(FindCoordinator, 3, { key: groupId }, cluster.node(1));
    expect(found).toMatchObject({ errorCode: 0, nodeId: requests.coordinator.id });
    await cluster.settle();
    return requests;
  }

  get coordinator() {
    return this.cluster.leader(OFFSETS_TOPIC);
  }

  async ask<A extends Api>(api: A, version: number, request: RequestInput<A>, to = this.coordinator) {
    return (await this.cluster.run(this.client.ask(to, api, version, request, 60_000)))!;
  }

  async enter() {
    const protocols = [{ name: 'range', metadata: Buffer.of(1) }];
    const join = { groupId, memberId: '', sessionTimeoutMs: SESSION_MS, protocolType: 'custom', protocols };
    const { memberId, generationId } = await this.ask(JoinGroup, 3, { ...join, rebalanceTimeoutMs: 30_000 });
    const assignments = [{ memberId, assignment: Buffer.of(2) }];
    expect((await this.ask(SyncGroup, 3, { groupId, memberId, generationId, assignments })).errorCode).toBe(
      0,
    );
    return { memberId, generationId };
  }

  async commit(member: typeof OUTSIDER, committedOffset: number, to?: ClusterNode, copies = 1) {
    const partition = { partitionIndex: 0, committedOffset, committedMetadata: 'x'.repeat(4000) };
    const topics = [{ name: TOPIC, partitions: Array.from({ length: copies }, () => partition) }];
    const request = { groupId, ...member, generationIdOrMemberEpoch: member.generationId, topics };
    return errorName((await this.ask(OffsetCommit, 9, request, to)).topics[0]!.partitions[0]!.errorCode);
  }

  async offset() {
    const { errorCode, topics } = await this.ask(OffsetFetch, 7, { groupId, topics: null });
    return errorCode === 0 ? topics[0]?.partitions[0]?.committedOffset : errorName(errorCode);
  }

  async everything() {
    return [
      await this.ask(OffsetFetch, 7, { groupId, topics: null }),
      await this.ask(DescribeGroups, 6, { groups: [groupId] }),
      await this.ask(DescribeGroupHistory, 0, { groupId }),
    ];
  }
}

story(
  'a commit and its member outlive a coordinator that dies as it answers',
  { settings },
  async (cluster) => {
    const group = await Requests.start(cluster);
    const member = await group.enter();
    expect(await group.commit(member, 41)).toBe('NONE');
    group.coordinator.powerCut();
    await cluster.leaderChange(OFFSETS_TOPIC);
    expect(await group.offset()).toBe(41);
    expect(await group.commit(member, 42)).toBe('NONE');
  },
);

story(
  'a coordinator that is cut off acknowledges nothing, and later forgets it',
  { settings },
  async (cluster) => {
    const group = await Requests.start(cluster);
    const deposed = group.coordinator;
    await group.commit(OUTSIDER, 1);
    cluster.isolate(deposed);
    expect(await group.commit(OUTSIDER, 2, deposed)).toBe('COORDINATOR_NOT_AVAILABLE');
    await cluster.until(() => cluster.state(OFFSETS_TOPIC).leader !== deposed.id);
    cluster.heal();
    await cluster.settle();
    expect(await group.commit(OUTSIDER, 3, deposed)).toBe('NOT_COORDINATOR');
    while (group.coordinator !== deposed) {
      await cluster.restart(group.coordinator, { handOver: true });
      await cluster.settle();
    }
    expect(await group.offset()).toBe(1);
  },
);

story(
  "a member that slept through a rebalance cannot undo its successor's work",
  { settings },
  async (cluster) => {
    const group = await Requests.start(cluster);
    const zombie = await group.enter();
    const successor = await group.enter();
    expect(await group.commit(successor, 20)).toBe('NONE');
    expect(await group.commit(zombie, 10)).toBe('UNKNOWN_MEMBER_ID');
    group.coordinator.kill();
    await cluster.leaderChange(OFFSETS_TOPIC);
    expect(await group.commit(zombie, 10)).toBe('UNKNOWN_MEMBER_ID');
    expect(await group.commit({ ...successor, generationId: zombie.generationId }, 10)).toBe(
      'ILLEGAL_GENERATION',
    );
    expect(await group.offset()).toBe(20);
    const { rebalances } = await group.ask(DescribeGroupHistory, 0, { groupId });
    expect(rebalances.at(-1)?.causes).toMatchObject([
      { kind: 'joined', memberId: successor.memberId },
      { kind: 'session-timeout', memberId: zombie.memberId, clientId: 'raw', clientHost: '/client' },
    ]);
  },
);

story(
  'what is loaded from a compacted log is what the last coordinator held',
  { settings },
  async (cluster) => {
    const group = await Requests.start(cluster);
    await group.enter();
    const member = await group.enter();
    for (let offset = 1; offset <= 3; offset++)
      expect(await group.commit(member, offset, undefined, offset < 3 ? 200 : 100)).toBe('NONE');
    const holdsOldCommits = (node: ClusterNode) =>
      node.batches(OFFSETS_TOPIC).some(({ header }) => header.recordCount === 200);
    await cluster.until(() => !cluster.brokers.some(holdsOldCommits), SESSION_MS / 2);

    const live = await group.everything();
    group.coordinator.kill();
    await cluster.leaderChange(OFFSETS_TOPIC);
    expect(await group.everything()).toEqual(live);
  },
);

story(
  'the offsets topic is not made with fewer replicas than were asked for',
  { settings: { ...settings, 'offsets.topic.replication.factor': 4 } },
  async (cluster, a) => {
    const found = await new Requests(cluster).ask(FindCoordinator, 3, { key: groupId }, a);
    expect(errorName(found.errorCode)).toBe('COORDINATOR_NOT_AVAILABLE');
    expect(cluster.logged(/__consumer_offsets could not be created: .*replication factor/)).toHaveLength(1);
  },
);

story(
  'an app that is killed makes way for its successor at once, if its connection is watched',
  { settings: { ...settings, 'group.drop.disconnected.members': true } },
  async (cluster) => {
    const group = await Requests.start(cluster);
    const app = cluster.world.machine('app');
    await new Requests(cluster, new RawClient(app.start())).enter();
    app.kill();
    await group.enter();
    const { rebalances } = await group.ask(DescribeGroupHistory, 0, { groupId });
    const causes = rebalances.flatMap((rebalance) =>
      rebalance.causes.map(({ kind, clientHost }) => kind + clientHost),
    );
    expect(causes.sort()).toEqual(['disconnected/app', 'joined/app', 'joined/client']);
  },
);
