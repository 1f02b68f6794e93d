// Performs what the core asks for. Every decision is the core's; every wait is here.
import { every, type Timer } from '@lograft/host';
import { messageApis } from './apis.ts';
import { NotLeaderError, type RaftHost, type RaftOptions } from './contract.ts';
import { RaftCore, type Write } from './core/core.ts';
import type { Leadership } from './core/leadership.ts';
import { type LogChange, sizeOf } from './core/log.ts';
import { type Identity, isAmong, isSame, isVacant, keyOf, type Member } from './core/member.ts';
import type { Body, Message } from './core/messages.ts';
import { ELECTION_TICKS } from './core/settings.ts';
import type { Founding } from './founding.ts';
import type { LogFile, Stored } from './log-file.ts';
import type { Peers } from './peers.ts';
import { Waiters } from './waiters.ts';

const MESSAGE_BYTES = 1024 * 1024;
/** Leaves room for the rest of an append within the default limit on a frame. */
const MAX_ENTRY_BYTES = 96 * 1024 * 1024;
const MAX_WAITERS = 100_000;
const CAMPAIGN_STAGGER_MS = 15;
const CAMPAIGN_RETRY_MS = 40;
const FULL_DISK_RETRY_MS = 250;

export interface DriverOwner {
  readonly self: Member;
  mayAdmit(learner: Identity): boolean;
  /** The term, the leader, its activity or the applied index has changed. */
  onChange(): void;
}

export class Driver {
  readonly core: RaftCore;
  readonly founding: Founding;
  readonly tickMs: number;
  private readonly file: LogFile;
  private readonly proposals = new Waiters();
  private readonly reads = new Waiters();
  /** The term as leader that the waiters belong to. */
  private leadership: Leadership | undefined;
  private handingOver: { readonly done: Promise<void>; finish(): void } | undefined;
  private watched: { readonly leader: Member; readonly watch: Timer } | undefined;
  private ticker: Timer | undefined;
  private nextCampaign: Timer | undefined;
  private nextWrite: Timer | undefined;
  private writing: Promise<void> | undefined;
  private bytesSinceSnapshot = 0;
  private reportedStatus = '';
  private isFlushDue = false;
  private isRunning = false;

  constructor(
    private readonly host: RaftHost,
    private readonly options: RaftOptions,
    private readonly peers: Peers,
    private readonly owner: DriverOwner,
    { file, state }: Stored,
  ) {
    this.file = file;
    this.founding = file.founding;
    this.tickMs = options.electionTimeoutMs / ELECTION_TICKS;
    this.core = new RaftCore(
      {
        self: owner.self,
        mayVote: options.mayVote,
        random: host.random,
        messageBytes: MESSAGE_BYTES,
        mayAdmit: (learner) => owner.mayAdmit(learner),
      },
      state,
    );
    if (state.snapshot.lastIndex > 0) options.stateMachine.restore(state.snapshot.state);
  }

  start(): void {
    this.isRunning = true;
    this.ticker = every(this.host.clock, this.tickMs, () => this.step((core) => core.tick()));
    this.hurry();
    this.scheduleFlush();
  }

  /** Every input goes through here. The effects of all the inputs of one turn are performed together. */
  step(input: (core: RaftCore) => void): void {
    if (!this.isRunning) return;
    input(this.core);
    this.scheduleFlush();
  }

  /**
   * Campaigns without waiting out the timer, when there is reason to think that nobody leads. It keeps trying
   * for one election timeout, since the other voters may be a moment behind in learning the same.
   */
  hurry(lostLeader?: Member): void {
    const { clock } = this.host;
    const { self } = this.owner;
    const { voters } = this.core.log;
    if (!this.isRunning || !isAmong(voters, self)) return;
    const rank = voters.filter((voter) => voter.nodeId < self.nodeId && !isSame(lostLeader, voter)).length;
    const endMs = clock.monotonicMs() + this.options.electionTimeoutMs;
    const campaign = (): void => {
      if (this.core.leader !== undefined || clock.monotonicMs() > endMs) return;
      this.nextCampaign = clock.after(CAMPAIGN_RETRY_MS, campaign);
      this.step((core) => core.campaign());
    };
    this.nextCampaign?.cancel();
    if (rank === 0) campaign();
    else this.nextCampaign = clock.after(rank * CAMPAIGN_STAGGER_MS, campaign);
  }

  async propose(entry: Buffer): Promise<void> {
    if (entry.length > MAX_ENTRY_BYTES) {
      throw new RangeError(`An entry of ${entry.length} bytes is over the limit of ${MAX_ENTRY_BYTES}.`);
    }
    return this.waitAsLeader(this.proposals, (leadership) => leadership.propose(Buffer.from(entry)));
  }

  changeVoters(append: (leadership: Leadership) => number | undefined): Promise<void> {
    return this.waitAsLeader(this.proposals, append);
  }

  confirmLeadership(): Promise<void> {
    return this.waitAsLeader(this.reads, (leadership) => leadership.requestRound());
  }

