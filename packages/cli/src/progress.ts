import { clearStatus, showStatus } from './output.ts';

const REFRESH_INTERVAL_MS = 500;

/** While `work` lasts, a terminal at stderr shows what `status` says. Quick work shows nothing, and none leaves a trace. */
export async function withProgress<Result>(
  status: (elapsedMs: number) => string,
  work: Promise<Result>,
): Promise<Result> {
  if (!process.stderr.isTTY || process.env.TERM === 'dumb') return work;
  const startMs = performance.now();
  const timer = setInterval(() => showStatus(status(performance.now() - startMs)), REFRESH_INTERVAL_MS);
  try {
    return await work;
  } finally {
    clearInterval(timer);
    clearStatus();
  }
}

/** As in `1,024 records`. */
export function counted(count: number, noun: string): string {
  return `${Math.round(count).toLocaleString('en-US')} ${noun}${count === 1 ? '' : 's'}`;
}

export function transferStatus(recordCount: number, sizeBytes: number, elapsedMs: number): string {
  const megabytes = sizeBytes / 1e6;
  const rate = (megabytes * 1000) / elapsedMs;
  return `${counted(recordCount, 'record')}, ${megabytes.toFixed(1)} MB, ${rate.toFixed(1)} MB/s`;
}
