// The Compose file, the Dockerfile and the unit, as far as they can be run with no Docker engine and no systemd in charge.
import { cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { npm } from '../package/packed.ts';
import { lograft, REPOSITORY_ROOT, run, temporaryDirectory, waitFor } from '../support/index.ts';
import { quoted, Site } from './operator/site.ts';

const IS_LINUX = process.platform === 'linux';

const read = (path) => readFileSync(join(REPOSITORY_ROOT, path), 'utf8');
const dockerfile = read('Dockerfile');
const execForm = (pattern) => JSON.parse(pattern.exec(dockerfile)![1]!).map(quoted).join(' ');
const { services } = parse(read('compose.yaml'), { merge: true });
const names = Object.keys(services);

/** What a container would run, as its first process, with the image's variables and then the service's. */
function commandOf(name) {
  const variables = [
    ...dockerfile.match(/(?<=^ENV ).*/gm)!,
    ...Object.entries(services[name].environment).map((pair) => pair.join('=')),
  ];
  const program = `${execForm(/^ENTRYPOINT (.*)/m)} ${execForm(/^CMD (.*)/m)}`;
  return `exec env ${variables.map(quoted).join(' ')} unshare --pid --fork --mount-proc confined ${program}`;
}

/** The Dockerfile's two stages, from no more files than `.dockerignore` lets through. Gives the installed command. */
async function buildImage(): Promise<string> {
  const [source, prefix] = [temporaryDirectory(), temporaryDirectory()];
  const filter = (path) => basename(path) !== 'node_modules';
  for (const path of read('.dockerignore').match(/(?<=^!).*/gm)!)
    cpSync(join(REPOSITORY_ROOT, path), join(source, path), { recursive: true, filter });
  await npm(source, 'pack');
  const tarball = readdirSync(source).find((name) => name.endsWith('.tgz'))!;
  await npm(source, 'install', '--global', '--prefix', prefix, `./${tarball}`);
  return join(prefix, 'bin', 'lograft');
}

test.runIf(IS_LINUX)("the Compose file's nodes become healthy, serve, and stop on SIGTERM", async () => {
  const site = await Site.open(process.env.LOGRAFT_TEST_FULL ? await buildImage() : undefined);
  onTestFinished(() => site.close());
  // A service's name resolves only once its container has started.
  const start = async (name) => {
    await site.addMachines(name);
    await site.sh(`ssh ${name} ${quoted(commandOf(name))} > ${name}.log 2>&1 &`);
  };
  const healthCheck = quoted(execForm(/^ +CMD (.*)/m));
  const isHealthy = async (name) => !(await site.run(`ssh ${name} ${healthCheck}`)).failed;

  const [first, ...others] = names;
  await start(first);
  await site.sh('first=$!');
  await waitFor('its HTTP listener', () => site.sh(`curl --fail --silent --show-error ${first}:8092/health`));
  expect(await isHealthy(first), 'without a quorum').toBe(false);
  for (const name of others) await start(name);
  for (const name of names) await waitFor(`${name} to be healthy`, () => isHealthy(name));

  const servers = `--bootstrap-server ${first}:19092`;
  await site.sh(`echo hello | lograft produce --topic greetings ${servers}`);
  expect(await site.sh(`lograft consume --topic greetings --until-end ${servers}`)).toMatch(/^hello\n/);

  for (const name of names) {
    const { ports, environment, volumes } = services[name];
    const [, published] = /HOST:\/\/localhost:(\d+)/.exec(environment.LOGRAFT_ADVERTISED_LISTENERS)!;
    const [, bound] = /HOST:\/\/:(\d+)/.exec(environment.LOGRAFT_LISTENERS)!;
    expect(ports).toContain(`127.0.0.1:${published}:${bound}`);
    expect(await site.sh(`ssh ${name} ls ${volumes[0].split(':')[1]}`)).toContain('greetings-0');
  }

  // The first process of a namespace gets only the signals that it handles.
  await site.sh('kill $(< /proc/$first/task/$first/children); wait $first');
  expect(await site.sh(`ssh ${first} ls /var/lib/lograft`)).toContain('clean-shutdown');
});

test.runIf(IS_LINUX)('systemd finds no fault in the unit, and rates its exposure under 2 of 10', async () => {
  const unit = join(temporaryDirectory(), 'lograft.service');
  const text = read('config/lograft.service');
  // It insists that the command is installed.
  writeFileSync(unit, text.replace('ExecStart=lograft', `ExecStart=${lograft().join(' ')}`));
  expect(await run(['systemd-analyze', 'verify', unit])).toEqual({ exitCode: 0, stdout: '', stderr: '' });
  const rating = await run(['systemd-analyze', 'security', '--offline=true', '--threshold=19', unit]);
  expect(rating.exitCode, rating.stdout + rating.stderr).toBe(0);
});
