import { ClientError, gaveUp, isRetriable } from '../client-error.ts';
import type { Cluster } from '../cluster/cluster.ts';
import { partitionLabel } from '../cluster/topic.ts';
import { Signal } from '../signal.ts';
import type { ConsumerSettings } from './consumer-options.ts';
import type { Cursor } from './cursor.ts';
import { FetchRound, findLeader } from './fetch-round.ts';

/** Backing off stops growing here, at under 100 ms, since the broker is not failing. */
const MAX_HASTY_BACKOFFS = 2;

export interface Demand {
  /** Nothing can be handed out now, whatever is held for partitions that are paused or in hand. */
  readonly isStarved: () => boolean;
  readonly onFetched: () => void;
}

/**
 * Fills the cursors' backlogs, with one request in flight to each leader. The next is sent as soon as an answer
 * is in, so brokers work while the application does, up to `prefetchBytes` ahead.
 */
export class Fetcher {
  private readonly cursors = new Set<Cursor>();
  private readonly cursorsByLeader = new Map<number, Set<Cursor>>();
  private readonly changed = new Signal();
  private isStopped = false;

  constructor(
    private readonly cluster: Cluster,
    private readonly settings: ConsumerSettings,
    private readonly demand: Demand,
  ) {}

  /** Reads for the cursor until it is dropped or fails. */
  add(cursor: Cursor): void {
    this.cursors.add(cursor);
    this.locate(cursor).catch(this.cluster.host.fail);
  }

  /** There may be room for more, or a cursor has been resumed or dropped. */
  wake(): void {
    this.changed.notify();
  }

  stop(): void {
    this.isStopped = true;
    this.wake();
  }

  private async locate(cursor: Cursor): Promise<void> {
    const { host, retries } = this.cluster;
    if (cursor.trouble !== undefined) await retries.backOff(cursor.trouble.failures++);
    if (this.isStopped || cursor.isDropped) return void this.cursors.delete(cursor);
    let leader: number;
    try {
      leader = await findLeader(this.cluster, cursor, this.settings);
    } catch (error) {
      return this.relocate(cursor, error);
    }
    const cursors = this.cursorsByLeader.get(leader) ?? new Set();
    cursors.add(cursor);
    // By the end of the turn, the partitions that waited for the same metadata have joined.
    if (this.cursorsByLeader.has(leader)) return host.clock.endOfTurn(() => this.wake());
    this.cursorsByLeader.set(leader, cursors);
    host.clock.endOfTurn(() => void this.poll(leader, cursors).catch(host.fail));
  }

  private relocate(cursor: Cursor, error: unknown): void {
    if (!(error instanceof ClientError)) throw error;
    const { timeoutMs } = this.settings;
    const action = `read ${partitionLabel(cursor)}`;
    const nowMs = this.cluster.host.clock.monotonicMs();
    cursor.trouble ??= { failures: 0, sinceMs: nowMs };
    // A partition that has just been added may be news to the broker that we asked.
    const mayPass = (error.code === 'UNKNOWN_PARTITION' && !this.settings.partitions) || isRetriable(error);
    if (!mayPass || nowMs - cursor.trouble.sinceMs >= timeoutMs) {
      cursor.backlog.failure ??= mayPass ? gaveUp(action, timeoutMs, error) : error;
      this.cursors.delete(cursor);
      return this.demand.onFetched();
    }
    this.cluster.publish({ type: 'retry', action, error });
    this.cluster.doubt(cursor.topic);
    this.locate(cursor).catch(this.cluster.host.fail);
  }

