import fc from 'fast-check';
import { expect, test } from 'vitest';
import { href, parseRoute } from './route.ts';

const throughBrowser = (link: string) => parseRoute(new URL(link, 'http://localhost/').hash);

test('any name survives in an address', () => {
  const name = fc.oneof(
    fc.constantFrom('', '.', '..', 'a/b', '%2F', '?#&=+ '),
    fc.string({ unit: 'binary' }),
  );
  fc.assert(
    fc.property(name, name, (group, text) => {
      const route = throughBrowser(href(['groups', group], { text, absent: undefined }));
      expect(route).toEqual({ path: ['groups', group], query: { text } });
    }),
  );
});

test.each([
  ['', []],
  ['#/', []],
  ['#/groups/100%', ['groups', '100%']],
])('the typed address "%s" has a route', (link, path) => {
  expect(throughBrowser(link).path).toEqual(path);
});
