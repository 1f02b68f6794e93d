import type { Timer } from '@lograft/host';
import { ClientError, gaveUp, isRetriable } from '../client-error.ts';
import { partitionLabel, type TopicPartition } from '../cluster/topic.ts';
import { BatchQueue } from './batch-queue.ts';
import { Batch, type Stored } from './batch.ts';
import type { EncodedRecord } from './encode-record.ts';
import type { Call } from './outstanding.ts';
import type { BatchSource, Departure } from './produce-requests.ts';
import type { Sender } from './sender.ts';
import type { Stamps } from './sequence.ts';

const MIN_BATCH_MEMORY_BYTES = 512;
/** A broker forgets a producer that is silent for long: a day by default, but its operator may choose less. */
const REMEMBERED_MS = 10_000;

/** Batches one partition's records, and does the waiting for its `BatchQueue`: for a leader, a linger, a retry. */
export class PartitionWriter implements BatchSource {
  readonly label: string;
  private readonly queue: BatchQueue;
  /** Where the batches go. It changes only while none is in flight. */
  private leader: number | undefined;
  private isPreparing = false;
  private failureCount = 0;
  private lastFailure: ClientError | undefined;
  private lastBatch = { sizeBytes: 0, createdMs: -Infinity };
  private linger: Timer | undefined;
  private expiry: Timer | undefined;

  constructor(
    private readonly sender: Sender,
    readonly place: TopicPartition,
    private readonly sequence: Stamps | undefined,
  ) {
    const { settings, outstanding } = sender;
    this.label = partitionLabel(place);
    this.queue = new BatchQueue(outstanding, place, sequence, settings.batchBytes);
  }

  get hasOpenBatch(): boolean {
    return this.queue.newest?.isOpen ?? false;
  }

  append(record: EncodedRecord, call: Call, index: number): void {
    const { newest, maxBatchBytes } = this.queue;
    if (newest?.isOpen) {
      if (newest.append(record, record.heldBytes, call, index, maxBatchBytes)) return;
      this.seal(newest);
    }
    const nowMs = this.sender.cluster.host.clock.monotonicMs();
    if (nowMs - this.lastBatch.createdMs > REMEMBERED_MS) this.queue.goSlow();
    // The last batch is the best guess at this one's size, and a good guess saves copying.
    const guessBytes = Math.max(
      MIN_BATCH_MEMORY_BYTES,
      Math.min(2 * this.lastBatch.sizeBytes, maxBatchBytes),
    );
    const batch = new Batch(this.sender.pool.lease(guessBytes), nowMs);
    batch.append(record, record.heldBytes, call, index, maxBatchBytes);
    this.lastBatch.createdMs = nowMs;
    this.queue.add(batch);
    this.advance();
  }

  /** Takes whatever step is possible now. It is called after every change, and is harmless at any time. */
  advance(): void {
    const { queue } = this;
    if (queue.needsRecovery && queue.isQuiet) this.recover();
    this.watchExpiry();
    if (this.nextDue() === undefined) return;
    if (this.isRouted()) this.sender.to(this.leader as number).offer(this);
    else if (queue.isQuiet) this.prepare();
  }

  take(brokerId: number): Departure | undefined {
    const batch = this.nextDue();
    if (batch?.needsSealing) this.seal(batch);
    if (!batch?.isSealed) return undefined;
    if (this.isRouted() && this.leader === brokerId) {
      const { topic, partition } = this.place;
      return { topic, partition, source: this, batch, bytes: this.queue.send(batch) };
    }
    this.advance();
    return undefined;
  }

  onOutcome(batch: Batch, outcome: Stored | ClientError): void {
    this.queue.onOutcome(batch, outcome);
    if (!this.queue.needsRecovery) {
      this.failureCount = 0;
      this.lastFailure = undefined;
    }
    this.advance();
  }

  abort(error: ClientError): void {
    this.queue.giveUp(Infinity, error);
    this.watchExpiry();
  }

  private nextDue(): Batch | undefined {
    const batch = this.isPreparing ? undefined : this.queue.sendable;
    const { settings, outstanding, cluster } = this.sender;
    if (!batch?.isOpen || settings.lingerMs === 0 || outstanding.isUrgent) return batch;
    const { clock } = cluster.host;
    const lingerMs = batch.createdMs + settings.lingerMs - clock.monotonicMs();
    if (lingerMs <= 0) return batch;
    this.linger ??= clock.after(lingerMs, () => {
      this.linger = undefined;
      this.advance();
    });
    return undefined;
  }

  private seal(batch: Batch): void {
    const { host } = this.sender.cluster;
    this.lastBatch.sizeBytes = batch.sizeBytes;
    batch
      .seal(host.work, this.sender.settings.codec)
      ?.then(() => this.advance())
      .catch(host.fail);
  }

  private isRouted(): boolean {
    if (this.leader === undefined || this.sequence?.isReady === false) return false;
    return this.sender.routesOf(this.place.topic)?.partitions[this.place.partition]?.leader === this.leader;
  }

  private recover(): void {
    const failure = this.queue.recover();
    if (failure === undefined) return;
    this.sender.cluster.doubt(this.place.topic);
    this.prepare(failure);
  }

  /** Finds the leader, and a producer id. After a failure it backs off first. */
  private prepare(failure?: ClientError): void {
    const { cluster } = this.sender;
    const attempt = async (): Promise<void> => {
      if (failure !== undefined) {
        this.lastFailure = failure;
        cluster.publish({ type: 'retry', action: `deliver to ${this.label}`, error: failure });
        await cluster.retries.backOff(this.failureCount++, failure);
      }
      // A partition that does not exist is found out here, before a transaction tries to add it.
      const leader = await cluster.leaderOf(this.place);
      await this.sequence?.prepare();
      if (leader !== this.leader) this.queue.goSlow();
      this.leader = leader;
    };
    this.isPreparing = true;
    attempt()
      .then(
        () => this.onPrepared(undefined),
        (error: unknown) => this.onPrepared(error),
      )
      .catch(cluster.host.fail);
  }

  private onPrepared(error: unknown): void {
    this.isPreparing = false;
    if (error === undefined) return this.advance();
    this.leader = undefined;
    if (!(error instanceof ClientError)) throw error;
    // Any topic that it may write to would have got it a producer id, so this one is not among them.
    if (error.code === 'CLUSTER_AUTHORIZATION_FAILED') {
      const message = `Access to ${this.label} is not authorized: this client may write to no topic.`;
      return this.abort(new ClientError('TOPIC_AUTHORIZATION_FAILED', message, { cause: error }));
    }
    if (!isRetriable(error)) this.abort(error);
    else if (this.queue.oldest !== undefined) this.prepare(error);
  }

  /** One timer serves all the batches. It may find that the one it was set for has long been settled. */
  private watchExpiry(): void {
    const { oldest } = this.queue;
    if (oldest === undefined) {
      this.expiry?.cancel();
      this.linger?.cancel();
      this.expiry = this.linger = undefined;
      return;
    }
    const { clock } = this.sender.cluster.host;
    const { deliveryTimeoutMs } = this.sender.settings;
    const { createdMs } = oldest;
    this.expiry ??= clock.after(createdMs + deliveryTimeoutMs - clock.monotonicMs(), () => {
      this.expiry = undefined;
      this.queue.giveUp(createdMs, gaveUp(`deliver to ${this.label}`, deliveryTimeoutMs, this.lastFailure));
      this.advance();
    });
  }
}
