// How a call waits. It polls, because what it waits for is spread over nodes of which any may die meanwhile.
import { messageOf } from '@lograft/host';
import type { BrokerRole } from '@lograft/node';
import type { WaitOptions } from '../types.ts';
import type { Fleet } from './fleet.ts';
import { report } from './report.ts';
import type { TestNode } from './test-node.ts';

const DEFAULT_WAIT_MS = 10_000;
/** A call that is no wait ends by itself, so its limit is only there to explain one that cannot. */
const MIN_CALL_LIMIT_MS = 30_000;
/** A look that is under way at the deadline may finish, or a short wait could fail on what is already so. */
const LAST_LOOK_MS = 2000;
const MAX_POLL_INTERVAL_MS = 10;

/** Why a wait goes on, as one clause. Thrown, so that a check can be made of smaller ones. */
export class Obstacle extends Error {
  constructor(message: string) {
    // Nobody reads its stack, and taking one at each look would cost more than the look.
    const { stackTraceLimit } = Error;
    Error.stackTraceLimit = 0;
    super(message);
    Error.stackTraceLimit = stackTraceLimit;
  }
}

export function expectThat(holds: boolean, otherwise: string): asserts holds {
  if (!holds) throw new Obstacle(otherwise);
}

export class Call {
  readonly #startMs = performance.now();
  readonly #realStartWallMs = Date.now();
  #isDue = false;
  #limitMs: number;
  #lastObstacle: string | undefined;
  #cancellation: string | undefined;
  /** Its partitions come first in the report of a timeout. */
  topic: string | undefined;

  constructor(
    readonly name: string,
    readonly fleet: Fleet,
  ) {
    this.#limitMs = Math.max(MIN_CALL_LIMIT_MS, fleet.premises.options.timeoutMs ?? 0);
  }

  /** By the cluster's clock as it is set now. What begins later is not waited for, or a busy client could starve a call. */
  get startWallMs(): number {
    return this.#realStartWallMs + this.fleet.site.wallShiftMs;
  }

  /** Whether this look is the last, whose obstacle the test will be shown. */
  get isDue(): boolean {
    return this.#isDue;
  }

  /** Makes this call a wait, which gives up sooner. */
  limitedBy({ timeoutMs }: WaitOptions): this {
    this.#limitMs = timeoutMs ?? this.fleet.premises.options.timeoutMs ?? DEFAULT_WAIT_MS;
    return this;
  }

  cancel(reason: string): void {
    this.#cancellation = reason;
  }

  /** Tries `look` until it throws no obstacle. */
  async until<Result>(look: () => Result | Promise<Result>): Promise<Result> {
    for (;;) {
      this.#check();
      this.#isDue = this.#elapsedMs >= this.#limitMs;
      try {
        const result = await look();
        this.#lastObstacle = undefined;
        return result;
      } catch (error) {
        if (!(error instanceof Obstacle)) throw error;
        this.#lastObstacle = error.message;
        if (this.#isDue) throw this.#timeout(error.message);
      }
      await this.#rest();
    }
  }

  /** Awaits what a node is doing. A dead node's promises never settle, so each such wait must come through here. */
  async watch<Result>(
    node: TestNode,
    work: Result | Promise<Result>,
    isStuck: () => boolean,
  ): Promise<Result> {
    if (!(work instanceof Promise)) return work;
    let isSettled = false;
    let wake: () => void = () => {};
    const onSettled = (): void => {
      isSettled = true;
      wake();
    };
    work.then(onSettled, onSettled);
    for (;;) {
      await this.#rest((early) => (wake = early));
      this.#check();
      if (isSettled) return work;
      expectThat(!isStuck(), node.status);
      if (this.#elapsedMs >= this.#limitMs + LAST_LOOK_MS)
        throw this.#timeout(this.#lastObstacle ?? `${node.name} has not answered`);
    }
  }

  /** Has a broker do something, and throws an obstacle unless it is in the cluster from start to end. */
  ask<Result>(node: TestNode, work: (role: BrokerRole) => Result | Promise<Result>): Promise<Result> {
    const { role } = node;
    expectThat(role !== undefined, node.status);
    return this.watch(node, work(role), () => node.role !== role);
  }

  get #elapsedMs(): number {
    return performance.now() - this.#startMs;
  }

  #check(): void {
    if (this.#cancellation !== undefined) throw new Error(this.#cancellation);
    const failed = this.fleet.nodes.find(({ failure }) => failure !== undefined);
    if (failed === undefined) return;
    throw new Error(`${this.name} cannot go on, as ${failed.name} has failed: ${messageOf(failed.failure)}`);
  }

  #rest(offerWake?: (wake: () => void) => void): Promise<void> {
    return new Promise((resolve) => {
      // Quick at first, when most waits end.
      const timer = setTimeout(resolve, Math.min(MAX_POLL_INTERVAL_MS, 1 + this.#elapsedMs / 100));
      offerWake?.(() => {
        clearTimeout(timer);
        resolve();
      });
    });
  }

  #timeout(obstacle: string): Error {
    return new Error(
      `${this.name} timed out after ${this.#limitMs} ms: ${obstacle}.\n${report(this.fleet, this.topic)}`,
    );
  }
}
