// ConsumerGroupHeartbeat and ConsumerGroupDescribe, and the classic requests to a group of that protocol.
import {
  ConsumerAssignment,
  ConsumerGroupDescribe,
  ConsumerGroupHeartbeat,
  ConsumerSubscription,
  CreatePartitions,
  DeleteGroups,
  DeleteTopics,
  DescribeGroups,
  errorName,
  Heartbeat,
  JoinGroup,
  LeaveGroup,
  ListGroups,
  OffsetCommit,
  OffsetDelete,
  OffsetFetch,
  type RequestInput,
  type ResponseOf,
  SyncGroup,
} from '@lograft/protocol';
import { waitFor } from '../../support/index.ts';
import { type Probe, type Script, versionsOf } from '../harness.ts';

type Beat = Partial<RequestInput<typeof ConsumerGroupHeartbeat>>;
type Reply = ResponseOf<typeof ConsumerGroupHeartbeat>;
type Options = Parameters<typeof Probe.prototype.call<typeof ConsumerGroupHeartbeat>>[3];

/** A group with one topic of four partitions. */
class Scene {
  private constructor(
    readonly probe: Probe,
    readonly groupId: string,
    readonly topic: string,
  ) {}

  static async of(probe: Probe, suffix: string | number = 'g'): Promise<Scene> {
    return new Scene(probe, await probe.group(suffix), await probe.topic(suffix, { partitions: 4 }));
  }

  describe(version = 1) {
    // Ids are numbered as they are met, so they must be met in the same order.
    const mask = ({ groups }: ResponseOf<typeof ConsumerGroupDescribe>) => {
      for (const { assignment } of groups.flatMap(({ members }) => members))
        assignment.topicPartitions.sort((a, b) => a.topicName.localeCompare(b.topicName));
    };
    return this.probe.call(ConsumerGroupDescribe, version, { groupIds: [this.groupId] }, { mask });
  }

  commit(memberId: string, epoch: number, version = 9) {
    const partitions = [0, 3].map((partitionIndex) => ({
      partitionIndex,
      committedOffset: 7,
      committedMetadata: '',
    }));
    const topics = [{ name: this.topic, partitions }];
    const body = { groupId: this.groupId, memberId, generationIdOrMemberEpoch: epoch, topics };
    return this.probe.call(OffsetCommit, version, body, { about: `in epoch ${epoch}` });
  }

  fetch(memberId: string | null, memberEpoch: number) {
    const groups = [{ groupId: this.groupId, memberId, memberEpoch, topics: null }];
    return this.probe.call(OffsetFetch, 9, { groups }, { about: `in epoch ${memberEpoch}` });
  }
}

/** It asks for `range`, which leaves a broker no choice. Its id sorts after any that a broker makes up. */
class Member {
  id: string;
  epoch = 0;
  owned: NonNullable<Reply['assignment']>['topicPartitions'] = [];

  constructor(
    private readonly scene: Scene,
    name: string,
    private readonly instanceId: string | null = null,
    private readonly version = 1,
  ) {
    this.id = name && `~${name}`;
  }

  join(fields: Beat = {}, options: Options = {}): Promise<Reply> {
    const subscription = { subscribedTopicNames: [this.scene.topic], serverAssignor: 'range' };
    return this.beat(
      { memberEpoch: 0, topicPartitions: [], rebalanceTimeoutMs: 60_000, ...subscription, ...fields },
      options,
    );
  }

  async beat(fields: Beat = {}, options: Options = {}): Promise<Reply> {
    const about = JSON.stringify(fields, (key, value: unknown) => (key === 'topicId' ? undefined : value));
    const body = this.body(fields);
    return this.take(
      await this.scene.probe.call(ConsumerGroupHeartbeat, this.version, body, { about, ...options }),
    );
  }

  /** Beats, unrecorded, until it owns `count` partitions and has said so. */
  async awaitPartitions(count: number, fields: Beat = {}): Promise<void> {
    const { probe } = this.scene;
    const beat = async (more: Beat = {}) =>
      this.take(await probe.unrecorded(ConsumerGroupHeartbeat, 1, this.body(more)));
    await beat(fields);
    await waitFor(`${count} partitions`, beat, {
      until: () => this.owned.flatMap((each) => each.partitions).length === count,
    });
    await beat();
  }

