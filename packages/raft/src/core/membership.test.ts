import { expect, test } from 'vitest';
import { FORGET_LEARNER_TICKS } from './leadership.ts';
import { isAmong, keyOf } from './member.ts';
import { member, Quorum } from './quorum.fixture.ts';
import { ELECTION_TICKS } from './settings.ts';

/** Node 1 leads, and node 3 has come back on an empty disk. */
function withWipedVoter(voterCount = 3) {
  const quorum = new Quorum(voterCount);
  const leader = quorum.elect(1);
  leader.propose('a');
  quorum.settle();
  const blank = quorum.add(member(3, 'b'));
  quorum.admissible = [blank.self];
  leader.do((core) => core.leadership?.welcome(blank.self));
  return { quorum, leader, blank };
}

test('a wiped voter is replaced by two committed changes', () => {
  const { quorum, blank } = withWipedVoter();
  quorum.settle();
  const changes = quorum.committed.flatMap(({ entry }) => entry.voters?.map(keyOf).join() ?? []);
  expect([changes, blank.voters, blank.applied]).toEqual([
    ['1/a,2/a,3/', '1/a,2/a,3/b'],
    ['1a', '2a', '3b'],
    ['a'],
  ]);
});

test('a learner neither counts toward a majority nor stands', () => {
  const { quorum, leader, blank } = withWipedVoter();
  quorum.admissible = [];
  quorum.isolate(2);
  leader.propose('b');
  quorum.tick(10 * ELECTION_TICKS);
  expect([leader.applied, blank.core.log.lastIndex, quorum.leaders]).toEqual([['a'], 3, []]);
});

test('a second change waits until the first is committed', () => {
  const { quorum, leader } = withWipedVoter();
  quorum.at(2).isDiskStalled = true;
  quorum.tick(ELECTION_TICKS);
  expect(leader.voters).toEqual(['1a', '2a']);
});

test('a new leader changes no voter before it has committed an entry of its own', () => {
  const quorum = new Quorum(3);
  const learner = quorum.add(member(4));
  quorum.carries = ({ from, body }) => body.kind !== 'accepted' || from.nodeId === 4;
  const leader = quorum.elect(1);
  leader.do((core) => core.leadership?.welcome(learner.self));
  quorum.tick();
  const add = () => leader.do((core) => core.leadership?.addVoter(learner.self));
  add();
  expect([learner.core.log.lastIndex, leader.voters.length]).toEqual([1, 3]);
  quorum.heal();
  quorum.tick();
  add();
  expect(leader.voters).toHaveLength(4);
});

test('a change that is truncated is undone', () => {
  const { quorum, leader } = withWipedVoter(5);
  quorum.isolate(1, 3);
  quorum.settle();
  expect(leader.voters).not.toContain('3a');
  quorum.admissible = [];
  quorum.elect(2);
  quorum.heal();
  quorum.tick(4);
  expect(leader.voters).toContain('3a');
});

test('a voter that has not heard of its promotion still votes', () => {
  const { quorum, leader, blank } = withWipedVoter();
  quorum.carries = ({ to, body }) =>
    !(
      to.nodeId === 3 &&
      body.kind === 'append' &&
      body.entries.some(({ voters }) => isAmong(voters ?? [], blank.self))
    );
  quorum.settle();
  expect([leader.voters, blank.voters]).toEqual([
    ['1a', '2a', '3b'],
    ['1a', '2a'],
  ]);
  quorum.isolate(1);
  expect(quorum.stand(2).leads).toBe(true);
});

test('a snapshot holds the voters as of its index, not those of a later entry', () => {
  const { quorum, leader } = withWipedVoter();
  quorum.at(2).isDiskStalled = true;
  quorum.settle();
  leader.compact();
  quorum.settle();
  leader.restart();
  expect([leader.disk.snapshot.voters.map(keyOf), leader.voters]).toEqual([
    ['1/a', '2/a', '3/a'],
    ['1a', '2a'],
  ]);
});

test('a silent learner is forgotten, and a silent voter is not', () => {
  const quorum = new Quorum(3);
  const leader = quorum.elect(1);
  leader.do((core) => core.leadership?.welcome(member(4)));
  quorum.isolate(3);
  const followerIds = () => leader.core.leadership?.followers.map(({ member }) => member.nodeId);
  expect(followerIds()).toEqual([2, 3, 4]);
  quorum.tick(FORGET_LEARNER_TICKS + 1);
  expect(followerIds()).toEqual([2, 3]);
});

test('an operator’s change waits for the last one, and never removes the leader', () => {
  const quorum = new Quorum(5);
  const leader = quorum.elect(1);
  const remove = (nodeId: number) => leader.do((core) => core.leadership?.removeVoter(member(nodeId)));
  for (const nodeId of [1, 5, 4]) remove(nodeId);
  expect(leader.voters).toEqual(['1a', '2a', '3a', '4a']);
  quorum.settle();
  remove(4);
  quorum.settle();
  expect(quorum.at(4).voters).toEqual(['1a', '2a', '3a']);
});

test('a removed voter is not taken back, though it has caught up and may vote', () => {
  const quorum = new Quorum(3);
  quorum.admissible = quorum.founders;
  const leader = quorum.elect(1);
  leader.do((core) => core.leadership?.removeVoter(member(3)));
  quorum.tick(ELECTION_TICKS);
  expect([leader.voters, quorum.at(3).core.log.lastIndex]).toEqual([['1a', '2a'], 2]);
});

test('a removal that reaches none who remain leaves them able to elect', () => {
  const quorum = new Quorum(4);
  const leader = quorum.elect(1);
  quorum.isolate(1, 4);
  leader.do((core) => core.leadership?.removeVoter(member(4)));
  quorum.tick();
  quorum.isolate(1);
  expect(quorum.stand(2).leads).toBe(true);
});

test('a vacant seat outlasts its leader and a snapshot', () => {
  const { quorum, leader, blank } = withWipedVoter();
  quorum.carries = ({ from }) => from.nodeId !== 3 || leader.voters.length === 3;
  quorum.settle();
  quorum.at(2).compact();
  quorum.settle();
  for (const nodeId of [1, 2]) quorum.at(nodeId).restart();
  quorum.heal();
  const successor = quorum.elect(2);
  expect(successor.voters).toEqual(['1a', '2a']);
  successor.do((core) => core.leadership?.welcome(blank.self));
  quorum.tick();
  expect(successor.voters).toEqual(['1a', '2a', '3b']);
});
