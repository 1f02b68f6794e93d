import { isIP, SocketAddress } from 'node:net';
import { type Endpoint, parseEndpoint } from '@lograft/host';
import { listOf, shaped } from '@lograft/metadata/settings';

export interface NamedEndpoint {
  readonly name: string;
  readonly endpoint: Endpoint;
}

export interface Voter {
  readonly nodeId: number;
  readonly endpoint: Endpoint;
}

const MAX_NODE_ID = 2 ** 31 - 1;

export const SECURITY_PROTOCOLS = ['PLAINTEXT', 'SSL', 'SASL_PLAINTEXT', 'SASL_SSL'] as const;
export type SecurityProtocol = (typeof SECURITY_PROTOCOLS)[number];

export const usesTls = (protocol: SecurityProtocol): boolean => protocol.endsWith('SSL');
export const usesSasl = (protocol: SecurityProtocol): boolean => protocol.startsWith('SASL');

export function isWildcard(host: string): boolean {
  return host === '' || host === '0.0.0.0' || /^[0:]*:[0:]*$/.test(host);
}

export function isLoopback(host: string): boolean {
  return host === 'localhost' || host === '::1' || /^127(?:\.\d+){3}$/.test(host);
}

export function isSecurityProtocol(name: string): name is SecurityProtocol {
  return SECURITY_PROTOCOLS.some((protocol) => protocol === name);
}

function parseDialable(text: string): Endpoint | undefined {
  const endpoint = parseEndpoint(text);
  return endpoint?.host === '' || endpoint?.port === 0 ? undefined : endpoint;
}

/** Kafka ignores the case of listener names, and shows them in capitals. Errors and log lines hold them whole. */
function parseListenerName(text = ''): string | undefined {
  return /^[\w-]{1,100}$/.test(text) ? text.toUpperCase() : undefined;
}

export const listenerName = shaped("a listener's name", parseListenerName);

export const listenerList = listOf(
  shaped('NAME://host:port', (text): NamedEndpoint | undefined => {
    const [, label, address] = /^([\w-]+):\/\/(.*)$/.exec(text) ?? [];
    const [name, endpoint] = [parseListenerName(label), parseEndpoint(address ?? '')];
    return name === undefined || endpoint === undefined ? undefined : { name, endpoint };
  }),
);

export const voterList = listOf(
  shaped('id@host:port', (text): Voter | undefined => {
    const [, id, address] = /^(\d+)@(.*)$/.exec(text) ?? [];
    const endpoint = parseDialable(address ?? '');
    return endpoint === undefined || Number(id) > MAX_NODE_ID ? undefined : { nodeId: Number(id), endpoint };
  }),
);

export const endpointList = listOf(shaped('host:port', parseDialable));

/** Each address is spelled as a socket would report it. */
export const addressLimits = listOf(
  shaped('address:count, with an IP address or localhost', (text): [string, number][] | undefined => {
    const [, host = '', count] = /^\[?(.*?)\]?:\s*(\d{1,10})$/.exec(text) ?? [];
    if (host === 'localhost') return ['127.0.0.1', '::1'].map((address) => [address, Number(count)]);
    if (isIP(host) === 0) return undefined;
    const { address } = new SocketAddress({ address: host, family: isIP(host) === 4 ? 'ipv4' : 'ipv6' });
    return [[address.replace(/^::ffff:(?=\d+\.)/, ''), Number(count)]];
  }),
);

export const protocolMap = listOf(
  shaped(
    `NAME:protocol, of ${SECURITY_PROTOCOLS.join(', ')}`,
    (text): [string, SecurityProtocol] | undefined => {
      const [, label, protocol] = /^([\w-]+)\s*:\s*(\w+)$/.exec(text.toUpperCase()) ?? [];
      const name = parseListenerName(label);
      return name === undefined || protocol === undefined || !isSecurityProtocol(protocol)
        ? undefined
        : [name, protocol];
    },
  ),
);
