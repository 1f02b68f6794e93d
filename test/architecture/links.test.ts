import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { REPOSITORY_ROOT } from '../support/cache.ts';

const prose = (path: string) => readFileSync(path, 'utf8').replaceAll(/^```[^]*?^```$/gm, '');

/** As GitHub makes them. */
function anchorsOf(path: string): string[] {
  return [...prose(path).matchAll(/^#+ (.*)$/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replaceAll(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );
}

function leadsSomewhere(from: string, link: string): boolean {
  const [file, anchor] = link.split('#');
  const target = file ? join(dirname(from), file) : from;
  return existsSync(target) && (anchor === undefined || anchorsOf(target).includes(anchor));
}

test('every link between the pages leads to a file, and to a heading in it', () => {
  const listed = execFileSync('git', ['ls-files', '*.md'], { cwd: REPOSITORY_ROOT, encoding: 'utf8' });
  const links = listed
    .trim()
    .split('\n')
    .flatMap((page) =>
      [...prose(join(REPOSITORY_ROOT, page)).matchAll(/\]\((?!https?:)([^)]+)\)/g)].map(([, link]) => [
        page,
        link,
      ]),
    );
  expect(links.length).toBeGreaterThan(100);
  expect(links.filter(([page, link]) => !leadsSomewhere(join(REPOSITORY_ROOT, page), link))).toEqual([]);
});
