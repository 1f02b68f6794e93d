import type { World } from '@lograft/faults';

/** The simulator's own choices, from one stream for each purpose. */
export class Dice {
  private readonly random: World['random'];

  constructor(parent: World['random'], purpose: string) {
    this.random = parent.derive(purpose);
  }

  oneIn(count: number): boolean {
    return this.random.oneIn(count);
  }

  /** Both ends included. */
  between(least: number, most: number): number {
    return least + this.random.below(most - least + 1);
  }

  pick<Item>(items: readonly Item[]): Item {
    return items[this.random.below(items.length)]!;
  }
}
