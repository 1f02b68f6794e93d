import { type DialTls, PemError, type TlsIdentity } from '@lograft/host';
import { SASL_MECHANISMS } from '@lograft/protocol';
import * as z from 'zod/mini';
import { invalidArgument } from './client-error.ts';
import {
  checkOptions,
  choice,
  flag,
  required,
  type Rule,
  rule,
  type Rules,
  secret,
  text,
} from './option-rules.ts';

/** The contents of a PEM file. */
type Pem = string | Uint8Array;

export interface TlsOptions {
  /** The authorities to trust, in place of Node's own. */
  readonly ca?: Pem | readonly Pem[] | undefined;
  /** The client's certificate and then its chain, for a listener that asks for one. It needs `key`. */
  readonly cert?: Pem | undefined;
  readonly key?: Pem | undefined;
  /** For an encrypted `key`. */
  readonly passphrase?: string | undefined;
  /** The name that every broker's certificate must bear. By default, the host that was dialled. */
  readonly servername?: string | undefined;
  /** TLSv1.2 by default. */
  readonly minVersion?: 'TLSv1.2' | 'TLSv1.3' | undefined;
  /** With false, a trusted certificate passes whatever name it bears. */
  readonly verifyHostname?: boolean | undefined;
  /** With false, any certificate passes, so whoever is in between can read along. */
  readonly rejectUnauthorized?: boolean | undefined;
}

export interface SaslOptions {
  /** PLAIN sends the password as it is, so use it only over TLS. */
  readonly mechanism: 'PLAIN' | 'SCRAM-SHA-256' | 'SCRAM-SHA-512';
  readonly username: string;
  readonly password: string;
}

/** Node would take a file's path as a `ca` without a word, and then trust nobody. */
function pem(label: 'CERTIFICATE' | 'PRIVATE KEY'): Rule {
  const start = new RegExp(`-----BEGIN [A-Z ]*${label}-----`);
  return secret({
    expected: `the contents of a PEM file that has a ${label}, as a string or bytes`,
    accepts: (value) =>
      (typeof value === 'string' || value instanceof Uint8Array) && start.test(textOf(value)),
  });
}

const certificates = pem('CERTIFICATE');

const tlsRules: Rules<TlsOptions> = {
  ca: {
    ...certificates,
    expected: `${certificates.expected}, or a list of them`,
    accepts: (value) => [value].flat().length > 0 && [value].flat().every(certificates.accepts),
  },
  cert: certificates,
  key: pem('PRIVATE KEY'),
  passphrase: secret(rule('a string', z.string())),
  servername: text,
  minVersion: choice('TLSv1.2', 'TLSv1.3'),
  verifyHostname: flag,
  rejectUnauthorized: flag,
};

/** PLAIN separates its fields with NUL. */
export const loginText: Rule = {
  expected: `${text.expected}, without a NUL`,
  accepts: (value) => text.accepts(value) && !(value as string).includes('\0'),
};

const saslRules: Rules<SaslOptions> = {
  mechanism: required(choice(...SASL_MECHANISMS)),
  username: required(loginText),
  password: required(secret(loginText)),
};

const anObject = z.custom((value) => typeof value === 'object' && value !== null && !Array.isArray(value));

export const securityRules = {
  tls: secret(rule('true, false or an object of options', z.union([z.boolean(), anObject]))),
  sasl: secret(rule('an object with a mechanism, a username and a password', anObject)),
};

/** Keeps a value in a closure, where neither `util.inspect` nor a logger that walks a client can find it. */
export type Hidden<Value> = () => Value;

export function tlsSettings(tls: boolean | TlsOptions = false): Hidden<TlsOptions> | undefined {
  if (tls === false) return undefined;
  const options = tls === true ? {} : tls;
  checkOptions('tls', options, tlsRules);
  if ((options.cert === undefined) !== (options.key === undefined))
    throw invalidArgument('tls needs both cert and key, or neither.');
  return () => options;
}

/** Both throw a `PemError`. */
export interface PemReader {
  readonly parseIdentity: (pem: string, passphrase: string | undefined) => TlsIdentity;
  readonly parseTrusted: (pem: string) => string;
}

export function dialTlsOf(options: TlsOptions, reader: PemReader | undefined): DialTls {
  if (reader === undefined) throw invalidArgument('This host has no TLS.');
  const { ca, cert, key, passphrase, verifyHostname = true, rejectUnauthorized = true } = options;
  // One file that has both may be given as each.
  const identity = cert && key && [...new Set([key, cert].map(textOf))].join('\n');
  return {
    identity: identity
      ? readingPem('tls, in its cert and key,', () => reader.parseIdentity(identity, passphrase))
      : undefined,
    trusted: ca ? readingPem('ca', () => reader.parseTrusted([ca].flat().map(textOf).join('\n'))) : undefined,
    protocols: options.minVersion === 'TLSv1.3' ? ['TLSv1.3'] : undefined,
    serverName: options.servername,
    verifies: !rejectUnauthorized ? 'nothing' : verifyHostname ? 'host' : 'chain',
  };
}

function readingPem<Result>(subject: string, read: () => Result): Result {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof PemError)) throw error;
    throw invalidArgument(`${subject} ${error.message.replace('ssl.key.password', 'passphrase')}.`);
  }
}

export function saslSettings(sasl: SaslOptions | undefined): Hidden<SaslOptions> | undefined {
  if (sasl === undefined) return undefined;
  checkOptions('sasl', sasl, saslRules);
  const { mechanism, username, password } = sasl;
  return () => ({ mechanism, username, password });
}

function textOf(contents: Pem): string {
  return typeof contents === 'string' ? contents : Buffer.from(contents).toString();
}