  /** Lasts until the successor leads, because it may need this node's vote. */
  async handOver(): Promise<void> {
    this.step((core) => core.leadership?.startTransfer());
    if (this.isRunning && this.core.leadership?.isTransferring && this.handingOver === undefined) {
      let finish = (): void => {};
      const done = new Promise<void>((resolve) => {
        const deadline = this.host.clock.after(this.options.electionTimeoutMs, () => finish());
        finish = () => {
          deadline.cancel();
          this.handingOver = undefined;
          resolve();
        };
      });
      this.handingOver = { done, finish };
    }
    await this.handingOver?.done;
  }

  async close(): Promise<void> {
    this.isRunning = false;
    for (const timer of [this.ticker, this.nextCampaign, this.nextWrite, this.watched?.watch])
      timer?.cancel();
    this.handingOver?.finish();
    this.proposals.abandon();
    this.reads.abandon();
    await this.writing;
    await this.file.close();
  }

  private async waitAsLeader(
    waiters: Waiters,
    begin: (leadership: Leadership) => number | undefined,
  ): Promise<void> {
    if (waiters.count >= MAX_WAITERS)
      throw new RangeError(`${MAX_WAITERS} calls are already waiting for Raft.`);
    const leadership = this.isRunning ? this.currentLeadership() : undefined;
    const position = leadership && begin(leadership);
    if (position === undefined) throw new NotLeaderError();
    this.scheduleFlush();
    return waiters.add(position);
  }

  /** Waiters go with their term: under another leader, the entry at an index may be another entry. */
  private currentLeadership(): Leadership | undefined {
    if (this.leadership !== this.core.leadership) {
      this.leadership = this.core.leadership;
      this.proposals.abandon();
      this.reads.abandon();
    }
    return this.leadership;
  }

  private scheduleFlush(): void {
    if (this.isFlushDue) return;
    this.isFlushDue = true;
    this.host.clock.endOfTurn(() => {
      this.isFlushDue = false;
      if (this.isRunning) this.flush();
    });
  }

  private flush(): void {
    const { messages, write, committed } = this.core.takeEffects();
    for (const message of messages) this.send(message);
    if (write !== undefined) this.store(write);
    this.apply(committed);

    const leadership = this.currentLeadership();
    if (leadership !== undefined) {
      this.proposals.reach(this.core.log.appliedIndex);
      this.reads.reach(leadership.confirmedRound);
    } else if (this.core.leader !== undefined) this.handingOver?.finish();
    this.followLeader();

    const { term, leader, log } = this.core;
    const status = [term, leader && keyOf(leader), leadership?.isActive, log.appliedIndex].join();
    if (status === this.reportedStatus) return;
    this.reportedStatus = status;
    this.owner.onChange();
  }

  private send({ from, to, term, body }: Message): void {
    const request = { clusterId: this.founding.clusterId, from, to, term, body };
    this.peers
      .request(this.peers.addresses.locate(to), messageApis[body.kind], request, payloadBytes(body))
      .catch(this.host.fail);
  }

  /** A full disk is waited for like a slow one. This node promises nothing meanwhile, but applies what others commit. */
  private store(write: Write, isRetry = false): void {
    const { clock, logger, fail } = this.host;
    const onOutcome = (isStored: boolean): void => {
      if (isStored) return this.step((core) => core.stored());
      if (!isRetry)
        logger.error({}, "The disk has no room for the cluster's metadata: this node waits for some");
      if (this.isRunning) this.nextWrite = clock.after(FULL_DISK_RETRY_MS, () => this.store(write, true));
    };
    this.writing = this.file.write(write).then(onOutcome).catch(fail);
  }

  private apply({ snapshot, entries }: LogChange): void {
    const { stateMachine, snapshotIntervalBytes } = this.options;
    if (snapshot !== null) {
      stateMachine.restore(snapshot.state);
      this.bytesSinceSnapshot = 0;
    }
    for (const entry of entries) {
      if (entry.command !== null) stateMachine.apply(entry.command);
      const voters = entry.voters?.filter((seat) => !isVacant(seat)).map(keyOf);
      if (voters !== undefined) this.host.logger.info({ voters }, 'The voters changed');
      this.bytesSinceSnapshot += sizeOf(entry);
    }
    if (entries.length === 0 || this.bytesSinceSnapshot < snapshotIntervalBytes) return;
    this.bytesSinceSnapshot = 0;
    this.step((core) => core.log.compact(stateMachine.snapshot()));
  }

  /** A refused connection shows that the leader's process is gone, long before its silence would. */
  private followLeader(): void {
    const { leader, term } = this.core;
    if (leader === undefined ? this.watched === undefined : isSame(this.watched?.leader, leader)) return;
    this.watched?.watch.cancel();
    this.watched = undefined;
    if (leader === undefined) return;
    this.host.logger.info({ leaderId: leader.nodeId, term }, 'Raft has a leader');
    const onRefused = (): void => {
      if (!isSame(this.core.leader, leader)) return;
      this.step((core) => core.forgetLeader());
      this.hurry(leader);
    };
    const watch = this.core.leadership ? { cancel() {} } : this.peers.watch(leader, onRefused);
    this.watched = { leader, watch };
  }
}

function payloadBytes(body: Body): number {
  if (body.kind === 'append') return body.entries.reduce((sum, entry) => sum + sizeOf(entry), 0);
  return body.kind === 'chunk' ? body.bytes.length : 0;
}
