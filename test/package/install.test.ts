// The package as users get it: installed outside the checkout, with nothing of the checkout in reach.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { pages, stepsOf } from '../docs/page.ts';
import {
  type Command,
  freePort,
  output,
  REPOSITORY_ROOT,
  run,
  temporaryDirectory,
} from '../support/index.ts';
import { CODECS } from '../support/partition-files.ts';
import { compile, npm, tarball } from './packed.ts';
import { PRELUDE, USES_AND_MISUSES } from './types.ts';

/** Of a new repository, so that what is not yet committed here is tested too. */
async function gitUrl(): Promise<string> {
  const cwd = temporaryDirectory();
  const listed = await output(['git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard'], {
    cwd: REPOSITORY_ROOT,
  });
  for (const path of listed.split('\0').filter((each) => each && existsSync(join(REPOSITORY_ROOT, each))))
    cpSync(join(REPOSITORY_ROOT, path), join(cwd, path));
  const git = [
    'git',
    '-c',
    'user.name=Test',
    '-c',
    'user.email=test@example.com',
    '-c',
    'commit.gpgSign=false',
  ] as const;
  for (const args of [['init'], ['add', '.'], ['commit', '-m', 'Snapshot']])
    await output([...git, ...args], { cwd });
  return `git+${pathToFileURL(cwd).href}`;
}

async function expectDevToServe(lograft: Command, cwd: string) {
  const port = await freePort();
  const [program, ...args] = [...lograft, 'dev', '--brokers', '1', '--port', `${port}`];
  // npx passes no signal on through its shell, so the whole group is interrupted, as by Ctrl-C.
  const dev = spawn(program, args, { cwd, detached: true, stdio: ['ignore', 'pipe', 'inherit'] });
  const closed = once(dev, 'close');
  onTestFinished(async () => {
    if (dev.exitCode === null) process.kill(-dev.pid!, 'SIGINT');
    await closed;
  });
  expect(String(await Promise.race([once(dev.stdout, 'data'), closed]))).toMatch(/^Lograft is ready/);
  const options = { cwd, env: { LOGRAFT_BOOTSTRAP_SERVER: `localhost:${port}` } };
  for (const codec of CODECS)
    await output([...lograft, 'produce', '--topic', 't', '--compression-codec', codec], {
      ...options,
      input: codec.repeat(50),
    });
  const printed = await output([...lograft, 'consume', '--topic', 't', '--until-end'], options);
  expect(printed).toBe(CODECS.map((codec) => `${codec.repeat(50)}\n`).join(''));
}

describe.each([
  ['a tarball', tarball],
  ['a git URL', gitUrl],
])('installed from %s', (_, source) => {
  const cwd = temporaryDirectory();
  beforeAll(async () => {
    cpSync(join(import.meta.dirname, 'project'), cwd, { recursive: true });
    writeFileSync(join(cwd, 'package.json'), '{ "private": true }');
    await npm(cwd, 'install', await source());
  });

  // With --no, a failed install cannot fall back on a package of that name from the registry.
  test('npx lograft dev serves every codec', () => expectDevToServe(['npx', '--no', '--', 'lograft'], cwd));

  test.for(['imports.mjs', 'requires.cjs'])(
    '%s runs a node and a client, and ends by itself',
    async (name) => {
      const args = [temporaryDirectory(), `${await freePort()}`, `${await freePort()}`];
      expect(await run([process.execPath, name, ...args], { cwd })).toEqual({
        exitCode: 0,
        stdout: CODECS.map((codec) => `${codec} true\n`).join(''),
        stderr: '',
      });
    },
  );

  test('the client loads none of the broker', async () => {
    const probe = "require('lograft/client'); console.log(Object.keys(require.cache).join('\\n'))";
    const loaded = (await output([process.execPath, '-e', probe], { cwd })).trim().split('\n');
    const code = loaded.map((path) => readFileSync(path, 'utf8')).join('\n');
    // The bundler names each source file in a comment.
    const workspaces = [...code.matchAll(/^\/\/ packages\/(\w+)\//gm)].map(([, name]) => name);
    expect(new Set(workspaces)).toEqual(new Set(['client', 'host', 'protocol']));
  });

  test.for([
    ['uses.mts', {}],
    ['uses.cts', {}],
    ['uses.ts', { module: 'preserve', moduleResolution: 'bundler' }],
  ] as const)('%s compiles strictly, and is refused each misuse', async ([name, options]) => {
    const program = (lines) => `${PRELUDE}export async function main() {\n${lines.join(';\n')};\n}\n`;
    expect(await compile(cwd, { [name]: program(USES_AND_MISUSES.map(([use]) => use)) }, options)).toEqual(
      [],
    );

    const misuses = USES_AND_MISUSES.map(([, misuse]) => misuse);
    const errors = await compile(cwd, { [name]: program(misuses) }, options);
    const firstLine = PRELUDE.split('\n').length + 1;
    const isRefused = (index) => errors.some((error) => error.startsWith(`${name}(${firstLine + index},`));
    expect(misuses.filter((_misuse, index) => !isRefused(index))).toEqual([]);
  });

  test("the documentation's TypeScript compiles strictly", async () => {
    const examples = pages().flatMap((path) => stepsOf(path).filter(({ language }) => language === 'ts'));
    const files = examples.map(({ place, script }) => [`${place.replaceAll(/\W/g, '-')}.mts`, script]);
    expect(await compile(cwd, Object.fromEntries(files))).toEqual([]);
  });
});

test('installed globally from a tarball, lograft dev serves every codec', async () => {
  const prefix = temporaryDirectory();
  await npm(prefix, 'install', '--global', '--prefix', prefix, await tarball());
  await expectDevToServe([join(prefix, 'bin', 'lograft')], prefix);
});
