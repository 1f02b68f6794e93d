// A test runner may kill its worker without running any hook, so a second process cleans up.
import { type ChildProcess, spawn } from 'node:child_process';
import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Writable } from 'node:stream';
import { fileURLToPath } from 'node:url';

const pids = new Set<number>();
const directories: string[] = [];
let reaperInput: Writable | undefined;

/** Makes sure that `child` does not outlive this process. */
export function killAtExit(child: ChildProcess): void {
  const { pid } = child;
  if (pid === undefined) return;
  pids.add(pid);
  tellReaper();
  child.once('exit', () => {
    pids.delete(pid);
    tellReaper();
  });
}

/** A new empty directory, removed when this process ends. */
export function temporaryDirectory(): string {
  const path = mkdtempSync(join(tmpdir(), 'lograft-test-'));
  directories.push(path);
  tellReaper();
  return path;
}

function tellReaper(): void {
  reaperInput ??= startReaper();
  reaperInput.write(`${JSON.stringify({ pids: [...pids], directories })}\n`);
}

function startReaper(): Writable {
  const script = fileURLToPath(new URL('reaper.js', import.meta.url));
  // Detached, so that Ctrl-C does not end it before its work is done.
  const reaper = spawn(process.execPath, [script], {
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  reaper.unref();
  return reaper.stdin;
}
