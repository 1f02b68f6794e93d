// Proves that the simulator bites: breaks one rule at a time, and runs seeds until an invariant notices.
import type { Break } from './break.ts';
import { breaks } from './breaks.ts';
import { ledgersHeal } from './invariants/ledgers-heal.ts';
import { nodesFailOnlyForTheirDisks } from './invariants/nodes-fail-only-for-their-disks.ts';
import { progressAfterHealing } from './invariants/progress-after-healing.ts';
import { withBundle } from './runner/bundle.ts';
import { readFlags } from './runner/flags.ts';
import { type Outcome, runSeeds } from './runner/workers.ts';
import { drawPlan } from './simulator/plan.ts';

const DEFAULT_MOST_SEEDS = 2000;
/** Almost any edit can crash or wedge a node, so these show nothing about the rule that was broken. */
const TOO_GENERAL = [undefined, nodesFailOnlyForTheirDisks.name, progressAfterHealing.name, ledgersHeal.name];

const flags = readFlags(
  'Usage: npm run simulate:breaks -- [--only WORDS] [--seed FIRST] [--seeds MOST] [--workers N]',
  { only: { type: 'string' }, seed: { type: 'string' }, seeds: { type: 'string' } },
);
const firstSeed = flags.number('seed', 0) ?? 1;
const mostSeeds = flags.number('seeds', 1) ?? DEFAULT_MOST_SEEDS;
const chosen = breaks.filter(({ name }) => name.includes(flags.text('only') ?? ''));
if (chosen.length === 0) flags.refuse('No break has these words in its name.');

/** The lowest of the seeds whose outcome is wanted. Running stops once there is one. */
async function search(script: string, seeds: readonly number[], isWanted: (outcome: Outcome) => boolean) {
  const found: Outcome[] = [];
  const waiting = [...seeds];
  const isComplete = await runSeeds({
    script,
    workerCount: flags.workerCount,
    nextSeed: () => (found.length === 0 ? waiting.shift() : undefined),
    onOutcome(outcome) {
      if (isWanted(outcome)) found.push(outcome);
    },
  });
  if (!isComplete) throw new Error('Interrupted.');
  return found.sort((a, b) => a.seed - b.seed)[0];
}

async function tryToCatch({ name, substitutions, needs }: Break, unbrokenScript: string): Promise<boolean> {
  const seeds = Array.from({ length: mostSeeds }, (_, index) => firstSeed + index).filter(
    (seed) => needs === undefined || drawPlan(seed)[needs] !== undefined,
  );
  const caught = await withBundle(substitutions, (script) =>
    search(script, seeds, ({ failure }) => !TOO_GENERAL.includes(failure?.invariant)),
  );
  if (caught === undefined) {
    console.log(`| ${name} | NOT CAUGHT in ${mostSeeds} | |`);
    return false;
  }
  const failsAnyway = await search(unbrokenScript, [caught.seed], ({ failure }) => failure !== undefined);
  const verdict = failsAnyway
    ? `NONE: seed ${caught.seed} fails without the break too`
    : caught.failure!.invariant;
  console.log(`| ${name} | ${caught.seed - firstSeed + 1} | ${verdict} |`);
  return failsAnyway === undefined;
}

console.log('| Break | Seeds | Invariant that caught it |\n|---|---|---|');
await withBundle([], async (unbrokenScript) => {
  let caughtCount = 0;
  for (const each of chosen) if (await tryToCatch(each, unbrokenScript)) caughtCount++;
  console.log(`\n${caughtCount} of ${chosen.length} breaks were caught.`);
  process.exitCode = caughtCount === chosen.length ? 0 : 1;
});
