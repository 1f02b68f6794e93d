import { messageOf, type Timer } from '@lograft/host';
import { arrivalEpochOf, NO_LEADER, type PartitionState, type TopicConfig } from '@lograft/metadata';
import { type CorruptLogError, isDiskFull } from '@lograft/storage';
import type { Fetcher } from './fetcher.ts';
import { Follower } from './follower.ts';
import { Leader, type LeaderContext } from './leader.ts';
import { cut, isStorageError, type LocalCopy, noteDamage } from './local-copy.ts';

const REOPEN_DELAY_MS = 1000;

export interface ReplicaContext extends LeaderContext {
  readonly brokerId: number;
  fetcherFrom(leaderId: number): Fetcher;
  onElected(replica: Replica): void;
}

/** One partition on this broker. It plays the role that the metadata gives it, whenever its log is free to. */
export class Replica {
  copy: LocalCopy | undefined;
  /** Set while the log is being opened or cut, and so no role is played. */
  busy: Promise<void> | undefined;
  private role: Leader | Follower | undefined;
  /** One that came while the log was opening. */
  private newConfig: TopicConfig | undefined;
  private reopening: Timer | undefined;
  private followedEpoch = -1;
  private hasStopped = false;

  constructor(
    private readonly context: ReplicaContext,
    public state: PartitionState,
    private minInsyncReplicas: number,
    private readonly open: () => Promise<LocalCopy>,
  ) {
    this.waitFor(this.openCopy());
  }

  get leader(): Leader | undefined {
    return this.role instanceof Leader ? this.role : undefined;
  }

  /**
   * Whether the controller takes this copy to hold every committed record, or may yet come to: what it has told
   * a leader stands for as long as that leader's epoch.
   */
  get isTrusted(): boolean {
    const { brokerId } = this.context;
    const { isr, eligible, leaderEpoch } = this.state;
    return isr.includes(brokerId) || eligible.includes(brokerId) || leaderEpoch === this.followedEpoch;
  }

  /**
   * Whether the partition has moved away, even if it has since come back. Meanwhile tombstones may have been
   * compacted without waiting for this copy, which would bring their keys back.
   */
  isReplacedIn(state: PartitionState): boolean {
    if (state === this.state) return false;
    const { brokerId } = this.context;
    return (
      !state.replicas.includes(brokerId) ||
      arrivalEpochOf(state, brokerId) !== arrivalEpochOf(this.state, brokerId)
    );
  }

  update(state: PartitionState, minInsyncReplicas: number): void {
    if (state === this.state && minInsyncReplicas === this.minInsyncReplicas) return;
    this.state = state;
    this.minInsyncReplicas = minInsyncReplicas;
    if (this.role?.leaderEpoch !== state.leaderEpoch) this.leaveRole();
    this.leader?.onCommittedState(state, minInsyncReplicas);
    this.takeRole();
  }

  reconfigure(config: TopicConfig): void {
    this.newConfig = config;
    if (this.copy === undefined || this.hasStopped) return;
    this.copy.config = config;
    this.copy.log.reconfigure(config);
    this.leader?.review();
  }

  /** Retention or compaction has changed the log, which the other replicas need to know. */
  onCleanedUp(): void {
    if (this.role instanceof Leader) this.role.review();
    else this.role?.report();
  }

  /** The cleaner has met it, among committed batches. */
  onDamage(error: CorruptLogError): void {
    if (this.copy === undefined || this.copy.damage?.isCut === true) return;
    noteDamage(this.copy, error);
    this.reviewDamage();
  }

  stop(): void {
    this.hasStopped = true;
    this.reopening?.cancel();
    this.leaveRole();
  }

  /** On a disk with no room even for that, this replica waits, and the node's others carry on. */
  private async openCopy(): Promise<void> {
    const { clock, logger } = this.context.host;
    try {
      this.copy = await this.open();
    } catch (error) {
      if (!isDiskFull(error)) throw error;
      if (this.reopening === undefined)
        logger.error({}, `A partition waits for room on the disk: ${messageOf(error)}`);
      if (!this.hasStopped)
        this.reopening = clock.after(REOPEN_DELAY_MS, () => this.waitFor(this.openCopy()));
    }
    if (this.newConfig !== undefined) this.reconfigure(this.newConfig);
  }

  private takeRole(): void {
    const { context, copy, state } = this;
    if (this.role !== undefined || this.busy !== undefined || this.hasStopped || copy === undefined) return;
    if (!this.mayPlayDespiteDamage(copy)) return;
    if (state.leader === context.brokerId) {
      this.role = new Leader(context, copy, state, this.minInsyncReplicas, (offset) => {
        // Even the last copy can spare this, and no follower could get past it. The lead resumes in a new epoch.
        this.leaveRole();
        this.cutDamage(copy, offset);
      });
      context.onElected(this);
    } else if (state.leader !== NO_LEADER) {
      this.followedEpoch = state.leaderEpoch;
      const id = { topicId: state.topicId, index: state.index };
      this.role = new Follower(context.host, copy, id, state.leaderEpoch, context.fetcherFrom(state.leader), {
        onDamage: () => this.reviewDamage(),
        isArriving: () => this.isArriving(),
      });
    }
  }

  private isArriving(): boolean {
    const { state, context } = this;
    return (
      state.reassignment?.original.includes(context.brokerId) === false &&
      !state.isr.includes(context.brokerId)
    );
  }

  private reviewDamage(): void {
    if (this.role instanceof Follower) this.leaveRole();
    this.takeRole();
  }

  /**
   * A damaged copy first loses the controller's trust, which heartbeats ask for, and only then is cut and fetched
   * again. So nothing is cut while it is the last copy: that one leads on, and reads of the damaged batch fail.
   */
  private mayPlayDespiteDamage(copy: LocalCopy): boolean {
    if (copy.damage?.isCut === true && !this.isTrusted) copy.damage = undefined;
    copy.damage ??= this.findFutureEpoch(copy);
    const { damage } = copy;
    if (damage === undefined) return true;
    if (damage.isCut) return false;
    if (this.isTrusted) return this.state.leader === this.context.brokerId;
    if (this.state.leader === NO_LEADER) return false;
    this.cutDamage(copy, damage.offset);
    return false;
  }

  private cutDamage(copy: LocalCopy, offset: number): void {
    const { name } = copy;
    this.context.host.logger.warn(
      { partition: name },
      `Cutting the damaged log of ${name} at offset ${offset}, to fetch the rest again`,
    );
    copy.damage = { isCut: true };
    this.waitFor(cut(copy, offset));
  }

  /** No CRC covers a batch's epoch, and only the metadata can tell that one is too high. */
  private findFutureEpoch({ log, name }: LocalCopy): LocalCopy['damage'] {
    const { endOffset: offset } = log.endOfEpoch(this.state.leaderEpoch);
    if (offset >= log.endOffset) return undefined;
    const message = `The log of ${name} is damaged: offset ${offset} has a leader epoch that has not begun`;
    this.context.host.logger.error({ partition: name }, message);
    return { isCut: false, offset };
  }

  private leaveRole(): void {
    const { role } = this;
    this.role = undefined;
    if (role instanceof Leader) role.resign();
    if (role instanceof Follower) {
      role.stop();
      if (role.truncation !== undefined) this.waitFor(role.truncation);
    }
  }

  private waitFor(task: Promise<void>): void {
    this.busy = task
      .then(() => {
        this.busy = undefined;
        this.takeRole();
      })
      .catch((error: unknown) => {
        // The log of a deleted topic may be closed under a task.
        if (!this.hasStopped || !isStorageError(error)) this.context.host.fail(error);
      });
  }
}
