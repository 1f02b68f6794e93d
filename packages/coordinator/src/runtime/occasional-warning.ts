import type { Host } from '@lograft/host';

const INTERVAL_MS = 60_000;

/** For a fault that every request may meet. The function that it gives logs at most once a minute. */
export function occasionalWarning({
  clock,
  logger,
}: Pick<Host, 'clock' | 'logger'>): (message: string) => void {
  let lastMs = -Infinity;
  return (message) => {
    if (clock.monotonicMs() - lastMs < INTERVAL_MS) return;
    lastMs = clock.monotonicMs();
    logger.warn({}, message);
  };
}
