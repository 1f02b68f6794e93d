import { expect, test } from 'vitest';
import { size } from './size.ts';

test.each([
  [0, '0 B'],
  [999, '999 B'],
  [1000, '1.0 kB'],
  [999_949, '999.9 kB'],
  [999_999, '1.0 MB'],
  [1.54e9, '1.5 GB'],
])('%i bytes show as %s', (bytes, shown) => expect(size(bytes)).toBe(shown));
