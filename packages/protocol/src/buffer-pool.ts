import { invariant } from '@lograft/host';

/** Below this, Node's own allocator is as cheap as a pool. */
const MIN_POOLED_BYTES = 4 * 1024;
const MAX_POOLED_BYTES = 16 * 1024 * 1024;

/**
 * Memory on loan, counted by holder. Each holder releases once, after which it must not touch the bytes or
 * any view of them. A lease that is never released is merely collected as garbage.
 */
export class Lease {
  private holders = 1;

  constructor(
    readonly bytes: Buffer,
    private readonly recycle?: () => void,
  ) {}

  retain(): this {
    invariant(this.holders > 0, 'a released lease is not retained');
    this.holders += 1;
    return this;
  }

  release(): void {
    invariant(this.holders > 0, 'a lease is released once per holder');
    this.holders -= 1;
    if (this.holders === 0) this.recycle?.();
  }
}

/** Views of leased memory. Whoever is handed one releases it once the chunks have been written or copied. */
export interface LeasedChunks {
  readonly chunks: readonly Buffer[];
  readonly sizeBytes: number;
  release(): void;
}

/** Reuses large buffers, because faulting in fresh pages costs as much as the socket read that fills them. */
export class BufferPool {
  private readonly idleByCapacity = new Map<number, Buffer[]>();
  private idleBytes = 0;

  /**
   * The default holds the buffers of one whole fetch at Kafka's default limit. Each 64 MiB that the pool lets go of
   * costs a full garbage collection.
   */
  constructor(private readonly maxIdleBytes = 96 * 1024 * 1024) {}

  /** Exactly `sizeBytes` of memory with arbitrary contents. */
  lease(sizeBytes: number): Lease {
    if (sizeBytes < MIN_POOLED_BYTES || sizeBytes > MAX_POOLED_BYTES) {
      return new Lease(Buffer.allocUnsafe(sizeBytes));
    }
    const capacity = capacityFor(sizeBytes);
    const idle = this.idleByCapacity.get(capacity)?.pop();
    if (idle !== undefined) this.idleBytes -= capacity;
    const memory = idle ?? Buffer.allocUnsafeSlow(capacity);
    return new Lease(memory.subarray(0, sizeBytes), () => this.recycle(memory));
  }

  private recycle(memory: Buffer): void {
    if (memory.length > this.maxIdleBytes) return;
    // Sizes that the workload has left behind must not keep the current ones out.
    for (const [capacity, idle] of this.idleByCapacity) {
      if (this.idleBytes + memory.length <= this.maxIdleBytes) break;
      if (capacity === memory.length) continue;
      this.idleBytes -= capacity * idle.length;
      this.idleByCapacity.delete(capacity);
    }
    if (this.idleBytes + memory.length > this.maxIdleBytes) return;
    this.idleBytes += memory.length;
    const idle = this.idleByCapacity.get(memory.length);
    if (idle === undefined) this.idleByCapacity.set(memory.length, [memory]);
    else idle.push(memory);
  }
}

/** The next power of two. Pages that a smaller lease never touches cost no memory. */
function capacityFor(sizeBytes: number): number {
  return 2 ** (32 - Math.clz32(sizeBytes - 1));
}