  private async poll(leader: number, cursors: Set<Cursor>): Promise<void> {
    const { retries, host } = this.cluster;
    const { clock } = host;
    let servedAtMs = clock.monotonicMs();
    let hastyCount = 0;
    while (cursors.size > 0 && !this.isStopped) {
      let due: Cursor[] = [];
      const idleSinceMs = clock.monotonicMs();
      await this.changed.until(
        () => (due = this.due(cursors)).length > 0 || cursors.size === 0 || this.isStopped,
      );
      if (due.length === 0 || this.isStopped) continue;
      const nowMs = clock.monotonicMs();
      for (const cursor of cursors) {
        if (cursor.trouble === undefined) continue;
        // A slow application is not the cluster's fault, and does not count against its deadline.
        if (due.includes(cursor)) cursor.trouble.sinceMs += nowMs - idleSinceMs;
        else cursor.trouble = undefined;
      }

      const round = new FetchRound(this.cluster, this.settings);
      const maxWaitMs = this.maxWaitMs(due, cursors, nowMs - servedAtMs);
      await round.run(leader, due, maxWaitMs);
      // Those that were served go last, or they could fill every answer and starve the rest.
      for (const cursor of round.served) if (cursors.delete(cursor)) cursors.add(cursor);
      if (round.served.length > 0) {
        servedAtMs = clock.monotonicMs();
        this.releaseFrames();
      }
      for (const [cursor, error] of round.failures) {
        cursors.delete(cursor);
        if (this.isStopped || cursor.isDropped) this.cursors.delete(cursor);
        else this.relocate(cursor, error);
      }
      this.demand.onFetched();
      // A broker that does not hold a fetch with nothing to give would otherwise be asked in a busy loop.
      const isEmpty = round.served.length === 0 && round.failures.size === 0;
      hastyCount = isEmpty && clock.monotonicMs() - nowMs < maxWaitMs / 2 ? hastyCount + 1 : 0;
      if (hastyCount > 1) await retries.backOff(Math.min(hastyCount - 2, MAX_HASTY_BACKOFFS));
    }
    this.cursorsByLeader.delete(leader);
  }

  private due(cursors: Set<Cursor>): Cursor[] {
    const { prefetchBytes, maxPartitionFetchBytes } = this.settings;
    for (const cursor of cursors) if (cursor.isDropped && cursors.delete(cursor)) this.cursors.delete(cursor);
    let heldBytes = 0;
    for (const { backlog, isDropped } of this.cursors) if (!isDropped) heldBytes += backlog.sizeBytes;
    const isFull = heldBytes >= prefetchBytes;
    if (isFull && !this.demand.isStarved()) return [];
    const limitBytes = isFull ? 1 : maxPartitionFetchBytes;
    return [...cursors].filter(
      ({ backlog, isPaused }) => !isPaused && backlog.failure === undefined && backlog.sizeBytes < limitBytes,
    );
  }

  /** A long poll for idle partitions would hold up a busy one that was left out, so the wait starts short. */
  private maxWaitMs(due: readonly Cursor[], cursors: Set<Cursor>, idleMs: number): number {
    const { fetchMaxWaitMs } = this.settings;
    if (due.some(({ isFresh }) => isFresh)) return 0;
    return due.length < cursors.size ? Math.min(fetchMaxWaitMs, 1 + Math.floor(idleMs / 2)) : fetchMaxWaitMs;
  }

  /** A few bytes of a slow partition hold the whole answer that they came in. Past a limit they are copied out. */
  private releaseFrames(): void {
    const held = [...this.cursors].flatMap(({ backlog }) => backlog.fetched);
    const usedBytes = new Map<ArrayBufferLike, number>();
    for (const { bytes } of held)
      usedBytes.set(bytes.buffer, (usedBytes.get(bytes.buffer) ?? 0) + bytes.length);
    let wastedBytes = 0;
    for (const [frame, used] of usedBytes) wastedBytes += frame.byteLength - used;
    if (wastedBytes <= this.settings.prefetchBytes + this.settings.fetchMaxBytes) return;
    for (const fetched of held) {
      const frame = fetched.bytes.buffer;
      if (2 * (usedBytes.get(frame) ?? 0) >= frame.byteLength) continue;
      const copy = Buffer.allocUnsafeSlow(fetched.bytes.length);
      fetched.bytes.copy(copy);
      fetched.bytes = copy;
    }
  }
}
