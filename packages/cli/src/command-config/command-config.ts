// What a command takes from a file of Kafka's client settings. A flag wins over the file.
import type { ClientOptions } from '@lograft/client/node';
import { readSettingsFile } from '@lograft/node/settings-file';
import { MAX_INT, readAddresses, readInteger, readWord } from '../flags.ts';
import { printable, tell } from '../output.ts';
import { CODECS, readAcks } from '../produce/flags.ts';
import { ConfigFile } from './config-file.ts';
import { SECURITY_SETTINGS, securityIn } from './security.ts';

const MAX_NAMED = 10;

const SETTINGS = [
  ...SECURITY_SETTINGS,
  'bootstrap.servers',
  'client.id',
  'request.timeout.ms',
  'default.api.timeout.ms',
  'acks',
  'compression.type',
  'group.id',
  'auto.offset.reset',
  'isolation.level',
] as const;

export interface CommandConfig {
  readonly bootstrapServers?: readonly string[] | undefined;
  readonly client?: Pick<ClientOptions, 'tls' | 'sasl' | 'clientId' | 'requestTimeoutMs' | 'timeoutMs'>;
  readonly acks?: 0 | 1 | 'all' | undefined;
  readonly compression?: (typeof CODECS)[number] | undefined;
  readonly groupId?: string | undefined;
  readonly autoOffsetReset?: 'earliest' | 'latest' | undefined;
  readonly isolationLevel?: 'read_uncommitted' | 'read_committed' | undefined;
}

export async function readCommandConfig(path: string): Promise<CommandConfig> {
  const file = new ConfigFile(path, await readSettingsFile(path), SETTINGS);
  const duration = (text: string): number => readInteger(text, 1, MAX_INT);
  const config = {
    bootstrapServers: file.read('bootstrap.servers', readAddresses),
    client: {
      ...(await securityIn(file)),
      clientId: file.text('client.id'),
      requestTimeoutMs: file.read('request.timeout.ms', duration),
      timeoutMs: file.read('default.api.timeout.ms', duration),
    },
    acks: file.read('acks', (text) => readAcks(text.toLowerCase())),
    compression: file.read('compression.type', (text) => readWord(text, CODECS)),
    groupId: file.text('group.id'),
    autoOffsetReset: file.read('auto.offset.reset', (text) => readWord(text, ['earliest', 'latest'])),
    isolationLevel: file.read('isolation.level', (text) =>
      readWord(text, ['read_uncommitted', 'read_committed']),
    ),
  };
  const { withoutEffect } = file;
  if (withoutEffect.length > 0) {
    const more = withoutEffect.length > MAX_NAMED ? ' and more' : '';
    await tell(printable(`${path}: ignoring ${withoutEffect.slice(0, MAX_NAMED).join(', ')}${more}.`));
  }
  return config;
}
