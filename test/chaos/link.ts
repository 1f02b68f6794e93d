/** One direction between two parties. While it is cut, nothing crosses it: not even the end of a connection. */
export class Link {
  #healing: Promise<'deliver' | 'reset'> | undefined;
  #heal: (fate: 'deliver' | 'reset') => void = () => {};

  cut(): void {
    this.#healing ??= new Promise((resolve) => (this.#heal = resolve));
  }

  /** `fate` is that of the connections that tried to cross meanwhile. */
  heal(fate: 'deliver' | 'reset'): void {
    this.#healing = undefined;
    this.#heal(fate);
  }

  async cross(): Promise<'deliver' | 'reset'> {
    return this.#healing ?? 'deliver';
  }
}
