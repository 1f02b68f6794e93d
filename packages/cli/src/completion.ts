/** Scripts that let a shell complete commands and flags. They hold the names, so a Tab never waits for Node to start. */
import { OperatorError } from '@lograft/host';
import type { Command, FlagDeclaration } from './command.ts';

interface Flag extends FlagDeclaration {
  readonly name: string;
}

function flagsOf({ flags }: Command): Flag[] {
  return [
    ...Object.entries(flags).flatMap(([name, flag]) =>
      [name, flag.alias ?? []].flat().map((each) => ({ ...flag, name: each })),
    ),
    { name: 'help', type: 'boolean', describe: 'Show the flags and some examples' },
  ];
}

/** Two `case` statements, which bash and zsh read alike. */
function cases(commands: readonly Command[], offer: (words: readonly string[]) => string): string {
  const values = commands.flatMap((command) =>
    flagsOf(command).flatMap(({ name, completions }) =>
      completions === undefined ? [] : [`    '${command.name} --${name}') ${offer(completions)}; return ;;`],
    ),
  );
  const actions = commands.flatMap(({ name, actions: words }) =>
    words === undefined ? [] : [`    '${name} ${name}') ${offer(words)}; return ;;`],
  );
  const flags = commands.map(
    (command) =>
      `    '${command.name} -'*) ${offer(flagsOf(command).map(({ name }) => `--${name}`))}; return ;;`,
  );
  return `  case "$command $previous" in
${[...actions, ...values].join('\n')}
  esac
  case "$command $word" in
${flags.join('\n')}
  esac`;
}

function bash(commands: readonly Command[]): string {
  const offer = (words: readonly string[]): string =>
    `COMPREPLY=($(compgen -W '${words.join(' ')}' -- "$word"))`;
  return `_lograft() {
  local command=\${COMP_WORDS[1]} word=\${COMP_WORDS[COMP_CWORD]} previous=\${COMP_WORDS[COMP_CWORD-1]}
  if ((COMP_CWORD == 1)); then ${offer(commands.map(({ name }) => name))}; return; fi
${cases(commands, offer)}
}
complete -o default -F _lograft lograft
`;
}

function zsh(commands: readonly Command[]): string {
  const offer = (words: readonly string[]): string => `compadd -- ${words.join(' ')}`;
  return `_lograft() {
  local command=$words[2] word=$words[CURRENT] previous=$words[CURRENT-1]
  if ((CURRENT == 2)); then ${offer(commands.map(({ name }) => name))}; return; fi
${cases(commands, offer)}
  _files
}
(($+functions[compdef])) || { autoload -U compinit && compinit; }
compdef _lograft lograft
`;
}

function fish(commands: readonly Command[]): string {
  const quoted = (text = ''): string => `'${text.replaceAll(/['\\]/g, '\\$&')}'`;
  const lines = commands.flatMap((command) => [
    `-n __fish_use_subcommand -f -a ${command.name} -d ${quoted(command.summary)}`,
    ...(command.actions ?? []).map(
      (action) => `-n '__fish_seen_subcommand_from ${command.name}' -f -a ${action}`,
    ),
    ...flagsOf(command).map(({ name, type, completions, describe }) => {
      const value = completions ? ` -x -a '${completions.join(' ')}'` : type === 'boolean' ? '' : ' -r';
      return `-n '__fish_seen_subcommand_from ${command.name}' -l ${name}${value} -d ${quoted(describe)}`;
    }),
  ]);
  return lines.map((line) => `complete -c lograft ${line}\n`).join('');
}

export function completionScript(shell: string, commands: readonly Command[]): string {
  const write = new Map(Object.entries({ bash, zsh, fish })).get(shell);
  if (write !== undefined) return write(commands);
  throw new OperatorError(`lograft completion takes bash, zsh or fish, not ${JSON.stringify(shell)}.`);
}
