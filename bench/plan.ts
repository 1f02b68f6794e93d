// What a run does: the fixed workload, and the flags that choose among it.
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { type Product, REPOSITORY_ROOT } from '../test/support/index.ts';
import { type Stress, STRESSES } from '../test/support/stress.ts';
import type { Side } from './comparison/results.ts';
import { type Row, rowNamed, ROWS, scaled } from './rows.ts';

export const WORKLOAD = { partitions: 10, recordBytes: 1024 } as const;

const MAX_TRIALS = 50;
const MAX_MINUTES = 60;
/** Each takes Kafka most of a minute. */
const MAX_KAFKA_RECOVERY_TRIALS = 3;

/** The rows of `--quick`, each with its seconds. */
const QUICK_ROWS: Record<string, number> = {
  baseline: 80,
  'small-batches': 35,
  unbatched: 35,
  tail: 25,
  'latency-half': 45,
  bare: 5,
  start: 25,
};
const QUICK_ROW_SECONDS = 35;

/** The flags that each kind of run takes, besides `--json`. */
const FLAGS_OF = {
  comparison: ['rows', 'only', 'against', 'trials', 'quick', 'profile', 'scale', 'results', 'resume', 'docs'],
  render: ['render', 'docs'],
  growth: ['growth', 'trials', 'scale', 'docs'],
  soak: ['soak', 'minutes', 'scale', 'docs'],
  recovery: ['recovery', 'only', 'trials'],
  steady: ['steady', 'minutes'],
  clients: ['clients', 'trials'],
  compaction: ['compaction'],
  controller: ['controller'],
  ledger: ['ledger', 'trials', 'quick'],
  testing: ['testing', 'brokers', 'only', 'trials'],
  transactions: ['transactions', 'brokers', 'only', 'trials', 'quick', 'profile'],
};

export const USAGE = `Usage: npm run bench -- [flags]

With no flags, it compares Lograft with Apache Kafka in ${ROWS.length} rows, which takes an hour.

  --docs                 Also write the tables and charts into docs/. For a whole run only
  --quick                A few rows on one broker, in under five minutes; not comparable
  --rows A,B             Only these rows. With --quick, they have one broker
  --only lograft|kafka   One product only
  --against DIR          Compare with the Lograft that is built in another checkout, in place of Kafka
  --trials N             Trials of each row (default 3 to 5, as its time allows)
  --profile DIR          Write a CPU profile of each Lograft node in each row into DIR; not comparable
  --scale FRACTION       Shrink every size and time, to try the benchmark itself; not comparable
  --results FILE         Where the samples are saved after each row (default: a new file in .cache/results/)
  --resume               Run only the rows that the --results file lacks. The other flags must be the same
  --json                 Print JSON, with every sample, in place of Markdown

Rows: ${ROWS.map(({ name }) => name).join(', ')}

In place of the comparison:

  --render FILE          Print saved results again. Takes --docs
  --growth               Measure ten times the partitions, connections, groups and stored bytes, and a busy partition
                         among 10,000 idle ones. Takes --trials (default 3), --scale and --docs
  --soak                 Follow memory through mixed load, with two ill-behaved clients for a third of the time.
                         Takes --minutes (default 30), --scale and --docs
  --recovery             Time how long writes wait when a node dies, freezes or restarts. Takes --only, and
                         --trials (default 20; Kafka gets at most ${MAX_KAFKA_RECOVERY_TRIALS})
  --steady cpu|disk      Count Lograft's elections while every core is busy, or the disk saturated
  --minutes N            How long --steady lasts (default 5)
  --clients              Measure our client beside Node's others, against one Lograft broker. Takes --trials
  --compaction           Measure Lograft's memory and produce latency while it compacts 10 million records
  --controller           Measure the controller's decisions a second and its memory, up to 100,000 partitions
  --transactions         Measure how many small transactions commit in a second. Takes --brokers 1|3, --only,
                         --trials, --quick and --profile
  --ledger               Measure ledger topics beside ISR topics, on three Lograft nodes. Takes --trials and --quick
  --testing              Time the start of a lograft/testing cluster. Takes --brokers, --only and --trials

Data goes into the system's temporary directory (TMPDIR), which needs 5 GB free, and 15 GB for the largest rows and --growth.`;

