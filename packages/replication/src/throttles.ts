// Limits on the traffic of replicas that are catching up.
//
// The leader applies both of Kafka's limits, since only it knows at once whom a commit waits for. Its own it keeps
// here. A follower says in each request how much of its own is left, and hears in the reply how much was spent.
import type { Clock } from '@lograft/host';
import { followerThrottle, type Image, leaderThrottle, type Settings, valueOf } from '@lograft/metadata';
import type { PartitionId } from './replica-fetch.ts';

/** How much unused time may be made up for. It covers the pause between two tries of a throttled fetch. */
const BURST_MS = 500;

/** A token bucket. A whole batch is sent for any credit at all, and the debt delays the next. */
export class ByteRate {
  private bytesPerSecond = Infinity;
  private creditBytes = 0;
  private creditedMs = 0;

  constructor(private readonly clock: Pick<Clock, 'monotonicMs'>) {}

  limitTo(bytesPerSecond: number): void {
    this.accrue();
    if (this.bytesPerSecond === Infinity) this.creditBytes = 0;
    this.bytesPerSecond = bytesPerSecond >= Number.MAX_SAFE_INTEGER ? Infinity : bytesPerSecond;
  }

  availableBytes(): number {
    if (this.bytesPerSecond === Infinity) return Infinity;
    this.accrue();
    return Math.max(0, Math.floor(this.creditBytes));
  }

  spend(bytes: number): void {
    this.creditBytes -= bytes;
  }

  private accrue(): void {
    const nowMs = this.clock.monotonicMs();
    const bytesPerMs = this.bytesPerSecond / 1000;
    if (bytesPerMs < Infinity) {
      const creditBytes = this.creditBytes + bytesPerMs * (nowMs - this.creditedMs);
      this.creditBytes = Math.min(creditBytes, Math.ceil(bytesPerMs * BURST_MS));
    }
    this.creditedMs = nowMs;
  }
}

export interface Throttled {
  readonly asLeader: boolean;
  readonly asFollower: boolean;
}

/** One broker's rates, and the replicas that they apply to. */
export class Throttles {
  readonly sending: ByteRate;
  readonly fetching: ByteRate;
  /** By a topic's settings, which are replaced whenever they change. */
  private readonly lists = new WeakMap<Settings, { leaders: Set<string>; followers: Set<string> }>();

  constructor(
    clock: Pick<Clock, 'monotonicMs'>,
    private readonly image: Image,
    private readonly node: { readonly nodeId: number; readonly settings: Settings },
  ) {
    this.sending = new ByteRate(clock);
    this.fetching = new ByteRate(clock);
  }

  onMetadataChange(): void {
    const settings = this.image.effectiveSettings(this.node);
    this.sending.limitTo(valueOf(leaderThrottle.rate, settings));
    this.fetching.limitTo(valueOf(followerThrottle.rate, settings));
  }

  /** Which limits apply to a follower, outside the ISR, of a partition that this broker leads. */
  of({ topicId, index }: PartitionId, followerId: number): Throttled | undefined {
    const settings = this.image.topics.get(topicId)?.settings;
    if (settings === undefined) return undefined;
    const { leaders, followers } = this.lists.get(settings) ?? {
      leaders: new Set(valueOf(leaderThrottle.replicas, settings)),
      followers: new Set(valueOf(followerThrottle.replicas, settings)),
    };
    this.lists.set(settings, { leaders, followers });
    const asLeader = leaders.has('*') || leaders.has(`${index}:${this.node.nodeId}`);
    const asFollower = followers.has('*') || followers.has(`${index}:${followerId}`);
    return asLeader || asFollower ? { asLeader, asFollower } : undefined;
  }
}
