import { OperatorError } from '@lograft/host';
import { closest } from 'fastest-levenshtein';
import { COMMANDS } from './commands.ts';
import type { Interrupts } from './interrupts.ts';
import { print } from './output.ts';
import { readVersion } from './version.ts';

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
