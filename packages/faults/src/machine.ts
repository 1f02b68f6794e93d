import { type Host, invariant, type Logger, messageOf } from '@lograft/host';
import { SimulatedClock } from './clock.ts';
import { SimulatedDisk } from './disk/disk.ts';
import { Drive } from './disk/drive.ts';
import type { PowerLoss } from './disk/power-loss.ts';
import type { EventQueue } from './event-queue.ts';
import { Incarnation } from './incarnation.ts';
import type { Fabric } from './network/fabric.ts';
import { type Bindings, SimulatedNetwork } from './network/network.ts';
import type { SeededRandom } from './seeded-random.ts';
import type { LogLine, Trace } from './trace.ts';
import { simulatedWork } from './work.ts';

const FIRST_WALL_MS = 1_800_000_000_000;

interface Surroundings {
  readonly queue: EventQueue;
  readonly trace: Trace;
  readonly fabric: Fabric;
  readonly bindings: Bindings;
  readonly random: SeededRandom;
  readonly failRun: (reason: string, cause: unknown) => void;
}

/** A computer that runs one process at a time. Its name is its host name; its disk outlives its processes. */
export class Machine {
  readonly name: string;
  readonly disk: Drive;
  readonly #world: Surroundings;
  #incarnation: Incarnation | undefined;
  #clock: SimulatedClock | undefined;
  #starts = 0;
  #wallOffsetMs = FIRST_WALL_MS;
  #onExpectedFailure: ((error: unknown) => void) | undefined;

  constructor(name: string, world: Surroundings) {
    this.name = name;
    this.disk = new Drive(world.random.derive('drive'), world.trace, world.queue);
    this.#world = world;
    world.fabric.powerOn(name);
  }

  get running(): boolean {
    return this.#incarnation?.alive ?? false;
  }

  /** How often its process has been woken. While this stands still, so does the process's state. */
  get wakeCount(): number {
    return this.#incarnation?.wakeCount ?? 0;
  }

  /** Starts a process, and gives the ports that are its alone. */
  start(): Host {
    invariant(!this.running, `machine ${this.name} is started only while no process runs on it`);
    const { queue, fabric, bindings } = this.#world;
    const random = this.#world.random.derive(`start ${++this.#starts}`);
    const incarnation = new Incarnation(queue, (error) => this.#failed(error));
    this.#incarnation = incarnation;
    this.#clock = new SimulatedClock(queue, incarnation, () => Math.floor(queue.nowMs) + this.#wallOffsetMs);
    fabric.powerOn(this.name);
    return {
      clock: this.#clock,
      random: random.derive('random'),
      disk: new SimulatedDisk(this.disk, incarnation, random.derive('disk')),
      network: new SimulatedNetwork(fabric, bindings, this.name, incarnation, random.derive('network')),
      work: simulatedWork(incarnation, random.derive('work')),
      logger: this.#logger(incarnation),
      fail: (error) => incarnation.fail(error),
    };
  }

  /** As `kill -9`: the page cache is kept, connections are reset, ports refuse and locks are freed. */
  kill(): void {
    this.#note('killed');
    this.#incarnation?.kill();
  }

  /** What was not synced is lost or torn. Until the next start, peers hear nothing, not even a refusal. */
  powerCut(loss: PowerLoss = 'seeded'): void {
    this.#note('lost power');
    this.#world.fabric.powerOff(this.name);
    this.#incarnation?.kill();
    this.disk.losePower(loss);
  }

  /** Kills the process and empties the disk. */
  wipe(): void {
    this.#note('wiped');
    this.#incarnation?.kill();
    this.disk.erase();
  }

  /** As SIGSTOP, or a long garbage collection: the kernel still accepts connections and buffers bytes. */
  pause(): void {
    this.#note('paused');
    this.#incarnation?.pause();
  }

  resume(): void {
    this.#note('resumed');
    this.#incarnation?.resume();
  }

  jumpWallClock(byMs: number): void {
    this.#note(`wall clock moved by ${byMs} ms`);
    this.#wallOffsetMs += byMs;
    this.#clock?.wallClockJumped();
  }

  /** The next `host.fail` here kills the process without failing the run. Resolves with its error. */
  expectFailure(): Promise<unknown> {
    return new Promise((resolve) => {
      this.#onExpectedFailure = resolve;
    });
  }

  #failed(error: unknown): void {
    this.#note(`failed: ${messageOf(error)}`);
    const expected = this.#onExpectedFailure;
    this.#onExpectedFailure = undefined;
    if (expected === undefined) this.#world.failRun(`${this.name} failed: ${messageOf(error)}`, error);
    else expected(error);
  }

  #logger(incarnation: Incarnation): Logger {
    const at =
      (level: LogLine['level']): Logger['info'] =>
      (fields, message) => {
        if (incarnation.alive) this.#log(level, fields, message);
      };
    return { debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') };
  }

  #note(fault: string): void {
    this.#log('debug', {}, `(${fault})`);
  }

  #log(level: LogLine['level'], fields: LogLine['fields'], message: string): void {
    this.#world.trace.log({ timeMs: this.#world.queue.nowMs, machine: this.name, level, message, fields });
  }
}
