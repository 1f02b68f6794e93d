// What secures a test cluster. Both products get the same settings, but for what only Kafka needs to be told.
import { mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CertificateAuthority } from '@lograft/host/node/certificates';
import { type Access, jaasConfig, type Login, pemStore, SECURE_PROTOCOLS } from './access.ts';
import type { Settings } from './cluster-node.ts';
import type { Product } from './products.ts';

export interface SecurityOptions {
  /**
   * How nodes prove themselves to each other, over TLS: by certificate, the default, or as `FIRST_USER`.
   * A quorum of several Kafka controllers cannot form by SCRAM.
   */
  readonly betweenNodes?: 'certificate' | 'scram';
}

/** A super user from the start, with both SCRAM hashes. */
export const FIRST_USER: Login = { mechanism: 'SCRAM-SHA-512', username: 'root', password: 'secret-of-root' };
/** Known by the settings alone, and without any right. */
export const PLAIN_USER: Login = { mechanism: 'PLAIN', username: 'pat', password: 'secret-of-pat' };

const MECHANISMS = ['PLAIN', 'SCRAM-SHA-256', 'SCRAM-SHA-512'] as const;

export class Security {
  readonly authority = new CertificateAuthority();
  readonly truststoreFile: string;
  /** The key and certificate of every node, `User:CN=node`. */
  readonly keystoreFile: string;
  /** The certificate of a super user. */
  readonly admin: Access;
  readonly environment = { LOGRAFT_BOOTSTRAP_USER: `${FIRST_USER.username}:${FIRST_USER.password}` };

  constructor(
    private readonly product: Product,
    private readonly directory: string,
    private readonly options: SecurityOptions,
  ) {
    this.truststoreFile = this.#file(this.authority.certificate);
    this.keystoreFile = this.#file(this.authority.issue({ subject: 'node' }).keystore);
    this.admin = this.byCertificate('admin');
  }

  /** Its principal is `User:CN=name`. */
  byCertificate(name: string, { keystore } = this.authority.issue({ subject: name })): Access {
    return { protocol: 'SSL', truststoreFile: this.truststoreFile, keystoreFile: this.#file(keystore) };
  }

  byPassword(login: Login, protocol: 'SASL_SSL' | 'SASL_PLAINTEXT' = 'SASL_SSL'): Access {
    return { protocol, login, ...(protocol === 'SASL_SSL' && { truststoreFile: this.truststoreFile }) };
  }

  get settings(): Settings {
    const betweenNodes = this.options.betweenNodes === 'scram' ? 'SASL_SSL' : 'SSL';
    // Lograft knows its own principal and its first user without being told.
    const superUsers = ['CN=admin', ...(this.product === 'kafka' ? ['CN=node', FIRST_USER.username] : [])];
    const protocols = [...SECURE_PROTOCOLS.map((name) => `${name}:${name}`), `CONTROLLER:${betweenNodes}`];
    return {
      'listener.security.protocol.map': protocols.join(','),
      'inter.broker.listener.name': betweenNodes,
      ...pemStore('keystore', this.keystoreFile),
      ...pemStore('truststore', this.truststoreFile),
      'ssl.client.auth': 'required',
      'sasl.enabled.mechanisms': MECHANISMS.join(','),
      ...this.#jaasOf('sasl_ssl'),
      ...this.#jaasOf('sasl_plaintext'),
      ...(betweenNodes === 'SASL_SSL' && {
        ...this.#jaasOf('controller'),
        'sasl.mechanism.inter.broker.protocol': FIRST_USER.mechanism,
        'sasl.mechanism.controller.protocol': FIRST_USER.mechanism,
      }),
      'authorizer.class.name': 'org.apache.kafka.metadata.authorizer.StandardAuthorizer',
      'super.users': superUsers.map((name) => `User:${name}`).join(';'),
    };
  }

  #jaasOf(listener: string): Settings {
    const { username, password } = FIRST_USER;
    const forPlain = { [`user_${PLAIN_USER.username}`]: PLAIN_USER.password };
    const forScram: Record<string, string> = this.product === 'kafka' ? { username, password } : {};
    return Object.fromEntries(
      MECHANISMS.map((mechanism) => [
        `listener.name.${listener}.${mechanism.toLowerCase()}.sasl.jaas.config`,
        jaasConfig(mechanism, mechanism === 'PLAIN' ? forPlain : forScram),
      ]),
    );
  }

  #file(pem: string): string {
    const path = join(mkdtempSync(join(this.directory, 'store-')), 'store.pem');
    writeFileSync(path, pem);
    return path;
  }
}
