// Raft without I/O. Messages, ticks and finished writes go in; `takeEffects` says what to send, store and apply.
// This file has terms and elections. `Leadership` and `Following` have the two sides of replication.
import { invariant, OperatorError } from '@lograft/host';
import { Following } from './following.ts';
import { Leadership } from './leadership.ts';
import { type Entry, Log, type LogChange, type Snapshot } from './log.ts';
import { type Identity, isAmong, isMajority, isSame, keyOf, type Member } from './member.ts';
import {
  type Body,
  type FollowerBody,
  type Heartbeat,
  isFromFollower,
  type LeaderBody,
  type Message,
  type VoteReply,
  type VoteRequest,
} from './messages.ts';
import { Outbox } from './outbox.ts';
import { type CoreSettings, ELECTION_TICKS } from './settings.ts';

export interface Ballot {
  readonly term: number;
  readonly votedFor: Identity | null;
}

export interface DurableState extends Ballot {
  readonly snapshot: Snapshot;
  readonly entries: readonly Entry[];
}

export interface Write extends Ballot, LogChange {}

export interface Effects {
  readonly messages: readonly Message[];
  /** To be stored atomically. No other follows until `stored`, so whatever happens meanwhile shares one sync. */
  readonly write: Write | undefined;
  /** To be applied before the next call to the core. */
  readonly committed: LogChange;
}

/** How long after the start of a pre-vote a rival's counts as simultaneous. */
const TIE_TICKS = 2;
/** How long a candidate is given to store its ballot and ask for votes. */
const CANDIDACY_TICKS = 3;

export class RaftCore {
  readonly log: Log;
  leadership: Leadership | undefined;
  private following: Following | undefined;
  private ballot: Ballot;
  private durableBallot: Ballot;
  private writing: Ballot | undefined;
  private readonly outbox = new Outbox();
  /** Who has voted for this node in this term. They outlive a timeout, since slow disks may yet complete them. */
  private votes: Set<string> | undefined;
  private preVotes: Set<string> | undefined;
  private elapsedTicks = 0;
  private timeoutTicks = 0;
  /** While above zero, an election seems to be under way, and `campaign` leaves it to finish. */
  private holdBackTicks = 0;

  constructor(
    private readonly settings: CoreSettings,
    { term, votedFor, snapshot, entries }: DurableState,
  ) {
    this.log = new Log(snapshot, entries);
    this.ballot = this.durableBallot = { term, votedFor };
    this.resetTimer();
  }

  get term(): number {
    return this.ballot.term;
  }

  /** Set only while the leader has been heard within the shortest election timeout. */
  get leader(): Member | undefined {
    return this.leadership ? this.settings.self : this.following?.leader;
  }

  tick(): void {
    if (this.leadership) {
      this.leadership.tick();
      if (!this.leadership.hearsMajority) this.standDown();
      return;
    }
    // An election that is waiting for this node's own disk has not failed.
    if (!this.following && this.ballot !== this.durableBallot) return;
    this.elapsedTicks += 1;
    this.holdBackTicks = Math.max(0, this.holdBackTicks - 1);
    if (this.elapsedTicks >= ELECTION_TICKS) this.following = undefined;
    if (this.elapsedTicks >= this.timeoutTicks) this.startPreVote();
  }

  /** Stands for election ahead of the timer, unless there is a leader or one is being elected. */
  campaign(): void {
    if (this.leader === undefined && this.holdBackTicks === 0) this.startPreVote();
  }

  /** The leader's process is known to be gone, so there is no reason to refuse votes on its behalf. */
  forgetLeader(): void {
    this.following = undefined;
  }

