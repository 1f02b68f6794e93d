import { ClientError, isRetriable, withUnknownOutcome } from '../client-error.ts';
import type { TopicPartition } from '../cluster/topic.ts';
import type { Batch, Stored } from './batch.ts';
import type { Outstanding } from './outstanding.ts';
import type { Stamps } from './sequence.ts';

/** A broker remembers this many of a producer's batches, and would not know the retry of an older one. */
const MAX_UNSETTLED_ATTEMPTED = 5;

/**
 * One partition's unsettled batches, and every decision about their order. It never waits.
 *
 * Batches are settled in order. Several are in flight only where the broker's sequence check keeps a later one
 * from overtaking: with idempotence, and once a leader has shown that it knows this producer, since it takes any
 * sequence from one that it does not. After a failure nothing is sent until all have returned, and then the
 * oldest goes alone.
 */
export class BatchQueue {
  /** Only the last one can be open. */
  private batches: Batch[] = [];
  /** How many of the first batches have been sent since the last failure was dealt with. */
  private sentCount = 0;
  /** This counts batches that were given up in flight, too. */
  private inFlightCount = 0;
  private isKnownToLeader = false;
  private hasFailure = false;
  /** A batch was given up that may yet reach the log, with others behind it that would then follow. */
  private followsDoubt = false;

  constructor(
    private readonly outstanding: Outstanding,
    private readonly place: TopicPartition,
    private readonly sequence: Stamps | undefined,
    /** Lowered when the topic turns out to take less. */
    public maxBatchBytes: number,
  ) {}

  get oldest(): Batch | undefined {
    return this.batches[0];
  }

  get newest(): Batch | undefined {
    return this.batches[this.batches.length - 1];
  }

  get isQuiet(): boolean {
    return this.inFlightCount === 0;
  }

  /** Nothing more is sent until `recover` has been called. */
  get needsRecovery(): boolean {
    return this.hasFailure;
  }

  /** The batch that may be sent now, if there is one. */
  get sendable(): Batch | undefined {
    if (this.hasFailure) return undefined;
    const mayPipeline = this.sequence !== undefined && this.isKnownToLeader;
    if (mayPipeline ? this.sentCount >= MAX_UNSETTLED_ATTEMPTED : !this.isQuiet) return undefined;
    return this.batches[this.sentCount];
  }

  add(batch: Batch): void {
    this.batches.push(batch);
  }

  /** For a new leader, or one that may have forgotten this producer. */
  goSlow(): void {
    this.isKnownToLeader = false;
  }

  /** Takes `sendable`, once that is sealed and the sequence is ready. */
  send(batch: Batch): Buffer {
    batch.stamp ??= this.sequence?.take(batch.recordCount);
    batch.wasSentFirst = this.sentCount === 0;
    this.sentCount += 1;
    this.inFlightCount += 1;
    return batch.depart();
  }

  onOutcome(batch: Batch, outcome: Stored | ClientError): void {
    this.inFlightCount -= 1;
    batch.isInFlight = false;
    batch.outcome = outcome;
    if (outcome instanceof ClientError) {
      batch.mayBeStored ||= outcome.isOutcomeUnknown;
      this.hasFailure = true;
    } else {
      batch.mayBeStored = true;
      this.isKnownToLeader = true;
    }
    this.settleStored();
  }

  /** Acts on the oldest batch's failure, once all is quiet. Gives that failure if a retry should back off. */
  recover(): ClientError | undefined {
    const { oldest } = this;
    const failure = oldest?.outcome instanceof ClientError ? oldest.outcome : undefined;
    const retried = oldest && failure && this.judge(oldest, failure);
    for (const batch of this.batches) if (batch.outcome instanceof ClientError) batch.outcome = undefined;
    this.sentCount = 0;
    this.hasFailure = this.isKnownToLeader = false;
    return retried;
  }

  /** Gives up the batches that were begun by `createdMs`, even those in flight. */
  giveUp(createdMs: number, error: ClientError): void {
    while (this.oldest !== undefined && this.oldest.createdMs <= createdMs) this.failOldest(error);
  }

  private judge(oldest: Batch, failure: ClientError): ClientError | undefined {
    const { code } = failure;
    if ((code === 'MESSAGE_TOO_LARGE' || code === 'RECORD_LIST_TOO_LARGE') && oldest.recordCount > 1) {
      // A topic's limit may be below `batchBytes`. Only a record that is too large by itself should fail.
      this.maxBatchBytes = Math.min(this.maxBatchBytes, oldest.sizeBytes >> 1);
      this.followsDoubt ||= oldest.mayBeStored;
      this.batches.splice(0, 1, ...oldest.split());
      return undefined;
    }
    const isOutOfSequence = code === 'OUT_OF_ORDER_SEQUENCE_NUMBER' || code === 'UNKNOWN_PRODUCER_ID';
    if (isOutOfSequence && oldest.wasSentFirst) {
      // The log ends with neither the last batch nor this one: it was recreated or cut, or never got the last.
      const isOvertaken = this.batches.some(({ outcome }) => isStored(outcome));
      if (isOvertaken || (this.followsDoubt && oldest.mayBeStored) || this.sequence?.canRestart === false) {
        // Under a new stamp it would come after later records, or could be stored twice.
        this.failOldest(failure);
        return undefined;
      }
      this.restartSequence();
    }
    if (isRetriable(failure)) return failure;
    this.failOldest(failure);
    return undefined;
  }

  private failOldest(error: ClientError): void {
    const batch = this.shift();
    const isDoubtful = batch.mayBeStored || batch.isInFlight;
    batch.fail(this.outstanding, isDoubtful ? withUnknownOutcome(error) : error);
    this.followsDoubt ||= isDoubtful;
    if (batch.stamp !== undefined) {
      this.isKnownToLeader = false;
      // A batch behind it that may be in the log keeps its stamp, so that its retry is still known for one.
      const mustContinue = this.batches.some((later) => later.mayBeStored || later.isInFlight);
      if (!mustContinue) this.restartSequence();
    }
    this.settleStored();
  }

  private restartSequence(): void {
    this.sequence?.restart();
    this.followsDoubt = false;
    for (const batch of this.batches) batch.stamp = undefined;
  }

  private settleStored(): void {
    for (let outcome = this.oldest?.outcome; isStored(outcome); outcome = this.oldest?.outcome) {
      this.followsDoubt = false;
      this.shift().succeed(this.outstanding, this.place, outcome);
    }
  }

  private shift(): Batch {
    this.sentCount = Math.max(0, this.sentCount - 1);
    return this.batches.shift() as Batch;
  }
}

function isStored(outcome: Batch['outcome']): outcome is Stored {
  return outcome !== undefined && !(outcome instanceof ClientError);
}
