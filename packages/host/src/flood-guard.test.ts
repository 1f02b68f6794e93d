import { expect, test } from 'vitest';
import { guardAgainstFlood } from './flood-guard.ts';
import { silentLogger } from './logger.ts';

function guarded() {
  const lines: string[] = [];
  const logger = { ...silentLogger, warn: (_fields, message) => void lines.push(message) };
  const clock = { after: () => ({ cancel() {} }) } as never;
  return { lines, ...guardAgainstFlood({ clock, logger }, { burst: 2, windowMs: 1000 }) };
}

test('a flood of one cause is summed up, and hides no other', () => {
  const { lines, warn, close } = guarded();
  for (let port = 1; port <= 100; port++) warn({}, `[::a]:${port} is "${'x'.repeat(port % 2)}"`);
  warn({}, 'another cause');
  close();
  expect(lines).toEqual([
    '[::a]:1 is "x"',
    '[::a]:2 is ""',
    'another cause',
    '98 more like this were not logged: [::a]:100 is ""',
  ]);
});

test('lines that all differ are bounded too', () => {
  const { lines, warn } = guarded();
  for (let length = 1; length <= 1000; length++) warn({}, 'x'.repeat(length));
  expect(lines).toHaveLength(64 + 2);
});
