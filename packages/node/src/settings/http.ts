import { type Endpoint, parseEndpoint } from '@lograft/host';
import { honoured, listOf, oneOf, shaped } from '@lograft/metadata/settings';
import type { GivenSettings } from './given-settings.ts';
import type { ListenerConfig } from './listeners.ts';
import { resolveListenerSasl, type SaslConfig } from './sasl.ts';
import { resolveListenerTls, type TlsConfig } from './tls-config.ts';

/** What it goes by in `listener.name.http.` and in the log. */
export const HTTP_LISTENER = 'HTTP';

export interface HttpConfig {
  readonly bind: Endpoint;
  readonly tls: TlsConfig | undefined;
  /** Undefined on a cluster without authentication, where nobody signs in. */
  readonly sasl: SaslConfig | undefined;
  readonly console: {
    readonly mode: 'read-write' | 'read-only' | 'off';
    readonly allowedHosts: readonly string[];
  };
}

const address = shaped('host:port or https://host:port, or nothing', (text) => {
  if (text === '') return null;
  const [, scheme = '', rest = ''] = /^(?:(https?):\/\/)?(.*?)\/?$/i.exec(text) ?? [];
  const bind = parseEndpoint(rest);
  return bind === undefined || bind.port === 0
    ? undefined
    : { bind, isTls: scheme.toLowerCase() === 'https' };
});

export const http = {
  listener: honoured(
    'http.listener',
    address,
    '',
    'Where to serve [/health, /ready, /metrics](monitoring.md) and the console. An empty host is every interface. ' +
      'With https:// it speaks TLS by the ssl settings, which the prefix listener.name.http. overrides.',
  ),
  consoleMode: honoured(
    'console.mode',
    oneOf('read-write', 'read-only', 'off'),
    'read-write',
    'With read-only, the [console](console.md) changes nothing, whatever its user may do. With off, it is not served.',
  ),
  consoleHosts: honoured(
    'console.allowed.hosts',
    listOf(shaped('a host name with no port', (text) => (/^[\w.-]{1,255}$/.test(text) ? text : undefined))),
    '',
    "More names by which browsers may reach the console. Addresses, localhost, the machine's name and the listeners' hosts need no entry.",
  ),
};

export function resolveHttp(
  given: GivenSettings,
  listeners: readonly ListenerConfig[],
  hasAcls: boolean,
): HttpConfig | undefined {
  const chosen = given.value(http.listener);
  if (chosen === null) return undefined;
  const { bind, isTls } = chosen;
  const clash = listeners.find((each) => each.bind.port === bind.port && each.bind.host === bind.host);
  if (clash !== undefined) {
    const sentence = `http.listener has port ${bind.port}, which listeners gives to ${clash.name}.`;
    throw given.contradiction([http.listener], sentence);
  }
  // As under SASL, browsers are asked for certificates only if the listener's own prefix says so.
  const tls = isTls ? resolveListenerTls(given, HTTP_LISTENER, 'SASL_SSL') : undefined;
  const mustSignIn = hasAcls || listeners.some(({ authenticates }) => authenticates);
  return {
    bind,
    tls,
    sasl: mustSignIn ? resolveListenerSasl(given, HTTP_LISTENER) : undefined,
    console: { mode: given.value(http.consoleMode), allowedHosts: given.value(http.consoleHosts) },
  };
}
