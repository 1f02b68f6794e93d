import type { Clock, Disk, Timer } from '@lograft/host';
import { SimulatedDisk } from '../disk/disk.ts';
import { Drive } from '../disk/drive.ts';
import { Incarnation } from '../incarnation.ts';
import { SeededRandom } from '../seeded-random.ts';

const NO_LATENCY = { minMs: 0, maxMs: 0 };

/** The simulator's drive in real time, where each operation takes one turn of the event loop. */
export class MemoryDrive {
  readonly #random: SeededRandom;
  readonly #drive: Drive;

  constructor(name: string) {
    this.#random = new SeededRandom(name);
    this.#drive = new Drive(this.#random, { bytes() {} }, { nowMs: 0 });
    this.#drive.latency = this.#drive.syncLatency = NO_LATENCY;
  }

  /** One process's way to it, which `unmount` ends as that process's death would. */
  mount(clock: Clock, fail: (error: unknown) => void): { disk: Disk; unmount(): void } {
    const after = (_delayMs: number, fire: () => void): Timer => {
      clock.endOfTurn(fire);
      // The incarnation itself sees to it that what was cancelled does not run.
      return { cancel() {} };
    };
    const incarnation = new Incarnation({ after }, fail);
    return {
      disk: new SimulatedDisk(this.#drive, incarnation, this.#random),
      unmount: () => incarnation.kill(),
    };
  }

  losePower(): void {
    this.#drive.losePower('lose-unsynced');
  }
}

/** Reports no more room than `limitBytes()`. Writes still succeed, as they do into a node's reserve. */
export function withFreeSpaceLimit(disk: Disk, limitBytes: () => number): Disk {
  return {
    open: (path, mode) => disk.open(path, mode),
    list: (directory) => disk.list(directory),
    makeDirectory: (directory, options) => disk.makeDirectory(directory, options),
    syncDirectory: (directory) => disk.syncDirectory(directory),
    rename: (from, to) => disk.rename(from, to),
    remove: (path) => disk.remove(path),
    size: (path) => disk.size(path),
    freeBytes: async (directory) => Math.min(await disk.freeBytes(directory), limitBytes()),
    capacityBytes: (directory) => disk.capacityBytes(directory),
    lock: (directory) => disk.lock(directory),
  };
}
