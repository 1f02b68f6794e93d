import type { Clock, Timer } from '@lograft/host';

/** Both are asked again at each `flush`, so that a fault that ends frees what it had held. */
export interface Passage {
  isOpen(): boolean;
  delayMs(): number;
}

/** Delivers in order, late or not at all. Whoever fills it bounds it. */
export class Lane {
  readonly #clock: Clock;
  readonly #passage: Passage;
  readonly #held: { readonly sinceMs: number; readonly deliver: () => void }[] = [];
  #timer: Timer | undefined;

  constructor(clock: Clock, passage: Passage) {
    this.#clock = clock;
    this.#passage = passage;
  }

  /** Whether something sent now would be delivered before `send` returns. */
  get isClear(): boolean {
    return this.#held.length === 0 && this.#passage.isOpen() && this.#passage.delayMs() === 0;
  }

  send(deliver: () => void): void {
    if (this.isClear) return deliver();
    this.#held.push({ sinceMs: this.#clock.monotonicMs(), deliver });
    if (this.#held.length === 1) this.flush();
  }

  flush(): void {
    this.#timer?.cancel();
    for (let first = this.#held[0]; first !== undefined && this.#passage.isOpen(); first = this.#held[0]) {
      const leftMs = first.sinceMs + this.#passage.delayMs() - this.#clock.monotonicMs();
      if (leftMs > 0) {
        this.#timer = this.#clock.after(leftMs, () => this.flush());
        return;
      }
      this.#held.shift();
      first.deliver();
    }
  }
}
