import { invariant, messageOf } from '@lograft/host';
import { EventQueue } from './event-queue.ts';
import { Machine } from './machine.ts';
import { Fabric } from './network/fabric.ts';
import type { Bindings } from './network/network.ts';
import { SeededRandom } from './seeded-random.ts';
import { Trace } from './trace.ts';

const DEFAULT_DEADLINE_MS = 600_000;
const MAX_EVENTS_IN_AN_INSTANT = 200_000;
const LINES_IN_A_FAILURE = 30;
const STEPS_PER_TURN = 128;

/**
 * Calls `step` until it gives a result, each time after every promise that can continue has done so. Node empties
 * the microtask queue before each immediate, and queueing many at once spares a turn of its loop for each.
 */
function stepWhenQuiet<Result>(step: () => Result | undefined): Promise<Result> {
  return new Promise((resolve, reject) => {
    let isOver = false;
    let queuedCount = 0;
    const queue = (): void => {
      for (; queuedCount < STEPS_PER_TURN; queuedCount++) setImmediate(next);
    };
    const next = (): void => {
      if (isOver) return;
      try {
        const result = step();
        isOver = result !== undefined;
        if (result !== undefined) resolve(result);
        else if (--queuedCount === 0) queue();
      } catch (error) {
        isOver = true;
        reject(error);
      }
    };
    queue();
  });
}

/**
 * Machines, their disks and the network between them, under one event queue. Promises continue in a specified
 * order, and only this queue completes anything, so the same seed and the same code give the same run.
 * Nothing happens outside `run`, `runUntil` and `advance`.
 */
export class World {
  readonly seed: number;
  /** For the test's own choices. Drawing from it shifts nothing else. */
  readonly random: SeededRandom;
  readonly network: Fabric;
  readonly trace = new Trace();
  readonly #queue = new EventQueue();
  readonly #machines = new Map<string, Machine>();
  readonly #bindings: Bindings = new Map();
  readonly #checks: (() => void)[] = [];
  #failure: Error | undefined;
  #running = false;

  constructor(seed: number) {
    this.seed = seed;
    this.random = new SeededRandom(String(seed));
    this.network = new Fabric(this.#queue, this.trace);
  }

  get nowMs(): number {
    return this.#queue.nowMs;
  }

  /** The machine with this host name, made when first asked for. */
  machine(name: string): Machine {
    const machine =
      this.#machines.get(name) ??
      new Machine(name, {
        queue: this.#queue,
        trace: this.trace,
        fabric: this.network,
        bindings: this.#bindings,
        random: this.random.derive(`machine ${name}`),
        failRun: (reason, cause) => {
          this.#failure ??= this.#error(reason, cause);
        },
      });
    this.#machines.set(name, machine);
    return machine;
  }

  /** Calls `check` whenever an event and all its continuations have run. What it throws fails the run. */
  afterEachEvent(check: () => void): void {
    this.#checks.push(check);
  }

  /** Runs until `done`, and fails if that takes more than `withinMs` of simulated time from now. */
  async runUntil(done: () => boolean, withinMs = DEFAULT_DEADLINE_MS): Promise<void> {
    if (await this.#fireEvents(done, this.nowMs + withinMs)) return;
    const idle = this.#queue.peek() === undefined;
    throw this.#error(idle ? 'deadlock: nothing is scheduled' : `not done within ${withinMs} ms`);
  }

  /** Runs until the promise settles, and settles as it did. */
  async run<Value>(promise: Promise<Value>, withinMs = DEFAULT_DEADLINE_MS): Promise<Value> {
    let settled = false;
    const settle = (): void => {
      settled = true;
    };
    promise.then(settle, settle);
    await this.runUntil(() => settled, withinMs);
    return promise;
  }

  async advance(durationMs: number): Promise<void> {
    const untilMs = this.nowMs + durationMs;
    await this.#fireEvents(() => false, untilMs);
    this.#queue.nowMs = untilMs;
  }

  /** Says whether `done` came true before the events due by `untilMs` ran out. */
  async #fireEvents(done: () => boolean, untilMs: number): Promise<boolean> {
    invariant(!this.#running, 'a world is run by one caller at a time');
    this.#running = true;
    try {
      let eventsThisInstant = 0;
      return await stepWhenQuiet(() => {
        this.#check();
        if (done()) return true;
        const event = this.#queue.peek();
        if (event === undefined || event.dueMs > untilMs) return false;
        eventsThisInstant = event.dueMs === this.nowMs ? eventsThisInstant + 1 : 0;
        if (eventsThisInstant > MAX_EVENTS_IN_AN_INSTANT) throw this.#error('livelock: time stands still');
        this.#queue.removeFirst();
        this.#queue.nowMs = event.dueMs;
        this.trace.event(event);
        event.fire?.();
        return undefined;
      });
    } finally {
      this.#running = false;
    }
  }

  #check(): void {
    if (this.#failure !== undefined) throw this.#failure;
    try {
      for (const check of this.#checks) check();
    } catch (error) {
      throw this.#error(messageOf(error), error);
    }
  }

  #error(reason: string, cause?: unknown): Error {
    const heading = `${reason} (seed ${this.seed}, at ${this.nowMs.toFixed(3)} ms)`;
    const message = `${heading}\n${this.trace.tail(LINES_IN_A_FAILURE)}`.trimEnd();
    return new Error(message, cause === undefined ? {} : { cause });
  }
}
