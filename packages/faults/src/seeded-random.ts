import { createHash } from 'node:crypto';
import type { Random } from '@lograft/host';

export interface Latency {
  readonly minMs: number;
  readonly maxMs: number;
}

/** Delays are multiples of a power of two, so that sums and differences of times are exact. */
const STEPS_PER_MS = 1024;

/** One stream (sfc32) for each purpose, so that an extra draw in one shifts no other. */
export class SeededRandom implements Random {
  readonly #name: string;
  #a: number;
  #b: number;
  #c: number;
  #counter = 1;

  constructor(name: string) {
    const digest = createHash('sha256').update(name).digest();
    this.#name = name;
    this.#a = digest.readInt32BE(0);
    this.#b = digest.readInt32BE(4);
    this.#c = digest.readInt32BE(8);
  }

  /** The same purpose gives the same stream, whatever has been drawn from this one. */
  derive(purpose: string): SeededRandom {
    return new SeededRandom(`${this.#name}/${purpose}`);
  }

  bytes(count: number): Buffer {
    const bytes = Buffer.alloc(count);
    for (let index = 0; index < count; index++) bytes[index] = this.#next();
    return bytes;
  }

  below(bound: number): number {
    return Math.floor((this.#next() / 2 ** 32) * bound);
  }

  oneIn(count: number): boolean {
    return this.below(count) === 0;
  }

  /** Mostly in the lowest tenth of the range: the rare slow one is what gets overtaken. */
  delayMs({ minMs, maxMs }: Latency): number {
    const spreadMs = (maxMs - minMs) / (this.oneIn(10) ? 1 : 10);
    return (Math.ceil(minMs * STEPS_PER_MS) + this.below(spreadMs * STEPS_PER_MS)) / STEPS_PER_MS;
  }

  #next(): number {
    const result = (this.#a + this.#b + this.#counter) | 0;
    this.#counter = (this.#counter + 1) | 0;
    this.#a = this.#b ^ (this.#b >>> 9);
    this.#b = (this.#c + (this.#c << 3)) | 0;
    this.#c = (((this.#c << 21) | (this.#c >>> 11)) + result) | 0;
    return result >>> 0;
  }
}
