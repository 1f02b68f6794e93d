// Bundles the worker, which runs much faster than the sources do under a loader, and can be broken on the way.
import { mkdirSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { build, type Plugin } from 'esbuild';

const root = fileURLToPath(new URL('../../..', import.meta.url));

export interface Substitution {
  /** From the root of the repository. */
  readonly file: string;
  /** Must occur exactly once. */
  readonly from: string;
  readonly to: string;
}

/** The changed sources, by absolute path. Throws if a substitution no longer applies. */
export function substitute(substitutions: readonly Substitution[]): Map<string, string> {
  const sources = new Map<string, string>();
  for (const { file, from, to } of substitutions) {
    const absolute = path.join(root, file);
    const parts = (sources.get(absolute) ?? readFileSync(absolute, 'utf8').replaceAll('\r\n', '\n')).split(
      from,
    );
    if (parts.length !== 2)
      throw new Error(`${file} holds ${JSON.stringify(from)} ${parts.length - 1} times.`);
    sources.set(absolute, parts.join(to));
  }
  return sources;
}

/** Lends `use` the path of a worker script. */
export async function withBundle<Result>(
  substitutions: readonly Substitution[],
  use: (script: string) => Promise<Result>,
): Promise<Result> {
  const sources = substitute(substitutions);
  const plugin: Plugin = {
    name: 'substitute',
    setup: (bundler) =>
      bundler.onLoad({ filter: /\.ts$/ }, (file) => {
        const contents = sources.get(file.path);
        sources.delete(file.path);
        return contents === undefined ? undefined : { contents, loader: 'ts' };
      }),
  };
  // Inside the repository, where the native libraries can be found.
  const cache = path.join(root, 'node_modules', '.cache');
  mkdirSync(cache, { recursive: true });
  const directory = mkdtempSync(path.join(cache, 'lograft-simulator-'));
  const outfile = path.join(directory, 'worker.mjs');
  try {
    await build({
      absWorkingDir: root,
      entryPoints: ['test/simulation/runner/worker.ts'],
      outfile,
      bundle: true,
      format: 'esm',
      platform: 'node',
      target: 'node20.19',
      sourcemap: true,
      external: Object.keys(JSON.parse(readFileSync(path.join(root, 'package.json'), 'utf8')).dependencies),
      banner: {
        js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
      },
      plugins: [plugin],
      logLevel: 'error',
    });
    if (sources.size > 0) throw new Error(`The simulator does not run ${[...sources.keys()].join(', ')}.`);
    return await use(outfile);
  } finally {
    rmSync(directory, { recursive: true, force: true });
  }
}
