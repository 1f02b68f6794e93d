import { OperatorError } from '@lograft/host';
import { COMMANDS } from './commands.ts';
import { overviewOf } from './help.ts';
import type { Interrupts } from './interrupts.ts';
import { nearest } from './nearest.ts';
import { print } from './output.ts';
import { readVersion } from './version.ts';

export async function runCommandLine(args: readonly string[], interrupts: Interrupts): Promise<void> {
  const [name, ...rest] = args;
  if (name === '--version') return print(`${readVersion()}\n`);
  if (name === 'help' && rest.length > 0) return runCommandLine([...rest, '--help'], interrupts);
  if (name === undefined || ['help', '--help', '-h'].includes(name)) return print(overviewOf(COMMANDS));
  const chosen = COMMANDS.find((each) => each.name === name);
  if (chosen !== undefined) return chosen.run(rest, interrupts);
  if (name.startsWith('-'))
    throw new OperatorError('The command comes before its flags; see lograft --help.');
  const meant = nearest(
    name,
    COMMANDS.map((each) => each.name),
  );
  throw new OperatorError(`lograft has no command ${JSON.stringify(name)}; the nearest is ${meant}.`);
}