  receive(message: Message): void {
    const { from, term, body } = message;
    if (body.kind === 'vote') return this.onVoteRequest(from, term, body);
    // A granted pre-vote carries a term that nobody has entered.
    const isProposedTerm = body.kind === 'voteReply' && body.isPreVote && body.granted;
    if (term > this.term && !isProposedTerm) this.enterTerm(term);

    if (body.kind === 'voteReply') this.onVoteReply(from, term, body);
    else if (isFromFollower(body)) {
      if (term === this.term) this.leadership?.receive(from, body);
    } else if (term === this.term) this.onLeaderMessage(from, body);
    // The reply's term deposes the sender. Otherwise a node stranded in a later term could never rejoin.
    else this.send(from, { kind: 'heartbeatReply', round: 0 });
  }

  /** The last write is durable. */
  stored(): void {
    invariant(this.writing !== undefined, 'only a write that was asked for completes');
    this.durableBallot = this.writing;
    this.writing = undefined;
    this.log.markDurable();
    this.releaseHeld();
  }

  takeEffects(): Effects {
    this.leadership?.advance();
    let write: Write | undefined;
    if (this.log.hasUnwritten || this.ballot !== (this.writing ?? this.durableBallot)) {
      if (this.writing === undefined) {
        this.writing = this.ballot;
        write = { ...this.ballot, ...this.log.takeUnwritten() };
        this.outbox.coverByWrite();
      }
    } else {
      this.outbox.coverByWrite();
      if (this.writing === undefined) this.releaseHeld();
    }
    return { messages: this.outbox.takeReady(), write, committed: this.log.takeCommitted() };
  }

  private releaseHeld(): void {
    for (const message of this.outbox.release()) {
      if (isSame(message.to, this.settings.self)) this.receive(message);
      else this.outbox.send(message);
    }
  }

  private onLeaderMessage(from: Member, body: LeaderBody): void {
    invariant(this.leadership === undefined, 'a term has one leader');
    if (body.kind === 'resigned') return this.forgetLeader();
    this.following ??= new Following(from, this.log);
    this.votes = this.preVotes = undefined;
    this.holdBackTicks = 0;
    this.resetTimer();
    switch (body.kind) {
      case 'append':
        return this.reply(from, this.following.append(body));
      case 'chunk':
        return this.reply(from, this.following.takeChunk(body));
      case 'heartbeat':
        return this.onHeartbeat(from, body);
      case 'takeOver':
        if (this.mayLead) this.startElection({ isTransfer: true });
    }
  }

  private onHeartbeat(from: Member, { commitIndex, round }: Heartbeat): void {
    if (commitIndex > this.log.lastIndex) {
      throw new OperatorError(
        'The metadata log has lost entries that this node acknowledged, so it can rejoin only with an empty data directory.',
      );
    }
    this.log.commit(commitIndex);
    this.reply(from, { kind: 'heartbeatReply', round });
  }

  /** Only an acceptance promises anything about the disk. The rest go at once, so a slow disk is not silence. */
  private reply(to: Member, body: FollowerBody): void {
    if (body.kind === 'accepted') this.sendWhenDurable(to, body);
    else this.send(to, body);
  }

  /** A learner answers too: it may be a voter by an entry that it has yet to receive. */
  private onVoteRequest(from: Member, term: number, request: VoteRequest): void {
    const { isPreVote, isTransfer, lastIndex, lastTerm } = request;
    const answer = (granted: boolean): void => {
      if (granted) this.sendWhenDurable(from, { kind: 'voteReply', isPreVote, granted }, term);
      else this.send(from, { kind: 'voteReply', isPreVote, granted });
    };
    // A leader that stands again has restarted or stepped down.
    if (term > this.term && isSame(this.following?.leader, from)) this.forgetLeader();
    if (term < this.term || (this.leader !== undefined && !isTransfer)) return answer(false);
    const lead = lastTerm - this.log.lastTerm || lastIndex - this.log.lastIndex;

    if (isPreVote) {
      // Of two equal nodes that stand at once, the lower id goes on alone, so they do not split the vote.
      const isTied = lead === 0 && this.preVotes !== undefined && this.elapsedTicks < TIE_TICKS;
      const granted = term > this.term && lead >= 0 && !(isTied && this.settings.self.nodeId < from.nodeId);
      if (granted) this.giveWay();
      return answer(granted);
    }

    if (term > this.term) this.enterTerm(term);
    const { votedFor } = this.ballot;
    const granted = lead >= 0 && (votedFor === null || isSame(votedFor, from));
    if (granted) this.voteFor(from);
    answer(granted);
  }

