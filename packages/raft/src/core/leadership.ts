import type { Log } from './log.ts';
import {
  type Identity,
  isAmong,
  isMajority,
  isSame,
  isVacant,
  keyOf,
  type Member,
  reachedByMajority,
  vacate,
} from './member.ts';
import type { FollowerBody, LeaderBody } from './messages.ts';
import { Progress } from './progress.ts';
import { type CoreSettings, ELECTION_TICKS, HEARTBEAT_TICKS } from './settings.ts';

const CHECK_QUORUM_TICKS = 1.5 * ELECTION_TICKS;
export const FORGET_LEARNER_TICKS = 20 * ELECTION_TICKS;
const MAX_FOLLOWERS = 1024;

/** One term as leader: replication, commitment, reads, changes of voters and the handing over. */
export class Leadership {
  private readonly progressByKey = new Map<string, Progress>();
  private readonly openingIndex: number;
  private ticks = 0;
  private round = 0;
  private isRoundWanted = false;
  private transfer: { readonly successor: Progress; readonly endTick: number; isTold: boolean } | undefined;

  constructor(
    private readonly settings: CoreSettings,
    private readonly term: number,
    private readonly log: Log,
    private readonly send: (to: Member, body: LeaderBody) => void,
  ) {
    for (const voter of log.voters) if (!isSame(voter, settings.self)) this.track(voter);
    this.openingIndex = log.append({ term, command: null, voters: null });
  }

  get followers(): Progress[] {
    return [...this.progressByKey.values()];
  }

  get isTransferring(): boolean {
    return this.transfer !== undefined;
  }

  /** Until it has applied an entry of its own term, a leader may not have seen all that is committed. */
  get isActive(): boolean {
    return this.log.appliedIndex >= this.openingIndex && !this.isTransferring;
  }

  /** A leader that cannot hear must step down, because its heartbeats stop the others from voting. */
  get hearsMajority(): boolean {
    return isMajority(this.log.voters, (voter) => (this.of(voter)?.silentTicks ?? 0) <= CHECK_QUORUM_TICKS);
  }

  /** A read that was given this round or an earlier one may now be served from the applied state. */
  get confirmedRound(): number {
    if (this.log.appliedIndex < this.openingIndex) return 0;
    return reachedByMajority(this.log.voters, (voter) => this.of(voter)?.round ?? this.round);
  }

  /** The entry's index, or undefined while the successor needs the log to stand still. */
  propose(command: Buffer): number | undefined {
    return this.isTransferring ? undefined : this.log.append({ term: this.term, command, voters: null });
  }

  /** The entry's index, or undefined if not now. */
  addVoter(learner: Identity): number | undefined {
    const progress = this.of(learner);
    if (progress === undefined || this.log.voters.some(({ nodeId }) => nodeId === learner.nodeId))
      return undefined;
    return this.reseat(learner.nodeId, [progress.member]);
  }

  /** Never the leader, which hands over first. The voter stays on as a learner. */
  removeVoter(voter: Identity): number | undefined {
    if (!this.isVoter(voter) || isSame(this.settings.self, voter)) return undefined;
    return this.reseat(voter.nodeId, []);
  }

  /** Names a round of heartbeats that has not been sent yet, so that no earlier reply can confirm it. */
  requestRound(): number {
    this.isRoundWanted = true;
    return this.round + 1;
  }

  /** A node is looking for the leader: a new learner, or a follower that has restarted. */
  welcome(member: Member): void {
    if (member.nodeId === this.settings.self.nodeId) return;
    let progress = this.of(member);
    if (!this.isVoter(member)) {
      for (const { member: other } of this.learners) {
        if (other.nodeId === member.nodeId && !isSame(other, member)) this.progressByKey.delete(keyOf(other));
      }
      if (this.progressByKey.size < MAX_FOLLOWERS) progress ??= this.track(member);
    }
    if (progress !== undefined) progress.member = member;
    progress?.sendHeartbeat(this.round);
    progress?.probe();
  }

  /** Starts handing over to the live voter with the longest log, if there is one. */
  startTransfer(): void {
    const [successor] = this.followers
      .filter((progress) => this.isVoter(progress.member) && progress.isLive)
      .sort((a, b) => b.matchIndex - a.matchIndex || a.silentTicks - b.silentTicks);
    if (successor === undefined) return;
    this.transfer ??= { successor, endTick: this.ticks + ELECTION_TICKS, isTold: false };
  }

