// What a run does: the fixed workload, and the flags that choose among it.
import { resolve } from 'node:path';
import { parseArgs } from 'node:util';
import type { Product } from '../test/support/index.ts';
import { type Stress, STRESSES } from '../test/support/stress.ts';

export const WORKLOAD = { partitions: 10, recordBytes: 1024, latencyRecordsPerSecond: 10_000 } as const;

const MAX_TRIALS = 50;
const MAX_STARTS = 3;
const MAX_MINUTES = 60;
/** Each takes Kafka most of a minute. */
const MAX_KAFKA_RECOVERY_TRIALS = 3;

/** The flags that each kind of run takes, besides `--json`. */
const FLAGS_OF = {
  speed: ['brokers', 'only', 'trials', 'quick', 'profile'],
  recovery: ['recovery', 'only', 'trials'],
  steady: ['steady', 'minutes'],
  clients: ['clients', 'trials'],
  compaction: ['compaction'],
  ledger: ['ledger', 'trials', 'quick'],
  testing: ['testing', 'brokers', 'only', 'trials'],
  transactions: ['transactions', 'brokers', 'only', 'trials', 'quick', 'profile'],
};

export const USAGE = `Usage: npm run bench -- [flags]

  --json                 Print JSON, with every sample, in place of Markdown
  --brokers 1|3          One cluster size only
  --only lograft|kafka   One product only
  --trials N             Trials of each product (default 5, or 1 with --quick)
  --quick                Short trials after one round of warm-up; not comparable
  --profile DIR          Write a CPU profile of each Lograft node into DIR; not comparable

In place of speed:

  --recovery             Time how long writes wait when a node dies, freezes or restarts. Takes --only, and
                         --trials (default 20; Kafka gets at most ${MAX_KAFKA_RECOVERY_TRIALS})
  --steady cpu|disk      Count Lograft's elections while every core is busy, or the disk saturated
  --minutes N            How long --steady lasts (default 5)
  --clients              Measure our client beside Node's others, against one Lograft broker. Takes --trials
  --compaction           Measure Lograft's memory and produce latency while it compacts 10 million records
  --transactions         Measure how many small transactions commit in a second. Takes the flags of speed
  --ledger               Measure ledger topics beside ISR topics, on three Lograft nodes. Takes --trials and --quick
  --testing              Time the start of a lograft/testing cluster. Takes --brokers, --only and --trials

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

export interface SpeedPlan {
  readonly kind: 'speed';
  readonly products: readonly Product[];
  readonly clusters: readonly ClusterPlan[];
  readonly trials: number;
  /** How many new clusters are timed. The last one stays up for the trials. */
  readonly starts: number;
  readonly isQuick: boolean;
  readonly profileDirectory: string | undefined;
}

export interface TransactionsPlan extends Pick<
  SpeedPlan,
  'products' | 'trials' | 'isQuick' | 'profileDirectory'
> {
  readonly kind: 'transactions';
  readonly brokerCounts: readonly number[];
}

export interface LedgersPlan extends Pick<SpeedPlan, 'trials' | 'isQuick'> {
  readonly kind: 'ledger';
  readonly products: readonly ['lograft'];
}

export interface TestingPlan extends Pick<TransactionsPlan, 'products' | 'trials' | 'brokerCounts'> {
  readonly kind: 'testing';
}

export interface RecoveryPlan {
  readonly kind: 'recovery';
  readonly products: readonly Product[];
  readonly trials: Record<Product, number>;
}

export interface SteadyPlan {
  readonly kind: 'steady';
  readonly products: readonly ['lograft'];
  readonly stress: Stress;
  readonly minutes: number;
}

export interface ClientsPlan {
  readonly kind: 'clients';
  readonly trials: number;
  readonly trialSeconds: number;
}

interface CompactionPlan {
  readonly kind: 'compaction';
  readonly products: readonly ['lograft'];
}

export type Plan = (
  | SpeedPlan
  | RecoveryPlan
  | SteadyPlan
  | CompactionPlan
  | ClientsPlan
  | TransactionsPlan
  | LedgersPlan
  | TestingPlan
) & {
  readonly isJson: boolean;
};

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
      recovery: { type: 'boolean' },
      steady: { type: 'string' },
      minutes: { type: 'string' },
      clients: { type: 'boolean' },
      compaction: { type: 'boolean' },
      ledger: { type: 'boolean' },
      testing: { type: 'boolean' },
      transactions: { type: 'boolean' },
    },
  });
  if (flags.help) return undefined;
  const kind =
    (['steady', 'recovery', 'compaction', 'clients', 'transactions', 'ledger', 'testing'] as const).find(
      (flag) => flag in flags,
    ) ?? 'speed';
  const stray = Object.keys(flags).find((flag) => flag !== 'json' && !FLAGS_OF[kind].includes(flag));
  if (stray !== undefined) {
    throw new Error(`--${stray} ${kind === 'speed' ? 'needs --steady' : `does not go with --${kind}`}.`);
  }
  const isJson = flags.json ?? false;

  if (kind === 'clients') return { kind, isJson, trials: countTrials(flags.trials ?? 5), trialSeconds: 1.2 };
  if (kind === 'compaction') return { kind, isJson, products: ['lograft'] };
  if (kind === 'steady') {
    const [stress] = choose('steady', flags.steady, STRESSES);
    const minutes = Number(flags.minutes ?? 5);
    if (!(minutes > 0 && minutes <= MAX_MINUTES)) {
      throw new Error(`--minutes takes a number above 0, up to ${MAX_MINUTES}.`);
    }
    return { kind, isJson, products: ['lograft'], stress, minutes };
  }

  const products = choose('only', flags.only, ['kafka', 'lograft'] as const);
  if (kind === 'recovery') {
    const lograft = countTrials(flags.trials ?? 20);
    return {
      kind,
      isJson,
      products,
      trials: { lograft, kafka: Math.min(lograft, MAX_KAFKA_RECOVERY_TRIALS) },
    };
  }

  const isQuick = flags.quick ?? false;
  const trials = countTrials(flags.trials ?? (isQuick ? 1 : 5));
  if (kind === 'ledger') return { kind, isJson, products: ['lograft'], trials, isQuick };
  if (flags.profile !== undefined && !products.includes('lograft')) {
    throw new Error('--profile is for Lograft, which --only kafka leaves out.');
  }
  const brokerCounts = choose('brokers', flags.brokers, [1, 3]);
  if (kind === 'testing') return { kind, isJson, products, trials, brokerCounts };
  const profileDirectory = flags.profile === undefined ? undefined : resolve(flags.profile);
  const common = { isJson, products, trials, isQuick, profileDirectory };
  if (kind === 'transactions') return { kind, ...common, brokerCounts };
  return {
    kind,
    ...common,
    clusters: brokerCounts.map((brokers) => planCluster(brokers, isQuick)),
    starts: isQuick ? 1 : Math.min(trials, MAX_STARTS),
  };
}

function countTrials(given: string | number): number {
  const trials = Number(given);
  if (Number.isInteger(trials) && trials >= 1 && trials <= MAX_TRIALS) return trials;
  throw new Error(`--trials takes a whole number from 1 to ${MAX_TRIALS}.`);
}

function choose<Choice extends string | number>(
  flag: string,
  given: string | undefined,
  choices: readonly Choice[],
): [Choice, ...Choice[]] {
  const [first, ...rest] = choices.filter((choice) => given === undefined || given === String(choice));
  if (first === undefined) throw new Error(`--${flag} takes ${choices.join(' or ')}.`);
  return [first, ...rest];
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
    warmUpLimitSeconds: brokers === 1 ? 150 : 300,
  };
}