  private onVoteReply(from: Member, term: number, { isPreVote, granted }: VoteReply): void {
    const tally = isPreVote ? this.preVotes : this.votes;
    if (!granted || tally === undefined || term !== this.term + (isPreVote ? 1 : 0)) return;
    tally.add(keyOf(from));
    if (!isMajority(this.log.voters, (voter) => tally.has(keyOf(voter)))) return;
    if (isPreVote) return this.startElection({ isTransfer: false });
    this.votes = this.preVotes = undefined;
    this.leadership = new Leadership(this.settings, term, this.log, (to, body) => this.send(to, body, term));
  }

  private get mayLead(): boolean {
    return this.settings.mayVote && isAmong(this.log.voters, this.settings.self);
  }

  private startPreVote(): void {
    this.resetTimer();
    if (!this.mayLead) return;
    const { self } = this.settings;
    const request = this.voteRequest({ isPreVote: true, isTransfer: false });
    this.preVotes = new Set();
    for (const voter of this.log.voters) if (!isSame(voter, self)) this.send(voter, request, this.term + 1);
    this.onVoteReply(self, this.term + 1, { kind: 'voteReply', isPreVote: true, granted: true });
  }

  private startElection({ isTransfer }: { isTransfer: boolean }): void {
    const { self } = this.settings;
    this.enterTerm(this.term + 1);
    this.voteFor(self);
    this.votes = new Set();
    const request = this.voteRequest({ isPreVote: false, isTransfer });
    // Its own vote waits for the disk like any other, or a lone voter could lead one term twice.
    this.sendWhenDurable(self, { kind: 'voteReply', isPreVote: false, granted: true });
    for (const voter of this.log.voters) if (!isSame(voter, self)) this.sendWhenDurable(voter, request);
  }

  private voteRequest(manner: Pick<VoteRequest, 'isPreVote' | 'isTransfer'>): VoteRequest {
    return { kind: 'vote', ...manner, lastIndex: this.log.lastIndex, lastTerm: this.log.lastTerm };
  }

  private voteFor({ nodeId, directoryId }: Identity): void {
    if (this.ballot.votedFor === null) this.ballot = { term: this.term, votedFor: { nodeId, directoryId } };
    this.preVotes = undefined;
    this.resetTimer();
    this.holdBackTicks = ELECTION_TICKS;
  }

  /** Leaves the timer running, so a candidate that cannot win does not hold back one that can. */
  private enterTerm(term: number): void {
    this.standDown();
    this.giveWay();
    this.following = this.votes = undefined;
    this.outbox.dropHeld();
    this.ballot = { term, votedFor: null };
  }

  private giveWay(): void {
    this.preVotes = undefined;
    this.holdBackTicks = Math.max(this.holdBackTicks, CANDIDACY_TICKS);
  }

  private standDown(): void {
    if (this.leadership === undefined) return;
    this.leadership.resign();
    this.leadership = undefined;
    this.resetTimer();
  }

  private resetTimer(): void {
    this.elapsedTicks = 0;
    this.timeoutTicks = ELECTION_TICKS + this.settings.random.below(ELECTION_TICKS);
  }

  private send(to: Member, body: Body, term = this.term): void {
    this.outbox.send({ from: this.settings.self, to, term, body });
  }

  private sendWhenDurable(to: Member, body: Body, term = this.term): void {
    this.outbox.sendWhenDurable({ from: this.settings.self, to, term, body });
  }
}
