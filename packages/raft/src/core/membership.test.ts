import { expect, test } from 'vitest';
import { FORGET_LEARNER_TICKS } from './leadership.ts';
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
  const changes = quorum.committed.flatMap(({ entry }) => entry.voters?.length ?? []);
  expect([changes, blank.voters, blank.applied]).toEqual([[2, 3], ['1a', '2a', '3b'], ['a']]);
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
  quorum.admissible = [learner.self];
  quorum.carries = ({ from, body }) => body.kind !== 'accepted' || from.nodeId === 4;
  const leader = quorum.elect(1);
  leader.do((core) => core.leadership?.welcome(learner.self));
  quorum.tick();
  expect([learner.core.log.lastIndex, leader.voters.length]).toEqual([1, 3]);
  quorum.heal();
  quorum.tick();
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
    !(to.nodeId === 3 && body.kind === 'append' && body.entries.some(({ voters }) => voters?.length === 3));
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
  expect([leader.disk.snapshot.voters.length, leader.voters.length]).toEqual([3, 2]);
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
