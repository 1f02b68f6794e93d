// npm run test:rounds -- [--rounds N] [--idle]
import { parseArgs } from 'node:util';
import { underStress } from '../../support/stress.ts';
import { growthIn, soak, tabulate } from './soak.ts';

const [MIN_ROUNDS, MAX_ROUNDS] = [20, 5000];

try {
  const { values: flags } = parseArgs({
    options: { rounds: { type: 'string', default: '500' }, idle: { type: 'boolean' } },
  });
  const rounds = Number(flags.rounds);
  if (!Number.isInteger(rounds) || rounds < MIN_ROUNDS || rounds > MAX_ROUNDS)
    throw new Error(`--rounds takes a whole number from ${MIN_ROUNDS} to ${MAX_ROUNDS}.`);
  console.log(`Running ${rounds} rounds${flags.idle ? '' : ', with every core kept busy'}.`);
  const samples = await (flags.idle ? soak(rounds) : underStress('cpu', () => soak(rounds)));
  console.table(tabulate(samples));
  const growth = growthIn(samples);
  if (growth.length > 0) throw new Error(['No round failed, but these grew:', ...growth].join('\n  '));
  console.log('No round failed, and nothing grew in the second half.');
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  process.exitCode = 1;
}
