import { FinalError } from '../client-error.ts';
import type { Cluster } from '../cluster/cluster.ts';
import { partitionLabel, type TopicPartition } from '../cluster/topic.ts';
import type { Decoding, Position } from './backlog.ts';
import { Claim, keyOf, placeOf } from './claim.ts';
import type { ConsumerSettings } from './consumer-options.ts';
import type { Start } from './cursor.ts';
import { Fetcher } from './fetcher.ts';
import { Inbox } from './inbox.ts';
import type { RebalanceHook } from './types.ts';

export interface Grant extends TopicPartition {
  /** Without one, the partition fails unless `onAssigned` seeks. */
  readonly start: Start | undefined;
  readonly committed: Position | undefined;
}

/** The partitions that this consumer has, and the steps by which they come and go. */
export class Assignment {
  readonly inbox: Inbox;
  private readonly fetcher: Fetcher;
  private readonly decoding: Decoding;
  /** A lost claim stays in the inbox, and not here, until the application lets go of it. */
  private readonly claimsByKey = new Map<string, Claim>();
  private readonly runningHooks = new Set<{ readonly sinceMs: number }>();
  private isAllPaused = false;
  /** The partitions for which the opposite holds. */
  private readonly pauseExceptions = new Set<string>();

  constructor(
    private readonly cluster: Cluster,
    private readonly settings: ConsumerSettings,
  ) {
    const { keyDeserializer, valueDeserializer } = settings;
    this.decoding = { work: cluster.host.work, keyDeserializer, valueDeserializer };
    this.inbox = new Inbox(cluster.host.clock, () => this.fetcher.wake());
    this.fetcher = new Fetcher(cluster, settings, {
      isStarved: () => this.inbox.ready() === undefined,
      onFetched: () => this.inbox.changed.notify(),
    });
  }

  get claims(): Claim[] {
    return [...this.claimsByKey.values()];
  }

  get isInHook(): boolean {
    return this.runningHooks.size > 0;
  }

  /** When the application took the oldest of the records, batches and hooks that it is busy with. */
  get busySinceMs(): number {
    let sinceMs = Infinity;
    for (const { heldSinceMs = Infinity } of this.inbox.claims) sinceMs = Math.min(sinceMs, heldSinceMs);
    for (const hook of this.runningHooks) sinceMs = Math.min(sinceMs, hook.sinceMs);
    return sinceMs;
  }

  has(place: TopicPartition): boolean {
    return this.claimsByKey.has(keyOf(place));
  }

  claimOn(place: TopicPartition): Claim {
    const claim = this.claimsByKey.get(keyOf(place));
    if (claim === undefined) throw notAssigned(place);
    return claim;
  }

  async add(grants: readonly Grant[]): Promise<void> {
    if (this.inbox.isStopped) return;
    const claims = grants.map((grant) => new Claim(grant, grant.start, grant.committed, this.decoding));
    for (const claim of claims) {
      claim.cursor.isPaused = this.isPaused(claim);
      this.claimsByKey.set(keyOf(claim), claim);
      this.inbox.claims.add(claim);
    }
    await this.tell('assigned', this.settings.onAssigned, claims);
    // Fetching starts only now, so a seek in the hook does not wait behind a long poll for the old position.
    for (const claim of claims.filter(({ state }) => state === 'assigned')) {
      claim.state = 'open';
      this.fetcher.add(claim.cursor);
    }
    this.inbox.changed.notify();
  }

  /** Hands out no more of these partitions, and resolves when the application has let go of them. */
  async drain(claims: readonly Claim[]): Promise<void> {
    for (const claim of claims) {
      if (claim.state === 'open' || claim.state === 'assigned') claim.state = 'revoking';
    }
    await this.inbox.changed.until(() => claims.every(({ heldSinceMs }) => heldSinceMs === undefined));
  }

  /** Closing may overtake a rebalance, and the hook still hears of each partition once. */
  async revoke(claims: readonly Claim[]): Promise<void> {
    const untold = claims.filter(({ state }) => state !== 'revoked' && state !== 'gone');
    for (const claim of untold) claim.state = 'revoked';
    try {
      await this.tell('revoked', this.settings.onRevoked, untold);
    } finally {
      for (const claim of untold) this.remove(claim);
    }
  }

  /** Takes effect at once. Resolves when the application has been told. */
  loseAll(): Promise<void> {
    const untold = this.claims.filter(({ state }) => state !== 'revoked');
    for (const claim of this.claims) this.remove(claim);
    return this.tell('lost', this.settings.onLost, untold);
  }

  /** Resolves when the application holds nothing, and no hook runs. */
  idle(): Promise<void> {
    return this.inbox.changed.until(() => this.busySinceMs === Infinity);
  }

  seek(place: TopicPartition, start: Start): void {
    const claim = this.claimOn(place);
    claim.seek(start);
    if (claim.state === 'open') this.fetcher.add(claim.cursor);
  }

  /** Holds whether or not a partition is assigned now, so that a rebalance does not undo backpressure. */
  setPaused(isPaused: boolean, partitions: readonly TopicPartition[] | undefined): void {
    if (partitions === undefined) {
      this.isAllPaused = isPaused;
      this.pauseExceptions.clear();
    }
    for (const place of partitions ?? []) {
      if (isPaused === this.isAllPaused) this.pauseExceptions.delete(keyOf(place));
      else this.pauseExceptions.add(keyOf(place));
    }
    for (const claim of this.claimsByKey.values()) claim.cursor.isPaused = this.isPaused(claim);
    this.inbox.changed.notify();
    this.fetcher.wake();
  }

  stop(): void {
    this.inbox.stop();
    this.fetcher.stop();
  }

  private isPaused(place: TopicPartition): boolean {
    return this.isAllPaused !== this.pauseExceptions.has(keyOf(place));
  }

  private remove(claim: Claim): void {
    if (claim.state === 'gone') return;
    claim.state = 'gone';
    claim.cursor.isDropped = true;
    this.claimsByKey.delete(keyOf(claim));
    if (claim.heldSinceMs === undefined) this.inbox.claims.delete(claim);
    this.fetcher.wake();
  }

  private async tell(
    type: 'assigned' | 'revoked' | 'lost',
    hook: RebalanceHook | undefined,
    claims: readonly Claim[],
  ): Promise<void> {
    if (claims.length === 0 && type !== 'assigned') return;
    this.cluster.publish({ type, groupId: this.settings.groupId, partitions: claims.map(placeOf) });
    if (hook === undefined) return;
    const running = { sinceMs: this.inbox.clock.monotonicMs() };
    this.runningHooks.add(running);
    try {
      await hook(claims.map(placeOf));
    } finally {
      this.runningHooks.delete(running);
      this.inbox.changed.notify();
    }
  }
}

export function notAssigned(place: TopicPartition): FinalError {
  return new FinalError(
    'PARTITION_NOT_ASSIGNED',
    `This consumer does not have ${partitionLabel(place)}, or no longer.`,
  );
}
