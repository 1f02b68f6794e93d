import { faultInCredentialKey } from '@lograft/metadata';
import { honoured, int, listOf, long, secret, shaped, string } from '@lograft/metadata/settings';
import {
  type Account,
  isSaslMechanism,
  type Jaas,
  parseJaas,
  SASL_MECHANISMS,
  type SaslCredentials,
  type SaslMechanism,
  SCRAM,
  SCRAM_MECHANISMS,
} from '@lograft/protocol';
import type { Dialling } from './dialling.ts';
import type { GivenSettings } from './given-settings.ts';
import { network } from './honoured.ts';
import { perListener, prefixesOf } from './per-listener.ts';

export interface SaslConfig {
  readonly sessionLifetimesMs: ReadonlyMap<SaslMechanism, number>;
  readonly plainUsers: ReadonlyMap<string, string>;
  readonly maxReceiveBytes: number;
  readonly failureDelayMs: number;
}

const mechanism = shaped(
  `one of ${SASL_MECHANISMS.join(', ')} (Lograft has no GSSAPI or OAUTHBEARER)`,
  (text) => (isSaslMechanism(text) ? text : undefined),
);

/** The password may hold colons, so the name cannot. cmd.exe and Docker's env files leave quotes in a value. */
const account = shaped('name:password, without quotes', (text): Account | undefined => {
  const [, username = '', password] = /^(?!["'“‘])([^:]+):(.+)$/s.exec(text) ?? [];
  const isName = faultInCredentialKey(username, SCRAM['SCRAM-SHA-256'].code) === undefined;
  return isName && password !== undefined ? { username, password } : undefined;
});

export const sasl = {
  bootstrapUser: honoured(
    'bootstrap.user',
    secret(account),
    null,
    'As name:password. A cluster that has never had a user gets this one, as a super user, and nodes log in to each other with it ' +
      'unless sasl.jaas.config names another. As LOGRAFT_BOOTSTRAP_USER it stays out of the file.',
  ),
  previousLogin: honoured(
    'sasl.previous.node.login',
    secret(account),
    null,
    'As name:password. This node takes it from other nodes as it takes its own, and never uses it. Set it while the nodes are restarted with a new login.',
  ),
  mechanisms: perListener(
    honoured(
      'sasl.enabled.mechanisms',
      listOf(mechanism),
      SCRAM_MECHANISMS.join(),
      'The ways to log in, of PLAIN, SCRAM-SHA-256 and SCRAM-SHA-512.',
    ),
  ),
  interBrokerMechanism: honoured(
    'sasl.mechanism.inter.broker.protocol',
    mechanism,
    null,
    'How this node logs in to brokers and bookies. When unset: the first that their listener enables.',
  ),
  controllerMechanism: honoured(
    'sasl.mechanism.controller.protocol',
    mechanism,
    null,
    'How this node logs in to controllers. When unset: the first that their listener enables.',
  ),
  jaas: perListener(
    honoured(
      'sasl.jaas.config',
      secret(string),
      null,
      'Its username and password are what this node logs in to others with. Each user_NAME="password" may log in by PLAIN, as may every SCRAM user.',
    ),
    SASL_MECHANISMS,
  ),
  maxReauthMs: perListener(
    honoured(
      'connections.max.reauth.ms',
      long(),
      '0',
      "A client must log in again this often, or its next request closes the connection. 0 is never. Nodes' own requests are exempt.",
    ),
    SASL_MECHANISMS,
  ),
  maxReceiveBytes: perListener(
    honoured(
      'sasl.server.max.receive.size',
      int(1),
      '524288',
      'The largest frame before a login has succeeded.',
    ),
  ),
  failureDelayMs: honoured(
    'connection.failed.authentication.delay.ms',
    int(0, 5000),
    '100',
    'How long a failed login waits for its answer. That also hides how long it took to check.',
  ),
};

export function resolveListenerSasl(given: GivenSettings, listenerName: string): SaslConfig {
  const own = given.forListener(listenerName);
  const mechanisms = enabledOn(own);
  // Even where it is not needed, a text that cannot be read is a mistake to be told of.
  const users = new Map(
    mechanisms.map((each) => [each, jaasOf(given.forListener(listenerName, each))?.users]),
  );
  const lifetimeMs = (each: SaslMechanism): number =>
    Math.max(0, given.forListener(listenerName, each).value(sasl.maxReauthMs));
  return {
    sessionLifetimesMs: new Map(mechanisms.map((each) => [each, lifetimeMs(each)])),
    plainUsers: users.get('PLAIN') ?? new Map(),
    maxReceiveBytes: own.value(sasl.maxReceiveBytes),
    failureDelayMs: own.value(sasl.failureDelayMs),
  };
}

/** What this node logs in with at other nodes' listeners of that name. It need not have such a listener itself. */
export function resolveDialCredentials(
  given: GivenSettings,
  listenerName: string,
  target: 'controller' | 'interBroker',
): SaslCredentials {
  const setting = target === 'controller' ? sasl.controllerMechanism : sasl.interBrokerMechanism;
  const own = given.forListener(listenerName);
  const enabled = enabledOn(own);
  const chosen = given.optional(setting) ?? enabled[0];
  const hasListener = given.optional(network.listeners)?.some(({ name }) => name === listenerName);
  if (hasListener && !enabled.includes(chosen)) {
    const sentence = `${setting.name} is ${chosen}, which ${own.keyOf(sasl.mechanisms)} lacks, so no node could log in to ${listenerName}.`;
    throw given.contradiction([setting], sentence);
  }
  const login = jaasOf(given.forListener(listenerName, chosen))?.login ?? given.optional(sasl.bootstrapUser);
  if (login !== undefined) return { mechanism: chosen, ...login };
  const [prefix] = prefixesOf(listenerName, chosen);
  throw given.contradiction(
    [network.protocolMap, network.listeners],
    `nodes must log in to ${listenerName}, and this one has no login: set LOGRAFT_BOOTSTRAP_USER ` +
      `(the setting ${sasl.bootstrapUser.name}) to name:password, or give a username and password in ${prefix}${sasl.jaas.name}.`,
  );
}

/** The logins by which this node knows another, and its first user. */
export function resolveNodeLogins(
  given: GivenSettings,
  { controller, interBroker }: Dialling,
): { nodeLogins: Account[]; bootstrapUser: Account | undefined } {
  const logins = [controller.credentials, interBroker.credentials, given.optional(sasl.previousLogin)];
  const distinct = new Map(
    logins.flatMap((each) => (each ? [[JSON.stringify([each.username, each.password]), each] as const] : [])),
  );
  return { nodeLogins: [...distinct.values()], bootstrapUser: given.optional(sasl.bootstrapUser) };
}

function enabledOn(listener: GivenSettings): [SaslMechanism, ...SaslMechanism[]] {
  const [first, ...others] = new Set(listener.value(sasl.mechanisms));
  if (first !== undefined) return [first, ...others];
  throw listener.contradiction(
    [sasl.mechanisms],
    `${listener.keyOf(sasl.mechanisms)} must name a mechanism.`,
  );
}

function jaasOf(given: GivenSettings): Jaas | undefined {
  const text = given.optional(sasl.jaas);
  if (!text) return undefined;
  const jaas = parseJaas(text);
  if (jaas.ok) return jaas;
  throw given.contradiction([sasl.jaas], `${given.keyOf(sasl.jaas)} ${jaas.fault}.`);
}
