import { InvariantError, OperatorError } from '@lograft/host';
import { expect, test } from 'vitest';
import type { Entry } from './log.ts';
import type { Append, Message } from './messages.ts';
import { MAX_APPENDS_IN_FLIGHT } from './progress.ts';
import { entry, member, Quorum } from './quorum.fixture.ts';
import { ELECTION_TICKS } from './settings.ts';

const FILLS_A_MESSAGE = 'x'.repeat(40);
const append = (previousIndex: number, previousTerm: number, entries: Entry[], commitIndex = 0): Append => ({
  kind: 'append',
  previousIndex,
  previousTerm,
  entries,
  commitIndex,
});
const bodies = (messages: Message[]) => messages.map(({ body }) => body);

test('followers and learners apply an entry without waiting for a heartbeat', () => {
  const quorum = new Quorum(3);
  const leader = quorum.elect(1);
  const learner = quorum.add(member(4));
  leader.do((core) => core.leadership?.welcome(learner.self));
  leader.propose('a');
  quorum.settle();
  expect([...quorum.peers.values()].map(({ applied }) => applied)).toEqual([['a'], ['a'], ['a'], ['a']]);
});

test('an earlier term’s entry is not committed by a majority (figure 8 of the Raft paper)', () => {
  const quorum = new Quorum(5);
  const first = quorum.elect(1);
  quorum.isolate(1, 2);
  first.propose(FILLS_A_MESSAGE);
  quorum.settle();

  first.restart();
  quorum.carries = ({ from, to, body }) => from.nodeId > 2 && to.nodeId > 2 && body.kind !== 'append';
  const rival = quorum.elect(5);
  rival.restart();

  // The first leader returns, and spreads its old entry to a majority but the opening of its term to nobody.
  quorum.carries = ({ from, to, term, body }) =>
    Math.max(from.nodeId, to.nodeId) <= 3 &&
    !(body.kind === 'append' && body.entries.some((e) => e.term === term));
  quorum.stand(1);
  quorum.elect(1);
  quorum.tick(4);
  expect([1, 2, 3].map((nodeId) => quorum.at(nodeId).holdsDurably(2, 1))).toEqual([true, true, true]);
  expect(first.applied).toEqual([]);

  first.restart();
  quorum.isolate(1);
  quorum.stand(5);
  quorum.elect(5);
  expect(quorum.at(3).core.log.termAt(2)).toBe(2);
});

test('a late, shorter append erases nothing', () => {
  const follower = new Quorum(3).at(2);
  follower.receive(1, 1, append(0, 0, [entry(1), entry(1), entry(1)]));
  follower.sync();
  follower.receive(1, 1, append(0, 0, [entry(1)]));
  expect([follower.core.log.lastIndex, follower.writing]).toEqual([3, undefined]);
});

test('a conflict with a committed entry is a broken invariant', () => {
  const quorum = new Quorum(3);
  quorum.elect(1);
  expect(() => quorum.at(2).receive(3, 2, append(0, 0, [entry(2)]))).toThrow(InvariantError);
});

test('a deposed leader’s tail is committed neither by an append before it nor by a heartbeat', () => {
  const quorum = new Quorum(3);
  const deposed = quorum.elect(1);
  quorum.isolate(1);
  deposed.propose('orphan');
  quorum.elect(2);
  quorum.carries = ({ body }) => body.kind !== 'append';
  quorum.tick();
  expect(deposed.core.leader?.nodeId).toBe(2);
  deposed.receive(2, 2, append(1, 1, [], 2));
  expect(deposed.core.log.commitIndex).toBe(1);

  quorum.heal();
  quorum.at(2).propose('successor');
  quorum.tick(4);
  expect(deposed.applied).toEqual(['successor']);
});

test('an acceptance from an earlier term commits nothing', () => {
  const quorum = new Quorum(3);
  quorum.elect(1).restart();
  const leader = quorum.elect(1);
  quorum.isolate(1);
  leader.propose('a');
  quorum.settle();
  leader.receive(2, 1, { kind: 'accepted', matchIndex: 3 });
  expect(leader.applied).toEqual([]);
});

