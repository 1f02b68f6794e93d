import type { ClientAuth, TlsProtocol } from '@lograft/host';
import { CONVERT_JKS, CONVERT_PKCS12 } from '@lograft/host/node/keystore';
import type { Setting } from '@lograft/metadata/settings';
import type { SecurityProtocol } from './addresses.ts';
import type { GivenSettings } from './given-settings.ts';
import { network } from './honoured.ts';
import type { PrincipalRule } from './principal-rules.ts';
import { tls } from './tls.ts';

/** A file or a setting's own text. `name` starts a sentence about it. */
export type PemSource = { readonly name: string } & ({ readonly path: string } | { readonly text: string });

/** The TLS of one listener, which also serves for dialling other nodes' listeners of that name. */
export interface TlsConfig {
  readonly keystore: PemSource | undefined;
  readonly keyPassword: string | undefined;
  readonly truststore: PemSource | undefined;
  readonly clientAuth: ClientAuth;
  readonly verifiesHostName: boolean;
  readonly protocols: readonly TlsProtocol[];
  readonly cipherSuites: readonly string[];
  readonly principalRules: readonly PrincipalRule[];
}

/** For a listener that this node may not have itself. */
export function resolveTls(node: GivenSettings, listenerName: string, protocol: SecurityProtocol): TlsConfig {
  const given = node.forListener(listenerName);
  const [key, chain] = [given.optional(tls.key), given.optional(tls.certificateChain)];
  if (!key !== !chain) {
    const [present, absent] = key ? [tls.key, tls.certificateChain] : [tls.certificateChain, tls.key];
    throw given.contradiction([present], `${given.keyOf(present)} needs ${absent.name} beside it.`);
  }
  const isClientAuthOwn = given.keyOf(tls.clientAuth) !== tls.clientAuth.name;
  return {
    keystore: resolveStore(given, tls.keystoreType, tls.keystoreLocation, [tls.key, tls.certificateChain]),
    keyPassword: given.optional(tls.keyPassword) || undefined,
    truststore: resolveStore(given, tls.truststoreType, tls.truststoreLocation, [tls.trustedCertificates]),
    clientAuth: protocol === 'SSL' || isClientAuthOwn ? given.value(tls.clientAuth) : 'none',
    verifiesHostName: given.value(tls.endpointIdentification),
    protocols: given.value(tls.enabledProtocols),
    cipherSuites: given.value(tls.cipherSuites),
    principalRules: given.value(tls.principalRules),
  };
}

export function resolveListenerTls(node: GivenSettings, name: string, protocol: SecurityProtocol): TlsConfig {
  const config = resolveTls(node, name, protocol);
  if (config.keystore === undefined) {
    throw node.contradiction(
      [network.listeners, network.protocolMap],
      `the listener ${name} uses TLS, so it needs a key and its certificate: name their PEM file in ssl.keystore.location.`,
    );
  }
  // The alternative is to let in whoever has bought a certificate from a public authority.
  if (config.clientAuth !== 'none' && config.truststore === undefined) {
    throw node
      .forListener(name)
      .contradiction(
        [tls.clientAuth],
        `the listener ${name} asks for clients' certificates, so name the PEM file of their authority in ssl.truststore.location.`,
      );
  }
  return config;
}

function resolveStore(
  given: GivenSettings,
  type: Setting<string, string>,
  location: Setting<string>,
  inline: readonly [Setting<string>, ...Setting<string>[]],
): PemSource | undefined {
  const path = given.optional(location);
  const text = inline.flatMap((setting) => given.optional(setting) || []).join('\n');
  if (path && text) {
    const sentence = `${given.keyOf(location)} and ${given.keyOf(inline[0])} are both set; keep one.`;
    throw given.contradiction([location], sentence);
  }
  if (!path && !text) return undefined;
  const source = path
    ? { name: `${JSON.stringify(path)} (${given.keyOf(location)})`, path: given.path([location], path) }
    : { name: inline.map((setting) => given.keyOf(setting)).join(' with '), text };
  const format = given.value(type);
  if (format === 'PEM') return source;
  const conversion = format === 'JKS' ? CONVERT_JKS : CONVERT_PKCS12;
  throw given.contradiction(
    [type],
    `${source.name} is given as ${format}, and only PEM is read: ${conversion}, and set ${given.keyOf(type)}=PEM.`,
  );
}
