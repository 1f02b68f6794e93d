/** How a command's declaration becomes its parser. */
import { OperatorError } from '@lograft/host';
import yargs, { type Arguments, type Argv, type InferredOptionTypes, type Options } from 'yargs';
import { helpOf } from './help.ts';
import type { Interrupts } from './interrupts.ts';
import { nearest } from './nearest.ts';
import { print } from './output.ts';

export interface FlagDeclaration extends Options {
  /** The values for a shell to offer. */
  readonly completions?: readonly string[];
}

export interface Command {
  readonly name: string;
  /** If it is a group of commands. */
  readonly members?: readonly Command[];
  readonly actions: readonly string[] | undefined;
  readonly operand: string | undefined;
  readonly summary: string;
  readonly flags: Readonly<Record<string, FlagDeclaration>>;
  readonly examples: readonly string[];
  run(args: readonly string[], interrupts: Interrupts): Promise<void>;
}

interface Declaration<Declared extends Record<string, Options>> {
  readonly name: string;
  /** The words of which one must follow the command's name. */
  readonly actions?: readonly string[];
  /** The name of the one other argument that is no flag, if the command has one. In brackets, it may be left out. */
  readonly operand?: string;
  readonly summary: string;
  readonly flags: Declared;
  readonly examples: readonly string[];
  run(
    flags: InferredOptionTypes<Declared>,
    interrupts: Interrupts,
    operand: string,
    action: string,
  ): Promise<void>;
}

export function command<Declared extends Record<string, Options>>(declared: Declaration<Declared>): Command {
  const { name, actions, operand, summary, flags, examples } = declared;
  return {
    name,
    actions,
    operand,
    summary,
    flags,
    examples,
    async run(args, interrupts) {
      if (args.includes('--help') || args.includes('-h')) return print(helpOf(this));
      const given: Arguments = newParser(args).options(flags).parseSync();
      checkFlagNames(name, Object.keys(given), flags);
      checkSwitches(args, flags);
      const words = given._.map(String);
      const action = actions === undefined ? '' : checkAction(name, actions, words.shift());
      const [first, second] = words;
      const stray = operand === undefined ? first : second;
      if (stray !== undefined)
        throw new OperatorError(`lograft ${name} did not expect ${JSON.stringify(stray)}.`);
      if (operand !== undefined && !operand.startsWith('[') && first === undefined)
        throw new OperatorError(`lograft ${name} needs ${operand === 'ID' ? 'an' : 'a'} ${operand}.`);
      return declared.run(
        given as Arguments & InferredOptionTypes<Declared>,
        interrupts,
        first ?? '',
        action,
      );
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

function checkAction(commandName: string, actions: readonly string[], given: string | undefined): string {
  if (given !== undefined && actions.includes(given)) return given;
  const instead = given === undefined ? '' : `, not ${JSON.stringify(given)}`;
  throw new OperatorError(`lograft ${commandName} needs one of ${actions.join(', ')}${instead}.`);
}

function checkFlagNames(commandName: string, given: readonly string[], flags: Record<string, Options>): void {
  const known = Object.entries(flags).flatMap(([name, { alias = [] }]) => [name, alias].flat());
  const unknown = given.find((name) => name !== '_' && name !== '$0' && !known.includes(name));
  if (unknown === undefined) return;
  throw new OperatorError(
    `lograft ${commandName} has no flag --${unknown}; the nearest is --${nearest(unknown, [...known, 'help'])}.`,
  );
}

/** yargs would take `--reset=yes` as false. */
function checkSwitches(args: readonly string[], flags: Record<string, Options>): void {
  for (const arg of args) {
    const [, name = ''] = /^--([^=]+)=(?!(?:true|false)$)/.exec(arg) ?? [];
    if (flags[name]?.type === 'boolean') throw new OperatorError(`--${name} takes no value.`);
  }
}
