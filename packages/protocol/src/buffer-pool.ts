import { invariant } from '@lograft/host';

/** Below this, Node's own allocator is as cheap as a pool. */
const MIN_POOLED_BYTES = 4 * 1024;
const MAX_POOLED_BYTES = 16 * 1024 * 1024;
/** Capacities from one power of two to the next. With fewer, a large fetch would round up to more than the pool keeps. */
const STEPS_PER_DOUBLING = 4;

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
   * The default holds the buffers of a few whole fetches at their default limit. Each 64 MiB that the pool lets go
   * of costs a full garbage collection.
   */
  constructor(private readonly maxIdleBytes = 64 * 1024 * 1024) {}

  /** Exactly `sizeBytes` of memory with arbitrary contents. */
  lease(sizeBytes: number): Lease {
    if (sizeBytes < MIN_POOLED_BYTES || sizeBytes > MAX_POOLED_BYTES) {
      return new Lease(Buffer.allocUnsafe(sizeBytes));
    }
    const memory = this.takeIdle(sizeBytes) ?? Buffer.allocUnsafeSlow(capacityFor(sizeBytes));
    return new Lease(memory.subarray(0, sizeBytes), () => this.recycle(memory));
  }

  /** The smallest that fits, of those below twice the size. */
  private takeIdle(sizeBytes: number): Buffer | undefined {
    for (
      let capacity = capacityFor(sizeBytes);
      capacity < 2 * sizeBytes;
      capacity = capacityFor(capacity + 1)
    ) {
      const memory = this.idleByCapacity.get(capacity)?.pop();
      if (memory === undefined) continue;
      this.idleBytes -= capacity;
      return memory;
    }
    return undefined;
  }

  private recycle(memory: Buffer): void {
    if (memory.length > this.maxIdleBytes) return;
    if (!this.hasRoomFor(memory)) this.makeRoomFor(memory);
    if (!this.hasRoomFor(memory)) return;
    this.idleBytes += memory.length;
    const idle = this.idleByCapacity.get(memory.length);
    if (idle === undefined) this.idleByCapacity.set(memory.length, [memory]);
    else idle.push(memory);
  }

  private hasRoomFor({ length }: Buffer): boolean {
    return this.idleBytes + length <= this.maxIdleBytes;
  }

  /** Sizes that the workload has left behind must not keep the current ones out. */
  private makeRoomFor(memory: Buffer): void {
    for (const [capacity, idle] of this.idleByCapacity) {
      if (capacity === memory.length) continue;
      while (!this.hasRoomFor(memory) && idle.pop() !== undefined) this.idleBytes -= capacity;
    }
  }
}

function capacityFor(sizeBytes: number): number {
  const stepBytes = (1 << (31 - Math.clz32(sizeBytes - 1))) / STEPS_PER_DOUBLING;
  return Math.ceil(sizeBytes / stepBytes) * stepBytes;
}
