import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readFile, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const REPOSITORY_ROOT = fileURLToPath(new URL('../..', import.meta.url));
const CACHE = join(REPOSITORY_ROOT, '.cache');

/**
 * A directory under `.cache` that `fill` builds once for each content of the `inputs` files.
 * It appears by a rename, so an interrupted or concurrent build never leaves half of one.
 */
export async function cached(
  name: string,
  inputs: readonly string[],
  fill: (directory: string) => Promise<unknown>,
): Promise<string> {
  const hash = createHash('sha256');
  for (const input of inputs) hash.update(await readFile(input));
  const finished = join(CACHE, `${name}-${hash.digest('hex').slice(0, 12)}`);
  if (existsSync(finished)) return finished;

  await mkdir(CACHE, { recursive: true });
  const draft = await mkdtemp(join(CACHE, 'draft-'));
  try {
    await fill(draft);
    await rename(draft, finished);
  } catch (error) {
    if (!existsSync(finished)) throw error;
  } finally {
    await rm(draft, { recursive: true, force: true });
  }
  return finished;
}
