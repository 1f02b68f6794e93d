// Memory runs ahead of the log only by records that are on their way into it. If one cannot get there the shard
// ends, and another is loaded. No reply leaves before all that it may have seen is committed.
import type { Host, Timer } from '@lograft/host';
import type { MarkerWrite, Partition, WriteGuard } from '@lograft/partition';
import { type Marker, ProtocolError, type Refusal, refusal } from '@lograft/protocol';
import { loadLog } from './load.ts';
import { type InTransaction, LogWriter } from './log-writer.ts';
import { MarkerWatch } from './marker-watch.ts';
import { decodeRecord, type EncodedRecord, type RecordType, type StateRecord } from './record-type.ts';

export const NOT_COORDINATOR = refusal('NOT_COORDINATOR', 'This broker is not the coordinator for that key.');

/** A timeout is waited out in this many steps. A late step is still one step, so a stall accuses nobody. */
const TIMEOUT_STEPS = 10;
const MIN_STEP_MS = 100;

/** What a state machine gets from its shard. */
export interface ShardContext {
  readonly leaderEpoch: number;
  /** Only within a decision. Replays the record, and queues it for the log. */
  emit(record: StateRecord): void;
  /** Like `emit`, for records that count only if the producer's transaction commits. */
  emitInTransaction(records: readonly StateRecord[], producer: InTransaction): void;
  /** Only within a decision. Calls back once its records are committed, unless the shard ends first. */
  afterCommit(sequel: () => void): void;
  /** Runs a decision that no request waits for. Does nothing once the shard has ended. */
  decide(decision: () => void): void;
  /** Runs a decision later. Time in which the shard could not commit does not count. */
  after(delayMs: number, decision: () => void): Timer;
}

export interface StateMachine {
  /** `producerId` is given for a record in a transaction. */
  replay(record: StateRecord, producerId?: bigint): void;
  /** For a machine that emits records in transactions. */
  replayMarker?(marker: Marker): void;
  /** The first decision, once the log has been replayed. */
  activate(): void;
  /** The last chance to emit records that belong with the decision. */
  endDecision(): void;
  /** Cancels every timer. */
  close(): void;
}

export interface MachineKind<Machine extends StateMachine> {
  readonly recordTypes: ReadonlyMap<number, RecordType>;
  readonly commitTimeoutMs: number;
  create(context: ShardContext): Machine;
}

export type ShardHost = Pick<Host, 'clock' | 'logger' | 'fail'>;

/** The state in one partition of an internal topic, for as long as one lead of it lasts. */
export class Shard<Machine extends StateMachine> implements ShardContext {
  readonly machine: Machine;
  /** Resolves when the shard has ended. */
  readonly ended: Promise<void>;
  readonly markers = new MarkerWatch();
  private readonly writer: LogWriter;
  private readonly unanswered = new Set<(failure: Refusal) => void>();
  private readonly stopWatching: () => void = () => {};
  private readonly records: EncodedRecord[] = [];
  private replies: ((failure: Refusal | undefined) => void)[] = [];
  private sequels: (() => void)[] = [];
  private announceEnd: () => void = () => {};
  private phase: 'loading' | 'active' | 'ended' = 'loading';

  constructor(
    private readonly host: ShardHost,
    private readonly name: string,
    private readonly partition: Partition,
    private readonly kind: MachineKind<Machine>,
    private readonly hasEnoughReplicas: () => boolean,
  ) {
    this.ended = new Promise((resolve) => (this.announceEnd = resolve));
    this.writer = new LogWriter(host, partition, kind.commitTimeoutMs, (cause) => this.endFor(cause));
    this.machine = kind.create(this);
    this.stopWatching = partition.highWatermark.whenReached(Infinity, () => this.end());
  }

  get leaderEpoch(): number {
    return this.partition.leaderEpoch;
  }

  get isActive(): boolean {
    return this.phase === 'active';
  }

  get isStalled(): boolean {
    return this.writer.isStalled;
  }

  get canCommit(): boolean {
    return !this.isStalled && this.hasEnoughReplicas();
  }

