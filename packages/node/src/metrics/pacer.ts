import type { Clock } from '@lograft/host';

/** Few enough that a slice takes about a millisecond. */
const SLICE_ITEMS = 500;

/** Lets one slice of work run in each turn of the event loop, however many scrapes are under way. */
export class Pacer {
  private last = Promise.resolve();

  constructor(private readonly clock: Pick<Clock, 'endOfTurn'>) {}

  /** Each slice is taken from `items` in a turn of its own. */
  async *slices<Item>(items: Iterable<Item>): AsyncGenerator<Item[]> {
    let slice: Item[] = [];
    await this.nextTurn();
    for (const item of items) {
      if (slice.push(item) < SLICE_ITEMS) continue;
      yield slice;
      slice = [];
      await this.nextTurn();
    }
    yield slice;
  }

  private nextTurn(): Promise<void> {
    return (this.last = this.last.then(() => new Promise((resolve) => this.clock.endOfTurn(resolve))));
  }
}
