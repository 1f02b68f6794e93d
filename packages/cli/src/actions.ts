import { OperatorError } from '@lograft/host';
import { exclude } from './flags.ts';

/** The one of `names` that is given. `subject` reads like `lograft topics`. */
export function exactlyOne<Given extends object, Name extends keyof Given & string>(
  subject: string,
  flags: Given,
  names: readonly Name[],
): Name {
  const [name, another] = names.filter((each) => flags[each] !== undefined && flags[each] !== false);
  if (name !== undefined && another === undefined) return name;
  const all = names.map((each) => `--${each}`);
  throw new OperatorError(
    `${subject} needs exactly one of ${all.slice(0, -1).join(', ')} and ${all.at(-1)}.`,
  );
}

/** The one thing that the flags ask for. A flag that `flagsOf` lists is refused with the actions that do not list it. */
export function chooseAction<Given extends object, Action extends keyof Given & string>(
  subject: string,
  flags: Given,
  flagsOf: Readonly<Record<Action, readonly (keyof Given & string)[]>>,
): Action {
  const actions = Object.keys(flagsOf) as Action[];
  const action = exactlyOne(subject, flags, actions);
  exclude(
    flags,
    action,
    actions.flatMap((each) => flagsOf[each]).filter((name) => !flagsOf[action].includes(name)),
  );
  return action;
}
