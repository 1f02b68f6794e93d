// Offsets that are committed in a transaction.
import {
  AddOffsetsToTxn,
  ConsumerGroupHeartbeat,
  DeleteGroups,
  OffsetCommit,
  OffsetDelete,
  OffsetFetch,
  TxnOffsetCommit,
} from '@lograft/protocol';
import { enter } from '../classic-members.ts';
import { type Probe, type Script, versionsOf } from '../harness.ts';
import { start } from '../transactional-producer.ts';

/** Stable or not, by name and all. */
async function fetchEveryWay(probe: Probe, groupId: string, name: string, about: string) {
  for (const requireStable of [false, true]) {
    for (const topics of [[{ name, partitionIndexes: [0, 1] }], null])
      await probe.call(OffsetFetch, 7, { groupId, topics, requireStable }, { about });
  }
}

function commitPlainly(probe: Probe, groupId: string, name: string, committedOffset: number) {
  const partitions = [{ partitionIndex: 0, committedOffset, committedMetadata: null }];
  return probe.call(OffsetCommit, 9, { groupId, memberId: '', topics: [{ name, partitions }] });
}

export const scripts: Record<string, Script> = {
  async 'a group is added to a transaction, at every version'(probe) {
    for (const version of versionsOf(AddOffsetsToTxn)) {
      const [producer, groupId] = [await start(probe, version), await probe.group(version)];
      for (const [about, impostor] of producer.impostors) await impostor.addOffsets(about, version, groupId);
      await producer.describe('nothing was added');
      for (const about of ['first', 'again']) await producer.addOffsets(about, version, groupId);
      await producer.describe('added');
      await producer.end('with no offsets', 3, true);
    }
  },

  async 'offsets take effect with their transaction, at every version'(probe) {
    const name = await probe.topic('t', { partitions: 2 });
    for (const version of versionsOf(TxnOffsetCommit)) {
      const [producer, groupId] = [await start(probe, version), await probe.group(version)];
      for (const about of ['second', 'third']) await producer.init(about);
      if (version < 5) await producer.commitOffset('outside a transaction', version, [groupId, name, 1]);
      for (const [about, impostor] of producer.impostors)
        await impostor.commitOffset(about, version, [groupId, name, 2]);
      for (const [position, committed] of [true, false].entries()) {
        if (version < 5) await producer.addOffsets('begin', 3, groupId);
        await producer.commitOffset('inside', version, [groupId, name, 10 + position]);
        await fetchEveryWay(probe, groupId, name, 'pending');
        const late = producer.as({});
        await producer.end('the outcome', version, committed);
        await late.commitOffset('after it ended', version, [groupId, name, 3]);
        await fetchEveryWay(probe, groupId, name, 'ended');
      }
    }
  },

  async 'each offset in a transaction is judged by itself'(probe) {
    const [producer, groupId, name] = [
      await start(probe, 'p'),
      await probe.group('g'),
      await probe.topic('t', { partitions: 2 }),
    ];
    const partitions = [null, 'x'.repeat(4097), ''].map((committedMetadata, partitionIndex) => ({
      partitionIndex,
      committedOffset: 4,
      committedMetadata,
    }));
    const topics = [name, probe.name('none')].map((topic) => ({ name: topic, partitions }));
    await producer.commitOffset('nothing to commit', 5, [groupId, name, 0], { topics: topics.slice(1) });
    await producer.commitOffset('no group id', 5, ['', name, 0]);
    await producer.describe('not begun');
    await producer.commitOffset('some are bad', 5, [groupId, name, 0], { topics });
    await producer.end('commit', 5, true);
    await fetchEveryWay(probe, groupId, name, 'the sound one');
  },

  async 'a group fences the offsets of a transaction'(probe) {
    const [producer, name] = [await start(probe, 'p'), await probe.topic('t')];
    const [classic, consumer, unknown] = [await probe.group(1), await probe.group(2), await probe.group(3)];
    const { memberId, generationId } = await enter(probe, classic);
    const joining = { memberId: 'm', memberEpoch: 0, rebalanceTimeoutMs: 30_000, topicPartitions: [] };
    const { memberEpoch } = await probe.unrecorded(ConsumerGroupHeartbeat, 1, {
      ...joining,
      groupId: consumer,
      subscribedTopicNames: [name],
    });
    const members = [
      [classic, memberId, generationId],
      [consumer, 'm', memberEpoch],
    ] as const;
    for (const [groupId, id, epoch] of members) {
      const claims = {
        'the member': { memberId: id, generationIdOrMemberEpoch: epoch },
        'nobody in particular': {},
        'an unknown member': { memberId: 'nobody', generationIdOrMemberEpoch: epoch },
        'a generation to come': { memberId: id, generationIdOrMemberEpoch: epoch + 1 },
        'an old generation': { memberId: id, generationIdOrMemberEpoch: 0 },
        'no generation': { memberId: id },
        'an unknown instance': { memberId: id, generationIdOrMemberEpoch: epoch, groupInstanceId: 'other' },
      };
      for (const [position, [about, claim]] of Object.entries(claims).entries())
        await producer.commitOffset(about, 5, [groupId, name, position], claim);
    }
    await producer.commitOffset('an unknown group', 5, [unknown, name, 1], { generationIdOrMemberEpoch: 1 });
    await producer.end('commit', 5, true);
    for (const groupId of [classic, consumer]) await fetchEveryWay(probe, groupId, name, 'the last accepted');
  },

  async 'of two commits the later wins, and a deletion takes what is pending'(probe) {
    const [a, b, name] = [
      await start(probe, 'a'),
      await start(probe, 'b'),
      await probe.topic('t', { partitions: 2 }),
    ];
    const groupId = await probe.group('g');
    const meanwhile = {
      'a plain commit': () => commitPlainly(probe, groupId, name, 2),
      'another transaction': async () => {
        await b.commitOffset('later', 5, [groupId, name, 3]);
        await b.end('first to end', 5, true);
      },
      'a deletion of the offset': () =>
        probe.call(OffsetDelete, 0, { groupId, topics: [{ name, partitions: [{ partitionIndex: 0 }] }] }),
      'a deletion of the group': () => probe.call(DeleteGroups, 2, { groupsNames: [groupId] }),
    };
    for (const [about, act] of Object.entries(meanwhile)) {
      await a.commitOffset('earlier', 5, [groupId, name, 1]);
      await act();
      await fetchEveryWay(probe, groupId, name, `pending, after ${about}`);
      await a.end('commit', 5, true);
      await fetchEveryWay(probe, groupId, name, `committed, after ${about}`);
    }
  },
};
