import { expect, test } from 'vitest';
import { COMMANDS } from './commands.ts';

test('api/commands.txt has every command and flag', async () => {
  const sections = COMMANDS.flatMap((each) => each.members ?? each).map(
    ({ name, actions, operand, flags }) => {
      const lines = Object.entries(flags).map(
        ([flag, { alias = [], type, completions, default: preset }]) => {
          const names = [flag, alias].flat().map((each) => `--${each}`);
          const value = type === 'boolean' ? '' : ` ${completions?.join('|') ?? 'VALUE'}`;
          return `  ${names.join(', ')}${value}${preset === undefined ? '' : ` = ${preset}`}\n`;
        },
      );
      const usage = ['lograft', name, actions?.join('|'), operand].filter(Boolean).join(' ');
      return `${usage}\n${lines.sort().join('')}`;
    },
  );
  await expect(sections.join('\n')).toMatchFileSnapshot('../../../api/commands.txt');
});
