import { expect, test } from 'vitest';
import type { Message, VoteRequest } from './messages.ts';
import { entry, Quorum } from './quorum.fixture.ts';
import { ELECTION_TICKS } from './settings.ts';

const LONG = 10 * ELECTION_TICKS;
const vote = (fields: Partial<VoteRequest> = {}): VoteRequest => ({
  kind: 'vote',
  isPreVote: false,
  isTransfer: false,
  lastIndex: 0,
  lastTerm: 0,
  ...fields,
});
const grants = (messages: Message[]) => messages.map(({ body }) => body.kind === 'voteReply' && body.granted);

test('a vote leaves only once it is durable, and holds across a restart', () => {
  const voter = new Quorum(3).at(1);
  expect(voter.receive(2, 1, vote())).toEqual([]);
  expect(grants(voter.sync())).toEqual([true]);
  voter.restart();
  expect(grants(voter.receive(3, 1, vote()))).toEqual([false]);
  expect(grants(voter.receive(2, 1, vote()))).toEqual([true]);
});

test('a lone voter leads only once its term is durable, and commits only what it has synced', () => {
  const alone = new Quorum(1).at(1);
  alone.do((core) => core.campaign());
  expect(alone.leads).toBe(false);
  alone.sync();
  alone.propose('a');
  alone.sync();
  expect([alone.core.leadership?.isActive, alone.applied]).toEqual([true, []]);
  alone.sync();
  expect(alone.applied).toEqual(['a']);
});

test('a short log of a later term beats a long one of an earlier term', () => {
  const voter = new Quorum(3).at(1);
  voter.disk = { ...voter.disk, term: 2, entries: [entry(1), entry(2)] };
  voter.restart();
  expect(grants(voter.receive(2, 3, vote({ lastIndex: 9, lastTerm: 1 })))).toEqual([false]);
  expect(grants(voter.receive(2, 4, vote({ lastIndex: 1, lastTerm: 2 })))).toEqual([false]);
  voter.sync();
  voter.receive(3, 4, vote({ lastIndex: 1, lastTerm: 3 }));
  expect(grants([...voter.sync(), ...voter.sync()])).toEqual([true]);
});

test('a repeated vote counts once, and an outsider’s not at all', () => {
  const quorum = new Quorum(5);
  quorum.carries = ({ body }) => body.kind !== 'vote' || body.isPreVote;
  const candidate = quorum.stand(1);
  for (const from of [2, 2, 9])
    candidate.receive(from, 1, { kind: 'voteReply', isPreVote: false, granted: true });
  expect(candidate.leads).toBe(false);
  candidate.receive(3, 1, { kind: 'voteReply', isPreVote: false, granted: true });
  expect(candidate.leads).toBe(true);
});

test('a restarted leader does not resume its term', () => {
  const quorum = new Quorum(3);
  const leader = quorum.elect(1);
  leader.propose('sent but never synced');
  leader.restart();
  quorum.settle();
  expect(leader.leads).toBe(false);
  quorum.tick(LONG);
  expect(quorum.leaders.map(({ core }) => core.term)).toEqual([2]);
});

test('a node that was cut off returns without raising any term', () => {
  const quorum = new Quorum(3);
  const leader = quorum.elect(1);
  quorum.isolate(3);
  quorum.tick(LONG);
  quorum.heal();
  quorum.tick(LONG);
  expect([leader.leads, leader.core.term, quorum.at(3).core.term]).toEqual([true, 1, 1]);
});

test('a pre-vote is granted in the proposed term, and changes nothing', () => {
  const voter = new Quorum(3).at(1);
  const replies = voter.receive(2, 7, vote({ isPreVote: true }));
  expect(replies).toMatchObject([{ term: 7, body: { granted: true } }]);
  expect([voter.core.term, voter.writing]).toEqual([0, undefined]);
});

test('one cut link does not depose a leader that the third node hears', () => {
  const quorum = new Quorum(3);
  const leader = quorum.elect(1);
  quorum.carries = ({ from, to }) => from.nodeId + to.nodeId !== 4;
  quorum.tick(LONG);
  expect(grants(quorum.at(2).receive(3, 5, vote({ lastIndex: 9, lastTerm: 4 })))).toEqual([false]);
  expect([leader.leads, quorum.at(2).core.term]).toEqual([true, 1]);
});

test('a leader that can send but not receive makes way', () => {
  const quorum = new Quorum(3);
  const deaf = quorum.elect(1);
  quorum.carries = ({ to }) => to.nodeId !== 1;
  quorum.tick(LONG);
  expect([deaf.leads, quorum.leaders.length]).toEqual([false, 1]);
});

test('a node stranded in a later term with a short log rejoins', () => {
  const quorum = new Quorum(3);
  quorum.isolate(3);
  quorum.elect(1).propose('a');
  const stranded = quorum.at(3);
  stranded.disk = { ...stranded.disk, term: 9 };
  stranded.restart();
  quorum.settle();
  quorum.heal();
  quorum.tick(LONG);
  expect(stranded.applied).toEqual(['a']);
});

test('refusing votes does not hold back the only node that can win', () => {
  const voter = new Quorum(3).at(1);
  voter.disk = { ...voter.disk, term: 1, entries: [entry(1)] };
  voter.restart();
  const sent = Array.from({ length: 2 * ELECTION_TICKS }, (_, tick) => {
    voter.receive(2, 2 + tick, vote());
    voter.sync();
    return voter.do((core) => core.tick());
  });
  expect(sent.flat().some(({ body }) => body.kind === 'vote')).toBe(true);
});

test('two survivors that campaign at the same instant do not split the vote', () => {
  const quorum = new Quorum(3);
  quorum.elect(1);
  quorum.isolate(1);
  for (const nodeId of [3, 2]) {
    quorum.at(nodeId).core.forgetLeader();
    quorum.at(nodeId).do((core) => core.campaign());
  }
  quorum.settle();
  expect([quorum.at(2).leads, quorum.at(2).core.term]).toEqual([true, 2]);
});

test('an election finishes on disks slower than the election timeout', () => {
  const quorum = new Quorum(3);
  for (const peer of quorum.peers.values()) peer.isDiskStalled = true;
  for (let syncs = 0; syncs < 6; syncs++) {
    quorum.tick(3 * ELECTION_TICKS);
    for (const peer of quorum.peers.values()) peer.sync();
  }
  expect(quorum.leaders.map(({ core }) => [core.term, core.leadership?.isActive])).toEqual([[1, true]]);
});

test('a transfer waits for the successor to catch up, and passes the lease', () => {
  const quorum = new Quorum(3);
  const leader = quorum.elect(1);
  leader.propose('before');
  leader.do((core) => core.leadership?.startTransfer());
  expect(leader.core.leadership?.propose(Buffer.from('during'))).toBeUndefined();
  quorum.settle();
  expect(quorum.leaders.map(({ self, applied }) => [self.nodeId, applied])).toEqual([[2, ['before']]]);
});

test('a transfer that goes unheard is given up', () => {
  const quorum = new Quorum(3);
  const leader = quorum.elect(1);
  quorum.carries = ({ body }) => body.kind !== 'takeOver';
  leader.do((core) => core.leadership?.startTransfer());
  expect(leader.core.leadership?.isActive).toBe(false);
  quorum.tick(ELECTION_TICKS);
  expect(leader.core.leadership?.isActive).toBe(true);
});
