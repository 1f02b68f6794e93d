import { join } from 'node:path';
import { cached } from './cache.ts';
import { output, run } from './subprocess.ts';

/** The path of a recent Node, for the peer clients that do not run on the oldest that Lograft supports. */
export async function newestNode(): Promise<string> {
  const hasMicromamba = (await run(['micromamba', '--version'])).exitCode === 0;
  const prefix = await cached(hasMicromamba ? 'conda-node' : 'npm-node', [], (directory) =>
    output(
      hasMicromamba
        ? [
            'micromamba',
            'create',
            '--yes',
            '--quiet',
            '--prefix',
            join(directory, 'node'),
            '--override-channels',
            '--channel',
            'conda-forge',
            'nodejs',
          ]
        : ['npm', 'install', '--prefix', directory, '--no-save', '--no-audit', 'node@latest'],
    ),
  );
  return join(prefix, hasMicromamba ? '' : 'node_modules', 'node', 'bin', 'node');
}
