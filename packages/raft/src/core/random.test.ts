import assert from 'node:assert/strict';
import { expect, test } from 'vitest';
import type { Leadership } from './leadership.ts';
import { isAmong, isSame } from './member.ts';
import { member, type Peer, Quorum } from './quorum.fixture.ts';
import { ELECTION_TICKS } from './settings.ts';

const SEEDS = process.env.LOGRAFT_TEST_FULL ? 3000 : 60;
const STEPS = 5000;

function welcomeAll(quorum: Quorum, leader: Peer) {
  for (const { self } of quorum.peers.values()) leader.do((core) => core.leadership?.welcome(self));
}

/** Wipes a disk, unless that would leave the cluster short of two voters at once. */
function wipe(quorum: Quorum, peer: Peer, disk: string) {
  const voters = quorum.committed.findLast(({ entry }) => entry.voters)?.entry.voters ?? quorum.founders;
  const knowsThem = ({ disk, core }: Peer) =>
    core.log.seats === voters &&
    (disk.entries.findLast((entry) => entry.voters) ?? disk.snapshot).voters === voters;
  const isWhole = voters.length > 2 && voters.every((one) => isAmong(quorum.admissible, one));
  if (!isWhole || ![...quorum.peers.values()].every(knowsThem)) return;
  const blank = quorum.add(member(peer.self.nodeId, disk));
  quorum.admissible = quorum.admissible.map((one) => (isSame(one, peer.self) ? blank.self : one));
}

/** Takes a node's vote, or gives it one, at any moment. Whether enough nodes are up is no matter of safety. */
function toggleVote(quorum: Quorum, { self }: Peer) {
  for (const leader of quorum.leaders) {
    const { voters } = leader.core.log;
    // No operator would leave the quorum to a lost disk, or add one.
    if (!voters.every((one) => isAmong(quorum.admissible, one))) continue;
    leader.do(({ leadership }) =>
      isAmong(voters, self) ? leadership?.removeVoter(self) : leadership?.addVoter(self),
    );
  }
}

function run(seed: number) {
  const quorum = new Quorum([1, 3, 3, 3, 4, 5][seed % 6]!, seed);
  const { random } = quorum;
  const voterCount = quorum.founders.length;
  quorum.admissible = [...quorum.founders, quorum.add(member(voterCount + 1)).self];
  const lossOneIn = 5 + random.below(60);
  const syncOneIn = 1 + random.below(4);
  let reads: { leadership: Leadership; round: number; peer: Peer; mustSee: number }[] = [];
  let readCount = 0;

  for (let step = 0; step < STEPS; step++) {
    const peer = quorum.at(1 + random.below(voterCount + 1));
    const roll = random.below(1000);
    if (roll < 560) {
      const position = random.oneIn(5) ? random.below(quorum.inFlight.length) : 0;
      const message = quorum.inFlight[position];
      if (!random.oneIn(30)) quorum.inFlight.splice(position, 1);
      if (message && !random.oneIn(lossOneIn)) quorum.deliver(message);
    } else if (roll < 800) {
      if (random.oneIn(syncOneIn)) peer.sync();
    } else if (roll < 900) peer.do((core) => core.tick());
    // Left for the next input to flush, as when the driver takes several in one turn.
    else if (roll < 910) peer.core.leadership?.propose(Buffer.from(`b${step}`));
    else if (roll < 918 && seed % 12 < 6) toggleVote(quorum, peer);
    else if (roll < 945) peer.propose(`v${step}`);
    else if (roll < 960) {
      const { leadership } = peer.core;
      const mustSee = quorum.committed.length;
      if (leadership) reads.push({ leadership, round: leadership.requestRound(), peer, mustSee });
    } else if (roll < 972) peer.compact();
    else if (roll < 980) welcomeAll(quorum, peer);
    else if (roll < 988) peer.do((core) => (core.forgetLeader(), core.campaign()));
    else if (roll < 990) peer.do((core) => core.leadership?.startTransfer());
    else if (roll < 993) peer.restart();
    else if (roll < 994) quorum.isolate(peer.self.nodeId, 1 + random.below(voterCount));
    else if (roll < 995) quorum.carries = ({ to }) => to.nodeId !== peer.self.nodeId;
    else if (roll < 998) quorum.heal();
    else if (voterCount > 1) wipe(quorum, peer, `d${step}`);

    reads = reads.filter(({ leadership, round, peer, mustSee }) => {
      if (peer.core.leadership !== leadership) return false;
      if (leadership.confirmedRound < round) return true;
      assert(peer.core.log.appliedIndex >= mustSee, 'a confirmed read sees all that was committed before it');
      readCount += 1;
      return false;
    });
  }

  quorum.heal();
  for (let round = 0; round < 10; round++) {
    quorum.tick(ELECTION_TICKS);
    for (const leader of quorum.leaders) welcomeAll(quorum, leader);
  }
  expect(quorum.leaders).toHaveLength(1);
  const leader = quorum.leaders[0]!;
  leader.propose('last');
  quorum.settle();
  for (const peer of quorum.peers.values()) expect(peer.applied.at(-1)).toBe('last');
  expect(leader.core.log.seats.filter((seat) => !isAmong(quorum.admissible, seat))).toEqual([]);
  if (seed % 12 >= 6) expect(leader.voters).toHaveLength(voterCount);
  const changeCount = quorum.committed.filter(({ entry }) => entry.voters).length;
  return { entryCount: quorum.committed.length, termCount: leader.core.term, changeCount, readCount };
}

test('the invariants hold under loss, reordering, crashes, wipes and changes of voters, and the cluster then recovers', () => {
  const runs = Array.from({ length: SEEDS }, (_, seed) => {
    try {
      return run(seed);
    } catch (cause) {
      throw new Error(`seed ${seed} failed`, { cause });
    }
  });
  // Runs in which nothing happens would prove nothing.
  const mean = (key: keyof (typeof runs)[0]) => runs.reduce((sum, counts) => sum + counts[key], 0) / SEEDS;
  expect(mean('entryCount')).toBeGreaterThan(15);
  expect(mean('termCount')).toBeGreaterThan(3);
  expect(mean('changeCount')).toBeGreaterThan(0.5);
  expect(mean('readCount')).toBeGreaterThan(2);
});
