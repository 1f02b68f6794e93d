import {
  type Clock,
  type Endpoint,
  type Network,
  parseEndpoint,
  type Random,
  type Work,
} from '@lograft/host';
import { invalidArgument } from './client-error.ts';
import type { ClientEvent } from './events.ts';
import { either, listOf, required, type Rules, show, text, wholeNumber } from './option-rules.ts';
import {
  type Hidden,
  type PemReader,
  type SaslOptions,
  saslSettings,
  securityRules,
  type TlsOptions,
  tlsSettings,
} from './security-options.ts';

const MAX_INT32 = 2 ** 31 - 1;

/** All that a client can reach outside itself. A node's `Host` will do. */
export interface ClientHost {
  readonly clock: Clock;
  readonly random: Random;
  readonly network: Network;
  readonly work: Work;
  /** For a bug: a failure that no caller is waiting to hear of. */
  readonly fail: (error: unknown) => void;
  /** Only where the network has TLS, which a simulated one has not. */
  readonly pem?: PemReader;
  readonly publish?: (event: ClientEvent) => void;
  /** A host that outlives `fail` passes the failure on, so that the client can end. It calls the result then. */
  readonly attach?: (onFailure: (error: unknown) => void) => () => void;
}

export interface ClientOptions {
  /** `host:port`, several of them with commas between, or a list. */
  readonly bootstrapServers: string | readonly string[];
  /** Names the client to brokers, and in events. `lograft` by default. */
  readonly clientId?: string | undefined;
  /** With true, brokers' certificates are verified against the authorities that Node trusts. Off by default. */
  readonly tls?: boolean | TlsOptions | undefined;
  /** The user to log in as, on every connection and again before a session ends. */
  readonly sasl?: SaslOptions | undefined;
  /** How long to try for a first answer from any bootstrap server. 10 s by default. */
  readonly bootstrapTimeoutMs?: number | undefined;
  /** How long a broker has to answer one request. 30 s by default. */
  readonly requestTimeoutMs?: number | undefined;
  /** How long an admin call, a wait for a topic or a failing fetch is retried. 60 s by default. */
  readonly timeoutMs?: number | undefined;
  /** How long new partitions can go unnoticed while nothing fails. 5 minutes by default, and 30 s for a consumer. */
  readonly metadataMaxAgeMs?: number | undefined;
}

export const clientRules: Rules<ClientOptions> = {
  bootstrapServers: required({ ...either(text, listOf(text)), expected: 'host:port, or a list of them' }),
  clientId: text,
  ...securityRules,
  bootstrapTimeoutMs: wholeNumber(1),
  requestTimeoutMs: wholeNumber(1),
  timeoutMs: wholeNumber(1),
  metadataMaxAgeMs: wholeNumber(1),
};

export interface ClientSettings {
  readonly bootstrapServers: readonly Endpoint[];
  readonly clientId: string;
  readonly tls: Hidden<TlsOptions> | undefined;
  readonly sasl: Hidden<SaslOptions> | undefined;
  readonly bootstrapTimeoutMs: number;
  readonly requestTimeoutMs: number;
  readonly timeoutMs: number;
  readonly metadataMaxAgeMs: number;
}

/** For options that have passed `clientRules`. */
export function clientSettings(options: ClientOptions): ClientSettings {
  const servers = [options.bootstrapServers].flat().join(',').split(',');
  return {
    bootstrapServers: servers.map((server) => endpointOf(server.trim())),
    clientId: options.clientId ?? 'lograft',
    tls: tlsSettings(options.tls),
    sasl: saslSettings(options.sasl),
    bootstrapTimeoutMs: options.bootstrapTimeoutMs ?? 10_000,
    requestTimeoutMs: options.requestTimeoutMs ?? 30_000,
    timeoutMs: options.timeoutMs ?? 60_000,
    metadataMaxAgeMs: options.metadataMaxAgeMs ?? 300_000,
  };
}

function endpointOf(server: string): Endpoint {
  const endpoint = parseEndpoint(server);
  if (endpoint !== undefined && endpoint.host !== '' && endpoint.port !== 0) return endpoint;
  throw invalidArgument(`The bootstrap server ${show(server)} is not of the form host:port.`);
}

/** For a single argument, and cheap enough for each record. */
export function integer(name: string, value: number, min: number, max = MAX_INT32): number {
  if (Number.isInteger(value) && value >= min && value <= max) return value;
  throw invalidArgument(`${name} must be a whole number from ${min} to ${max}, not ${show(value)}.`);
}
