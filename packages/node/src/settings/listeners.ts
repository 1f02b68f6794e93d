import { isIP } from 'node:net';
import { hostname } from 'node:os';
import type { Endpoint } from '@lograft/host';
import { type Setting, suggest } from '@lograft/metadata/settings';
import {
  isSecurityProtocol,
  isWildcard,
  type NamedEndpoint,
  SECURITY_PROTOCOLS,
  type SecurityProtocol,
  usesSasl,
  usesTls,
} from './addresses.ts';
import type { GivenSettings } from './given-settings.ts';
import { identity, limits, network } from './honoured.ts';
import { HTTP_LISTENER } from './http.ts';
import { splitListenerKey } from './per-listener.ts';
import { resolveListenerSasl, type SaslConfig } from './sasl.ts';
import { resolveListenerTls, type TlsConfig } from './tls-config.ts';
import { tls as tlsSettings } from './tls.ts';

export interface Roles {
  readonly isBroker: boolean;
  readonly isController: boolean;
  readonly isBookie: boolean;
}

export interface ListenerConfig {
  readonly name: string;
  readonly protocol: SecurityProtocol;
  readonly bind: Endpoint;
  readonly advertised: Endpoint;
  readonly isController: boolean;
  readonly tls: TlsConfig | undefined;
  readonly sasl: SaslConfig | undefined;
  /** Whether a caller can prove who it is, and so whether a node must. With `requested`, clients need not. */
  readonly authenticates: boolean;
  /** The settings ask for clients' certificates here, or at no listener that would heed it, and this one does not. */
  readonly ignoresClientAuth: boolean;
  /** Its own limit, beside the node's. */
  readonly maxConnections: number | undefined;
}

export function resolveListeners(given: GivenSettings, roles: Roles): ListenerConfig[] {
  const controllerNames = given.value(network.controllerListenerNames);
  const [quorumName] = controllerNames;
  if (quorumName === undefined) {
    throw given.contradiction(
      [network.controllerListenerNames],
      'controller.listener.names must name a listener.',
    );
  }
  const bound = given.optional(network.listeners) ?? [
    ...(roles.isBroker ? [{ name: 'PLAINTEXT', endpoint: { host: 'localhost', port: 9092 } }] : []),
    ...(roles.isBroker || roles.isController
      ? []
      : [{ name: 'PLAINTEXT', endpoint: { host: 'localhost', port: 3181 } }]),
    ...(roles.isController ? [{ name: quorumName, endpoint: { host: 'localhost', port: 9093 } }] : []),
  ];
  const advertised = given.optional(network.advertisedListeners) ?? [];
  checkNamesDiffer(given, network.listeners, bound);
  checkNamesDiffer(given, network.advertisedListeners, advertised);
  checkPortsGiven(given, network.listeners, bound);
  checkPortsGiven(given, network.advertisedListeners, advertised);
  checkPortsDiffer(given, bound);

  const names = bound.map(({ name }) => name);
  checkRoles(given, roles, names, controllerNames, quorumName);
  checkPrefixes(given, roles, [...names, ...controllerNames]);
  const stray = advertised.find(({ name }) => !names.includes(name));
  if (stray !== undefined) throw notAListener(given, network.advertisedListeners, stray.name, names);

  const { clientAuth } = tlsSettings;
  const hasSslListener = names.some((name) => protocolOf(given, name) === 'SSL');
  return bound.map(({ name, endpoint: bind }) => {
    const isController = controllerNames.includes(name);
    const chosen = advertised.find((each) => each.name === name)?.endpoint;
    const { host, port } = chosen ?? bind;
    if (host !== '' && isWildcard(host) && (chosen !== undefined || !isController)) {
      throw given.contradiction(
        chosen === undefined ? [network.listeners] : [network.advertisedListeners],
        `nobody can dial ${host}, so give ${name} a host that they can in advertised.listeners.`,
      );
    }
    const protocol = protocolOf(given, name);
    const tls = usesTls(protocol) ? resolveListenerTls(given, name, protocol) : undefined;
    const own = given.forListener(name);
    const isMeant = own.keyOf(clientAuth) !== clientAuth.name || (tls !== undefined && !hasSslListener);
    const hasOwnLimit = own.keyOf(limits.maxConnections) !== limits.maxConnections.name;
    return {
      name,
      protocol,
      bind,
      advertised: { host: isWildcard(host) ? hostname() : host, port },
      isController,
      tls,
      sasl: usesSasl(protocol) ? resolveListenerSasl(given, name) : undefined,
      authenticates: usesSasl(protocol) || (tls !== undefined && tls.clientAuth !== 'none'),
      ignoresClientAuth: isMeant && own.value(clientAuth) !== (tls?.clientAuth ?? 'none'),
      maxConnections: hasOwnLimit ? own.value(limits.maxConnections) : undefined,
    };
  });
}

/** The listener on which other nodes reach this one's broker and bookie. */
export function resolvePeerListener(
  given: GivenSettings,
  roles: Roles,
  listeners: readonly ListenerConfig[],
): string {
  const names = listeners.map(({ name }) => name);
  // A file shared with brokers may name a listener that a pure controller does not have.
  const chosen = roles.isBroker || roles.isBookie ? interBrokerListenerName(given) : undefined;
  if (chosen !== undefined && !names.includes(chosen)) {
    const setting = given.optional(network.peerProtocol) ? network.peerProtocol : network.peerListenerName;
    throw notAListener(given, setting, chosen, names);
  }
  const [fallback = ''] = roles.isController ? given.value(network.controllerListenerNames) : names;
  return chosen ?? fallback;
}