  private body(fields: Beat) {
    const { id: memberId, epoch: memberEpoch, instanceId, owned: topicPartitions } = this;
    return { groupId: this.scene.groupId, memberId, memberEpoch, instanceId, topicPartitions, ...fields };
  }

  private take(reply: Reply): Reply {
    if (reply.errorCode !== 0) return reply;
    this.id = reply.memberId ?? this.id;
    this.epoch = reply.memberEpoch;
    this.owned = reply.assignment?.topicPartitions ?? this.owned;
    return reply;
  }
}

class ClassicMember {
  id = '';
  generationId = -1;
  private owned: number[] = [];

  constructor(
    private readonly scene: Scene,
    private readonly groupInstanceId: string | null = null,
  ) {}

  async join(fields: Partial<RequestInput<typeof JoinGroup>> = {}, version = 9): Promise<void> {
    const { probe, topic } = this.scene;
    const metadata = ConsumerSubscription.encode({
      topics: [topic],
      ownedPartitions: [{ topic, partitions: this.owned }],
    });
    const reply = await probe.call(JoinGroup, version, {
      ...this.sender(),
      sessionTimeoutMs: 60_000,
      rebalanceTimeoutMs: 60_000,
      protocolType: 'consumer',
      protocols: [{ name: 'range', metadata }],
      ...fields,
    });
    if (reply.errorCode === 0) this.generationId = reply.generationId;
    this.id = reply.memberId || this.id;
  }

  /** As the leader of a classic group, it gives itself `partitions`. */
  async sync(
    partitions?: number[],
    fields: Partial<RequestInput<typeof SyncGroup>> = {},
    userData: Buffer | null = null,
  ) {
    const { probe, topic } = this.scene;
    const assignment =
      partitions && ConsumerAssignment.encode({ assignedPartitions: [{ topic, partitions }], userData });
    const assignments = assignment ? [{ memberId: this.id, assignment }] : [];
    const body = {
      ...this.sender(),
      protocolType: 'consumer',
      protocolName: 'range',
      assignments,
      ...fields,
    };
    const reply = await probe.call(SyncGroup, 5, body);
    if (reply.errorCode === 0)
      this.owned = ConsumerAssignment.decode(reply.assignment).assignedPartitions[0]?.partitions ?? [];
  }

  async rejoin(): Promise<void> {
    await this.beat();
    await this.join();
    await this.sync();
  }

  beat(fields: Partial<RequestInput<typeof Heartbeat>> = {}) {
    return this.scene.probe.call(Heartbeat, 4, { ...this.sender(), ...fields });
  }

  private sender() {
    const { id: memberId, generationId, groupInstanceId } = this;
    return { groupId: this.scene.groupId, memberId, generationId, groupInstanceId };
  }
}

async function share(first: Member, second: Member): Promise<void> {
  await first.join();
  await second.join();
  await first.beat();
  await first.beat();
  await second.beat();
}

