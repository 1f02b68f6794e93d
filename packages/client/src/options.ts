import { type Endpoint, type Host, parseEndpoint } from '@lograft/host';
import { ClientError } from './client-error.ts';

const MAX_INT32 = 2 ** 31 - 1;

export type ClientHost = Pick<Host, 'clock' | 'random' | 'network' | 'work' | 'fail'>;

export interface ClientOptions {
  /** `host:port`, several of them with commas between, or a list. */
  readonly bootstrapServers: string | readonly string[];
  readonly clientId?: string | undefined;
  /** How long to try for a first answer from any bootstrap server. 10 s by default. */
  readonly bootstrapTimeoutMs?: number | undefined;
  /** How long a broker has to answer one request. 30 s by default. */
  readonly requestTimeoutMs?: number | undefined;
  /** How long an admin call, a wait for a topic or a failing fetch is retried. 60 s by default. */
  readonly timeoutMs?: number | undefined;
}

export interface ClientSettings {
  readonly bootstrapServers: readonly Endpoint[];
  readonly clientId: string;
  readonly bootstrapTimeoutMs: number;
  readonly requestTimeoutMs: number;
  readonly timeoutMs: number;
}

export function clientSettings(options: ClientOptions): ClientSettings {
  const servers = [options.bootstrapServers].flat().join(',').split(',');
  return {
    bootstrapServers: servers.map((server) => endpointOf(server.trim())),
    clientId: options.clientId ?? 'lograft',
    bootstrapTimeoutMs: integer('bootstrapTimeoutMs', options.bootstrapTimeoutMs ?? 10_000, 1),
    requestTimeoutMs: integer('requestTimeoutMs', options.requestTimeoutMs ?? 30_000, 1),
    timeoutMs: integer('timeoutMs', options.timeoutMs ?? 60_000, 1),
  };
}

function endpointOf(server: string): Endpoint {
  const endpoint = parseEndpoint(server);
  if (endpoint !== undefined && endpoint.host !== '' && endpoint.port !== 0) return endpoint;
  throw invalidArgument(`The bootstrap server ${JSON.stringify(server)} is not of the form host:port.`);
}

export function invalidArgument(message: string): ClientError {
  return new ClientError('INVALID_ARGUMENT', message);
}

export function integer(name: string, value: number, min: number, max = MAX_INT32): number {
  if (Number.isInteger(value) && value >= min && value <= max) return value;
  throw invalidArgument(`${name} must be a whole number from ${min} to ${max}, not ${value}.`);
}

export function oneOf<Value>(name: string, value: Value, allowed: readonly Value[]): Value {
  if (allowed.includes(value)) return value;
  throw invalidArgument(`${name} must be one of ${allowed.join(', ')}, not ${JSON.stringify(value)}.`);
}
