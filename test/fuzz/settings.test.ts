import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { OperatorError } from '@lograft/host';
import { describeNodeSetting } from '@lograft/metadata';
import { nodeSettings, parseNodeConfig, readSettingsFile } from '@lograft/node';
import { expect, onTestFinished, test } from 'vitest';
import { REPOSITORY_ROOT } from '../support/cache.ts';
import { HOSTILE_TEXTS } from './hostile.ts';
import { fuzz, mutate, pick, rethrowUnless } from './mutate.ts';

const examples = readdirSync(join(REPOSITORY_ROOT, 'config'))
  .filter((name) => !name.includes('client'))
  .map((name) => readFileSync(join(REPOSITORY_ROOT, 'config', name), 'utf8').replaceAll(/^#.*\n/gm, ''));
const SYNTAX = [
  '\\',
  '\\\n',
  '\\u',
  '\\u00',
  '\\ud800',
  '\r',
  '\n',
  '=',
  ':',
  '#',
  '!',
  ',',
  '@',
  '[',
  '://',
  ' ',
];

test('a damaged settings file is read, or refused in one line', async () => {
  const directory = mkdtempSync(join(tmpdir(), 'lograft-fuzz-'));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  const path = join(directory, 'server.properties');
  const keys = nodeSettings.map(({ name }) => name);
  const outcomes = new Set<string>();

  await fuzz(300, async (random) => {
    const text = pick(random, examples);
    const at = random.below(text.length);
    const damage = pick(random, [
      () => mutate(random, Buffer.from(text, pick(random, ['utf8', 'utf16le']))),
      () => text.slice(0, at) + pick(random, [...SYNTAX, ...HOSTILE_TEXTS]) + text.slice(at),
      () => `${text}${pick(random, keys)}=${pick(random, HOSTILE_TEXTS)}`,
    ]);
    writeFileSync(path, damage());
    try {
      const started = parseNodeConfig(await readSettingsFile(path)).settings;
      for (const each of nodeSettings)
        describeNodeSetting(each, { broker: new Map(), cluster: new Map(), started });
      outcomes.add('read');
    } catch (error) {
      rethrowUnless(error, OperatorError);
      expect((error as Error).message).toMatch(/^.{1,1000}$/);
      outcomes.add('refused');
    }
  });
  expect(outcomes.size).toBe(2);
});
