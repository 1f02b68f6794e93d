import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { CATALOGUE } from './scraper.ts';

const inRepository = (path: string): string => fileURLToPath(new URL(`../../../../${path}`, import.meta.url));
const PAGE = inRepository('docs/monitoring.md');
const page = readFileSync(PAGE, 'utf8');
const rules = readFileSync(inRepository('config/prometheus-alerts.yml'), 'utf8');
const ALERT = /- alert: (\w+)\n(?:.*\n)+?(?: +for: (\w+)\n)? +labels: \{ severity: (\w+) \}/g;

const code = (text: string): string => `\`${text}\``;

test('docs/monitoring.md has every metric as it is declared, and -u rewrites its tables', async () => {
  let wanted = page;
  for (const [heading, metrics] of Object.entries(CATALOGUE)) {
    const rows = metrics.map(
      ({ name, type, labels, help }) =>
        `| ${code(name)} | ${type} | ${labels.map(code).join(', ')} | ${help} |\n`,
    );
    const table = new RegExp(`(^### ${heading}\n[^|#]*)(?:\\|.*\n)+`, 'm');
    expect(page).toMatch(table);
    const head = '| Metric | Type | Labels | Meaning |\n| --- | --- | --- | --- |\n';
    wanted = wanted.replace(table, (_, before: string) => before + head + rows.join(''));
  }
  await expect(wanted).toMatchFileSnapshot(PAGE);
});

test('the page and the alert rules name no other metric', () => {
  const known = Object.values(CATALOGUE)
    .flat()
    .flatMap(({ name, type }) =>
      type === 'histogram' ? ['', '_bucket', '_sum', '_count'].map((end) => name + end) : name,
    );
  expect(new Set(known).size).toBe(known.length);
  const named = (page + rules).match(/\blograft_\w+/g) ?? [];
  expect(named.filter((name) => !known.includes(name))).toEqual([]);
});

test('the page lists each alert with its severity and its delay', () => {
  const alerts = Array.from(rules.matchAll(ALERT), ([, name, delay = '', severity]) => [
    name,
    severity,
    delay,
  ]);
  const listed = Array.from(page.matchAll(/^\| `(Lograft\w+)` \| (\w+) \| (\w*) ?\|/gm), (row) =>
    row.slice(1),
  );
  expect(alerts).toHaveLength(rules.split('- alert:').length - 1);
  expect(listed).toEqual(alerts);
});
