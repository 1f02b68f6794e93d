// Installs the clients that do not come with Kafka's jars.
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { cached, output, run } from '../../support/index.ts';

const pathOf = (name: string) => fileURLToPath(new URL(name, import.meta.url));

/** The path of a Python that has the clients. */
export async function python(): Promise<string> {
  const requirements = pathOf('requirements.txt');
  const program = process.platform === 'win32' ? 'Scripts/python.exe' : 'bin/python';
  const venv = await cached('venv', [requirements], async (directory) => {
    await output(['python3', '-m', 'venv', directory]);
    await output([join(directory, program), '-m', 'pip', 'install', '-r', requirements]);
  });
  return join(venv, program);
}

export async function installNodeClients(): Promise<void> {
  const wanted = await readFile(pathOf('../package-lock.json'), 'utf8');
  const stamp = pathOf('../node_modules/.installed-lock');
  if ((await readFile(stamp, 'utf8').catch(() => '')) === wanted) return;
  await output(['npm', 'ci', '--ignore-scripts', '--no-audit'], { cwd: pathOf('..') });
  await writeFile(stamp, wanted);
}

export async function installKcat(): Promise<void> {
  if ((await run(['kcat', '-V'])).exitCode === 0) return;
  try {
    await output(['apt-get', 'update']);
    await output(['apt-get', 'install', '--yes', 'kcat']);
  } catch (cause) {
    throw new Error(
      'kcat is missing and could not be installed. Try `sudo apt-get install kcat` or `brew install kcat`.',
      { cause },
    );
  }
}
