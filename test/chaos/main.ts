// The fault run on real processes. However this process ends, the test support's reaper ends those that it
// started and removes their data.
import { join } from 'node:path';
import { REPOSITORY_ROOT, STORAGE_MODES } from '../support/index.ts';
import { underStress } from '../support/stress.ts';
import { parseOptions, USAGE } from './options.ts';
import { runChaos, type Verdict } from './run.ts';
import { drawEpisodes } from './schedule.ts';

const PROBLEMS_SHOWN = 8;

async function main(): Promise<void> {
  const options = parseOptions(process.argv.slice(2));
  if (options === undefined) return console.log(USAGE);
  const { seed, faults, load, storage, acks, secure } = options;
  const modes = storage === 'both' ? STORAGE_MODES : [storage];
  const flags = Object.entries(options).flatMap(([flag, value]) => {
    if (value === undefined || value === false) return [];
    return value === true ? `--${flag}` : `--${flag} ${value}`;
  });
  console.log(`For the same faults again: npm run chaos -- ${flags.join(' ')}`);

  const evidenceDirectory = join(REPOSITORY_ROOT, '.cache', 'chaos', `seed-${seed}`);
  // The time of day, which the nodes' logs have too.
  const say = (line: string): void => console.log(`${new Date().toISOString().slice(11, -1)} ${line}`);
  const run = (): Promise<Verdict> =>
    runChaos({ episodes: drawEpisodes(seed, faults), modes, acks, secure, evidenceDirectory, say });
  const { counts, checks } = await (load === undefined ? run() : underStress(load, run));

  const figures = Object.entries(counts).map(([name, count]) => `${name} ${count}`);
  console.log(`\nIn ${process.uptime().toFixed(0)} s: ${figures.join(', ')}\n`);
  for (const [name, problems] of Object.entries(checks)) {
    console.log(`${problems.length === 0 ? 'ok  ' : 'FAIL'} ${name}`);
    for (const problem of problems.slice(0, PROBLEMS_SHOWN)) console.log(`       ${problem}`);
    if (problems.length > PROBLEMS_SHOWN) console.log(`       and ${problems.length - PROBLEMS_SHOWN} more`);
  }
  const failed = Object.values(checks).filter((problems) => problems.length > 0).length;
  if (failed > 0) console.log(`\nThe history and the nodes' logs are in ${evidenceDirectory}`);
  console.log(`\n${Object.keys(checks).length - failed} passed, ${failed} failed`);
  process.exitCode = failed === 0 ? 0 : 1;
}

try {
  await main();
} catch (error) {
  for (let cause: unknown = error; cause instanceof Error; cause = cause.cause) console.error(cause.message);
  process.exitCode = 1;
}
