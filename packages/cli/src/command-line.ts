/** Every command and its flags. A command's own code is loaded only when it runs. */
import { OperatorError } from '@lograft/host';
import { closest } from 'fastest-levenshtein';
import yargs, { type Arguments, type Argv, type InferredOptionTypes, type Options } from 'yargs';
import { consumeFlags } from './consume/flags.ts';
import { devFlags } from './dev/flags.ts';
import { dumpLogFlags } from './dump-log/flags.ts';
import { type Interrupts, unless } from './interrupts.ts';
import { print } from './output.ts';
import { produceFlags } from './produce/flags.ts';
import { serverFlags } from './server/flags.ts';
import { topicsFlags } from './topics/flags.ts';
import { readVersion } from './version.ts';

interface Command {
  readonly name: string;
  readonly operand: string | undefined;
  readonly summary: string;
  run(args: readonly string[], interrupts: Interrupts): Promise<void>;
}

const COMMANDS: readonly Command[] = [
  command({
    name: 'dev',
    summary: 'Run a whole cluster in this process',
    flags: devFlags,
    examples: ['--brokers 1 --port 19092', '--reset'],
    run: async (flags, interrupts) => (await import('./dev/dev.ts')).dev(flags, interrupts),
  }),
  command({
    name: 'server',
    operand: 'FILE',
    summary: 'Run one node, from a settings file',
    flags: serverFlags,
    examples: ['config/server.properties --override log.dirs=/var/lib/lograft'],
    run: async (flags, interrupts, file) =>
      (await import('./server/server.ts')).server(file, flags, interrupts),
  }),
  command({
    name: 'topics',
    summary: 'Create, describe, list or delete topics',
    flags: topicsFlags,
    examples: [
      '--create --topic orders --partitions 3 --replication-factor 3',
      '--describe --topic orders --replicas',
    ],
    run: async (flags, { first }) => unless(first, (await import('./topics/topics.ts')).topics(flags)),
  }),
  command({
    name: 'produce',
    summary: 'Send each line of the standard input as a record',
    flags: produceFlags,
    examples: ['--topic orders --reader-property parse.key=true --reader-property key.separator=:'],
    run: async (flags, interrupts) => (await import('./produce/produce.ts')).produce(flags, interrupts),
  }),
  command({
    name: 'consume',
    summary: "Print a topic's records",
    flags: consumeFlags,
    examples: ['--topic orders --from-beginning --formatter-property print.key=true'],
    run: async (flags, interrupts) => (await import('./consume/consume.ts')).consume(flags, interrupts),
  }),
  command({
    name: 'dump-log',
    summary: 'Print and check segment files',
    flags: dumpLogFlags,
    examples: ['--files data/0/orders-0/00000000000000000000.log --print-data-log'],
    run: async (flags, { first }) => unless(first, (await import('./dump-log/dump-log.ts')).dumpLog(flags)),
  }),
];

export async function runCommandLine(args: readonly string[], interrupts: Interrupts): Promise<void> {
  const [name, ...rest] = args;
  if (name === '--version') return print(`${readVersion()}\n`);
  if (name === 'help' && rest.length > 0) return runCommandLine([...rest, '--help'], interrupts);
  if (name === undefined || ['help', '--help', '-h'].includes(name)) return printOverview();
  const chosen = COMMANDS.find((each) => each.name === name);
  if (chosen !== undefined) return chosen.run(rest, interrupts);
  const nearest = closest(
    name,
    COMMANDS.map((each) => each.name),
  );
  throw new OperatorError(`lograft has no command ${JSON.stringify(name)}; the nearest is ${nearest}.`);
}

function printOverview(): Promise<void> {
  const lines = COMMANDS.map(
    ({ name, operand = '', summary }) => `  ${`${name} ${operand}`.padEnd(14)}${summary}`,
  );
  return print(
    `Usage: lograft COMMAND [flags]\n\n${lines.join('\n')}\n\nlograft COMMAND --help lists its flags.\n`,
  );
}

interface Declaration<Declared extends Record<string, Options>> {
  readonly name: string;
  /** The name of the one argument that is no flag, if the command has one. */
  readonly operand?: string;
  readonly summary: string;
  readonly flags: Declared;
  readonly examples: readonly string[];
  run(flags: InferredOptionTypes<Declared>, interrupts: Interrupts, operand: string): Promise<void>;
}

function command<Declared extends Record<string, Options>>(declared: Declaration<Declared>): Command {
  const { name, operand, summary, flags } = declared;
  return {
    name,
    operand,
    summary,
    async run(args, interrupts) {
      const parser = newParser(args).options(flags);
      if (args.includes('--help') || args.includes('-h')) {
        parser.usage(
          `Usage: lograft ${operand === undefined ? name : `${name} ${operand}`} [flags]\n\n${summary}.`,
        );
        for (const example of declared.examples) parser.example(`lograft ${name} ${example}`, '');
        return print(`${await parser.wrap(Math.min(100, process.stdout.columns || 100)).getHelp()}\n`);
      }
      const given: Arguments = parser.parseSync();
      checkFlagNames(name, Object.keys(given), flags);
      const [first, second] = given._.map(String);
      const stray = operand === undefined ? first : second;
      if (stray !== undefined)
        throw new OperatorError(`lograft ${name} did not expect ${JSON.stringify(stray)}.`);
      if (operand !== undefined && first === undefined)
        throw new OperatorError(`lograft ${name} needs a ${operand}.`);
      return declared.run(given as Arguments & InferredOptionTypes<Declared>, interrupts, first ?? '');
    },
  };
}

function newParser(args: readonly string[]): Argv {
  return yargs(args)
    .help(false)
    .version(false)
    .detectLocale(false)
    .parserConfiguration({
      // A flag has the one spelling that its help shows.
      'boolean-negation': false,
      'camel-case-expansion': false,
      'dot-notation': false,
      'short-option-groups': false,
      'parse-numbers': false,
      'parse-positional-numbers': false,
    })
    .updateStrings({ 'Not enough arguments following: %s': '--%s needs a value.' })
    .fail((message) => {
      throw new OperatorError(message);
    });
}

function checkFlagNames(commandName: string, given: readonly string[], flags: Record<string, Options>): void {
  const known = Object.entries(flags).flatMap(([name, { alias = [] }]) => [name, alias].flat());
  const unknown = given.find((name) => name !== '_' && name !== '$0' && !known.includes(name));
  if (unknown === undefined) return;
  throw new OperatorError(
    `lograft ${commandName} has no flag --${unknown}; the nearest is --${closest(unknown, known)}.`,
  );
}
