import type { ClientHost, ClientOptions } from '@lograft/client';
import { createNodeHost } from '@lograft/host/node';
import { type bootstrapServerFlag, bootstrapServersOf, type Flags } from './flags.ts';

/** Someone is waiting at a prompt, so a broker that is not there is given up on sooner than a program would. */
const BOOTSTRAP_TIMEOUT_MS = 3000;

export function clientOptions(flags: Flags<typeof bootstrapServerFlag>): ClientOptions {
  return {
    bootstrapServers: bootstrapServersOf(flags),
    clientId: 'lograft-cli',
    bootstrapTimeoutMs: BOOTSTRAP_TIMEOUT_MS,
  };
}

/** Every connection that `use` makes is closed when it ends. */
export async function withHost(use: (host: ClientHost) => Promise<void>): Promise<void> {
  return new Promise((resolve, reject) => {
    const host = createNodeHost({ onFailure: reject });
    use(host)
      .finally(() => host.close())
      .then(resolve, reject);
  });
}
