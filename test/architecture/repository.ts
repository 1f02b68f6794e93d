import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Source } from './source.ts';

const ROOT = join(import.meta.dirname, '..', '..');

export interface Manifest {
  readonly exports?: Record<string, string>;
  readonly dependencies?: Record<string, string>;
  readonly devDependencies?: Record<string, string>;
}

export interface Manifests {
  readonly root: Manifest;
  readonly packages: Record<string, Manifest>;
}

const read = (path: string) => readFileSync(join(ROOT, path), 'utf8');

export function readManifests(): Manifests {
  const names = readdirSync(join(ROOT, 'packages')).filter((name) =>
    existsSync(join(ROOT, 'packages', name, 'package.json')),
  );
  return {
    root: JSON.parse(read('package.json')),
    packages: Object.fromEntries(
      names.map((name) => [name, JSON.parse(read(`packages/${name}/package.json`))]),
    ),
  };
}

export function readSources(folder: string): Source[] {
  return readdirSync(join(ROOT, folder), { withFileTypes: true }).flatMap((entry) => {
    const path = `${folder}/${entry.name}`;
    if (entry.name === 'node_modules' || entry.name.startsWith('.')) return [];
    if (entry.isDirectory()) return readSources(path);
    return /\.[cm]?[jt]sx?$/.test(path) ? [new Source(path, read(path))] : [];
  });
}
