// Installs the dependencies if they are missing or outdated, then bundles the workspaces into dist/.
// With --declarations it bundles their types too, which only a package that is to be installed needs.
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { enclose } from './enclose.js';
import { writeLicenses } from './licenses.js';

const root = fileURLToPath(new URL('..', import.meta.url));
const inRoot = (...parts) => path.join(root, ...parts);

const PAGE_DIRECTORY = 'packages/console/page';
const ENTRY_POINTS = {
  index: 'packages/node/src/public.ts',
  client: 'packages/client/src/node/index.ts',
  testing: 'packages/testing/src/public.ts',
};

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

/** yargs lays out help with these, and we print our own. Their Unicode tables would cost every command 40 ms. */
const lazyLayout = {
  name: 'lazy-layout',
  setup(build) {
    build.onResolve({ filter: /^(?:cliui|string-width)$/ }, ({ path: name, importer, resolveDir }) =>
      importer.endsWith(path.join('platform-shims', 'esm.mjs'))
        ? { path: name, namespace: 'lazy', pluginData: resolveDir }
        : undefined,
    );
    build.onLoad({ filter: /./, namespace: 'lazy' }, ({ path: name, pluginData: resolveDir }) => ({
      contents: `export default (...args) => require('${name}').default(...args);`,
      resolveDir,
    }));
  },
};

/** The console's server is a file of its own, so that it costs a node nothing until it is opened. */
const lazyConsole = {
  name: 'lazy-console',
  setup(build) {
    build.onResolve({ filter: /^@lograft\/console$/ }, () => ({
      path: './lograft-console.cjs',
      external: true,
    }));
  },
};

/** esbuild escapes all but patterns and comments. One wide character there doubles the size of the source in V8. */
function toAscii(code) {
  return code.replace(/[\x80-\uffff]/g, (wide) => `\\u${wide.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

async function bundle() {
  const { build } = await import('esbuild');
  const { dependencies } = JSON.parse(readFileSync(inRoot('package.json'), 'utf8'));
  const shared = {
    absWorkingDir: root,
    outdir: 'dist',
    bundle: true,
    platform: 'node',
    target: 'node20.19',
    external: Object.keys(dependencies),
    write: false,
    metafile: true,
    logLevel: 'warning',
  };
  const command = build({
    ...shared,
    entryPoints: { main: 'packages/cli/src/main.ts', 'lograft-worker': 'packages/node/src/worker.ts' },
    format: 'esm',
    // Each command loads only its own chunks.
    splitting: true,
    plugins: [lazyLayout, lazyConsole],
    // Bundled CommonJS libraries still `require` Node's own modules.
    banner: {
      js: [
        'import { createRequire as requireFrom } from "node:module";',
        'const require = requireFrom(import.meta.url);',
        // These globals are getters, which V8 would call at every use.
        'const { Buffer, performance, process } = globalThis;',
      ].join('\n'),
    },
  });
  // `import` and `require` both load these, so a program that does both still has one copy of each class.
  const libraries = build({
    ...shared,
    entryPoints: {
      ...ENTRY_POINTS,
      'lograft-clusters': 'packages/testing/src/thread/main.ts',
      'lograft-console': 'packages/console/src/index.ts',
    },
    format: 'cjs',
    plugins: [lazyConsole],
    outExtension: { '.js': '.cjs' },
    define: { 'import.meta.url': 'bundleUrl' },
    banner: { js: "'use strict'; const bundleUrl = require('node:url').pathToFileURL(__filename).href;" },
  });
  const page = build({
    absWorkingDir: inRoot(PAGE_DIRECTORY),
    entryPoints: { index: 'index.html', icon: 'icon.svg', page: 'main.tsx' },
    outdir: inRoot('dist/console'),
    loader: { '.html': 'copy', '.svg': 'copy' },
    bundle: true,
    format: 'esm',
    target: 'es2023',
    minify: true,
    write: false,
    metafile: true,
    logLevel: 'warning',
  });
  const outputFiles = (await Promise.all([command, libraries, page])).flatMap((result) => result.outputFiles);

  // A node may be running from dist/, so each file is replaced whole.
  mkdirSync(inRoot('dist/console'), { recursive: true });
  for (const file of outputFiles) {
    const isModule = path.dirname(file.path) === inRoot('dist') && file.path.endsWith('.js');
    writeFileSync(`${file.path}.${process.pid}`, toAscii(isModule ? enclose(file.text) : file.text));
    renameSync(`${file.path}.${process.pid}`, file.path);
  }
  const current = new Set(outputFiles.map((file) => path.basename(file.path)));
  for (const name of readdirSync(inRoot('dist'))) {
    if (name.endsWith('.js') && !current.has(name)) rmSync(inRoot('dist', name), { force: true });
  }
  const inputsOf = async (result, directory) =>
    Object.keys((await result).metafile.inputs).map((input) => inRoot(directory, input));
  writeLicenses(inRoot('dist/THIRD-PARTY-LICENSES.txt'), [
    ...(await inputsOf(command, '.')),
    ...(await inputsOf(libraries, '.')),
    ...(await inputsOf(page, PAGE_DIRECTORY)),
  ]);
}

install();
await bundle();
if (process.argv.includes('--declarations')) {
  const { bundleDeclarations } = await import('./declarations.js');
  await bundleDeclarations(root, ENTRY_POINTS);
}
