// Cores with model disks and a bag of messages. Raft's invariants are checked after every input.
import assert from 'node:assert/strict';
import { World } from '@lograft/faults';
import { type DurableState, RaftCore, type Write } from './core.ts';
import type { Leadership } from './leadership.ts';
import type { Entry } from './log.ts';
import { isAmong, isSame, isVacant, type Member } from './member.ts';
import type { Body, Message } from './messages.ts';
import { ELECTION_TICKS, HEARTBEAT_TICKS } from './settings.ts';

export const member = (nodeId: number, disk = 'a'): Member => ({
  nodeId,
  directoryId: disk,
  endpoint: { host: `n${nodeId}`, port: 1 },
});

export const entry = (term: number, text = 'x'): Entry => ({
  term,
  command: Buffer.from(text),
  voters: null,
});

const textOf = ({ term, command, voters }: Entry) => `${term}:${String(command)}:${JSON.stringify(voters)}`;

export class Peer {
  core!: RaftCore;
  disk: DurableState;
  writing: Write | undefined;
  isDiskStalled = false;
  applied: string[] = [];

  constructor(
    readonly quorum: Quorum,
    readonly self: Member,
  ) {
    const snapshot = { lastIndex: 0, lastTerm: 0, voters: quorum.founders, state: Buffer.from('[]') };
    this.disk = { term: 0, votedFor: null, snapshot, entries: [] };
    this.restart();
  }

  get leads() {
    return this.core.leadership !== undefined;
  }

  get voters() {
    return this.core.log.voters.map(({ nodeId, directoryId }) => `${nodeId}${directoryId}`).sort();
  }

  /** Loses the write in flight. */
  restart() {
    const { self, quorum } = this;
    const mayAdmit = (learner: Member) => isAmong(quorum.admissible, learner);
    this.core = new RaftCore(
      { self, mayVote: true, random: quorum.random, messageBytes: 40, mayAdmit },
      this.disk,
    );
    this.applied = JSON.parse(this.disk.snapshot.state.toString());
    this.writing = undefined;
  }

  /** Gives the core an input, and returns the messages that it sent. */
  do(input: (core: RaftCore) => unknown): Message[] {
    input(this.core);
    const { messages, write, committed } = this.core.takeEffects();
    if (write) assert.equal(this.writing, undefined, 'one write at a time');
    this.writing ??= write;
    for (const message of messages) this.checkPromise(message);
    this.quorum.inFlight.push(...messages);

    if (committed.snapshot) this.applied = JSON.parse(committed.snapshot.state.toString());
    committed.entries.forEach((entry, position) => {
      this.quorum.noteCommitted(this, committed.firstIndex + position, entry);
      if (entry.command) this.applied.push(entry.command.toString());
    });
    if (committed.snapshot || committed.entries.length > 0) {
      const history = this.quorum.committed.slice(0, this.core.log.appliedIndex);
      assert.deepEqual(
        this.applied,
        history.flatMap(({ entry }) => entry.command?.toString() ?? []),
      );
    }
    this.quorum.checkLeader(this);
    return [...messages];
  }

  receive(from: number, term: number, body: Body) {
    return this.do((core) => core.receive({ from: member(from), to: this.self, term, body }));
  }

  propose(text: string) {
    return this.do((core) => core.leadership?.propose(Buffer.from(text)));
  }

  compact() {
    this.do((core) => core.log.compact(Buffer.from(JSON.stringify(this.applied))));
  }

  /** Finishes the write in flight. */
  sync(): Message[] {
    const { writing: write, disk } = this;
    if (write === undefined) return [];
    const snapshot = write.snapshot ?? disk.snapshot;
    const keptCount = write.firstIndex - snapshot.lastIndex - 1;
    assert(keptCount >= 0 && keptCount <= disk.entries.length, 'a write leaves no hole');
    const entries = [...disk.entries.slice(0, keptCount), ...write.entries];
    this.disk = { term: write.term, votedFor: write.votedFor, snapshot, entries };
    this.writing = undefined;
    return this.do((core) => core.stored());
  }

  holdsDurably(index: number, term: number | undefined) {
    const { snapshot, entries } = this.disk;
    const stored = entries[index - snapshot.lastIndex - 1];
    return index <= snapshot.lastIndex || (stored !== undefined && stored.term === (term ?? stored.term));
  }

  private checkPromise({ to, term, body }: Message) {
    const { disk } = this;
    if (body.kind === 'accepted') {
      assert.equal(disk.term, term);
      assert(this.holdsDurably(body.matchIndex, this.core.log.termAt(body.matchIndex)), 'an ack is durable');
    } else if (body.kind === 'voteReply' && body.granted && !body.isPreVote) {
      assert(disk.term === term && isSame(disk.votedFor, to), 'a vote is durable');
    } else if ((body.kind === 'vote' && !body.isPreVote) || body.kind === 'append') {
      assert(disk.term === term && isSame(disk.votedFor, this.self), 'a candidacy is durable');
    }
  }
}

