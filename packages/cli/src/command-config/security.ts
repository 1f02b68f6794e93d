// Kafka's settings for TLS and SASL, as the client's options.
import type { ClientOptions, SaslOptions, TlsOptions } from '@lograft/client/node';
import { PemError } from '@lograft/host';
import {
  CONVERT_JKS,
  CONVERT_PKCS12,
  parseIdentity,
  parseTrusted,
  readPemFile,
} from '@lograft/host/node/keystore';
import { parseJaas, SASL_MECHANISMS } from '@lograft/protocol';
import { expected, readWord } from '../flags.ts';
import { type ConfigFile, quotable } from './config-file.ts';

export const SECURITY_SETTINGS = [
  'security.protocol',
  'sasl.mechanism',
  'sasl.jaas.config',
  'ssl.truststore.type',
  'ssl.truststore.location',
  'ssl.truststore.certificates',
  'ssl.keystore.type',
  'ssl.keystore.location',
  'ssl.keystore.key',
  'ssl.keystore.certificate.chain',
  'ssl.key.password',
  'ssl.endpoint.identification.algorithm',
  'ssl.enabled.protocols',
] as const;

type Name = (typeof SECURITY_SETTINGS)[number];
type File = Pick<ConfigFile<Name>, 'has' | 'text' | 'read' | 'error'>;

const PROTOCOLS = ['PLAINTEXT', 'SSL', 'SASL_PLAINTEXT', 'SASL_SSL'] as const;
const CONVERSIONS = { PEM: undefined, JKS: CONVERT_JKS, PKCS12: CONVERT_PKCS12 };

export async function securityIn(file: File): Promise<Pick<ClientOptions, 'tls' | 'sasl'>> {
  const protocol = file.read('security.protocol', (text) => readWord(text, PROTOCOLS));
  const stranded = protocol === undefined && SECURITY_SETTINGS.find((name) => file.text(name) !== undefined);
  // Kafka would connect in plaintext, without a word.
  if (stranded)
    throw file.error(
      stranded,
      `has no effect without security.protocol, which is one of ${PROTOCOLS.join(', ')}`,
    );
  return {
    sasl: protocol?.startsWith('SASL') ? saslIn(file) : undefined,
    tls: protocol?.endsWith('SSL') ? await tlsIn(file) : undefined,
  };
}

function saslIn(file: File): SaslOptions {
  const mechanism = file.read('sasl.mechanism', (text) => readWord(text, SASL_MECHANISMS));
  if (mechanism === undefined)
    throw file.error('sasl.mechanism', `must be set, to one of ${SASL_MECHANISMS.join(', ')}`);
  const source = file.text('sasl.jaas.config');
  const jaas = source === undefined ? undefined : parseJaas(source);
  if (jaas?.ok === false) throw file.error('sasl.jaas.config', jaas.fault);
  if (jaas?.login !== undefined) return { mechanism, ...jaas.login };
  const module = mechanism === 'PLAIN' ? 'plain.PlainLoginModule' : 'scram.ScramLoginModule';
  throw file.error(
    'sasl.jaas.config',
    `must name the user, as in org.apache.kafka.common.security.${module} required username="NAME" password="PASSWORD";`,
  );
}

async function tlsIn(file: File): Promise<TlsOptions> {
  const ca = await readStore(file, 'truststore', ['ssl.truststore.certificates'], parseTrusted);
  const identity = await readStore(
    file,
    'keystore',
    ['ssl.keystore.key', 'ssl.keystore.certificate.chain'],
    (pem) => parseIdentity(pem, file.text('ssl.key.password')),
  );
  const naming = 'ssl.endpoint.identification.algorithm';
  return {
    ca,
    cert: identity?.certificateChain,
    key: identity?.key,
    verifyHostname: !file.has(naming) || file.read(naming, (text) => readWord(text, ['https'])) !== undefined,
    minVersion: file.read('ssl.enabled.protocols', readOldestVersion),
  };
}

/** Kafka's old default list has versions that Node no longer speaks. */
function readOldestVersion(text: string): TlsOptions['minVersion'] {
  const listed = text.split(',').map((each) => each.trim());
  return (
    (['TLSv1.2', 'TLSv1.3'] as const).find((each) => listed.includes(each)) ??
    expected('a list with TLSv1.2 or TLSv1.3')
  );
}

/** A store is a file, or the text of the settings `inline`. Kafka's default type is JKS, but a file shows what it is. */
async function readStore<Store>(
  file: File,
  store: 'truststore' | 'keystore',
  inline: readonly Name[],
  parse: (pem: string) => Store,
): Promise<Store | undefined> {
  const location = `ssl.${store}.location` as const;
  const path = file.text(location);
  const given = inline.find((name) => file.text(name) !== undefined);
  if (path === undefined && given === undefined) return undefined;
  if (path !== undefined && given !== undefined) throw file.error(given, `cannot be used with ${location}`);
  const type = file.read(`ssl.${store}.type`, (text) => readWord(text, ['PEM', 'JKS', 'PKCS12'])) ?? 'PEM';
  if (type !== 'PEM')
    throw file.error(`ssl.${store}.type`, `is ${type}, and only PEM is read: ${CONVERSIONS[type]}`);
  try {
    return parse(
      path === undefined ? inline.map((name) => file.text(name)).join('\n') : await readPemFile(path),
    );
  } catch (error) {
    if (!(error instanceof PemError)) throw error;
    if (given !== undefined) throw file.error(given, error.message);
    if (path?.includes('-----BEGIN'))
      throw file.error(location, `takes a file's path, and ${inline[0]} its contents`);
    throw file.error(location, `names ${JSON.stringify(quotable(path ?? ''))}, which ${error.message}`);
  }
}
