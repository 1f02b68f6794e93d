import { join } from 'node:path';
import { freePort, lograft, Subprocess, temporaryDirectory } from '../test/support/index.ts';

const DEV_BROKERS = 3;

/** The seconds from launching `lograft dev`, with no data, until it says that it is ready. */
export async function timeDevStart(): Promise<number> {
  const port = await consecutivePorts(DEV_BROKERS);
  const directory = join(temporaryDirectory(), 'data');
  const startMs = performance.now();
  const dev = new Subprocess(lograft('dev', '--port', String(port), '--data-dir', directory));
  try {
    await dev.line((line) => line.includes('Lograft is ready'), 30_000);
    return (performance.now() - startMs) / 1000;
  } finally {
    dev.signal('SIGKILL');
    await dev.ended;
  }
}

/** Gives the first of them. Free ports are handed out in rising runs, so this takes a few draws. */
async function consecutivePorts(count: number): Promise<number> {
  let first = await freePort();
  for (let found = 1; found < count; found++) {
    const port = await freePort();
    if (port !== first + found) [first, found] = [port, 0];
  }
  return first;
}