export function interBrokerListenerName(given: GivenSettings): string | undefined {
  const [name, protocol] = [given.optional(network.peerListenerName), given.optional(network.peerProtocol)];
  if (name === undefined || protocol === undefined) return name ?? protocol;
  throw given.contradiction(
    [network.peerProtocol],
    `${network.peerProtocol.name} and ${network.peerListenerName.name} are both set; keep one.`,
  );
}

function notAListener(given: GivenSettings, setting: Setting, name: string, names: readonly string[]): Error {
  const sentence = `${setting.name} names ${name}, which is not in listeners${suggest(name, names)}`;
  return given.contradiction([setting], sentence);
}

/** A slip in a prefix would leave the listener that was meant with the node's values, such as no client certificates. */
function checkPrefixes(given: GivenSettings, { isBroker }: Roles, own: readonly string[]): void {
  const names = [
    ...own,
    HTTP_LISTENER,
    ...given.value(network.protocolMap).map(([name]) => name),
    // A file shared with brokers may be about listeners that are named after their protocols.
    ...(isBroker ? [] : SECURITY_PROTOCOLS),
  ];
  for (const key of given.settings.keys()) {
    const name = splitListenerKey(key)?.listenerName.toUpperCase();
    if (name === undefined || names.includes(name)) continue;
    const sentence = `${key} is for the listener ${name}, which no setting names${suggest(name, names)}`;
    throw given.contradiction([{ name: key }], sentence);
  }
}

function checkNamesDiffer(given: GivenSettings, setting: Setting, list: readonly NamedEndpoint[]): void {
  const twice = list.find(({ name }, index) => list.findIndex((other) => other.name === name) !== index);
  if (twice !== undefined) throw given.contradiction([setting], `${setting.name} names ${twice.name} twice.`);
}

/** A node tells others its address before it has bound it, so it cannot let the system choose. */
function checkPortsGiven(given: GivenSettings, setting: Setting, list: readonly NamedEndpoint[]): void {
  const open = list.find(({ endpoint }) => endpoint.port === 0);
  if (open === undefined) return;
  const sentence = `${setting.name} gives ${open.name} port 0, and Lograft needs a port from 1 to 65535.`;
  throw given.contradiction([setting], sentence);
}

function checkPortsDiffer(given: GivenSettings, bound: readonly NamedEndpoint[]): void {
  for (const [index, { name, endpoint }] of bound.entries()) {
    const clash = bound.slice(0, index).find(({ endpoint: other }) => {
      const families = [isIP(endpoint.host), isIP(other.host)];
      return other.port === endpoint.port && !(families.includes(4) && families.includes(6));
    });
    if (clash !== undefined) {
      const sentence = `listeners gives port ${endpoint.port} to both ${clash.name} and ${name}.`;
      throw given.contradiction([network.listeners], sentence);
    }
  }
}

function checkRoles(
  given: GivenSettings,
  { isBroker, isController, isBookie }: Roles,
  names: readonly string[],
  controllerNames: readonly string[],
  quorumName: string,
): void {
  const refuse = (sentence: string): Error =>
    given.contradiction([network.listeners, network.controllerListenerNames, identity.roles], sentence);
  const forControllers = names.find((name) => controllerNames.includes(name));
  const forClients = names.find((name) => !controllerNames.includes(name));
  if (isController && !names.includes(quorumName)) {
    throw refuse(`a controller needs ${quorumName}, the first of controller.listener.names, in listeners.`);
  }
  if (!isController && forControllers !== undefined) {
    throw refuse(
      `listeners has the controller listener ${forControllers}, but process.roles lacks controller.`,
    );
  }
  if (isBroker && forClients === undefined) {
    throw refuse(
      'a broker needs a listener for clients, which is one that is not in controller.listener.names.',
    );
  }
  if (names.length === 0) throw refuse('a bookie needs a listener, on which the other nodes reach it.');
  if (!isBroker && !isBookie && forClients !== undefined) {
    throw refuse(`listeners has ${forClients}, which is for clients, but process.roles lacks broker.`);
  }
}

/** Also for a listener that only other nodes have. */
export function protocolOf(given: GivenSettings, name: string): SecurityProtocol {
  const map = new Map(given.value(network.protocolMap));
  const protocol = map.get(name) ?? name;
  if (isSecurityProtocol(protocol)) return protocol;
  // As in Kafka, whoever secures any listener must say so if the controllers' is to stay open.
  const named = (given.optional(network.listeners) ?? []).map((each) => map.get(each.name) ?? each.name);
  // A dedicated controller has no other listener, and a slip in its entry must not open it. `SSL:SSL` secures nothing.
  const mapped = [...map].flatMap(([each, its]) => (each === its ? [] : its));
  const isAnySecured = [...named, ...mapped].some((each) => isSecurityProtocol(each) && each !== 'PLAINTEXT');
  if (!isAnySecured && given.value(network.controllerListenerNames).includes(name)) return 'PLAINTEXT';
  throw given.contradiction(
    [network.listeners, network.controllerListenerNames, network.peerListenerName],
    isAnySecured
      ? `the listener ${name} has no protocol; add one, such as ${name}:SASL_SSL, to listener.security.protocol.map.`
      : `the listener ${name} has no protocol; call it PLAINTEXT, or add ${name}:PLAINTEXT to listener.security.protocol.map.`,
  );
}
