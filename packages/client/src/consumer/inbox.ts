import type { Clock } from '@lograft/host';
import { Signal } from '../signal.ts';
import type { Claim } from './claim.ts';
import type { Cursor } from './cursor.ts';

/**
 * A loop over fetched records resolves promises and nothing else, so it would keep heartbeats and sockets
 * waiting for as long as the prefetch lasts. This often it lets the event loop turn.
 */
const SLICE_MS = 5;

/** Decides which partition is handed out next. A partition is in one hand at a time, which keeps it in order. */
export class Inbox {
  /** Tells of every change in what can be handed out, and in what is held. */
  readonly changed = new Signal();
  /** In the order of their turns. */
  readonly claims = new Set<Claim>();
  /** Past this the coordinator may have given our partitions away, so nothing is handed out until it answers. */
  sessionEndsMs = Infinity;
  sliceEndsMs = 0;
  isStopped = false;
  private breathing: Promise<void> | undefined;

  constructor(
    readonly clock: Clock,
    /** Some of what was fetched has been used up. */
    readonly onRoom: () => void,
  ) {}

  mayHandOut(claim: Claim, cursor: Cursor, nowMs: number): boolean {
    return (
      claim.state === 'open' &&
      !claim.isInTransaction &&
      !cursor.isDropped &&
      !cursor.isPaused &&
      !this.isStopped &&
      nowMs < this.sessionEndsMs
    );
  }

  /** The claim whose turn it is, among those that have something to hand out. */
  ready(): Claim | undefined {
    const nowMs = this.clock.monotonicMs();
    for (const claim of this.claims) {
      const { cursor } = claim;
      const hasNews = !cursor.backlog.isEmpty || cursor.backlog.failure !== undefined;
      if (hasNews && claim.heldSinceMs === undefined && this.mayHandOut(claim, cursor, nowMs)) return claim;
    }
    return undefined;
  }

  /** Resolves once the event loop has turned. */
  breathe(): Promise<void> {
    return (this.breathing ??= new Promise((resolve) =>
      this.clock.endOfTurn(() => {
        this.breathing = undefined;
        this.sliceEndsMs = this.clock.monotonicMs() + SLICE_MS;
        resolve();
      }),
    ));
  }

  stop(): void {
    this.isStopped = true;
    this.changed.notify();
  }
}