export const scripts: Record<string, Script> = {
  async 'consumer group: two members hand partitions over'(probe) {
    for (const version of versionsOf(ConsumerGroupHeartbeat)) {
      const scene = await Scene.of(probe, version);
      const a = new Member(scene, version === 0 ? '' : 'a', null, version);
      const b = new Member(scene, 'b', null, version);
      await a.join({ rackId: 'east' });
      const all = a.owned;
      await a.beat({ topicPartitions: null });
      await b.join();
      await a.beat();
      await a.beat({ topicPartitions: all });
      await a.beat({ topicPartitions: null });
      await b.beat();
      await scene.describe(version);
      await a.beat();
      await a.beat({ memberEpoch: 2, topicPartitions: all });
      await a.beat({ memberEpoch: 2, topicPartitions: null });
      for (const memberEpoch of [1, 4, 2]) await a.beat({ memberEpoch });
      await a.beat({ rebalanceTimeoutMs: 50_000, subscribedTopicNames: [scene.topic] });
      await b.beat();
      await b.join();
      await scene.describe(version);
      await b.beat({ subscribedTopicNames: [] });
      await b.beat();
      await a.beat();
      for (const member of [b, b, a]) await member.beat({ memberEpoch: -1 });
      await scene.describe(version);
      await b.join({ serverAssignor: null });
      await scene.describe(version);
      await b.beat({ serverAssignor: 'range' });
    }
  },

  async 'consumer group: bad heartbeats'(probe) {
    const faults: Beat[] = [
      ...['', ' '].flatMap((text) => [{ groupId: text }, { instanceId: text }, { rackId: text }]),
      ...[-3, -2, -1, 1].flatMap((memberEpoch) => [{ memberEpoch }, { memberEpoch, memberId: '' }]),
      ...[-2, -1, 1].map((memberEpoch) => ({ memberEpoch, instanceId: 'unknown' })),
      { rebalanceTimeoutMs: -1 },
      { topicPartitions: null },
      { topicPartitions: [{ topicId: 'AAAAAAAAAAAAAAAAAAAAAg', partitions: [] }] },
      { subscribedTopicNames: null },
      { serverAssignor: 'sticky' },
      { serverAssignor: '' },
    ];
    for (const version of versionsOf(ConsumerGroupHeartbeat)) {
      const scene = await Scene.of(probe, version);
      const member = new Member(scene, 'bad', null, version);
      const own = [
        { memberId: '' },
        ...['(', '(?=a)', 'a{1001}'].map((text) => ({ subscribedTopicRegex: text })),
      ];
      for (const name of ['first', 'second']) {
        for (const fault of version === 0 ? faults : [...faults, ...own]) await member.join(fault);
        await scene.describe(version);
        await new Member(scene, name).join({
          subscribedTopicNames: name === 'first' ? [] : ['no such topic'],
        });
      }
      const groupIds = ['', probe.name('unknown'), scene.groupId];
      await probe.call(ConsumerGroupDescribe, version, { groupIds, includeAuthorizedOperations: true });
      await probe.call(ConsumerGroupDescribe, version, { groupIds: [] });
    }
  },

  async 'consumer group: static members'(probe) {
    const scene = await Scene.of(probe);
    const [a, b, successor] = [
      new Member(scene, 'a', 'i'),
      new Member(scene, 'b'),
      new Member(scene, 'c', 'i'),
    ];
    await share(a, b);
    await successor.join();
    await a.beat({ memberEpoch: -2 });
    await scene.describe();
    await a.beat({ memberEpoch: 3 });
    await scene.commit(a.id, 3);
    await b.beat();
    await successor.join();
    await scene.commit(successor.id, 1);
    for (const memberEpoch of [3, -1, -2]) await a.beat({ memberEpoch });
    await scene.describe();
    await successor.beat({ memberEpoch: -2 });
    await successor.join();
    const show = ({ errorCode }: Reply) => errorName(errorCode);
    await successor.join({}, { departure: { show, kafka: 'UNRELEASED_INSTANCE_ID', lograft: 'NONE' } });
    await successor.beat({ memberEpoch: -1 });
    await b.beat();
  },

  async 'consumer group: a member that does not revoke is removed'(probe) {
    const scene = await Scene.of(probe);
    const [a, b] = [new Member(scene, 'a'), new Member(scene, 'b')];
    await a.join({ rebalanceTimeoutMs: 200 });
    await b.join();
    await a.beat();
    await b.awaitPartitions(4);
    await a.beat();
    await scene.describe();
  },

  async 'consumer group: offsets'(probe) {
    const scene = await Scene.of(probe);
    const { groupId, topic } = scene;
    const [a, b] = [new Member(scene, 'a'), new Member(scene, 'b')];
    await scene.commit('', -1);
    await share(a, b);
    for (const member of [a, b]) for (const epoch of [-1, 1, 2, 3, 4]) await scene.commit(member.id, epoch);
    await scene.commit(a.id, 3, 8);
    for (const memberId of ['', 'unknown']) for (const epoch of [-1, 3]) await scene.commit(memberId, epoch);
    await scene.fetch(null, -1);
    for (const memberId of [a.id, 'unknown'])
      for (const epoch of [-1, 2, 3, 4]) await scene.fetch(memberId, epoch);
    const topics = [{ name: topic, partitions: [{ partitionIndex: 0 }] }];
    const mask = (reply: ResponseOf<typeof ListGroups>) => {
      reply.groups = reply.groups.filter((group) => group.groupId === groupId);
    };
    await probe.call(OffsetDelete, 0, { groupId, topics });
    await probe.call(DeleteGroups, 2, { groupsNames: [groupId] });
    await probe.call(ListGroups, 5, { typesFilter: ['consumer'] }, { mask });
    for (const version of [5, 6]) await probe.call(DescribeGroups, version, { groups: [groupId] });
    for (const member of [a, b]) await member.beat({ memberEpoch: -1 });
    await scene.commit('', -1);
    await probe.call(OffsetDelete, 0, { groupId, topics });
    await scene.fetch(null, -1);
    await probe.call(DeleteGroups, 2, { groupsNames: [groupId] });
    await scene.describe();
    await a.join();
  },

  async 'consumer group: patterns, and topics that change'(probe) {
    const scene = await Scene.of(probe);
    const member = new Member(scene, 'a');
    await member.join();
    const topics = [{ name: scene.topic, count: 6, assignments: null }];
    await probe.unrecorded(CreatePartitions, 3, { topics, timeoutMs: 10_000, validateOnly: false });
    await member.awaitPartitions(6);
    await scene.describe();
    for (const suffix of ['1', '2', '2x']) await probe.topic(suffix);
    await member.awaitPartitions(8, { subscribedTopicRegex: probe.name('\\d') });
    await scene.describe();
    await member.beat({ subscribedTopicRegex: '[' });
    await probe.unrecorded(DeleteTopics, 5, { topicNames: [scene.topic], timeoutMs: 10_000 });
    await member.awaitPartitions(2);
    await scene.describe();
    await member.beat({ subscribedTopicRegex: '' });
    await member.beat();
  },

  async 'consumer group: upgraded and downgraded while it has members'(probe) {
    const scene = await Scene.of(probe);
    const [old, member] = [new ClassicMember(scene), new Member(scene, 'new')];
    await old.join({}, 3);
    await old.sync([0, 1, 2, 3]);
    await scene.describe();
    await member.beat({ memberEpoch: 1 });
    await member.join();
    await scene.describe();
    await scene.commit(old.id, 1, 8);
    await old.sync();
    await old.rejoin();
    await member.beat();
    await old.rejoin();
    await member.beat();
    for (const epoch of [0, 1, 2, 3]) await scene.commit(old.id, epoch, 8);
    for (const fault of [
      {},
      { generationId: 1 },
      { memberId: member.id },
      { memberId: 'x' },
      { groupInstanceId: 'x' },
    ]) {
      await old.beat(fault);
      await old.sync(undefined, fault);
    }
    for (const fault of [{ protocolType: 'connect' }, { protocolName: 'sticky' }])
      await old.sync(undefined, fault);
    for (const version of [3, 9]) {
      const protocols = [[], ...['sticky', 'range'].map((name) => [{ name, metadata: Buffer.from([0]) }])];
      const faults = [
        { protocolType: 'connect' },
        { sessionTimeoutMs: 1 },
        ...protocols.map((each) => ({ protocols: each })),
      ];
      for (const fault of faults) await new ClassicMember(scene).join(fault, version);
    }
    await old.join({ groupInstanceId: 'x' });
    await member.beat({ memberEpoch: -1 });
    await scene.describe();
    await scene.commit(old.id, old.generationId, 8);
    await old.beat();
    await old.join();
    await old.sync([0, 1, 2, 3], {}, Buffer.from('of a custom assignor'));
    await member.join();
    await old.beat();
    await probe.call(LeaveGroup, 5, { groupId: scene.groupId, members: [{ memberId: old.id }] });
    await member.join();
    await member.beat({ memberEpoch: -1 });
    await new ClassicMember(scene).join({}, 3);
    await scene.fetch(null, -1);
  },

  async 'consumer group: static members change protocol one by one'(probe) {
    const scene = await Scene.of(probe);
    const { groupId } = scene;
    const [a, b] = [new Member(scene, 'a', 'i'), new Member(scene, 'b', 'j')];
    const [oldA, oldB] = [new ClassicMember(scene, 'i'), new ClassicMember(scene, 'j')];
    await share(a, b);
    await oldA.join();
    await oldA.sync();
    await a.beat();
    await b.beat({ memberEpoch: -2 });
    await oldB.join();
    await oldB.sync();
    await oldA.beat();
    await scene.describe();
    await a.join();
    await oldA.beat();
    await oldB.rejoin();
    const members = [
      { memberId: 'x', groupInstanceId: 'j' },
      { memberId: '', groupInstanceId: 'x' },
      { memberId: 'x' },
      { memberId: '', groupInstanceId: 'j' },
    ];
    await probe.call(LeaveGroup, 5, { groupId, members });
    await a.beat();
    await scene.describe();
  },
};
