import type { Options } from 'yargs';

const MAX_WIDTH = 100;

interface Described {
  readonly name: string;
  readonly members?: readonly Described[];
  readonly actions: readonly string[] | undefined;
  readonly operand: string | undefined;
  readonly summary: string;
  readonly flags: Readonly<Record<string, Options>>;
  readonly examples: readonly string[];
}

export function overviewOf(commands: readonly Described[], groupName?: string): string {
  const rows = commands.map((command) => [synopsis(command), command.summary] as const);
  const usage = groupName === undefined ? 'lograft COMMAND' : `lograft ${groupName} COMMAND`;
  return `Usage: ${usage} [flags]\n\n${columns(rows)}\n${usage} --help gives its flags and some examples.\n`;
}

export function helpOf(command: Described): string {
  const rows = Object.entries(command.flags).map(([name, flag]) => {
    const names = [name, flag.alias ?? []].flat().map((each) => `--${each}`);
    const fallback: unknown = flag.defaultDescription ?? flag.default;
    const note = typeof fallback === 'string' ? ` (default: ${fallback})` : '';
    return [names.join(', ') + (flag.type === 'boolean' ? '' : ' …'), `${flag.describe}${note}`] as const;
  });
  // An example stays on one line, to be copied.
  const examples = command.examples.map((example) => `  lograft ${command.name} ${example}\n`);
  return [
    `Usage: lograft ${synopsis(command)}${rows.length > 0 ? ' [flags]' : ''}\n`,
    `${command.summary}.\n`,
    ...(rows.length > 0 ? [`Flags:\n${columns(rows)}`] : []),
    `Examples:\n${examples.join('')}`,
  ].join('\n');
}

function synopsis({ name, members, actions, operand }: Described): string {
  if (members !== undefined) return `${name} COMMAND`;
  return [name, actions?.join('|'), operand].filter((part) => part !== undefined).join(' ');
}

/** The right column is wrapped to the terminal. */
function columns(rows: readonly (readonly [string, string])[]): string {
  const indent = Math.max(...rows.map(([left]) => left.length)) + 4;
  const room = Math.max(30, Math.min(MAX_WIDTH, process.stdout.columns || MAX_WIDTH) - indent);
  const pieces = new RegExp(`\\S.{0,${room - 1}}(?= |$)|\\S+`, 'g');
  return rows
    .map(
      ([left, right]) =>
        `${`  ${left}`.padEnd(indent)}${right.match(pieces)?.join(`\n${' '.repeat(indent)}`)}\n`,
    )
    .join('');
}
