/** Owns the timers, sockets and files behind one set of ports, so that they can all be dropped at once. */
export class Lifetime {
  private readonly disposers = new Set<() => void>();
  private hasEnded = false;

  constructor(private readonly onFailure: (error: unknown) => void) {}

  /** `dispose` runs when this lifetime ends, unless it is disowned first. */
  own(dispose: () => void): void {
    if (this.hasEnded) dispose();
    else this.disposers.add(dispose);
  }

  disown(dispose: () => void): void {
    this.disposers.delete(dispose);
  }

  /** Calls into the node, unless it has ended. A throw ends the node rather than the program around it. */
  enter(callback: () => void): void {
    if (this.hasEnded) return;
    try {
      callback();
    } catch (error) {
      this.fail(error);
    }
  }

  /** Like `start()`, but an ended node starts nothing and is never woken: it must not run its own clean-up. */
  perform<T>(start: () => Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      if (this.hasEnded) return;
      start().then(
        (value) => this.enter(() => resolve(value)),
        (error: unknown) => this.enter(() => reject(error)),
      );
    });
  }

  fail(error: unknown): void {
    if (this.hasEnded) return;
    this.end();
    this.onFailure(error);
  }

  end(): void {
    this.hasEnded = true;
    for (const dispose of this.disposers) dispose();
    this.disposers.clear();
  }
}
