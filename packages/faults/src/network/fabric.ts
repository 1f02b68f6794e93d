import type { EventQueue } from '../event-queue.ts';
import type { Latency } from '../seeded-random.ts';
import type { Trace } from '../trace.ts';

/** One end of a connection, or an attempt at one, as the network sees it. */
export interface Flow {
  readonly machine: string;
  readonly peerMachine: string;
  /** A route may have opened. */
  retry(): void;
  reset(): void;
}

/** The network between the machines, which are named by their host names. Cuts hold bytes, as TCP does. */
export class Fabric {
  /** One way, for bytes sent from now on. */
  latency: Latency = { minMs: 0.1, maxMs: 3 };
  /** One read in this many gets only a part of what has arrived. */
  splitsOneIn = 4;
  readonly flows = new Set<Flow>();
  readonly #powered = new Map<string, boolean>();
  readonly #cuts = new Map<string, Set<string>>();
  readonly #isolated = new Set<string>();

  constructor(
    readonly queue: EventQueue,
    readonly trace: Trace,
  ) {}

  /** Stops bytes in one direction. No new connection can be made in either. */
  cut(from: string, to: string): void {
    this.#note(from, `cut off from sending to ${to}`);
    this.#cuts.set(from, (this.#cuts.get(from) ?? new Set<string>()).add(to));
  }

  /** Undoes one `cut`. */
  mend(from: string, to: string): void {
    if (!this.#cuts.get(from)?.delete(to)) return;
    this.#note(from, `can send to ${to} again`);
    for (const flow of this.flows) {
      if ([from, to].includes(flow.machine) && [from, to].includes(flow.peerMachine)) flow.retry();
    }
  }

  /** Cuts both directions between every machine on one side and every machine on the other. */
  partition(side: readonly string[], otherSide: readonly string[]): void {
    for (const one of side) {
      for (const other of otherSide) {
        this.cut(one, other);
        this.cut(other, one);
      }
    }
  }

  /** Cuts a machine off from all others, in both directions. */
  isolate(machine: string): void {
    this.#note(machine, 'isolated');
    this.#isolated.add(machine);
  }

  /** Mends every cut. What they held arrives late. */
  heal(): void {
    this.#note('network', 'healed');
    this.#cuts.clear();
    this.#isolated.clear();
    this.#retryAll();
  }

  /** Resets every connection between two machines, as a firewall might. */
  reset(one: string, other: string): void {
    this.#note(one, `connections with ${other} reset`);
    for (const flow of this.flows) {
      const { machine, peerMachine } = flow;
      if ((machine === one && peerMachine === other) || (machine === other && peerMachine === one))
        flow.reset();
    }
  }

  // The rest is for the machines and the port.

  powerOn(machine: string): void {
    if (this.isPowered(machine)) return;
    this.#powered.set(machine, true);
    this.#retryAll();
  }

  powerOff(machine: string): void {
    this.#powered.set(machine, false);
  }

  knows(machine: string): boolean {
    return this.#powered.has(machine);
  }

  isPowered(machine: string): boolean {
    return this.#powered.get(machine) === true;
  }

  carries(from: string, to: string): boolean {
    if (from === to) return true;
    return !this.#isolated.has(from) && !this.#isolated.has(to) && !this.#cuts.get(from)?.has(to);
  }

  /** Whether the kernel at `to` would hear from `from`, and be heard in reply. */
  answers(from: string, to: string): boolean {
    return this.isPowered(to) && this.carries(from, to) && this.carries(to, from);
  }

  #retryAll(): void {
    for (const flow of this.flows) flow.retry();
  }

  #note(machine: string, fault: string): void {
    this.trace.log({ timeMs: this.queue.nowMs, machine, level: 'debug', message: `(${fault})`, fields: {} });
  }
}