export class Quorum {
  readonly random;
  readonly founders: Member[];
  readonly peers = new Map<number, Peer>();
  /** Disks that were wiped. What they held when an entry was committed still counted. */
  private readonly retired: Peer[] = [];
  readonly committed: { entry: Entry; inTerm: number }[] = [];
  private readonly leaderByTerm = new Map<number, Leadership>();
  admissible: Member[] = [];
  inFlight: Message[] = [];
  /** Messages that fail this are lost. */
  carries: (message: Message) => boolean = () => true;

  constructor(voterCount: number, seed = 1) {
    this.random = new World(seed).random;
    this.founders = Array.from({ length: voterCount }, (_, index) => member(index + 1));
    for (const founder of this.founders) this.add(founder);
  }

  at(nodeId: number) {
    return this.peers.get(nodeId)!;
  }

  /** Starts a node on an empty disk. */
  add(self: Member) {
    const peer = new Peer(this, self);
    if (this.peers.has(self.nodeId)) this.retired.push(this.at(self.nodeId));
    this.peers.set(self.nodeId, peer);
    return peer;
  }

  isolate(...nodeIds: number[]) {
    this.carries = ({ from, to }) => nodeIds.includes(from.nodeId) === nodeIds.includes(to.nodeId);
  }

  heal() {
    this.carries = () => true;
  }

  deliver(message: Message) {
    const peer = this.peers.get(message.to.nodeId);
    if (peer && isSame(peer.self, message.to) && this.carries(message))
      peer.do((core) => core.receive(message));
  }

  /** Delivers and syncs until nothing is left to do. */
  settle() {
    for (let round = 0; round < 10_000; round++) {
      const writers = [...this.peers.values()].filter((peer) => peer.writing && !peer.isDiskStalled);
      if (writers.length === 0 && this.inFlight.length === 0) return;
      for (const peer of writers) peer.sync();
      for (const message of this.inFlight.splice(0)) this.deliver(message);
    }
    assert.fail('the messages never stop');
  }

  tick(count = HEARTBEAT_TICKS) {
    for (let tick = 0; tick < count; tick++) {
      for (const peer of this.peers.values()) peer.do((core) => core.tick());
      this.settle();
    }
  }

  /** Lets every lease lapse, and has this node alone stand. */
  stand(nodeId: number) {
    for (const peer of this.peers.values()) peer.core.forgetLeader();
    const peer = this.at(nodeId);
    const hasStood = ({ body }: Message) => body.kind === 'vote';
    for (let tick = 0; tick < 4 * ELECTION_TICKS && !peer.writing; tick++) {
      if (peer.do((core) => core.tick()).some(hasStood)) break;
    }
    this.settle();
    return peer;
  }

  elect(nodeId: number) {
    const peer = this.stand(nodeId);
    assert(peer.leads, `node ${nodeId} is elected`);
    return peer;
  }

  get leaders() {
    return [...this.peers.values()].filter((peer) => peer.leads);
  }

  noteCommitted(peer: Peer, index: number, entry: Entry) {
    const known = this.committed[index - 1];
    if (known) return assert.equal(textOf(entry), textOf(known.entry), 'nodes apply the same entries');
    assert.equal(index, this.committed.length + 1);
    this.committed.push({ entry, inTerm: peer.core.term });
    const { log } = peer.core;
    // The leader may have appended a change of voters since it counted.
    const voterSets = [
      log.voters,
      this.committed.findLast((past) => past.entry.voters)?.entry.voters?.filter((seat) => !isVacant(seat)) ??
        this.founders,
    ];
    const holders = [...this.peers.values(), ...this.retired].filter((one) =>
      one.holdsDurably(index, entry.term),
    );
    assert(
      voterSets.some(
        (voters) => holders.filter(({ self }) => isAmong(voters, self)).length * 2 > voters.length,
      ),
      'a committed entry is durable on a majority',
    );
  }

  checkLeader({ core: { leadership, term, log } }: Peer) {
    if (leadership === undefined || this.leaderByTerm.get(term) === leadership) return;
    assert(!this.leaderByTerm.has(term), 'a term has one leader, once');
    this.leaderByTerm.set(term, leadership);
    this.committed.forEach(({ entry, inTerm }, position) => {
      if (inTerm > term || position < log.snapshot.lastIndex) return;
      assert.equal(log.termAt(position + 1), entry.term, 'a leader holds all that is committed');
    });
  }
}
