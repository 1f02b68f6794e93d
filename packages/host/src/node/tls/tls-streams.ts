// Loaded only once TLS is asked for.
import { constants, type X509Certificate } from 'node:crypto';
import net from 'node:net';
import tls from 'node:tls';
import { messageOf } from '../../errors.ts';
import { type Endpoint, NetworkError } from '../../network.ts';
import { namesIn } from '../../tls/certificate-names.ts';
import type { ClientAuth, DialTls, Handshake, ListenTls, TlsOptions } from '../../tls/options.ts';
import { type OpenStream, toNetworkError } from '../node-socket.ts';
import { describeDistrust } from './tls-errors.ts';

const MAX_QUOTED_LENGTH = 200;

/** `tls.Server` would keep a socket to itself until its handshake ends. Without one, the verdict has no public name. */
type WithVerdict = { ssl: { verifyError(): NodeJS.ErrnoException | null } };

const contexts = new WeakMap<TlsOptions, tls.SecureContext>();

/** Throws a `NetworkError` if OpenSSL will not have these options. */
export function contextOf(options: TlsOptions): tls.SecureContext {
  let context = contexts.get(options);
  if (context === undefined) contexts.set(options, (context = createContext(options)));
  return context;
}

function createContext({
  identity,
  trusted,
  protocols = [],
  cipherSuites = [],
}: TlsOptions): tls.SecureContext {
  const suites = cipherSuites.map(toOpenSslName);
  // A version with none of its suites allowed is off. Only those of TLS 1.3 keep their standard names.
  const versions = (['TLSv1.2', 'TLSv1.3'] as const)
    .filter((version) => protocols.length === 0 || protocols.includes(version))
    .filter(
      (version) =>
        suites.length === 0 || suites.some((suite) => suite.startsWith('TLS_') === (version === 'TLSv1.3')),
    );
  if (versions.length === 0)
    throw new NetworkError('tls', `none of the cipher suites is for ${protocols.join(' or ')}`);
  try {
    return tls.createSecureContext({
      key: identity?.key,
      cert: identity?.certificateChain,
      ca: trusted,
      // As in Java, whatever is trusted ends a chain, be it a root or not.
      allowPartialTrustChain: trusted !== undefined,
      minVersion: versions[0],
      maxVersion: versions.at(-1),
      ciphers: suites.join(':') || undefined,
      honorCipherOrder: true,
      // A resumed session would skip the check of its certificate, and a renegotiated one could swap it.
      secureOptions: constants.SSL_OP_NO_TICKET | constants.SSL_OP_NO_RENEGOTIATION,
    });
  } catch (error) {
    throw new NetworkError('tls', `OpenSSL refuses the key or certificates (${messageOf(error)})`);
  }
}

function toOpenSslName(standard: string): string {
  const name = !standard.includes('_WITH_')
    ? standard
    : standard
        .replace(/^TLS_(?:RSA_WITH_)?/, '')
        .replace(/WITH_|CBC_/g, '')
        .replace(/AES_(\d+)/, 'AES$1')
        .replace('POLY1305_SHA256', 'POLY1305')
        .replaceAll('_', '-');
  if (standard.startsWith('TLS_') && tls.getCiphers().includes(name.toLowerCase())) return name;
  throw new NetworkError(
    'tls',
    `${quote(standard)} is not the standard name of a cipher suite that Node has`,
  );
}

export function acceptTls(accepted: net.Socket, { clientAuth, current }: ListenTls): OpenStream {
  return (_onread, receive) =>
    new tls.TLSSocket(accepted, {
      isServer: true,
      secureContext: contextOf(current()),
      requestCert: clientAuth !== 'none',
      rejectUnauthorized: clientAuth === 'required',
    })
      // Where a damaged record is reported, on a socket that no `tls.Server` made.
      .on('_tlsError', function (this: net.Socket, error: Error) {
        this.destroy(error);
      })
      .on('data', receive);
}

export function dialTls({ host, port }: Endpoint, options: DialTls): OpenStream {
  const secureContext = contextOf(options);
  const { serverName = host } = options;
  return (onread) =>
    tls.connect({
      host,
      port,
      servername: net.isIP(serverName) === 0 ? serverName : undefined,
      secureContext,
      // `serverHandshake` judges the certificate, while it can still be named.
      rejectUnauthorized: false,
      autoSelectFamily: true,
      onread,
    } as tls.ConnectionOptions);
}

/** Of a socket from `acceptTls`. */
export function clientHandshake(stream: net.Socket, clientAuth: ClientAuth): Handshake {
  return judged(stream, 'secure', (certificate) => {
    if (certificate !== undefined) return trustedSubject(stream, certificate);
    if (clientAuth !== 'required') return undefined;
    throw new NetworkError('tls', 'the peer showed no certificate, and one is required');
  });
}

/** Of a socket from `dialTls`. */
export function serverHandshake(
  stream: net.Socket,
  { host }: Endpoint,
  { verifies, serverName = host }: DialTls,
): Handshake {
  return judged(stream, 'secureConnect', (certificate) => {
    if (verifies === 'nothing') return undefined;
    if (certificate === undefined) throw new NetworkError('tls', 'the peer showed no certificate');
    const subject = trustedSubject(stream, certificate);
    if (
      verifies === 'chain' ||
      tls.checkServerIdentity(serverName, certificate.toLegacyObject()) === undefined
    )
      return subject;
    const names = quote(certificate.subjectAltName ?? subject);
    throw new NetworkError(
      'tls',
      `the peer's certificate is for ${names}, and not for the host ${serverName}`,
    );
  });
}

function judged(
  stream: net.Socket,
  event: string,
  judge: (certificate: X509Certificate | undefined) => string | undefined,
): Handshake {
  return new Promise((resolve, reject) => {
    let isConnected = !stream.connecting;
    const onClose = (): void => {
      const hint = ' during the TLS handshake';
      reject(new NetworkError('reset', `the connection was closed${isConnected ? hint : ''}`));
    };
    stream.once('connect', () => (isConnected = true));
    stream.once('close', onClose);
    stream.once('error', (error: NodeJS.ErrnoException) => {
      if (error.code === 'ECONNRESET') onClose();
      else reject(toNetworkError(error, isConnected ? 'reset' : 'unreachable'));
    });
    stream.once(event, () => {
      try {
        resolve(judge((stream as tls.TLSSocket).getPeerX509Certificate()));
      } catch (error) {
        reject(
          error instanceof NetworkError ? error : new NetworkError('tls', `the peer ${messageOf(error)}`),
        );
        stream.destroy();
      }
    });
  });
}

function trustedSubject(stream: net.Socket, certificate: X509Certificate): string {
  const { subject, issuer } = namesIn(certificate.raw);
  const distrust = (stream as unknown as WithVerdict).ssl.verifyError();
  if (!distrust) return subject;
  const named = `${quote(subject)}, issued by ${quote(issuer)} until ${certificate.validTo}`;
  throw new NetworkError('tls', `the peer's certificate ${describeDistrust(distrust)} (${named})`);
}

function quote(text: string): string {
  return JSON.stringify(text.slice(0, MAX_QUOTED_LENGTH));
}