export interface ComparisonPlan {
  readonly kind: 'comparison';
  readonly products: readonly Product[];
  readonly sides: readonly Side[];
  readonly otherCheckout: string | undefined;
  readonly rows: readonly Row[];
  /** Past the least, a row goes on only while it has time. */
  readonly trials: { readonly least: number; readonly most: number };
  readonly isQuick: boolean;
  readonly scale: number;
  readonly profileDirectory: string | undefined;
  readonly notComparable: readonly string[];
  readonly resultsFile: string;
  readonly resumes: boolean;
}

export interface RenderPlan {
  readonly kind: 'render';
  readonly resultsFile: string;
}

export interface GrowthPlan {
  readonly kind: 'growth';
  readonly products: readonly ['lograft'];
  readonly trials: number;
  readonly scale: number;
}

export interface SoakPlan extends Pick<GrowthPlan, 'products' | 'scale'> {
  readonly kind: 'soak';
  readonly minutes: number;
}

export interface TransactionsPlan {
  readonly kind: 'transactions';
  readonly products: readonly Product[];
  readonly trials: number;
  readonly isQuick: boolean;
  readonly profileDirectory: string | undefined;
  readonly brokerCounts: readonly number[];
}

export interface LedgersPlan extends Pick<TransactionsPlan, 'trials' | 'isQuick'> {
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

interface FixedPlan {
  readonly kind: 'compaction' | 'controller';
  readonly products: readonly ['lograft'];
}

export type Plan = (
  | ComparisonPlan
  | RenderPlan
  | GrowthPlan
  | SoakPlan
  | RecoveryPlan
  | SteadyPlan
  | FixedPlan
  | ClientsPlan
  | TransactionsPlan
  | LedgersPlan
  | TestingPlan
) & {
  readonly isJson: boolean;
  readonly writesDocs?: boolean;
};

const [TEXT, SWITCH] = [{ type: 'string' }, { type: 'boolean' }] as const;
// prettier-ignore
const OPTIONS = {
  help: { ...SWITCH, short: 'h' }, json: SWITCH, docs: SWITCH, quick: SWITCH, resume: SWITCH,
  brokers: TEXT, only: TEXT, trials: TEXT, profile: TEXT, minutes: TEXT, rows: TEXT, against: TEXT, scale: TEXT, results: TEXT,
  render: TEXT, steady: TEXT, growth: SWITCH, soak: SWITCH, recovery: SWITCH, clients: SWITCH, compaction: SWITCH,
  controller: SWITCH, ledger: SWITCH, testing: SWITCH, transactions: SWITCH,
} as const;

type Flags = ReturnType<typeof parseArgs<{ options: typeof OPTIONS }>>['values'];

/** Undefined asks for the usage. A bad flag throws one sentence. */
export function parsePlan(args: string[]): Plan | undefined {
  const { values: flags } = parseArgs({ args, options: OPTIONS });
  if (flags.help) return undefined;
  const kinds = Object.keys(FLAGS_OF) as (keyof typeof FLAGS_OF)[];
  const kind = kinds.findLast((flag) => flag in flags) ?? 'comparison';
  const stray = Object.keys(flags).find((flag) => flag !== 'json' && !FLAGS_OF[kind].includes(flag));
  if (stray !== undefined) {
    const takers = kinds.filter((other) => FLAGS_OF[other].includes(stray)).map((other) => `--${other}`);
    throw new Error(
      `--${stray} ${kind === 'comparison' ? `needs ${takers.join(' or ')}` : `does not go with --${kind}`}.`,
    );
  }
  const [isJson, writesDocs] = [flags.json ?? false, flags.docs ?? false];
  const partial = ['quick', 'rows', 'only', 'against', 'profile', 'scale'].find((flag) => flag in flags);
  if (writesDocs && partial !== undefined)
    throw new Error(`--docs takes a whole run, so not one with --${partial}.`);

  if (kind === 'comparison') return { ...planComparison(flags), isJson, writesDocs };
  if (kind === 'render') return { kind, isJson, writesDocs, resultsFile: pathOf(flags.render ?? '') };
  if (kind === 'growth' || kind === 'soak') {
    const common = { isJson, writesDocs, products: ['lograft'], scale: scaleOf(flags) } as const;
    if (kind === 'soak') return { kind, ...common, minutes: countMinutes(flags.minutes ?? 30) };
    return { kind, ...common, trials: countTrials(flags.trials ?? 3) };
  }
  if (kind === 'clients') return { kind, isJson, trials: countTrials(flags.trials ?? 5), trialSeconds: 1.2 };
  if (kind === 'compaction' || kind === 'controller') return { kind, isJson, products: ['lograft'] };
  if (kind === 'steady') {
    const [stress] = choose('steady', flags.steady, STRESSES);
    return { kind, isJson, products: ['lograft'], stress, minutes: countMinutes(flags.minutes ?? 5) };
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
  const brokerCounts = choose('brokers', flags.brokers, [1, 3]);
  if (kind === 'testing') return { kind, isJson, products, trials, brokerCounts };
  return {
    kind,
    isJson,
    products,
    trials,
    isQuick,
    brokerCounts,
    profileDirectory: profileDirectoryOf(flags),
  };
}

export function caveatsOf(plan: { isQuick?: boolean; profileDirectory?: string; scale?: number }): string[] {
  return [
    ...(plan.isQuick ? ['a quick run has little time for trials, and leaves the brokers cold'] : []),
    ...(plan.profileDirectory === undefined ? [] : ['Lograft ran under the profiler']),
    ...(plan.scale === undefined || plan.scale === 1 ? [] : [`every size was scaled by ${plan.scale}`]),
  ];
}

function planComparison(flags: Flags): ComparisonPlan {
  if (flags.against !== undefined && flags.only !== undefined)
    throw new Error('--only does not go with --against.');
  if (flags.resume && flags.results === undefined) throw new Error('--resume needs --results.');
  const products = choose('only', flags.against === undefined ? flags.only : 'lograft', [
    'kafka',
    'lograft',
  ] as const);
  const manner = {
    isQuick: flags.quick ?? false,
    scale: scaleOf(flags),
    profileDirectory: profileDirectoryOf(flags),
  };
  const trials = flags.trials === undefined ? undefined : countTrials(flags.trials);
  const newFile = join(
    REPOSITORY_ROOT,
    '.cache',
    'results',
    `${new Date().toISOString().replaceAll(':', '-')}.json`,
  );
  return {
    kind: 'comparison',
    products,
    sides: flags.against === undefined ? products.toReversed() : ['lograft', 'other'],
    otherCheckout: flags.against === undefined ? undefined : pathOf(flags.against),
    rows: chooseRows(flags).map((row) => scaled(row, manner.scale)),
    trials: { least: trials ?? (manner.isQuick ? 2 : 3), most: trials ?? 5 },
    ...manner,
    notComparable: [...caveatsOf(manner), ...(manner.isQuick ? ['every row had one broker'] : [])],
    resultsFile: pathOf(flags.results ?? newFile),
    resumes: flags.resume ?? false,
  };
}

function chooseRows({ rows: given, quick }: Flags): Row[] {
  const names = given?.split(',') ?? (quick ? Object.keys(QUICK_ROWS) : ROWS.map(({ name }) => name));
  const wanted = new Set(names.map((name) => rowNamed(name.trim())));
  if (wanted.has(rowNamed('latency-half'))) wanted.add(rowNamed('tail'));
  const rows = ROWS.filter((row) => wanted.has(row));
  if (!quick) return rows;
  const unfit = rows.find(({ kind, durability }) => kind === 'failover' || durability === 'ledger');
  if (unfit !== undefined) throw new Error(`The row ${unfit.name} needs three brokers, and --quick has one.`);
  return rows.map((row) => ({ ...row, brokers: 1, limitSeconds: QUICK_ROWS[row.name] ?? QUICK_ROW_SECONDS }));
}

function profileDirectoryOf({ profile, only }: Flags): string | undefined {
  if (profile === undefined) return undefined;
  if (only === 'kafka') throw new Error('--profile is for Lograft, which --only kafka leaves out.');
  return pathOf(profile);
}

/** npm runs a script in the package's directory, and notes where it was called. */
function pathOf(given: string): string {
  return resolve(process.env['INIT_CWD'] ?? '.', given);
}

function scaleOf(flags: Flags): number {
  const scale = Number(flags.scale ?? 1);
  if (scale > 0 && scale <= 1) return scale;
  throw new Error('--scale takes a number above 0, up to 1.');
}

function countMinutes(given: string | number): number {
  const minutes = Number(given);
  if (minutes > 0 && minutes <= MAX_MINUTES) return minutes;
  throw new Error(`--minutes takes a number above 0, up to ${MAX_MINUTES}.`);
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
