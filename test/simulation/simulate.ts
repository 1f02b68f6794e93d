// Runs seeds until enough have passed, or time is up. One seed alone is a replay, and prints its whole trace.
import { spawnSync } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { withBundle } from './runner/bundle.ts';
import { readFlags } from './runner/flags.ts';
import { shortcomings, summarize } from './runner/summary.ts';
import { type Outcome, runSeeds, type TimedResult } from './runner/workers.ts';

const DEFAULT_SEEDS = 100;
/** A run this long, by either measure, also fails if it missed a rare path or did too little. */
const LONG_RUN = { seeds: 3000, minutes: 20 };
const MAX_FAILURES = 20;
const LINES_IN_A_FAILURE = 40;
const PROGRESS_INTERVAL_MS = 60_000;

const flags = readFlags(
  'Usage: npm run simulate -- [--seed FIRST] [--seeds COUNT] [--minutes M] [--workers N]',
  {
    seed: { type: 'string' },
    seeds: { type: 'string' },
    minutes: { type: 'string' },
  },
);
const givenSeed = flags.number('seed', 0);
const minutes = flags.number('minutes', 1);
const firstSeed = givenSeed ?? randomInt(1e9);
const seedCount =
  flags.number('seeds', 1) ?? (minutes ? Infinity : givenSeed === undefined ? DEFAULT_SEEDS : 1);
const isReplay = seedCount === 1;

const passed: TimedResult[] = [];
const startedMs = performance.now();
const elapsedMs = () => performance.now() - startedMs;
let startedCount = 0;
let failedCount = 0;

function nextSeed(): number | undefined {
  const isOver = startedCount >= seedCount || elapsedMs() >= (minutes ?? Infinity) * 60_000;
  return isOver || failedCount >= MAX_FAILURES ? undefined : firstSeed + startedCount++;
}

function onOutcome(outcome: Outcome): void {
  const { seed, failure, trace } = outcome;
  if (isReplay && 'traceHash' in outcome) console.log(`${trace}\nTrace hash: ${outcome.traceHash}`);
  if (failure === undefined) return void passed.push(outcome as TimedResult);
  if (++failedCount === 1 && !isReplay)
    console.log(trace?.split('\n').slice(-LINES_IN_A_FAILURE).join('\n') ?? '');
  const what = failure.invariant === undefined ? 'could not be run' : `broke "${failure.invariant}"`;
  console.log(`Seed ${seed} ${what}: ${failure.detail}\n  Replay: npm run simulate -- --seed ${seed}`);
}

function progress(): string {
  const rate = ((passed.length + failedCount) / (elapsedMs() / 1000)).toFixed(1);
  return `${passed.length} passed and ${failedCount} failed in ${Math.round(elapsedMs() / 1000)} s (${rate} seeds a second)`;
}

const commit = spawnSync('git', ['describe', '--always', '--dirty'], { encoding: 'utf8' }).stdout?.trim();
console.log(
  `Simulating from seed ${firstSeed}, at commit ${commit || 'unknown'}, on Node ${process.version}`,
);
const ticker = setInterval(() => console.log(progress()), PROGRESS_INTERVAL_MS);
const isComplete = await withBundle([], (script) =>
  runSeeds({ script, workerCount: flags.workerCount, wantsTrace: isReplay, nextSeed, onOutcome }),
);
clearInterval(ticker);

const isLong = startedCount >= LONG_RUN.seeds || elapsedMs() >= LONG_RUN.minutes * 60_000;
const lacking = isLong ? shortcomings(passed) : [];
if (isLong && startedCount < LONG_RUN.seeds)
  lacking.push(`A long run covers at least ${LONG_RUN.seeds} seeds.`);
if (passed.length > 0) console.log(summarize(passed));
console.log([...lacking, `Seeds ${firstSeed} to ${firstSeed + startedCount - 1}: ${progress()}`].join('\n'));
process.exitCode = failedCount > 0 || lacking.length > 0 || !isComplete ? 1 : 0;
