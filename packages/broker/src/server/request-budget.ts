export interface Spender {
  /** The budget's answer to `mayRead` may have changed. */
  onBudgetChange(): void;
}

/**
 * Bounds the bytes that have been received but not yet acted on, over many connections. When it is spent they all
 * stop reading, except the one with the oldest partial frame: otherwise partial frames could hold it for ever.
 */
export class RequestBudget {
  private wholeBytes = 0;
  private partialBytes = 0;
  /** Oldest first. */
  private readonly partialBySpender = new Map<Spender, number>();
  private readonly held = new Set<Spender>();

  constructor(private readonly maxBytes: number) {}

  get isSpent(): boolean {
    return this.wholeBytes + this.partialBytes >= this.maxBytes;
  }

  /** Counts a whole frame until it is refunded. */
  spend(sizeBytes: number): void {
    this.wholeBytes += sizeBytes;
  }

  refund(sizeBytes: number): void {
    this.wholeBytes -= sizeBytes;
    this.releaseHeld();
  }

  /** How much a connection has of a frame that is not yet whole. */
  setPartial(spender: Spender, sizeBytes: number): void {
    this.partialBytes += sizeBytes - (this.partialBySpender.get(spender) ?? 0);
    if (sizeBytes > 0) this.partialBySpender.set(spender, sizeBytes);
    else if (this.partialBySpender.delete(spender)) this.releaseHeld();
  }

  mayRead(spender: Spender): boolean {
    if (!this.isSpent || this.privileged() === spender) return true;
    this.held.add(spender);
    return false;
  }

  forget(spender: Spender): void {
    this.held.delete(spender);
    this.setPartial(spender, 0);
  }

  /** Nobody is, while whole frames alone fill the budget, or each partial frame in turn would join them. */
  private privileged(): Spender | undefined {
    return this.wholeBytes < this.maxBytes ? this.partialBySpender.keys().next().value : undefined;
  }

  private releaseHeld(): void {
    if (this.held.size === 0) return;
    for (const spender of this.isSpent ? [this.privileged()] : [...this.held]) {
      if (spender !== undefined && this.held.delete(spender)) spender.onBudgetChange();
    }
  }
}
