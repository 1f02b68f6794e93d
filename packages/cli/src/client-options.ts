import type { ClientOptions } from '@lograft/client/node';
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
