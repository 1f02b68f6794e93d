const DEFAULT_WAIT_MS = 5000;
const MAX_WAIT_MS = 120_000;

/** How long an admin request waits for the controller. Some clients send 0, and still expect the change to be made. */
export function adminTimeoutMs(requestedMs: number): number {
  return requestedMs <= 0 ? DEFAULT_WAIT_MS : Math.min(requestedMs, MAX_WAIT_MS);
}
