/** Lets any number of waiters sleep until something may have changed. They check again when they wake. */
export class Signal {
  private next: Promise<void> | undefined;
  private wake: (() => void) | undefined;

  async until(holds: () => boolean): Promise<void> {
    while (!holds()) await (this.next ??= new Promise((resolve) => (this.wake = resolve)));
  }

  notify(): void {
    this.wake?.();
    this.next = this.wake = undefined;
  }
}
