import { expect, test } from 'vitest';
import { compilePattern } from './pattern.ts';

test.for([
  ['(^orders\\..*)|(^log-\\d{4}(-\\d{2}){2})', 'log-2024-01-31', 'log-2024-01'],
  ['(?i)\\pL+\\Q.v1\\E', 'Orders.V1', 'orders-v1'],
  ['(a+)+', 'a'.repeat(249), `${'a'.repeat(248)}b`],
  [Array.from({ length: 400 }, (_, index) => `t${index}-\\d{1,3}`).join('|'), 't399-12', 't400-12'],
] as const)('pattern %# matches whole names', ([text, match, miss]) => {
  const pattern = compilePattern(text);
  expect(pattern.ok && [pattern.matches(match), pattern.matches(miss)]).toEqual([true, false]);
});

test.for([
  ['(?=a)', 'unsupported Perl syntax'],
  ['(a)\\1', 'invalid escape sequence'],
  ['a'.repeat(8193), 'longer than 8192 bytes'],
  ['[a-z]{1000}'.repeat(11), 'too many'],
  // These end in a mistake, which the compiler would report if they reached it.
  [`${'a{1000}'.repeat(1000)}(`, 'too many'],
  [`(${'a'.repeat(500)})\\Q\\E{1,1000}(`, 'too many'],
  [`(?i)${'[a-\\x{ffff}]'.repeat(100)}(`, 'too many'],
] as const)('pattern %# is refused', ([text, why]) => {
  expect(compilePattern(text)).toEqual({
    ok: false,
    error: 'INVALID_REGULAR_EXPRESSION',
    message: expect.stringContaining(why),
  });
});
