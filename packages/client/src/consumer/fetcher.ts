import { gaveUp, isRetriable } from '../client-error.ts';
import type { Cluster } from '../cluster/cluster.ts';
import { partitionLabel, type TopicPartition } from '../cluster/topic.ts';
import { Signal } from '../signal.ts';
import { type Cursor, fetchRound, type OffsetReset } from './fetch-round.ts';
import type { FetchedBatch } from './fetched-batches.ts';

/**
 * Reads assigned partitions from their leaders, with one long poll to each. A broker is asked again only when
 * its last answer has been taken, so at most one answer from each waits beside the one being consumed.
 */
export class Fetcher {
  private readonly cursorsByLeader = new Map<number, Set<Cursor>>();
  private readonly fetched: FetchedBatch<Cursor>[][] = [];
  private readonly changed = new Signal();
  private failure: { readonly error: unknown } | undefined;
  private isStopped = false;

  constructor(
    private readonly cluster: Cluster,
    private readonly offsetReset: OffsetReset,
  ) {}

  assign({ topic, partition }: TopicPartition, offset: number | undefined): void {
    this.watch(this.locate({ topic, partition, offset, trouble: undefined }));
  }

  /** Undefined once stopped. A failure is thrown after all that was fetched before it has been taken. */
  async take(): Promise<FetchedBatch[] | undefined> {
    await this.changed.until(() => this.fetched.length > 0 || this.isStopped);
    const batches = this.fetched.shift();
    if (batches === undefined && this.failure !== undefined) throw this.failure.error;
    this.changed.notify();
    return batches;
  }

  stop(): void {
    this.isStopped = true;
    this.changed.notify();
  }

  private watch(task: Promise<void>): void {
    task.catch((error: unknown) => {
      if (!this.isStopped) this.failure = { error };
      this.stop();
    });
  }

  private async locate(cursor: Cursor): Promise<void> {
    if (cursor.trouble !== undefined) await this.cluster.retries.backOff(cursor.trouble.failures++);
    if (this.isStopped) return;
    let leader: number;
    try {
      leader = await this.cluster.leaderOf(cursor);
    } catch (error) {
      return this.relocate(cursor, error);
    }
    const cursors = this.cursorsByLeader.get(leader) ?? new Set();
    cursors.add(cursor);
    if (this.cursorsByLeader.has(leader)) return;
    this.cursorsByLeader.set(leader, cursors);
    // By the end of the turn, the partitions that waited for the same metadata have joined.
    this.cluster.host.clock.endOfTurn(() => this.watch(this.poll(leader, cursors)));
  }

  /** Throws if the error is for the application to see. */
  private relocate(cursor: Cursor, error: unknown): void {
    if (!isRetriable(error)) throw error;
    const { timeoutMs } = this.cluster.settings;
    const nowMs = this.cluster.host.clock.monotonicMs();
    cursor.trouble ??= { failures: 0, sinceMs: nowMs };
    if (nowMs - cursor.trouble.sinceMs >= timeoutMs)
      throw gaveUp(`read ${partitionLabel(cursor)}`, timeoutMs, error);
    this.cluster.doubt(cursor.topic);
    this.watch(this.locate(cursor));
  }

  private async poll(leader: number, cursors: Set<Cursor>): Promise<void> {
    const { clock } = this.cluster.host;
    while (cursors.size > 0 && !this.isStopped) {
      const { batches, failures } = await fetchRound(this.cluster, leader, [...cursors], this.offsetReset);
      if (batches.length > 0) this.fetched.push(batches);
      this.changed.notify();
      // Those that were served go last, or they could fill every answer and starve the rest.
      for (const { place } of batches) if (cursors.delete(place)) cursors.add(place);
      for (const [cursor, error] of failures) {
        cursors.delete(cursor);
        this.relocate(cursor, error);
      }
      const heldUpMs = clock.monotonicMs();
      await this.changed.until(() => this.isStopped || !this.fetched.includes(batches));
      // A slow application is not the cluster's fault, and does not count against its deadline.
      for (const { trouble } of cursors) {
        if (trouble !== undefined) trouble.sinceMs += clock.monotonicMs() - heldUpMs;
      }
    }
    this.cursorsByLeader.delete(leader);
  }
}
