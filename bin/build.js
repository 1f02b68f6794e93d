// Installs the dependencies if they are missing or outdated, then bundles the workspaces into dist/.
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

const root = fileURLToPath(new URL('..', import.meta.url));
const inRoot = (...parts) => path.join(root, ...parts);

function install() {
  const stamp = inRoot('node_modules', '.lograft-lock-hash');
  const hash = createHash('sha256')
    .update(readFileSync(inRoot('package-lock.json')))
    .digest('hex');
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === hash) return;

  // As npm's `prepare`, this runs right after an install that has done the work.
  const isInstalled =
    process.env.npm_lifecycle_event === 'prepare' && existsSync(inRoot('node_modules', 'esbuild'));
  if (!isInstalled) {
    const command =
      'npm install --no-save --include=dev --ignore-scripts --no-audit --no-fund --global=false';
    // Standard output is left to the command that is being prepared, which may print JSON.
    const { status } = spawnSync(command, { cwd: root, shell: true, stdio: ['ignore', 2, 2] });
    if (status !== 0) process.exit(status ?? 1);
  }
  writeFileSync(stamp, hash);
}

async function bundle() {
  const { build } = await import('esbuild');
  const { dependencies } = JSON.parse(readFileSync(inRoot('package.json'), 'utf8'));
  const { outputFiles } = await build({
    absWorkingDir: root,
    entryPoints: { main: 'packages/cli/src/main.ts', worker: 'packages/node/src/worker.ts' },
    outdir: 'dist',
    bundle: true,
    splitting: true,
    format: 'esm',
    platform: 'node',
    target: 'node20.19',
    external: Object.keys(dependencies),
    // Bundled CommonJS libraries still `require` Node's own modules.
    banner: {
      js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
    },
    write: false,
    logLevel: 'warning',
  });

  // A node may be running from dist/, so each file is replaced whole.
  mkdirSync(inRoot('dist'), { recursive: true });
  for (const file of outputFiles) {
    writeFileSync(`${file.path}.${process.pid}`, file.contents);
    renameSync(`${file.path}.${process.pid}`, file.path);
  }
  const current = new Set(outputFiles.map((file) => path.basename(file.path)));
  for (const name of readdirSync(inRoot('dist'))) {
    if (name.endsWith('.js') && !current.has(name)) rmSync(inRoot('dist', name), { force: true });
  }
}

install();
await bundle();
