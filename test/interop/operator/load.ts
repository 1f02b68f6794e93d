import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect } from 'vitest';
import { waitFor } from '../../support/index.ts';
import { python } from '../clients/install.ts';
import { quoted, type Site } from './site.ts';

type Event = 'sent' | 'acked' | 'followed' | 'stored';

/** Runs `load.py` at the site's workstation, and follows what it reports. */
export class Load {
  static async start(site: Site, settings: object, topic: string, partitionCount: number): Promise<Load> {
    const program = fileURLToPath(new URL('load.py', import.meta.url));
    const command = [await python(), program, JSON.stringify(settings), topic].map(quoted).join(' ');
    await site.sh(`: > load.out; ${command} >> load.out 2> load.err & load=$!`);
    const load = new Load(site, partitionCount);
    await load.progress();
    return load;
  }

  private constructor(
    private readonly site: Site,
    private readonly partitionCount: number,
  ) {}

  /** Waits until, in every partition, a record that is sent after this call is acknowledged and has reached the group. */
  async progress(): Promise<void> {
    const next = (this.#lastOf('sent')[0] ?? 0) + 2;
    const observe = () => ({ acked: this.#lastOf('acked'), followed: this.#lastOf('followed') });
    await waitFor(`record ${next} of each partition`, observe, {
      until: ({ acked, followed }) => [...acked, ...followed].every((number) => number >= next),
    }).catch((cause) => {
      throw new Error(`The application has stalled:\n${this.#read('load.err').slice(-3000)}`, { cause });
    });
    expect(this.#failures()).toEqual([]);
  }

  /** Demands that every record was acknowledged, reached the group, and is stored once and in order. */
  async finish(): Promise<void> {
    await this.progress();
    await this.site.sh('kill $load; wait $load || cat load.err');
    expect(this.#failures()).toEqual([]);
    expect(this.#read('load.out').slice(-5), this.#read('load.err').slice(-3000)).toBe('done\n');
    const sent = this.#numbersOf('sent').map(runsOf);
    expect(this.#numbersOf('acked').map(runsOf)).toEqual(sent);
    expect(this.#numbersOf('stored').map(runsOf)).toEqual(sent);
    // A group is promised each record at least once.
    expect(this.#numbersOf('followed').map((numbers) => runsOf([...new Set(numbers)]))).toEqual(sent);
  }

  #read(name: string): string {
    return readFileSync(join(this.site.directory, name), 'utf8');
  }

  #failures(): string[] {
    return this.#read('load.out').match(/^failed .*/gm) ?? [];
  }

  /** For each partition. */
  #numbersOf(event: Event): number[][] {
    const numbers = Array.from({ length: this.partitionCount }, (): number[] => []);
    for (const [, partition, number] of this.#read('load.out').matchAll(
      RegExp(`${event} (\\d+) (\\d+)\n`, 'g'),
    ))
      numbers[Number(partition)]!.push(Number(number));
    return numbers;
  }

  #lastOf(event: Event): number[] {
    return this.#numbersOf(event).map((numbers) => numbers.at(-1) ?? -1);
  }
}

/** As `0-41,43-99`, so that a failure shows only where two long lists part. */
function runsOf(numbers: readonly number[]): string {
  const starts = numbers.filter((number, index) => numbers[index - 1] !== number - 1);
  const ends = numbers.filter((number, index) => numbers[index + 1] !== number + 1);
  return starts.map((start, index) => `${start}-${ends[index]}`).join();
}