  resign(): void {
    for (const { member } of this.learners) this.send(member, { kind: 'resigned' });
  }

  receive(from: Identity, reply: FollowerBody): void {
    this.of(from)?.receive(reply);
  }

  tick(): void {
    this.ticks += 1;
    if (this.transfer?.endTick === this.ticks) this.transfer = undefined;
    for (const [key, progress] of this.progressByKey) {
      progress.tick();
      if (progress.silentTicks > FORGET_LEARNER_TICKS && !this.isVoter(progress.member)) {
        this.progressByKey.delete(key);
      } else if (this.ticks % HEARTBEAT_TICKS === 0) progress.sendHeartbeat(this.round);
    }
  }

  /** Acts on everything that has happened since the last call, so that one message carries all of it. */
  advance(): void {
    this.commit();
    this.replaceLostDisk();
    if (this.isRoundWanted) this.round += 1;
    for (const progress of this.progressByKey.values()) {
      // A voter that held its own removal before the rest did could neither stand, nor vote for their shorter logs.
      if (this.log.areVotersCommitted || this.isVoter(progress.member)) progress.replicate();
      if (this.isRoundWanted && this.isVoter(progress.member)) progress.sendHeartbeat(this.round);
    }
    this.isRoundWanted = false;

    const { transfer } = this;
    if (transfer?.isTold === false && transfer.successor.matchIndex === this.log.lastIndex) {
      transfer.isTold = true;
      this.send(transfer.successor.member, { kind: 'takeOver' });
    }
  }

  private commit(): void {
    const { log } = this;
    const index = reachedByMajority(log.voters, (voter) => this.of(voter)?.matchIndex ?? log.durableIndex);
    // A majority does not make an earlier term's entry safe: a rival with a later term could still replace it.
    if (index >= this.openingIndex) log.commit(index);
  }

  /**
   * Any two successive sets of voters share a majority only if they differ by one voter, and the earlier set is
   * committed along with an entry of this term.
   */
  private get mayChangeVoters(): boolean {
    const { log } = this;
    return log.commitIndex >= this.openingIndex && log.areVotersCommitted && !this.isTransferring;
  }

  /** A vacant seat whose node has gone again is given up, since the operator now chooses the voters without it. */
  private reseat(nodeId: number, added: readonly Member[]): number | undefined {
    if (!this.mayChangeVoters) return undefined;
    const isAwaited = (seat: Member): boolean =>
      this.learners.some(({ member, isLive }) => isLive && member.nodeId === seat.nodeId);
    const kept = this.log.seats.filter(
      (seat) => seat.nodeId !== nodeId && (!isVacant(seat) || isAwaited(seat)),
    );
    return this.log.append({ term: this.term, command: null, voters: [...kept, ...added] });
  }

  /**
   * Seats a voter's new disk once it has caught up, first vacating the seat. In the other order, the quorum would
   * grow while it still counted the lost disk. The seat keeps its address: only an operator changes that.
   */
  private replaceLostDisk(): void {
    const { log } = this;
    if (!this.mayChangeVoters) return;
    for (const { member, matchIndex, isLive } of this.learners) {
      const seat = log.seats.find(({ nodeId }) => nodeId === member.nodeId);
      if (!seat || matchIndex < log.commitIndex || !isLive || !this.settings.mayAdmit(member)) continue;
      const next = isVacant(seat) ? { ...seat, directoryId: member.directoryId } : vacate(seat);
      this.progressByKey.delete(keyOf(seat));
      log.append({ term: this.term, command: null, voters: log.seats.with(log.seats.indexOf(seat), next) });
      return;
    }
  }

  private get learners(): Progress[] {
    return this.followers.filter(({ member }) => !this.isVoter(member));
  }

  private isVoter(identity: Identity): boolean {
    return isAmong(this.log.voters, identity);
  }

  /** Among the voters, only the leader itself has none. */
  private of(identity: Identity): Progress | undefined {
    return this.progressByKey.get(keyOf(identity));
  }

  private track(member: Member): Progress {
    const progress: Progress = new Progress(member, this.log, this.settings.messageBytes, (body) =>
      this.send(progress.member, body),
    );
    this.progressByKey.set(keyOf(member), progress);
    return progress;
  }
}
