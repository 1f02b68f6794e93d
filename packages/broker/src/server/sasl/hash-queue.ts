import { type Clock, Condition } from '@lograft/host';

const MAX_REST_MS = 20;

export interface Applicant {
  readonly address: string;
  readonly isClosed: boolean;
}

type Task = () => Promise<void>;

/**
 * Paces the hashing of strangers' passwords. One runs at a time, with a rest as long as it took, so the Work port is
 * never more than one of them from being free. Addresses take turns. Each connection has at most one waiting.
 */
export class HashQueue {
  /** In the order of their next turns. */
  private readonly tasksByAddress = new Map<string, Map<Applicant, Task>>();
  private readonly rest: Condition;
  private isRunning = false;

  constructor(private readonly clock: Clock) {
    this.rest = new Condition(clock);
  }

  /** Resolves with undefined, and hashes nothing, if the connection closes before its turn. */
  run<Result>(applicant: Applicant, hash: () => Promise<Result>): Promise<Result | undefined> {
    return new Promise((resolve, reject) => {
      if (applicant.isClosed) return resolve(undefined);
      const tasks = this.tasksByAddress.get(applicant.address) ?? new Map<Applicant, Task>();
      tasks.set(applicant, async () =>
        applicant.isClosed ? resolve(undefined) : hash().then(resolve, reject),
      );
      this.tasksByAddress.set(applicant.address, tasks);
      if (!this.isRunning) this.work().catch(reject);
    });
  }

  /** Call when a connection has closed, or a flood of short ones would grow the queue without bound. */
  withdraw(applicant: Applicant): void {
    void this.take(applicant)?.();
  }

  close(): void {
    this.rest.close();
  }

  private async work(): Promise<void> {
    this.isRunning = true;
    // An address that is put back comes up again in this same loop.
    for (const [address, tasks] of this.tasksByAddress) {
      const [applicant] = tasks.keys();
      const startMs = this.clock.monotonicMs();
      await (applicant && this.take(applicant))?.();
      const left = this.tasksByAddress.get(address);
      this.tasksByAddress.delete(address);
      if (left !== undefined) this.tasksByAddress.set(address, left);
      await this.rest.until(() => false, Math.min(MAX_REST_MS, this.clock.monotonicMs() - startMs));
    }
    this.isRunning = false;
  }

  private take(applicant: Applicant): Task | undefined {
    const tasks = this.tasksByAddress.get(applicant.address);
    const task = tasks?.get(applicant);
    tasks?.delete(applicant);
    if (tasks?.size === 0) this.tasksByAddress.delete(applicant.address);
    return task;
  }
}
