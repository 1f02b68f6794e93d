// `lograft/testing` in a user's project outside the checkout: the documentation's recipes, and each test runner.
import { cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { filesOf, pages } from '../docs/page.ts';
import { python } from '../interop/clients/install.ts';
import { type Command, run, temporaryDirectory } from '../support/index.ts';
import { compile, npm, tarball } from './packed.ts';

const SMOKE_TESTS = 4;
const cwd = temporaryDirectory();
const recipes = pages().flatMap(filesOf);
const named = (pattern: RegExp) => recipes.map(([name]) => name).filter((name) => pattern.test(name));

beforeAll(async () => {
  cpSync(join(import.meta.dirname, 'runners'), cwd, { recursive: true });
  for (const [name, text] of recipes) writeFileSync(join(cwd, name), text, { flag: 'wx' });
  await npm(cwd, 'install', '--save-dev', '--ignore-scripts', '--prefer-offline', await tarball());
});

/** The command must succeed, end by itself, and leave no file. Its output closes only when its children have ended too. */
async function succeed(command: Command) {
  const scratch = temporaryDirectory();
  const before = readdirSync(cwd);
  const env = {
    PATH: [join(cwd, 'node_modules', '.bin'), dirname(process.execPath), process.env.PATH].join(delimiter),
    TMPDIR: scratch,
    NODE_DISABLE_COMPILE_CACHE: '1',
    NO_COLOR: '1',
  };
  const { exitCode, stdout, stderr } = await run(command, { cwd, env });
  expect(exitCode, `${stdout}${stderr}`).toBe(0);
  expect(readdirSync(cwd)).toEqual(before);
  return { printed: `${stdout}${stderr}`, leftovers: readdirSync(scratch) };
}

/** Gives the number of tests that passed. Vitest and Jest report in the same form. */
async function runTests(command: Command, files: string[]): Promise<number> {
  const reportFile = join(temporaryDirectory(), 'report.json');
  const { printed, leftovers } = await succeed([...command, `--outputFile=${reportFile}`, ...files]);
  // Each runner ends a process that lingers, and says so.
  expect(printed).not.toMatch(/did not exit|failed to exit|open handle|prevents|timed out|terminat/i);
  expect(leftovers).toEqual([]);
  const { testResults, numPassedTests, numTotalTests } = JSON.parse(readFileSync(reportFile, 'utf8'));
  expect(testResults).toHaveLength(files.length);
  expect(numPassedTests).toBe(numTotalTests);
  return numPassedTests;
}

const vitest = (...flags): Command => ['vitest', 'run', '--reporter=default', '--reporter=json', ...flags];
const jest = (...flags): Command => [
  process.execPath,
  '--experimental-vm-modules',
  'node_modules/jest/bin/jest.js',
  '--json',
  `--cacheDirectory=${join(cwd, 'node_modules', '.cache')}`,
  '--testTimeout=120000',
  ...flags,
];

test('every file in the documentation is one that is run here', () => {
  const others = named(/(?<!\.test\.ts|\.test\.cjs|\.py)$/);
  expect(others).toEqual(['set-up.ts', 'vitest.config.ts', 'global-setup.ts']);
});

test('the recipes compile strictly', async () => {
  const files = Object.fromEntries(recipes.filter(([name]) => name.endsWith('.ts')));
  const options = { skipLibCheck: true, allowImportingTsExtensions: true, lib: ['esnext'] };
  expect(await compile(cwd, files, options)).toEqual([]);
});

// These write nothing into the project, so they can share it.
test.concurrent('the recipes pass under Vitest', async () => {
  const files = named(/\.test\.ts$/);
  expect(await runTests(vitest(), files)).toBeGreaterThan(files.length);
});

test.concurrent.for(named(/\.py$/))('%s passes, and its cluster ends with it', async (name) => {
  expect(await succeed([await python(), name])).toEqual({ printed: '', leftovers: [] });
});

test.concurrent.for(process.env.LOGRAFT_TEST_FULL ? ['forks', 'threads', 'vmThreads'] : ['forks'])(
  'Vitest, in %s, with import and require',
  async (pool) => {
    const files = ['vitest.test.mjs', 'vitest.test.cjs'];
    expect(await runTests(vitest('--globals', `--pool=${pool}`), files)).toBe(2 * SMOKE_TESTS);
  },
);

test.concurrent.for(
  process.env.LOGRAFT_TEST_FULL ? ['--detectOpenHandles', '--maxWorkers=2'] : ['--detectOpenHandles'],
)('Jest %s, with import and require, and its recipe', async (flag) => {
  const files = ['jest.test.mjs', 'jest.test.cjs', ...named(/\.test\.cjs$/)];
  expect(await runTests(jest(flag), files)).toBe(2 * SMOKE_TESTS + 1);
});

test.concurrent('node:test, with import and require', async () => {
  const files = ['node.test.mjs', 'node.test.cjs'];
  const { printed, leftovers } = await succeed([process.execPath, '--test', '--test-reporter=tap', ...files]);
  expect(printed).toContain(`# pass ${2 * SMOKE_TESTS}\n`);
  expect(leftovers).toEqual([]);
});

test.concurrent('a plain program prints nothing, and ends by itself', async () => {
  expect(await succeed([process.execPath, 'quiet.mjs'])).toEqual({ printed: '', leftovers: [] });
});
