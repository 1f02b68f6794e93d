/** Owns the timers, sockets and files behind one set of ports, so that they can all be dropped at once. */
export class Lifetime {
  private readonly disposers = new Set<() => void>();
  hasEnded = false;
  private readonly idleCallbacks: (() => void)[] = [];
  private runningCount = 0;

  constructor(protected readonly onFailure: (error: unknown) => void) {}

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
      this.runningCount += 1;
      start().then(
        (value) => {
          this.onFinished();
          if (!this.hasEnded) resolve(value);
        },
        (error: unknown) => {
          this.onFinished();
          if (!this.hasEnded) reject(error);
        },
      );
    });
  }

  /** Calls back once nothing that `perform` started is still running. */
  whenIdle(callback: () => void): void {
    if (this.runningCount === 0) callback();
    else this.idleCallbacks.push(callback);
  }

  fail(error: unknown): void {
    if (this.hasEnded) return;
    this.end();
    this.onFailure(error);
  }

  end(): void {
    this.hasEnded = true;
    this.disposeAll();
  }

  /** Without an end, whoever waits on what is dropped is still told. */
  disposeAll(): void {
    for (const dispose of this.disposers) dispose();
    this.disposers.clear();
  }

  private onFinished(): void {
    this.runningCount -= 1;
    if (this.runningCount === 0) for (const callback of this.idleCallbacks.splice(0)) callback();
  }
}
