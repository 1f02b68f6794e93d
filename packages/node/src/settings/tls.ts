import { honoured, listOf, oneOf, secret, shaped, string } from '@lograft/metadata/settings';
import { perListener } from './per-listener.ts';
import { parsePrincipalRules } from './principal-rules.ts';

const storeType = shaped('PEM', (text) => (/^\w+$/.test(text) ? text.toUpperCase() : undefined));

export const tls = {
  keystoreType: perListener(
    honoured('ssl.keystore.type', storeType, 'PEM', "Kafka's default, JKS, is not read, nor is PKCS12."),
  ),
  keystoreLocation: perListener(
    honoured(
      'ssl.keystore.location',
      string,
      null,
      "A file with this node's private key, its certificate, and then any intermediate ones. It is read again when it changes.",
    ),
  ),
  key: perListener(
    honoured('ssl.keystore.key', secret(string), null, 'The private key itself, in place of a file.'),
  ),
  certificateChain: perListener(
    honoured(
      'ssl.keystore.certificate.chain',
      secret(string),
      null,
      'The certificates that go with ssl.keystore.key.',
    ),
  ),
  keyPassword: perListener(
    honoured('ssl.key.password', secret(string), null, 'The password of an encrypted private key.'),
  ),
  truststoreType: perListener(
    honoured('ssl.truststore.type', storeType, 'PEM', "Kafka's default, JKS, is not read, nor is PKCS12."),
  ),
  truststoreLocation: perListener(
    honoured(
      'ssl.truststore.location',
      string,
      null,
      'A file with the certificates that clients and other nodes must be signed by. It is read again when it changes. ' +
        "When unset, a node dials with Node's public authorities, and cannot ask for clients' certificates.",
    ),
  ),
  trustedCertificates: perListener(
    honoured(
      'ssl.truststore.certificates',
      secret(string),
      null,
      'The trusted certificates themselves, in place of a file.',
    ),
  ),
  clientAuth: perListener(
    honoured(
      'ssl.client.auth',
      oneOf('none', 'requested', 'required'),
      'none',
      'Whether clients show a certificate. As in Kafka, a SASL_SSL listener heeds this only under its own prefix.',
    ),
  ),
  principalRules: perListener(
    honoured(
      'ssl.principal.mapping.rules',
      shaped(
        "a list of DEFAULT and RULE:pattern/replacement/, which may end in L or U, with patterns in RE2's syntax",
        parsePrincipalRules,
      ),
      'DEFAULT',
      "The first rule that matches a certificate's whole subject gives the user's name. DEFAULT is the subject itself, as in CN=alice,O=Example.",
    ),
  ),
  endpointIdentification: perListener(
    honoured(
      'ssl.endpoint.identification.algorithm',
      shaped('https, or nothing', (text) => (/^(?:https)?$/i.test(text) ? text !== '' : undefined)),
      'https',
      "With https, another node's certificate must name the host that was dialled.",
    ),
  ),
  enabledProtocols: perListener(
    honoured(
      'ssl.enabled.protocols',
      listOf(oneOf('TLSv1.2', 'TLSv1.3')),
      'TLSv1.2,TLSv1.3',
      'The versions of TLS to speak.',
    ),
  ),
  cipherSuites: perListener(
    honoured(
      'ssl.cipher.suites',
      listOf(string),
      '',
      "The suites to allow, by their standard names, such as TLS_AES_256_GCM_SHA384. When unset: Node's.",
    ),
  ),
};
