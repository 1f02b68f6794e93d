/** How a command's declaration becomes its parser and its help. */
import { OperatorError } from '@lograft/host';
import { closest } from 'fastest-levenshtein';
import yargs, { type Arguments, type Argv, type InferredOptionTypes, type Options } from 'yargs';
import type { Interrupts } from './interrupts.ts';
import { print } from './output.ts';

export interface Command {
  readonly name: string;
  readonly operand: string | undefined;
  readonly summary: string;
  run(args: readonly string[], interrupts: Interrupts): Promise<void>;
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

export function command<Declared extends Record<string, Options>>(declared: Declaration<Declared>): Command {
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
