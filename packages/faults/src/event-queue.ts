import type { Timer } from '@lograft/host';

export class QueuedEvent implements Timer {
  constructor(
    readonly dueMs: number,
    readonly sequence: number,
    /** Undefined once cancelled. */
    public fire: (() => void) | undefined,
  ) {}

  cancel(): void {
    this.fire = undefined;
  }

  precedes(other: QueuedEvent): boolean {
    return this.dueMs === other.dueMs ? this.sequence < other.sequence : this.dueMs < other.dueMs;
  }
}

/** Simulated time, and all that is yet to happen in it: a binary heap, by due time and then by insertion. */
export class EventQueue {
  nowMs = 0;
  readonly #heap: QueuedEvent[] = [];
  #sequence = 0;

  after(delayMs: number, fire: () => void): Timer {
    const event = new QueuedEvent(this.nowMs + delayMs, this.#sequence++, fire);
    let index = this.#heap.length;
    while (index > 0) {
      const parentIndex = (index - 1) >> 1;
      const parent = this.#heap[parentIndex];
      if (parent === undefined || parent.precedes(event)) break;
      this.#heap[index] = parent;
      index = parentIndex;
    }
    this.#heap[index] = event;
    return event;
  }

  /** The next event that has not been cancelled. */
  peek(): QueuedEvent | undefined {
    while (this.#heap[0] !== undefined && this.#heap[0].fire === undefined) this.removeFirst();
    return this.#heap[0];
  }

  removeFirst(): void {
    const last = this.#heap.pop();
    if (last === undefined || this.#heap.length === 0) return;
    let index = 0;
    for (;;) {
      const left = this.#heap[2 * index + 1];
      if (left === undefined) break;
      const right = this.#heap[2 * index + 2];
      const child = right?.precedes(left) ? right : left;
      if (last.precedes(child)) break;
      this.#heap[index] = child;
      index = 2 * index + (child === left ? 1 : 2);
    }
    this.#heap[index] = last;
  }
}