test('a write that a new leader overtook acknowledges nothing', () => {
  const follower = new Quorum(3).at(2);
  follower.receive(1, 1, append(0, 0, [entry(1), entry(1)]));
  follower.receive(3, 2, append(0, 0, [entry(2)]));
  expect(follower.sync()).toEqual([]);
  expect(follower.core.log.durableIndex).toBe(0);
  expect(follower.sync()).toMatchObject([{ term: 2, body: { kind: 'accepted', matchIndex: 1 } }]);
});

test('stalled disks cause no election, and what piled up is stored by one write', () => {
  const quorum = new Quorum(3);
  const leader = quorum.elect(1);
  for (const peer of quorum.peers.values()) peer.isDiskStalled = true;
  for (const text of ['a', 'b', 'c', 'd']) leader.propose(text);
  quorum.tick(10 * ELECTION_TICKS);
  expect([leader.leads, leader.applied]).toEqual([true, []]);
  leader.sync();
  expect(leader.writing?.entries).toHaveLength(3);
});

test('a silent follower is sent a bounded number of appends, and the rest when it answers', () => {
  const quorum = new Quorum(3);
  const leader = quorum.elect(1);
  quorum.isolate(3);
  const sent = Array.from({ length: 30 }, () => leader.propose(FILLS_A_MESSAGE)).flat();
  expect(sent.filter(({ to }) => to.nodeId === 3)).toHaveLength(MAX_APPENDS_IN_FLIGHT);
  quorum.settle();
  quorum.heal();
  quorum.tick(4);
  expect(quorum.at(3).applied).toHaveLength(30);
});

test('a read needs an entry of this term and a round that began after it', () => {
  const quorum = new Quorum(3);
  quorum.carries = ({ body }) => body.kind !== 'accepted';
  const leader = quorum.elect(1);
  const leadership = leader.core.leadership!;
  const first = leadership.requestRound();
  quorum.tick();
  expect(leadership.confirmedRound).toBeLessThan(first);
  quorum.heal();
  quorum.tick();
  expect(leadership.confirmedRound).toBe(first);

  const second = leadership.requestRound();
  leader.receive(2, 1, { kind: 'heartbeatReply', round: first });
  expect(leadership.confirmedRound).toBeLessThan(second);
  quorum.settle();
  expect(leadership.confirmedRound).toBe(second);
});

function withCompactedLeader() {
  const quorum = new Quorum(3);
  const leader = quorum.elect(1);
  quorum.isolate(3);
  for (let count = 0; count < 5; count++) {
    leader.propose(`${count}${FILLS_A_MESSAGE}`);
    quorum.settle();
    leader.compact();
  }
  return { quorum, leader, laggard: quorum.at(3) };
}

test('a snapshot crosses in chunks despite losses, and survives a restart', () => {
  const { quorum, leader, laggard } = withCompactedLeader();
  const positions = new Set<number>();
  quorum.carries = ({ body }) => {
    if (body.kind !== 'chunk' || body.bytes.length === 0 || positions.has(body.position)) return true;
    positions.add(body.position);
    return false;
  };
  quorum.tick(4 * ELECTION_TICKS);
  laggard.restart();
  expect(positions.size).toBeGreaterThan(4);
  expect(laggard.applied).toEqual(leader.applied);
});

test('an old snapshot that arrives late rolls nothing back', () => {
  const { quorum, leader, laggard } = withCompactedLeader();
  const chunks: Message[] = [];
  quorum.carries = (message) => message.body.kind !== 'chunk' || chunks.push(message) > 0;
  quorum.tick(4);
  quorum.heal();
  leader.propose('later');
  quorum.settle();
  const replies = chunks.flatMap((chunk) => laggard.do((core) => core.receive(chunk)));
  expect(bodies(replies)).toEqual(chunks.map(() => ({ kind: 'accepted', matchIndex: 7 })));
  expect(laggard.applied.at(-1)).toBe('later');
});

test('a follower that has lost acknowledged entries refuses to go on', () => {
  const follower = new Quorum(3).at(2);
  expect(() => follower.receive(1, 1, { kind: 'heartbeat', commitIndex: 4, round: 0 })).toThrow(
    OperatorError,
  );
});
