import { fileURLToPath } from 'node:url';
import { Worker } from 'node:worker_threads';

/** The build puts it beside the bundle. */
const SCRIPT = 'lograft-clusters.cjs';

/** The one thread of all clusters, started on first use. It never keeps the process alive. */
export function sharedThread(): Worker {
  const script = new URL(SCRIPT, import.meta.url);
  // Jest loads this module anew for each test file, under new globals. Only Node's own modules outlast that.
  const registry = Worker as unknown as Record<symbol, Worker | undefined>;
  const key = Symbol.for(script.href);
  const known = registry[key];
  if (known !== undefined) return known;

  // The program's own flags may load its code again, or not suit a file at all.
  const worker = new Worker(fileURLToPath(script), { execArgv: [] });
  const forget = (): void => {
    if (registry[key] === worker) registry[key] = undefined;
  };
  // Each cluster listens for the thread's end too.
  worker.setMaxListeners(0).on('error', forget).on('exit', forget).unref();
  return (registry[key] = worker);
}
