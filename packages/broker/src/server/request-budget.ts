export interface Spender {
  /** The budget's answer to `mayRead` may have changed. */
  onBudgetChange(): void;
}

/**
 * Bounds the bytes that have been received but not yet acted on, over many connections. When it is spent they all
 * stop reading, except the one with the oldest partial frame: otherwise partial frames could hold it for ever.
 */
export class RequestBudget {
  private usedBytes = 0;
  /** Oldest first. */
  private readonly partial = new Set<Spender>();
  private readonly held = new Set<Spender>();

  constructor(private readonly maxBytes: number) {}

  spend(sizeBytes: number): void {
    this.usedBytes += sizeBytes;
  }

  refund(sizeBytes: number): void {
    this.usedBytes -= sizeBytes;
    if (this.held.size === 0 || this.usedBytes >= this.maxBytes) return;
    const released = [...this.held];
    this.held.clear();
    for (const spender of released) spender.onBudgetChange();
  }

  beginFrame(spender: Spender): void {
    this.partial.add(spender);
  }

  endFrame(spender: Spender): void {
    if (!this.partial.delete(spender) || this.held.size === 0) return;
    const [oldest] = this.partial;
    if (oldest !== undefined && this.held.delete(oldest)) oldest.onBudgetChange();
  }

  mayRead(spender: Spender): boolean {
    if (this.usedBytes < this.maxBytes || this.partial.values().next().value === spender) return true;
    this.held.add(spender);
    return false;
  }

  forget(spender: Spender): void {
    this.held.delete(spender);
    this.endFrame(spender);
  }
}
