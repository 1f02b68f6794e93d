import { randomInt } from 'node:crypto';
import { parseArgs } from 'node:util';
import { STORAGE_MODES, type StorageMode } from '../support/index.ts';
import { type Stress, STRESSES } from '../support/stress.ts';

/** The whole history must fit in one string. */
const MAX_FAULTS = 1000;
const MAX_SEED = 2 ** 32 - 1;

export const USAGE = `Usage: npm run chaos -- [flags]

  --faults N        How many faults to inflict (default 200, about fifteen minutes)
  --seed N          Draws the faults and the waits between them (default: a random one)
  --load cpu|disk   Keep every core busy, or the disk saturated, meanwhile
  --storage MODE    The topics' storage: isr, ledger or both (default)
  --secure          TLS, SCRAM and ACLs on every listener, between nodes too
  --acks all|1      With 1, a run on isr should fail: it holds every acknowledgement to the promise of all

It needs Go, to build its client, and a system that has SIGSTOP.`;

interface Options {
  readonly faults: number;
  readonly seed: number;
  readonly load: Stress | undefined;
  readonly storage: StorageMode | 'both';
  readonly acks: 'all' | '1';
  readonly secure: boolean;
}

/** Undefined asks for the usage. A bad flag throws one sentence. */
export function parseOptions(args: string[]): Options | undefined {
  const { values: flags } = parseArgs({
    args,
    options: {
      help: { type: 'boolean', short: 'h' },
      faults: { type: 'string', default: '200' },
      seed: { type: 'string', default: String(randomInt(MAX_SEED)) },
      load: { type: 'string' },
      storage: { type: 'string', default: 'both' },
      acks: { type: 'string', default: 'all' },
      secure: { type: 'boolean', default: false },
    },
  });
  if (flags.help) return undefined;
  return {
    faults: wholeNumber('faults', flags.faults, 1, MAX_FAULTS),
    seed: wholeNumber('seed', flags.seed, 0, MAX_SEED),
    load: flags.load === undefined ? undefined : oneOf('load', flags.load, STRESSES),
    storage: oneOf('storage', flags.storage, [...STORAGE_MODES, 'both'] as const),
    acks: oneOf('acks', flags.acks, ['all', '1'] as const),
    secure: flags.secure,
  };
}

function wholeNumber(flag: string, given: string, min: number, max: number): number {
  if (/^\d+$/.test(given) && Number(given) >= min && Number(given) <= max) return Number(given);
  throw new Error(`--${flag} takes a whole number from ${min} to ${max}.`);
}

function oneOf<Choice extends string>(flag: string, given: string, choices: readonly Choice[]): Choice {
  const choice = choices.find((each) => each === given);
  if (choice === undefined) throw new Error(`--${flag} takes ${choices.join(' or ')}.`);
  return choice;
}
