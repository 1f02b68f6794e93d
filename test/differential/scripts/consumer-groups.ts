// ConsumerGroupHeartbeat and ConsumerGroupDescribe, and the classic requests to a group of that protocol.
import {
  ConsumerGroupDescribe,
  ConsumerGroupHeartbeat,
  CreatePartitions,
  DeleteGroups,
  DeleteTopics,
  DescribeGroups,
  errorName,
  LeaveGroup,
  ListGroups,
  OffsetDelete,
  type ResponseOf,
} from '@lograft/protocol';
import { type Beat, ClassicMember, Member, type Reply, Scene } from '../consumer-group-members.ts';
import { type Script, versionsOf } from '../harness.ts';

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
    await old.sync([0, 1, 2, 3], {}, 'of a custom assignor');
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
