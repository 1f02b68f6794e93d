// The packed package, and the tools that a user brings to it.
import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { output, REPOSITORY_ROOT, run, temporaryDirectory } from '../support/index.ts';

export const npm = (cwd, ...args) =>
  output(['npm', ...args, '--no-audit', '--no-fund'], { cwd, timeoutMs: 590_000 });

let packed: Promise<string> | undefined;

export function tarball(): Promise<string> {
  const directory = temporaryDirectory();
  const pack = () => npm(REPOSITORY_ROOT, 'pack', '--pack-destination', directory);
  return (packed ??= pack().then(() => join(directory, readdirSync(directory)[0])));
}

/** The places of the errors that a strict project gets in these files. */
export async function compile(cwd: string, files: Record<string, string>, options = {}): Promise<string[]> {
  for (const [name, source] of Object.entries(files)) writeFileSync(join(cwd, name), source);
  const compilerOptions = {
    strict: true,
    exactOptionalPropertyTypes: true,
    skipLibCheck: false,
    noEmit: true,
    module: 'nodenext',
    target: 'es2022',
    lib: ['es2022'],
    ...options,
  };
  writeFileSync(join(cwd, 'tsconfig.json'), JSON.stringify({ compilerOptions, files: Object.keys(files) }));
  const tsc = join(REPOSITORY_ROOT, 'node_modules', '@typescript', 'native', 'bin', 'tsc');
  const { stdout, stderr } = await run([process.execPath, tsc, '--pretty', 'false'], { cwd });
  return `${stdout}${stderr}`.split('\n').filter((line) => /^\S/.test(line));
}
