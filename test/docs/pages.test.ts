// Every other page that has commands or programs. It is in the interop project, which keeps `npm test` short.
import { expect, test } from 'vitest';
import { followPage } from './follow.ts';
import { filesIn, pages, stepsOf } from './page.ts';

const FOLLOWED_ELSEWHERE = ['README.md', 'docs/tour.md', 'docs/operations.md'];
const others = pages().filter((path) => !FOLLOWED_ELSEWHERE.includes(path));

test.for(others.filter((path) => stepsOf(path).length > 0))('%s prints what it shows', (path) =>
  followPage(path, { withCluster: path !== 'docs/security.md' }),
);

test('the page of the examples runs each of them', () => {
  const commands = stepsOf('examples/README.md').flatMap(
    ({ script }) => script.match(/examples\/\S+/g) ?? [],
  );
  expect(commands).toEqual(expect.arrayContaining(filesIn('examples', /\.c?js$/)));
});
