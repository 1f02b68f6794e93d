import { DiskError } from '@lograft/host';
import type { Incarnation } from '../incarnation.ts';
import type { SeededRandom } from '../seeded-random.ts';
import type { DiskOperation, Drive } from './drive.ts';

export interface DiskRequest<Result> {
  readonly operation: DiskOperation;
  readonly path: string;
  readonly perform: () => Result;
  /** What is left behind by an injected failure. */
  readonly failed?: () => void;
  /** What is left behind when the process dies part of the way through. */
  readonly interrupted?: () => void;
}

/** The disk operations that one process has in flight. Each takes effect as it completes, in any order. */
export class DiskRequests {
  readonly #drive: Drive;
  readonly #incarnation: Incarnation;
  readonly #random: SeededRandom;
  readonly #inFlight = new Set<DiskRequest<unknown>>();

  constructor(drive: Drive, incarnation: Incarnation, random: SeededRandom) {
    this.#drive = drive;
    this.#incarnation = incarnation;
    this.#random = random;
    incarnation.onExit(() => {
      for (const request of this.#inFlight) this.#abandon(request);
    });
  }

  submit<Result>(request: DiskRequest<Result>): Promise<Result> {
    const { operation, path } = request;
    const syncs = operation === 'sync' || operation === 'syncDirectory';
    return new Promise((resolve, reject) => {
      const start = (): void => {
        const latency = syncs ? this.#drive.syncLatency : this.#drive.latency;
        const backlogMs = syncs ? this.#drive.backlogMs : 0;
        this.#incarnation.after(backlogMs + this.#random.delayMs(latency), complete);
      };
      const complete = (): void => {
        if (this.#drive.holds(operation, start)) return;
        this.#inFlight.delete(request);
        const failure = this.#drive.takeFailure(operation, path);
        if (failure !== undefined) {
          request.failed?.();
          return reject(failure);
        }
        try {
          resolve(request.perform());
        } catch (error) {
          reject(error);
        }
      };
      this.#inFlight.add(request);
      start();
    });
  }

  /** A dead process cannot know whether its last calls took effect: not at all, in part, or in full. */
  #abandon(request: DiskRequest<unknown>): void {
    if (this.#drive.holds(request.operation, () => {})) return;
    const progress = this.#random.below(3);
    try {
      if (progress === 1) request.interrupted?.();
      if (progress === 2) request.perform();
    } catch (error) {
      // Nobody is left to hear that the operation was refused.
      if (!(error instanceof DiskError)) throw error;
    }
  }
}
