import { closedPort } from './codec-libraries.ts';

/** Less is not worth the call, and may be a part of Node's shared pool. */
const MIN_DISCARDED_BYTES = 32 * 1024;

/**
 * Frees bytes that nothing will read again. Left alone, each 64 MiB of them starts a full garbage collection,
 * which costs several times what inflating them did. A view of larger memory, such as a batch's, is kept.
 */
export function discard({ buffer, length }: Buffer): void {
  if (length < MIN_DISCARDED_BYTES || length !== buffer.byteLength) return;
  try {
    closedPort().postMessage(null, [buffer as ArrayBuffer]);
  } catch {
    // Memory that a library still owns cannot be transferred, and is left to the collector.
  }
}
