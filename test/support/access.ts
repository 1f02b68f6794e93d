// How a client gets into a secured listener, and that in the terms of each kind of client.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { temporaryDirectory } from './leftovers.ts';

export const SECURE_PROTOCOLS = ['SSL', 'SASL_SSL', 'SASL_PLAINTEXT'] as const;
export type SecureProtocol = (typeof SECURE_PROTOCOLS)[number];

export interface Login {
  readonly mechanism: 'PLAIN' | 'SCRAM-SHA-256' | 'SCRAM-SHA-512';
  readonly username: string;
  readonly password: string;
}

/** The programs in other languages read this as JSON. */
export interface Access {
  readonly protocol: SecureProtocol;
  /** Given with every protocol that has TLS. */
  readonly truststoreFile?: string;
  /** The client's key and certificate, in one PEM file. */
  readonly keystoreFile?: string;
  readonly login?: Login;
}

export function jaasConfig(mechanism: Login['mechanism'], entries: Record<string, string>): string {
  const module = mechanism === 'PLAIN' ? 'plain.PlainLoginModule' : 'scram.ScramLoginModule';
  const options = Object.entries(entries).map(([key, value]) => ` ${key}="${value}"`);
  return `org.apache.kafka.common.security.${module} required${options.join('')};`;
}

/** A backslash is an escape in a settings file, and Windows takes either slash. */
export function pathSetting(path: string): string {
  return path.replaceAll('\\', '/');
}

export function propertiesText(settings: Record<string, string | number | boolean>): string {
  return Object.entries(settings)
    .map(([key, value]) => `${key}=${value}\n`)
    .join('');
}

export function pemStore(kind: 'keystore' | 'truststore', file: string | undefined): Record<string, string> {
  return file === undefined
    ? {}
    : { [`ssl.${kind}.type`]: 'PEM', [`ssl.${kind}.location`]: pathSetting(file) };
}

/** By the names of Kafka's Java client. */
export function clientSettings({
  protocol,
  truststoreFile,
  keystoreFile,
  login,
}: Access): Record<string, string> {
  return {
    'security.protocol': protocol,
    ...pemStore('truststore', truststoreFile),
    ...pemStore('keystore', keystoreFile),
    ...(login && {
      'sasl.mechanism': login.mechanism,
      'sasl.jaas.config': jaasConfig(login.mechanism, { username: login.username, password: login.password }),
    }),
  };
}

/** Writes a file for `--command-config`, and gives its path. */
export function commandConfig(access: Access): string {
  const path = join(temporaryDirectory(), 'client.properties');
  writeFileSync(path, propertiesText(clientSettings(access)));
  return path;
}

/** For `node:tls`. Undefined if the protocol has no TLS. */
export function tlsOptions({
  truststoreFile,
  keystoreFile,
}: Access): { ca: string; key?: string; cert?: string } | undefined {
  if (truststoreFile === undefined) return undefined;
  const own = keystoreFile === undefined ? undefined : readFileSync(keystoreFile, 'utf8');
  return { ca: readFileSync(truststoreFile, 'utf8'), ...(own && { key: own, cert: own }) };
}
