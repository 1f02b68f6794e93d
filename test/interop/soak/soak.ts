// Many short lives of a `lograft/testing` cluster in one process, which must neither fail nor grow.
import { fileURLToPath } from 'node:url';
import { output } from '../../support/index.ts';
import { installNodeClients } from '../clients/install.ts';

const MIB = 2 ** 20;
const SAMPLES = 10;
const MS_PER_ROUND = 60_000;
/** What compiled code and type feedback may still add. Over 250 rounds, it is 4 KiB for each. */
const HEAP_SLACK_BYTES = MIB;
/** The allocator and the collector keep what they have been given back. */
const RESIDENT_SLACK_BYTES = 48 * MIB;

interface Holdings {
  readonly heapBytes: number;
  readonly bufferBytes: number;
  readonly handles: number;
}

export interface Sample {
  readonly round: number;
  readonly residentBytes: number;
  readonly test: Holdings;
  readonly worker: Holdings;
}

/** Rejects if a round fails, or the process does not end by itself. */
export async function soak(rounds: number): Promise<Sample[]> {
  await installNodeClients();
  const script = fileURLToPath(new URL('rounds.js', import.meta.url));
  const args = ['--expose-gc', script, `${rounds}`, `${Math.ceil(rounds / SAMPLES)}`];
  const printed = await output([process.execPath, ...args], { timeoutMs: rounds * MS_PER_ROUND });
  return printed
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line) as Sample);
}

/** What grew in the second half of the run. The first half warms the code up. */
export function growthIn(samples: readonly Sample[]): string[] {
  const [before, after] = [samples[Math.floor((samples.length - 1) / 2)]!, samples.at(-1)!];
  const measures: [string, (sample: Sample) => number, number][] = [
    ['resident bytes', (sample) => sample.residentBytes, RESIDENT_SLACK_BYTES],
  ];
  for (const thread of ['test', 'worker'] as const) {
    measures.push(
      [`heap bytes of the ${thread} thread`, (sample) => sample[thread].heapBytes, HEAP_SLACK_BYTES],
      [`buffer bytes of the ${thread} thread`, (sample) => sample[thread].bufferBytes, HEAP_SLACK_BYTES],
      [`handles of the ${thread} thread`, (sample) => sample[thread].handles, 0],
    );
  }
  return measures
    .filter(([, of, slack]) => !(of(after) <= of(before) + slack))
    .map(
      ([name, of]) => `${name}: ${of(before)} after round ${before.round}, ${of(after)} after ${after.round}`,
    );
}

export function tabulate(samples: readonly Sample[]): Record<string, Record<string, number>> {
  const mib = (bytes: number) => Number((bytes / MIB).toFixed(2));
  const rows = samples.map(({ round, residentBytes, test, worker }) => [
    `round ${round}`,
    {
      'resident MiB': mib(residentBytes),
      'test heap': mib(test.heapBytes),
      'test buffers': mib(test.bufferBytes),
      'test handles': test.handles,
      'worker heap': mib(worker.heapBytes),
      'worker buffers': mib(worker.bufferBytes),
      'worker handles': worker.handles,
    },
  ]);
  return Object.fromEntries(rows);
}
