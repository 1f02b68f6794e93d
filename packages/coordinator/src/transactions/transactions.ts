// The order that makes a transaction atomic: its outcome is committed to the log, then its markers are written, and
// only then is it complete. Whoever loads the log in between finds the outcome, and writes the markers again.
import type { Clock, Timer } from '@lograft/host';
import type { MarkerWrite } from '@lograft/partition';
import { type Refusal, refusal } from '@lograft/protocol';
import type { StateRecord } from '../runtime/record-type.ts';
import type { ShardContext, StateMachine } from '../runtime/shard.ts';
import { isEnding, recordOf, type TopicPartition, type Transaction, transactionOf } from './transaction.ts';
import { complete, fence, type Moment, type Outcome } from './transitions.ts';

/**
 * For this long after an outcome is decided, requests wait for its markers, which spares the client a back-off.
 * Later ones are refused at once: a reply that waits holds up those behind it, between brokers as well.
 */
const MARKER_WAIT_MS = 500;
const MAX_WAITING_REQUESTS = 1024;

const CONCURRENT = refusal('CONCURRENT_TRANSACTIONS', "The producer's last transaction is still ending.");

export interface MarkerCourier {
  /** Calls back once each partition has committed the marker or is gone. Gives up when it is no longer wanted. */
  deliver(
    marker: MarkerWrite,
    partitions: readonly TopicPartition[],
    delivery: { isWanted(): boolean; onDone(): void },
  ): void;
}

export interface TransactionSurroundings {
  readonly clock: Pick<Clock, 'wallMs' | 'monotonicMs' | 'after'>;
  readonly markers: MarkerCourier;
  readonly idExpirationMs: number;
  takeProducerId(): bigint | undefined;
}

interface Ending {
  readonly waitsUntilMs: number;
  /** Each is told whether the transaction is complete. */
  readonly waiting: ((isComplete: boolean) => void)[];
  deadline?: Timer;
}

/** The transactional ids in one partition of the transaction log. */
export class Transactions implements StateMachine {
  private readonly byId = new Map<string, Transaction>();
  /** On the monotonic clock, from when this shard first saw each open. They hold if the wall clock goes back. */
  private readonly deadlinesMs = new Map<string, number>();
  private readonly endings = new Map<string, Ending>();

  constructor(
    private readonly shard: ShardContext,
    private readonly around: TransactionSurroundings,
  ) {}

  get all(): ReadonlyMap<string, Transaction> {
    return this.byId;
  }

  replay(record: StateRecord): void {
    const id = record.key['transactionalId'] as string;
    const transaction = transactionOf(record);
    if (transaction === undefined) this.byId.delete(id);
    else this.byId.set(id, transaction);
    if (transaction?.state !== 'Ongoing') this.deadlinesMs.delete(id);
    else if (!this.deadlinesMs.has(id))
      this.deadlinesMs.set(id, this.around.clock.monotonicMs() + transaction.timeoutMs);
  }

  activate(): void {
    for (const [id, transaction] of this.byId) if (isEnding(transaction)) this.beginEnding(id, transaction);
  }

  endDecision(): void {}

  close(): void {
    for (const { deadline } of this.endings.values()) deadline?.cancel();
    this.endings.clear();
  }

  /** Makes the transition, now or when the id's last transaction has ended, and hands on what became of it. */
  apply(
    id: string,
    transition: (current: Transaction | undefined, moment: Moment) => Outcome,
    then: (outcome: Outcome) => void,
  ): void {
    const ending = this.endings.get(id);
    if (ending !== undefined) {
      this.waitFor(ending, (isComplete) =>
        isComplete ? this.apply(id, transition, then) : then(CONCURRENT),
      );
      return;
    }
    const current = this.byId.get(id);
    const outcome = transition(current, this.moment());
    if (outcome !== current && !('ok' in outcome)) this.store(id, outcome);
    then(outcome);
  }

  /** Writes what is known of the id once more, which a coordinator that has been deposed can never commit. */
  restate(id: string): void {
    const current = this.byId.get(id);
    if (current !== undefined && !isEnding(current)) this.shard.emit(recordOf(id, current));
  }

  /** Tells of each transaction that has run out of time: with a refusal if it could not be aborted yet. */
  abortOverdue(report: (id: string, overdue: Transaction, failure: Refusal | undefined) => void): void {
    const moment = this.moment();
    const monotonicMs = this.around.clock.monotonicMs();
    for (const [id, deadlineMs] of this.deadlinesMs) {
      const open = this.byId.get(id);
      if (open === undefined || (monotonicMs <= deadlineMs && moment.nowMs <= open.startMs + open.timeoutMs))
        continue;
      const outcome = fence(open, moment);
      if (!('ok' in outcome)) this.store(id, outcome);
      report(id, open, 'ok' in outcome ? outcome : undefined);
    }
  }

  expirableKeys(): string[] {
    return [...this.byId.keys()];
  }

  expire(id: string): void {
    const idle = this.byId.get(id);
    if (idle === undefined || idle.state === 'Ongoing' || isEnding(idle)) return;
    if (this.around.clock.wallMs() - idle.updateMs >= this.around.idExpirationMs)
      this.shard.emit(recordOf(id, undefined));
  }

  private moment(): Moment {
    return { nowMs: this.around.clock.wallMs(), takeProducerId: () => this.around.takeProducerId() };
  }

  private store(id: string, transaction: Transaction): void {
    this.shard.emit(recordOf(id, transaction));
    if (isEnding(transaction)) this.beginEnding(id, transaction);
  }

  private beginEnding(id: string, transaction: Transaction): void {
    const ending: Ending = { waitsUntilMs: this.around.clock.monotonicMs() + MARKER_WAIT_MS, waiting: [] };
    this.endings.set(id, ending);
    const { producerId, producerEpoch, bumpsEpoch, state } = transaction;
    const coordinatorEpoch = this.shard.leaderEpoch;
    const isCommit = state === 'PrepareCommit';
    const partitions = [...transaction.partitions].flatMap(([topic, indexes]) =>
      Array.from(indexes, (index) => ({ topic, index })),
    );
    const finish = (): void => {
      this.endings.delete(id);
      ending.deadline?.cancel();
      this.store(id, complete(transaction, this.around.clock.wallMs()));
      // In the same decision, so that the next transaction begins in the batch that completes this one.
      for (const resume of ending.waiting) resume(true);
    };
    this.shard.afterCommit(() => {
      const marker = { producerId, producerEpoch, coordinatorEpoch, isCommit, bumpsEpoch };
      this.around.markers.deliver(marker, partitions, {
        isWanted: () => this.endings.get(id) === ending,
        onDone: () => this.shard.decide(finish),
      });
    });
  }

  private waitFor(ending: Ending, resume: (isComplete: boolean) => void): void {
    const { clock } = this.around;
    const leftMs = ending.waitsUntilMs - clock.monotonicMs();
    if (leftMs <= 0 || ending.waiting.length >= MAX_WAITING_REQUESTS) return resume(false);
    ending.waiting.push(resume);
    ending.deadline ??= clock.after(leftMs, () => {
      ending.deadline = undefined;
      this.shard.decide(() => {
        for (const refuse of ending.waiting.splice(0)) refuse(false);
      });
    });
  }
}
