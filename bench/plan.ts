// What a run does: the fixed workload, and the flags that choose among it.
import { resolve } from 'node:path';
import { parseArgs } from 'node:util';
import type { Product } from '../test/support/index.ts';

export const WORKLOAD = { partitions: 10, recordBytes: 1024, latencyRecordsPerSecond: 10_000 } as const;

const MAX_TRIALS = 50;
const MAX_STARTS = 3;

export const USAGE = `Usage: npm run bench -- [flags]

  --json                 Print JSON, with every sample, in place of Markdown
  --brokers 1|3          One cluster size only
  --only lograft|kafka   One product only
  --trials N             Trials of each product (default 5, or 1 with --quick)
  --quick                Short trials after one round of warm-up; not comparable
  --profile DIR          Write a CPU profile of each Lograft node into DIR; not comparable

Data goes into the system's temporary directory (TMPDIR), which needs 5 GB free.`;

export interface TrialSize {
  /** The same for both products, so that both dirty as much of the page cache. */
  readonly produceBytes: number;
  readonly consumeSeconds: number;
  readonly latencySeconds: number;
}

export interface ClusterPlan {
  readonly brokers: number;
  readonly trial: TrialSize;
  readonly warmUpRound: TrialSize;
  /** No round begins after this. */
  readonly warmUpLimitSeconds: number;
}

export interface Plan {
  readonly products: readonly Product[];
  readonly clusters: readonly ClusterPlan[];
  readonly trials: number;
  /** How many new clusters are timed. The last one stays up for the trials. */
  readonly starts: number;
  readonly isQuick: boolean;
  readonly isJson: boolean;
  readonly profileDirectory: string | undefined;
}

/** Undefined asks for the usage. A bad flag throws one sentence. */
export function parsePlan(args: string[]): Plan | undefined {
  const { values: flags } = parseArgs({
    args,
    options: {
      help: { type: 'boolean', short: 'h' },
      json: { type: 'boolean' },
      brokers: { type: 'string' },
      only: { type: 'string' },
      trials: { type: 'string' },
      quick: { type: 'boolean' },
      profile: { type: 'string' },
    },
  });
  if (flags.help) return undefined;
  const isQuick = flags.quick ?? false;
  const products = choose('only', flags.only, ['kafka', 'lograft'] as const);
  const trials = Number(flags.trials ?? (isQuick ? 1 : 5));
  if (!Number.isInteger(trials) || trials < 1 || trials > MAX_TRIALS) {
    throw new Error(`--trials takes a whole number from 1 to ${MAX_TRIALS}.`);
  }
  if (flags.profile !== undefined && !products.includes('lograft')) {
    throw new Error('--profile is for Lograft, which --only kafka leaves out.');
  }
  return {
    products,
    clusters: choose('brokers', flags.brokers, [1, 3]).map((brokers) => planCluster(brokers, isQuick)),
    trials,
    starts: isQuick ? 1 : Math.min(trials, MAX_STARTS),
    isQuick,
    isJson: flags.json ?? false,
    profileDirectory: flags.profile === undefined ? undefined : resolve(flags.profile),
  };
}

function choose<Choice extends string | number>(
  flag: string,
  given: string | undefined,
  choices: readonly Choice[],
): Choice[] {
  const chosen = choices.filter((choice) => given === undefined || given === String(choice));
  if (chosen.length === 0) throw new Error(`--${flag} takes ${choices.join(' or ')}.`);
  return chosen;
}

function planCluster(brokers: number, isQuick: boolean): ClusterPlan {
  const produceBytes = brokers === 1 ? 2e9 : 0.8e9;
  if (isQuick) {
    const trial = { produceBytes: produceBytes / 4, consumeSeconds: 1, latencySeconds: 1 };
    return { brokers, trial, warmUpRound: trial, warmUpLimitSeconds: 0 };
  }
  return {
    brokers,
    trial: { produceBytes, consumeSeconds: 2.5, latencySeconds: 3 },
    warmUpRound: { produceBytes, consumeSeconds: 1, latencySeconds: 2 },
    warmUpLimitSeconds: brokers === 1 ? 90 : 210,
  };
}
