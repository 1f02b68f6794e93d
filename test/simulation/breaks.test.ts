import { expect, test } from 'vitest';
import { breaks } from './breaks.ts';
import { substitute } from './runner/bundle.ts';

test.for(breaks)('the break still applies: $name', ({ substitutions }) => {
  expect(substitute(substitutions).size).toBeGreaterThan(0);
});

test('a substitution that matches nothing, or more than one place, is refused', () => {
  const file = 'packages/host/src/clock.ts';
  expect(() => substitute([{ file, from: 'no such text', to: '' }])).toThrow('0 times');
  expect(() => substitute([{ file, from: 'export function', to: '' }])).toThrow('2 times');
});
