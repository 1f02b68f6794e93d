import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { readdir, readFile, writeFile } from 'node:fs/promises';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { Metadata } from '@lograft/protocol';
import { expect, onTestFinished, test } from 'vitest';
import { freePort, lograft, output, run, Subprocess, temporaryDirectory, waitFor } from '../support/index.ts';
import { ask } from '../support/raw-connection.ts';

async function freePortsInARow(count) {
  let first = await freePort();
  for (let found = 1; found < count; found++) {
    const next = await freePort();
    if (next !== first + found) [first, found] = [next, 0];
  }
  return first;
}

/** A working directory and ports of its own, in which to run `dev` again and again. */
async function workplace() {
  const cwd = temporaryDirectory();
  const port = await freePortsInARow(5);
  const command = (...flags) => lograft('dev', '--port', `${port}`, ...flags);
  function launch(...flags) {
    const dev = new Subprocess(command(...flags), { cwd });
    onTestFinished(async () => {
      dev.signal('SIGKILL');
      await dev.ended;
    });
    return dev;
  }
  return {
    cwd,
    port,
    launch,
    start: async (...flags) => {
      const dev = launch(...flags);
      await dev.line((line) => line.startsWith('Lograft is ready'));
      return dev;
    },
    expectRefusal: async (flags, cause) => {
      const { exitCode, stdout, stderr } = await run(command(...flags), { cwd });
      expect(stderr).toMatch(cause);
      expect({ exitCode, stdout, stderr }).toEqual({
        exitCode: 1,
        stdout: '',
        stderr: expect.stringMatching(/^[^\n]+\.\n$/),
      });
    },
    cli: (line, input = '') =>
      output(lograft(...line.split(' '), '--bootstrap-server', `localhost:${port}`), { input }),
  };
}

const EPHEMERAL = lograft('dev', '--ephemeral', '--port', '0', '--json');

async function interrupt(dev) {
  dev.signal('SIGINT');
  const { exitCode, stdout, stderr } = await dev.end();
  expect({ exitCode, stderr }).toEqual({ exitCode: 0, stderr: '' });
  return stdout;
}

test('three brokers serve at once, stop quietly, and keep their records until a reset', async () => {
  const { cwd, port, start, cli } = await workplace();
  const first = await start();
  await cli('produce --topic kept', 'hello\n');
  expect(await cli('topics --describe')).toContain('ReplicationFactor: 3');
  expect(await readFile(join(cwd, '.lograft', '.gitignore'), 'utf8')).toBe('*\n');
  const printed = await interrupt(first);
  expect(printed).toContain(`localhost:${port},localhost:${port + 1},localhost:${port + 2}\n`);
  expect(printed).toMatch(/^Lograft is ready.*Ctrl-C stops it\.\n$/s);

  const second = await start();
  expect(await cli('consume --topic kept --from-beginning --max-messages 1')).toBe('hello\n');
  await interrupt(second);

  await start('--reset');
  expect(await cli('topics --list')).toBe('\n');
});

test('it starts again after kill -9, with its records', async () => {
  const { start, cli } = await workplace();
  const killed = await start();
  await cli('produce --topic kept', 'hello\n');
  killed.signal('SIGKILL');
  await killed.ended;
  await start();
  expect(await cli('consume --topic kept --from-beginning --max-messages 1')).toBe('hello\n');
});

test('the number of brokers is remembered, and changes only with a reset', async () => {
  const { start, expectRefusal, cli } = await workplace();
  await interrupt(await start('--brokers', '1'));
  expect(await interrupt(await start())).toContain('with one broker');
  await expectRefusal(['--brokers', '5'], /--brokers 1; add --reset/);
  await start('--brokers', '5', '--reset');
  expect(await cli('topics --create --topic wide --replication-factor 5')).toBe('Created topic wide.\n');
});

test('--reset spares a directory that is in use, and one that dev did not make', async () => {
  const { cwd, start, expectRefusal, cli } = await workplace();
  await start('--brokers', '1');
  await cli('produce --topic kept', 'hello\n');
  await expectRefusal(['--reset'], /in use by another process/);
  expect(existsSync(join(cwd, '.lograft', 'node-0', 'kept-0'))).toBe(true);

  const foreign = temporaryDirectory();
  await writeFile(join(foreign, 'node-0'), 'mine');
  await expectRefusal(['--reset', '--data-dir', foreign], /did not make/);
  await expectRefusal(['--data-dir', join(foreign, 'node-0')], /cannot be used/);
  expect(await readdir(foreign)).toEqual(['node-0']);
});

