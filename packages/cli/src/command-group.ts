import { OperatorError } from '@lograft/host';
import type { Command } from './command.ts';
import { overviewOf } from './help.ts';
import { nearest } from './nearest.ts';
import { print } from './output.ts';

/** A command that only leads to others, each with its own flags and help. Their names begin with the group's. */
export function commandGroup(name: string, summary: string, members: readonly Command[]): Command {
  const actions = members.map((member) => member.name.slice(name.length + 1));
  return {
    name,
    members,
    actions,
    operand: undefined,
    summary,
    flags: Object.fromEntries(members.flatMap(({ flags }) => Object.entries(flags))),
    examples: [],
    async run([action = '--help', ...rest], interrupts) {
      if (action === '--help' || action === '-h') return print(overviewOf(members, name));
      const chosen = members[actions.indexOf(action)];
      if (chosen !== undefined) return chosen.run(rest, interrupts);
      if (action.startsWith('-'))
        throw new OperatorError(`The command comes before its flags; see lograft ${name} --help.`);
      throw new OperatorError(
        `lograft ${name} has no command ${JSON.stringify(action)}; the nearest is ${nearest(action, actions)}.`,
      );
    },
  };
}
