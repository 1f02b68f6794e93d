import { type Endpoint, type Host, NetworkError, type Timer } from '@lograft/host';
import { ApiVersions } from '../messages/api-versions.ts';
import { Connection, isConnectionError } from './connection.ts';

const PROBE_TIMEOUT_MS = 5000;
const MAX_REDIAL_DELAY_MS = 500;

/**
 * Holds a connection to a peer in order to learn at once when its process dies, and calls `onRefused` each
 * time a redial is refused. A dying process can still accept a connection and then reset it, so only an
 * answer proves it alive and only a refusal proves it dead. Silence is for the caller's own timeouts.
 */
export function watchPeer(
  host: Pick<Host, 'clock' | 'network' | 'fail'>,
  endpoint: Endpoint,
  onRefused: (evidence: { hasEverAnswered: boolean }) => void,
): Timer {
  let isCancelled = false;
  let hasEverAnswered = false;
  let failedDials = 0;
  let connection: Connection | undefined;
  let redial: Timer | undefined;

  async function dial(): Promise<void> {
    try {
      connection = await Connection.open(host, endpoint, {
        clientId: 'watch',
        connectTimeoutMs: PROBE_TIMEOUT_MS,
      });
      if (isCancelled) return connection.close();
      await connection.request(ApiVersions, 0, {}, PROBE_TIMEOUT_MS);
      hasEverAnswered = true;
      failedDials = 0;
      await connection.closed;
    } catch (error) {
      if (!isConnectionError(error)) throw error;
      failedDials += 1;
      if (!isCancelled && error instanceof NetworkError && error.code === 'refused')
        onRefused({ hasEverAnswered });
    }
    if (isCancelled) return;
    const delayMs = Math.min(MAX_REDIAL_DELAY_MS, 5 * (2 ** failedDials - 1));
    redial = host.clock.after(delayMs, () => void dial().catch(host.fail));
  }

  dial().catch(host.fail);
  return {
    cancel() {
      isCancelled = true;
      redial?.cancel();
      connection?.close();
    },
  };
}
