import type { ClientOptions, ProducerOptions } from '@lograft/client/node';
import type { CommandConfig } from './command-config/command-config.ts';
import { bootstrapServersOf, type ConnectionFlags, type Flags } from './flags.ts';
import type { deliveryFlags } from './produce/flags.ts';

/** Someone is waiting at a prompt, so a broker that is not there is given up on sooner than a program would. */
const BOOTSTRAP_TIMEOUT_MS = 3000;
/** Long enough for a refusal that the broker delays, or for finding out why it hangs up. */
const SECURED_BOOTSTRAP_TIMEOUT_MS = 10_000;

/** Call it once in a command, since the file may be a pipe. */
export async function commandConfigOf(flags: ConnectionFlags): Promise<CommandConfig> {
  const path = flags['command-config'] ?? process.env.LOGRAFT_COMMAND_CONFIG;
  return path ? (await import('./command-config/command-config.ts')).readCommandConfig(path) : {};
}

export function clientOptions(
  flags: ConnectionFlags,
  { client, bootstrapServers }: CommandConfig,
): ClientOptions {
  return {
    ...client,
    bootstrapServers: bootstrapServersOf({
      'bootstrap-server': flags['bootstrap-server'] ?? bootstrapServers,
    }),
    clientId: client?.clientId ?? 'lograft-cli',
    bootstrapTimeoutMs: client?.tls || client?.sasl ? SECURED_BOOTSTRAP_TIMEOUT_MS : BOOTSTRAP_TIMEOUT_MS,
  };
}

export type Delivery = { readonly [Name in 'acks' | 'compression']: NonNullable<ProducerOptions[Name]> };

export function deliveryOf(flags: Flags<typeof deliveryFlags>, config: CommandConfig): Delivery {
  return {
    acks: flags['request-required-acks'] ?? config.acks ?? 'all',
    compression: flags['compression-codec'] ?? config.compression ?? 'none',
  };
}
