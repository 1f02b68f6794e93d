import { channel } from 'node:diagnostics_channel';
import { existsSync } from 'node:fs';
import { createClientPorts, parseIdentity, parseTrusted } from '@lograft/host/node/client';
import type { ClientHost } from '../options.ts';

const events = channel('lograft:client');

/** The ports of this machine, for one client. They hold nothing until it is used. */
export function nodeHost(): ClientHost {
  let onFailure: ((error: unknown) => void) | undefined;
  const ports = createClientPorts((error) => onFailure?.(error), workerScript());
  return {
    ...ports,
    pem: { parseIdentity, parseTrusted },
    publish: (event) => events.publish(event),
    attach(listener) {
      onFailure = listener;
      return ports.disconnect;
    },
  };
}

/** A bundler may have moved this code away from the script. Large batches are then compressed on the event loop. */
function workerScript(): URL | undefined {
  const name = './lograft-worker.js';
  const script = URL.canParse(name, import.meta.url) ? new URL(name, import.meta.url) : undefined;
  return script !== undefined && existsSync(script) ? script : undefined;
}