test('a port in use is named, and leaves nothing that blocks the next start', async () => {
  const { port, start, expectRefusal } = await workplace();
  const squatter = createServer().listen(port + 1, '127.0.0.1');
  await once(squatter, 'listening');
  await expectRefusal([], `${port + 1}`).finally(() => squatter.close());
  await start();
});

test('Ctrl-C is a clean stop during start-up too, and when it comes twice', async () => {
  const { cwd, launch, start } = await workplace();
  const starting = launch();
  await waitFor('the data directory', () => existsSync(join(cwd, '.lograft')));
  await interrupt(starting);

  const running = await start();
  running.signal('SIGINT');
  await interrupt(running);
});

test('--topic creates topics once, even when nothing listens at the advertised host', async () => {
  const { port, start } = await workplace();
  const flags = [
    '--brokers',
    '4',
    '--advertised-host',
    '127.0.0.2',
    '--topic',
    'orders:3',
    '--topic',
    'logs',
  ];
  const first = await start(...flags);
  const { brokers, topics } = await ask({ port: port + 3 }, Metadata, 12, { topics: null });
  expect(brokers.map(({ host }) => host)).toEqual(Array(4).fill('127.0.0.2'));
  expect(topics.map(({ name, partitions }) => `${name}:${partitions.length}`).sort()).toEqual([
    'logs:1',
    'orders:3',
  ]);
  expect(await interrupt(first)).toContain(`127.0.0.2:${port},`);

  const second = await start(...flags, '--topic', 'logs:2');
  second.signal('SIGINT');
  expect(await second.end()).toMatchObject({
    exitCode: 0,
    stderr: 'The topic logs exists, and keeps its 1 partition.\n',
  });
});

test('--ephemeral clusters run side by side, print one line each, and write no file', async () => {
  const cwd = temporaryDirectory();
  const flags = [
    ['--topic', 'orders:2'],
    ['--brokers', '1'],
  ];
  const both = flags.map((each) => new Subprocess([...EPHEMERAL, ...each], { cwd, env: { TMPDIR: cwd } }));
  onTestFinished(() => both.forEach((dev) => dev.signal('SIGKILL')));
  const lines = await Promise.all(both.map((dev) => dev.line(() => true)));
  const [three, one] = lines.map((line) => JSON.parse(line).bootstrapServers);
  expect(three).toMatch(/^127\.0\.0\.1:\d+(,127\.0\.0\.1:\d+){2}$/);

  const topicsAt = async (servers) => {
    const { topics } = await ask({ port: Number(servers.split(':').at(-1)) }, Metadata, 12, { topics: null });
    return topics.map(({ name, partitions }) => `${name}:${partitions.length}`);
  };
  expect([await topicsAt(three), await topicsAt(one)]).toEqual([['orders:2'], []]);
  expect(await Promise.all(both.map(interrupt))).toEqual(lines.map((line) => `${line}\n`));
  expect((await readdir(cwd)).filter((name) => name !== 'node-compile-cache')).toEqual([]);
});

// The child inherits the pipes, so the parent's output ends only once both are gone.
const PARENT = `
  const [program, ...args] = process.argv.slice(1);
  require('node:child_process').spawn(program, args, { stdio: 'inherit' });`;

test('--ephemeral exits after kill -9 of its parent', async () => {
  const parent = new Subprocess([process.execPath, '-e', PARENT, '--', ...EPHEMERAL, '--brokers', '1']);
  const line = await parent.line(() => true);
  parent.signal('SIGKILL');
  expect(await parent.end()).toEqual({ exitCode: null, stdout: `${line}\n`, stderr: '' });
});

test('--ephemeral is refused with the flags that are about files', async () => {
  const { expectRefusal } = await workplace();
  await expectRefusal(['--ephemeral', '--reset'], '--reset cannot be used with --ephemeral');
  await expectRefusal(['--ephemeral', '--data-dir', 'd'], '--data-dir cannot be used with --ephemeral');
});
