// Writes one file of types for each entry point. The workspaces are private, so none may be imported from there.
import { spawnSync } from 'node:child_process';
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { rollup } from 'rollup';
// It needs the compiler API of TypeScript 6, which is installed as `typescript`. `tsc` is 7, from `@typescript/native`.
import { dts } from 'rollup-plugin-dts';

export async function bundleDeclarations(root, entryPoints) {
  const emitted = mkdtempSync(path.join(tmpdir(), 'lograft-types-'));
  try {
    const plugins = [resolver(root, emitted, emit(root, emitted)), dts()];
    for (const [name, input] of Object.entries(entryPoints)) {
      const bundle = await rollup({ input, plugins });
      const [{ code, imports }] = (await bundle.generate({ format: 'es' })).output;
      // A user who lacks that library would silently get `any`.
      const stray = imports.find((specifier) => !isBuiltin(specifier));
      if (stray !== undefined) throw new Error(`The public types of ${input} refer to ${stray}.`);
      writeFileSync(path.join(root, 'dist', `${name}.d.cts`), `/// <reference types="node" />\n${code}`);
    }
  } finally {
    rmSync(emitted, { recursive: true, force: true });
  }
}

/** Gives the compiler's complaints. It leaves out the files that they concern, which matters only if one is public. */
function emit(root, directory) {
  const tsc = path.join(root, 'node_modules', '@typescript', 'native', 'bin', 'tsc');
  const flags = ['--noEmit', 'false', '--declaration', '--emitDeclarationOnly', '--noCheck'];
  const { stdout, stderr } = spawnSync(
    process.execPath,
    [tsc, ...flags, '--rootDir', '.', '--outDir', directory],
    {
      cwd: root,
      encoding: 'utf8',
    },
  );
  return `${stdout}${stderr}`;
}

/** Leads each import to the declarations of its source file. */
function resolver(root, emitted, complaints) {
  const sourceOf = (specifier, importer) => {
    if (importer === undefined) return specifier;
    if (specifier.startsWith('.')) return path.relative(emitted, path.resolve(importer, '..', specifier));
    const [, name, subpath] = /^@lograft\/([^/]+)(.*)$/.exec(specifier) ?? [];
    if (name === undefined) return undefined;
    const { exports } = JSON.parse(readFileSync(path.join(root, 'packages', name, 'package.json'), 'utf8'));
    return path.join('packages', name, exports[`.${subpath}`]);
  };
  return {
    name: 'workspaces',
    resolveId(specifier, importer) {
      const source = sourceOf(specifier, importer);
      if (source === undefined) return { id: specifier, external: true, moduleSideEffects: false };
      const declarations = path.join(emitted, source.replace(/\.ts$/, '.d.ts'));
      if (existsSync(declarations)) return declarations;
      throw new Error(`No declarations were written for ${source}.\n${complaints}`);
    },
  };
}
