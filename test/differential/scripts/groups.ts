// Classic groups.
import {
  ConsumerAssignment,
  ConsumerSubscription,
  DeleteGroups,
  DescribeGroups,
  FindCoordinator,
  Heartbeat,
  JoinGroup,
  LeaveGroup,
  ListGroups,
  SyncGroup,
} from '@lograft/protocol';
import { commit, describe, enter, joinRequest, untilState } from '../classic-members.ts';
import { type Script, versionsOf } from '../harness.ts';

const NOBODY = { memberId: 'nobody', generationId: 1 };

export const scripts: Record<string, Script> = {
  async 'coordinators are found'(probe) {
    const key = await probe.group('g');
    for (const version of versionsOf(FindCoordinator)) {
      await probe.call(FindCoordinator, version, { key, coordinatorKeys: [key, '', 'é😀'] });
      await probe.call(FindCoordinator, version, { key: '', coordinatorKeys: [] }, { about: 'no key' });
      if (version > 0 && version < 6)
        await probe.call(FindCoordinator, version, { key, keyType: 2, coordinatorKeys: [key] });
    }
  },

  async 'a member joins, at every version'(probe) {
    for (const version of versionsOf(JoinGroup)) {
      const groupId = await probe.group(version);
      const join = (changes: object, about: string) =>
        probe.call(JoinGroup, version, joinRequest(groupId, changes), { about });
      await join({ groupId: '' }, 'no group id');
      await join({ sessionTimeoutMs: 1 }, 'too short a session');
      await join({ sessionTimeoutMs: 2e9 }, 'too long a session');
      await join({ memberId: 'nobody' }, 'an unknown member of an unknown group');
      await join({ protocols: [] }, 'no protocols');
      await join({ protocolType: '' }, 'no protocol type');
      const { memberId } = await join({}, 'the first');
      await join({ memberId }, 'with its id');
      await join({ memberId }, 'again');
      await join({ memberId: 'nobody' }, 'an unknown member');
      await join({ protocolType: 'connect' }, 'another type');
      await join({ protocols: [{ name: 'other', metadata: Buffer.of() }] }, 'nothing in common');
      await describe(probe, groupId);
    }
  },

  async 'a member syncs, at every version'(probe) {
    for (const version of versionsOf(SyncGroup)) {
      const groupId = await probe.group(version);
      const sync = (changes: object, about: string) => {
        const request = {
          groupId,
          ...NOBODY,
          protocolType: 'consumer',
          protocolName: 'range',
          assignments: [],
        };
        return probe.call(SyncGroup, version, { ...request, ...changes }, { about });
      };
      await sync({}, 'an unknown group');
      await sync({ groupId: '' }, 'no group id');
      const { memberId } = await probe.unrecorded(JoinGroup, 3, joinRequest(groupId));
      await sync({}, 'an unknown member');
      await sync({ memberId, generationId: 2 }, 'a wrong generation');
      const assignment = ConsumerAssignment.encode({ assignedPartitions: [{ topic: 't', partitions: [0] }] });
      const assignments = [memberId, 'nobody'].map((id) => ({ memberId: id, assignment }));
      await sync({ memberId, assignments }, 'the leader');
      await sync({ memberId }, 'again');
      await sync({ memberId, protocolName: 'other' }, 'a wrong protocol');
      await sync({ memberId, protocolType: null }, 'no protocol type');
      await sync({ memberId, groupInstanceId: 'i' }, 'an unknown instance');
    }
  },

  async 'a member sends heartbeats and leaves, at every version'(probe) {
    for (const version of versionsOf(LeaveGroup)) {
      const groupId = await probe.group(version);
      const beat = (changes: object, about: string) =>
        probe.call(Heartbeat, Math.min(version, 4), { groupId, ...NOBODY, ...changes }, { about });
      const leave = (memberId: string, about: string, id = groupId) =>
        probe.call(LeaveGroup, version, { groupId: id, memberId, members: [{ memberId }] }, { about });
      await beat({}, 'an unknown group');
      await beat({ groupId: '' }, 'no group id');
      await leave('nobody', 'an unknown group');
      await leave('nobody', 'no group id', '');
      const { memberId } = await enter(probe, groupId);
      await beat({ memberId }, 'the member');
      await beat({ memberId, generationId: 0 }, 'an old generation');
      await beat({}, 'an unknown member');
      await leave('nobody', 'an unknown member');
      await leave('', 'no member');
      await leave(memberId, 'the member');
      await beat({ memberId }, 'after leaving');
      await describe(probe, groupId);
    }
  },

  async 'two members rebalance'(probe) {
    const [groupId, topic] = [await probe.group('g'), await probe.topic('t')];
    const first = await enter(probe, groupId);
    const joining = probe.unrecorded(JoinGroup, 3, joinRequest(groupId));
    await untilState(probe, groupId, 'PreparingRebalance');
    await probe.call(Heartbeat, 4, first);
    await probe.call(SyncGroup, 3, { ...first, assignments: [] });
    await commit(probe, topic, first, 'while preparing');
    const { members } = await probe.unrecorded(JoinGroup, 9, joinRequest(groupId, first));
    const { memberId, generationId, leader } = await joining;
    const [second, newFirst] = [
      { groupId, memberId, generationId },
      { ...first, generationId },
    ];
    // It is sent only so that the transcript shows who leads, and whom the leader was told of.
    const about = `led by the first: ${leader === first.memberId}, of ${members.length}`;
    await probe.call(Heartbeat, 4, second, { about });
    await probe.call(Heartbeat, 4, first, { about: 'the old generation' });
    await commit(probe, topic, second, 'while completing');
    const waiting = probe.call(SyncGroup, 3, { ...second, assignments: [] });
    await probe.call(SyncGroup, 3, { ...newFirst, assignments: [{ memberId, assignment: Buffer.of(1) }] });
    await waiting;
    await commit(probe, topic, first, 'the old generation');
    await commit(probe, topic, second, 'when stable');
    await probe.call(JoinGroup, 9, joinRequest(groupId, second), { about: 'a follower with no news' });
    await probe.call(Heartbeat, 4, newFirst);
    const protocols = [{ name: 'range', metadata: ConsumerSubscription.encode({ topics: ['other'] }) }];
    const changing = probe.call(JoinGroup, 9, joinRequest(groupId, { memberId, protocols }));
    await untilState(probe, groupId, 'PreparingRebalance');
    await probe.call(LeaveGroup, 5, { groupId, members: [{ memberId: first.memberId, reason: 'done' }] });
    await changing;
    await describe(probe, groupId);
  },

  async 'members that miss a timeout are removed'(probe) {
    const silent = await probe.group('silent');
    await probe.unrecorded(JoinGroup, 3, joinRequest(silent, { sessionTimeoutMs: 100 }));
    await untilState(probe, silent, 'Empty');
    await probe.call(JoinGroup, 3, joinRequest(silent), { about: 'after a session ended' });

    const unsynced = await probe.group('unsynced');
    await probe.unrecorded(JoinGroup, 3, joinRequest(unsynced, { rebalanceTimeoutMs: 100 }));
    await untilState(probe, unsynced, 'Empty');

    const slow = await probe.group('slow');
    const member = await enter(probe, slow, { rebalanceTimeoutMs: 1500 });
    await probe.call(JoinGroup, 3, joinRequest(slow, { rebalanceTimeoutMs: 1500 }));
    await probe.call(Heartbeat, 4, member);
  },

  async 'a static member restarts, and fences its old self'(probe) {
    for (const version of [5, 9]) {
      const [groupId, topic] = [await probe.group(version), await probe.topic(version)];
      const groupInstanceId = 'one';
      const old = { ...(await enter(probe, groupId, { groupInstanceId })), groupInstanceId };
      const { memberId } = await probe.call(JoinGroup, version, joinRequest(groupId, { groupInstanceId }));
      await probe.call(SyncGroup, 3, { ...old, memberId, assignments: [] });
      await probe.call(Heartbeat, 4, old);
      await probe.call(Heartbeat, 4, { ...old, groupInstanceId: null });
      await probe.call(SyncGroup, 3, { ...old, assignments: [] });
      await probe.call(JoinGroup, version, joinRequest(groupId, old));
      await commit(probe, topic, old, 'fenced');
      await describe(probe, groupId);
      const members = [old, { memberId: '', groupInstanceId: 'two' }, { memberId: '', groupInstanceId }];
      await probe.call(LeaveGroup, 4, { groupId, members });
      await describe(probe, groupId);
    }
  },

  async 'groups are described, listed and deleted, at every version'(probe) {
    const [stable, simple, unknown] = [await probe.group(1), await probe.group(2), await probe.group(3)];
    const topic = await probe.topic('t');
    await enter(probe, stable, { protocolType: 'connect' });
    await commit(probe, topic, { groupId: simple, memberId: '', generationId: -1 }, 'with no member');
    for (const version of versionsOf(DescribeGroups)) {
      for (const includeAuthorizedOperations of [false, true])
        await probe.call(DescribeGroups, version, {
          groups: [stable, simple, unknown],
          includeAuthorizedOperations,
        });
    }
    const filters = [
      {},
      { statesFilter: ['stable', 'x'] },
      { typesFilter: ['Classic'] },
      { typesFilter: ['x'] },
    ];
    for (const version of versionsOf(ListGroups)) {
      for (const filter of filters) {
        await probe.call(ListGroups, version, filter, {
          mask: (reply) => {
            reply.groups = reply.groups.filter(({ groupId }) => groupId.startsWith(probe.name('')));
          },
        });
      }
    }
    for (const version of versionsOf(DeleteGroups)) {
      await commit(probe, topic, { groupId: simple, memberId: '', generationId: -1 }, 'with no member');
      await probe.call(DeleteGroups, version, { groupsNames: [stable, simple, simple, unknown] });
      await describe(probe, simple);
    }
  },
};
