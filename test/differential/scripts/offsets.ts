// Committed offsets, and the topic that holds them.
import {
  buildBatch,
  DeleteTopics,
  LeaveGroup,
  Metadata,
  OffsetCommit,
  OffsetDelete,
  OffsetFetch,
  Produce,
} from '@lograft/protocol';
import { commit, enter } from '../classic-members.ts';
import { type Probe, type Script, versionsOf } from '../harness.ts';

const OFFSETS_TOPIC = '__consumer_offsets';

const outsider = (groupId: string) => ({ groupId, memberId: '', generationId: -1 });
const fetchAll = (probe: Probe, groupId: string) => probe.call(OffsetFetch, 7, { groupId, topics: null });

function at(partitionIndex: number, committedOffset: number, committedMetadata: string | null = null) {
  return { partitionIndex, committedOffset, committedLeaderEpoch: 3, committedMetadata };
}

export const scripts: Record<string, Script> = {
  async 'offsets are committed, at every version'(probe) {
    const name = await probe.topic('t', { partitions: 5 });
    for (const version of versionsOf(OffsetCommit)) {
      const groupId = await probe.group(version);
      await commit(probe, name, { ...outsider(groupId), generationId: 1 }, 'an unknown group', version);
      const partitions = [
        at(0, 10, 'note é'),
        at(1, -1),
        at(2, 2 ** 40, 'x'.repeat(4096)),
        at(3, 1, 'x'.repeat(4097)),
        at(4, 1),
        at(4, 2),
        at(5, 1),
        at(-1, 1),
      ];
      const topics = [
        { name, partitions },
        { name: probe.name('none'), partitions: [at(0, 1)] },
      ];
      await probe.call(OffsetCommit, version, { groupId, memberId: '', topics });
      await probe.call(OffsetCommit, version, { groupId, memberId: '', topics: [] });
      await fetchAll(probe, groupId);

      const member = await enter(probe, groupId);
      await commit(probe, name, outsider(groupId), 'from outside a group with members', version);
      await commit(probe, name, { ...member, memberId: 'nobody' }, 'an unknown member', version);
      await commit(probe, name, { ...member, generationId: 7 }, 'a wrong generation', version);
      await commit(probe, name, { ...member, generationId: -1 }, 'no generation', version);
      await fetchAll(probe, groupId);
      await commit(probe, name, member, 'the member', version);
      await fetchAll(probe, groupId);
    }
    await probe.until(OffsetFetch, 7, { groupId: '', topics: null }, ({ errorCode }) => errorCode === 0);
    await commit(probe, name, outsider(''), 'no group id');
    await probe.call(OffsetFetch, 7, { groupId: '', topics: [{ name, partitionIndexes: [0] }] });
  },

  async 'offsets are fetched, at every version'(probe) {
    const name = await probe.topic('t', { partitions: 2 });
    const [groupId, unknown] = [await probe.group(1), await probe.group(2)];
    await probe.call(OffsetCommit, 9, {
      groupId,
      memberId: '',
      topics: [{ name, partitions: [at(0, 9, 'm')] }],
    });
    const some = [
      { name, partitionIndexes: [0, 1, 7] },
      { name: probe.name('none'), partitionIndexes: [0] },
    ];
    for (const version of versionsOf(OffsetFetch)) {
      for (const topics of [some, [], null]) {
        const groups = [
          { groupId, topics, memberId: 'nobody', memberEpoch: 4 },
          { groupId: unknown, topics },
        ];
        await probe.call(OffsetFetch, version, { groupId, topics, groups, requireStable: topics === null });
        if (version < 8) await probe.call(OffsetFetch, version, { groupId: unknown, topics });
      }
    }
  },

  async 'offsets are deleted'(probe) {
    const [read, unread] = [await probe.topic('read'), await probe.topic('unread')];
    const topics = [read, unread, probe.name('none')].map((name) => ({
      name,
      partitions: [{ partitionIndex: 0 }, { partitionIndex: 1 }],
    }));
    await probe.call(OffsetDelete, 0, { groupId: '', topics });
    const opaque = { protocols: [{ name: 'range', metadata: Buffer.of(0) }] };
    for (const [index, changes] of [{}, { protocolType: 'connect' }, opaque].entries()) {
      const groupId = await probe.group(index);
      await probe.call(OffsetDelete, 0, { groupId, topics }, { about: 'an unknown group' });
      const member = await enter(probe, groupId, changes, [read]);
      for (const name of [read, unread]) await commit(probe, name, member, 'the member');
      await probe.call(OffsetDelete, 0, { groupId, topics }, { about: 'with a member' });
      await fetchAll(probe, groupId);
      await probe.call(LeaveGroup, 1, member);
      await probe.call(OffsetDelete, 0, { groupId, topics }, { about: 'when empty' });
      await fetchAll(probe, groupId);
    }
  },

  async 'offsets go with their topic'(probe) {
    const [groupId, kept, doomed] = [
      await probe.group('g'),
      await probe.topic('kept'),
      await probe.topic('doomed'),
    ];
    for (const name of [kept, doomed]) await commit(probe, name, outsider(groupId), 'with no member');
    await probe.unrecorded(DeleteTopics, 5, { topicNames: [doomed], timeoutMs: 30_000 });
    await probe.until(OffsetFetch, 7, { groupId, topics: null }, ({ topics }) => topics.length === 1);
    await probe.topic('doomed');
    await fetchAll(probe, groupId);
  },

  async 'the offsets topic is internal'(probe) {
    await probe.group('g');
    await probe.call(Metadata, 12, { topics: [{ name: OFFSETS_TOPIC }] });
    const records = buildBatch([{ key: Buffer.of(0, 1), value: null, timestamp: 1 }]);
    const topicData = [{ name: OFFSETS_TOPIC, partitionData: [{ index: 0, records }] }];
    await probe.call(Produce, 11, { acks: -1, timeoutMs: 30_000, topicData });
  },
};
