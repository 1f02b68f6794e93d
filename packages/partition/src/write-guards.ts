import type { Clock } from '@lograft/host';
import type { BatchHeader } from '@lograft/protocol';
import type { GuardedWrite, WriteGuard } from './partition.ts';

/** Past this many on one partition the oldest is void, which costs its producer an abort. */
const MAX_GUARDS = 100_000;

export interface Guard extends WriteGuard {
  readonly sinceWallMs: number;
  producerEpoch: number;
  bumpsEpoch: boolean;
  /** The lowest that was tried. If that write failed, the one pipelined behind it must not come first. */
  baseSequence: number;
}

/**
 * A transaction's first write to a partition waits for the coordinator's word that the partition is part of it.
 * If the transaction's marker came meanwhile, the write would open one that nobody will ever end. So a guard is
 * taken before asking, a marker voids it, and the write needs it still whole (KIP-890).
 */
export class WriteGuards {
  /** By producer, oldest first. */
  private readonly guards = new Map<bigint, Guard>();

  constructor(private readonly clock: Clock) {}

  of(producerId: bigint): Readonly<Guard> | undefined {
    return this.guards.get(producerId);
  }

  take(
    { producerId, producerEpoch, baseSequence }: GuardedWrite,
    bumpsEpoch: boolean,
    coordinatorEpoch: number,
  ): WriteGuard {
    const guard: Guard = this.guards.get(producerId) ?? {
      ok: true,
      needsCoordinator: true,
      coordinatorEpoch,
      sinceWallMs: this.clock.wallMs(),
      producerEpoch,
      bumpsEpoch,
      baseSequence,
    };
    if (producerEpoch > guard.producerEpoch)
      Object.assign(guard, { producerEpoch, bumpsEpoch, baseSequence });
    else if (producerEpoch === guard.producerEpoch)
      guard.baseSequence = Math.min(guard.baseSequence, baseSequence);
    this.guards.set(producerId, guard);
    if (this.guards.size > MAX_GUARDS) this.voidWhile(() => this.guards.size > MAX_GUARDS);
    return guard;
  }

  /** For each transactional batch and marker that is appended. */
  onAppended({ producerId, producerEpoch, isControl }: BatchHeader): void {
    const guard = this.guards.get(producerId);
    // Where every transaction has its own epoch, a marker carries that of the next, which may be waiting for it.
    const isForNext = isControl && guard?.bumpsEpoch === true && guard.producerEpoch === producerEpoch;
    if (!isForNext) this.guards.delete(producerId);
  }

  voidWhile(shouldVoid: (oldest: Guard) => boolean): void {
    for (const [producerId, guard] of this.guards) {
      if (!shouldVoid(guard)) return;
      this.guards.delete(producerId);
    }
  }
}
