// A noisy neighbour for the nodes on this machine.
import { randomBytes } from 'node:crypto';
import { open, rm } from 'node:fs/promises';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { temporaryDirectory } from './leftovers.ts';
import { Subprocess } from './subprocess.ts';

export const STRESSES = ['cpu', 'disk'] as const;
export type Stress = (typeof STRESSES)[number];

/** Two, so that one dirties pages while the other waits for its sync. */
const WRITERS = 2;
const FILE_BYTES = 256 * 1024 * 1024;
const WRITE_BYTES = 4 * 1024 * 1024;

/** Runs `work` while every core is kept busy, or the disk that holds the nodes' data saturated. */
export function underStress<Result>(stress: Stress, work: () => Promise<Result>): Promise<Result> {
  return stress === 'cpu' ? withBusyCores(work) : withBusyDisk(work);
}

async function withBusyCores<Result>(work: () => Promise<Result>): Promise<Result> {
  const spinners = Array.from(
    { length: availableParallelism() },
    () => new Subprocess([process.execPath, '-e', 'for (;;);']),
  );
  try {
    return await work();
  } finally {
    for (const spinner of spinners) spinner.signal('SIGKILL');
    await Promise.all(spinners.map(({ ended }) => ended));
  }
}

async function withBusyDisk<Result>(work: () => Promise<Result>): Promise<Result> {
  const directory = temporaryDirectory();
  const done = new AbortController();
  const writers = Array.from({ length: WRITERS }, (_, index) =>
    overwriteUntil(join(directory, String(index)), done.signal),
  );
  try {
    const [result] = await Promise.all([work().finally(() => done.abort()), ...writers]);
    return result;
  } finally {
    done.abort();
    await Promise.allSettled(writers);
    await rm(directory, { recursive: true, force: true });
  }
}

async function overwriteUntil(path: string, done: AbortSignal): Promise<void> {
  const bytes = randomBytes(WRITE_BYTES);
  const file = await open(path, 'w');
  try {
    for (let position = 0; !done.aborted; position = (position + WRITE_BYTES) % FILE_BYTES) {
      if (position === 0) await file.sync();
      await file.write(bytes, 0, WRITE_BYTES, position);
    }
  } finally {
    await file.close();
  }
}