  async load(): Promise<void> {
    let unreadableCount = 0;
    const onRecord = (encoded: EncodedRecord, offset: number, producerId: bigint | undefined): void => {
      try {
        this.machine.replay(
          decodeRecord(this.kind.recordTypes, encoded, `The log of ${this.name}`),
          producerId,
        );
      } catch (error) {
        if (!(error instanceof ProtocolError)) throw error;
        if (unreadableCount++ > 0) return;
        this.host.logger.error(
          { partition: this.name, offset },
          `Skipping unreadable records in ${this.name}, the first at offset ${offset}: ${error.message}`,
        );
      }
    };
    const onMarker = (marker: Marker): void => this.machine.replayMarker?.(marker);
    const failure = await loadLog(this.host.clock, this.partition, { onRecord, onMarker });
    if (failure !== undefined) return this.endFor(failure);
    if (this.phase === 'ended') return;
    this.phase = 'active';
    this.decide(() => this.machine.activate());
  }

  /** Runs a decision that calls `reply` once, itself or by leaving it to a later one. */
  request<Reply>(decision: (reply: (reply: Reply) => void) => void): Promise<Reply | Refusal> {
    if (!this.isActive) return Promise.resolve(NOT_COORDINATOR);
    return new Promise((resolve) => {
      this.unanswered.add(resolve);
      this.decide(() => {
        decision((reply) => {
          this.replies.push((failure) => {
            this.unanswered.delete(resolve);
            resolve(failure ?? reply);
          });
        });
      });
    });
  }

  decide(decision: () => void): void {
    if (!this.isActive) return;
    try {
      decision();
      this.machine.endDecision();
    } catch (error) {
      // Half a decision has been replayed. Only a broken invariant gets here.
      this.end();
      return this.host.fail(error);
    }
    const { replies, sequels } = this;
    this.replies = [];
    this.sequels = [];
    this.writer.write(this.records.splice(0));
    for (const reply of replies) this.writer.whenCommitted(reply);
    for (const sequel of sequels) this.writer.afterCommit(sequel);
  }

  emit(record: StateRecord): void {
    this.records.push(record.type.encode(record));
    this.machine.replay(record);
  }

  emitInTransaction(records: readonly StateRecord[], producer: InTransaction): void {
    this.writer.write(this.records.splice(0));
    this.writer.write(
      records.map((record) => record.type.encode(record)),
      producer,
    );
    for (const record of records) this.machine.replay(record, producer.producerId);
  }

  afterCommit(sequel: () => void): void {
    this.sequels.push(sequel);
  }

  /** Only the partition can tell whether a marker is stale, so it alone is appended first and replayed afterwards. */
  appendMarker(marker: MarkerWrite): Promise<Refusal | undefined> {
    return this.request<Refusal | undefined>((reply) => {
      const onSettled = this.markers.onQueued(marker.producerId);
      this.writer.writeMarker(marker, (failure) => {
        onSettled();
        this.decide(() => {
          if (failure === undefined) this.machine.replayMarker?.(marker);
          reply(failure);
        });
      });
    });
  }

  /** Whether the partition would take the producer's records. Emitting them regardless would cost a reload. */
  guardWrite(producer: InTransaction): WriteGuard | Refusal {
    return this.writer.guardWrite(producer);
  }

  after(delayMs: number, decision: () => void): Timer {
    const stepMs = Math.max(MIN_STEP_MS, Math.ceil(delayMs / TIMEOUT_STEPS));
    const wait = (leftMs: number): Timer =>
      this.host.clock.after(Math.max(0, Math.min(leftMs, stepMs)), () => {
        // Requests are being refused, so nobody is to blame for being late.
        if (!this.canCommit) timer = wait(Math.max(leftMs, stepMs));
        else if (leftMs > stepMs) timer = wait(leftMs - stepMs);
        else this.decide(decision);
      });
    let timer = wait(delayMs);
    return { cancel: () => timer.cancel() };
  }

  end(): void {
    if (this.phase === 'ended') return;
    this.phase = 'ended';
    this.stopWatching();
    this.writer.close();
    this.machine.close();
    for (const refuse of this.unanswered) refuse(NOT_COORDINATOR);
    this.unanswered.clear();
    this.announceEnd();
  }

  private endFor(cause: Refusal): void {
    if (this.phase !== 'ended')
      this.host.logger.debug({ partition: this.name }, `Loading ${this.name} again: ${cause.message}`);
    this.end();
  }
}
