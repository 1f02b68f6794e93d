import { readFile, writeFile } from 'node:fs/promises';
import { delimiter, dirname, join } from 'node:path';
import { cached, output, REPOSITORY_ROOT, run } from '../../test/support/index.ts';
import { newestNode } from '../../test/support/newest-node.ts';

const BENCH = join(REPOSITORY_ROOT, 'bench');
const CONFLUENT = join(BENCH, 'node_modules', '@confluentinc', 'kafka-javascript');

/** Installs the peers for a Node that all of them run on, unless that has been done, and gives its path. */
export async function installPeers(): Promise<string> {
  const node = await newestNode();
  const stampFile = join(BENCH, 'node_modules', '.installed-for');
  const stamp = `${node}\n${await readFile(join(BENCH, 'package-lock.json'), 'utf8')}`;
  if ((await readFile(stampFile, 'utf8').catch(() => '')) === stamp) return node;

  const env = { PATH: `${dirname(node)}${delimiter}${process.env.PATH}` };
  await output(['npm', 'ci', '--ignore-scripts', '--no-audit'], { cwd: BENCH, env });
  const hasMicromamba = (await run(['micromamba', '--version'])).exitCode === 0;
  // Its own install script downloads a binary from GitHub, which not every machine can reach.
  if (hasMicromamba) await compileConfluent(node, env);
  else await output(['npm', 'rebuild', '@confluentinc/kafka-javascript'], { cwd: BENCH, env });
  await writeFile(stampFile, stamp);
  return node;
}

async function compileConfluent(node: string, env: Record<string, string>): Promise<void> {
  const channel = ['--override-channels', '--channel', 'conda-forge'];
  const directory = await cached('librdkafka', [], (draft) =>
    output([
      'micromamba',
      'create',
      '--yes',
      '--quiet',
      '--prefix',
      join(draft, 'env'),
      ...channel,
      'librdkafka',
    ]),
  );
  const libraries = join(directory, 'env', 'lib');
  const headers = join(directory, 'env', 'include');
  const nodePrefix = dirname(dirname(node));
  const gyp = join(nodePrefix, 'lib/node_modules/npm/node_modules/node-gyp/bin/node-gyp.js');
  await output([node, gyp, 'rebuild'], {
    cwd: CONFLUENT,
    timeoutMs: 900_000,
    env: {
      ...env,
      // Not the flag, which this variable would override.
      npm_config_nodedir: nodePrefix,
      BUILD_LIBRDKAFKA: '0',
      CXXFLAGS: `-I${join(headers, 'librdkafka')} -I${join(nodePrefix, 'include')}`,
      LDFLAGS: `-L${libraries} -Wl,-rpath,${libraries}`,
    },
  });
}
