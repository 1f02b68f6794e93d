import { type DialTls, type Endpoint, formatEndpoint, NetworkError } from '@lograft/host';
import {
  Connection,
  type ConnectionError,
  createLogIn,
  ErrorCode,
  isConnectionError,
  type LogIn,
  LoginError,
  SaslHandshake,
} from '@lograft/protocol';
import { ClientError, FinalError, oneLine } from '../client-error.ts';
import type { ClientHost, ClientSettings } from '../options.ts';
import { dialTlsOf } from '../security-options.ts';

const PROBE_TIMEOUT_MS = 2000;

/** What a listener has shown of itself. `tls` is a handshake that it refused. */
type Finding = 'login' | 'no-login' | 'tls' | 'nothing';

/** How one client opens connections and logs them in, and what it means when that fails. */
export class Dialer {
  readonly logIn: LogIn | undefined;
  readonly #tls: DialTls | undefined;
  #probing: Connection | undefined;
  private isClosed = false;

  constructor(
    readonly host: ClientHost,
    readonly settings: ClientSettings,
  ) {
    this.#tls = settings.tls && dialTlsOf(settings.tls(), host.pem);
    this.logIn = settings.sasl && createLogIn(host, settings.sasl());
  }

  open(endpoint: Endpoint, connectTimeoutMs: number): Promise<Connection> {
    return Connection.open(this.host, endpoint, {
      clientId: this.settings.clientId,
      connectTimeoutMs,
      tls: this.#tls,
    });
  }

  explain(endpoint: Endpoint, cause: ConnectionError, isOutcomeUnknown: boolean): ClientError {
    const where = formatEndpoint(endpoint);
    const details = { cause, isOutcomeUnknown };
    if (cause instanceof LoginError) return this.refusedLogin(endpoint, cause);
    if (!(cause instanceof NetworkError))
      return new ClientError(
        'INVALID_RESPONSE',
        `The answer from ${where} cannot be read (${cause.message}).`,
        details,
      );
    // A record that is damaged later on costs one connection, like any other.
    if (cause.code === 'tls' && !isOutcomeUnknown)
      return new ClientError(
        'TLS_FAILED',
        `The TLS handshake with ${where} failed: ${cause.message}.`,
        details,
      );
    return new ClientError(
      'BROKER_UNREACHABLE',
      `The connection to ${where} failed (${cause.message}).`,
      details,
    );
  }

  /**
   * A listener hangs up without a word on the wrong protocol, and so does one that is stopping. This tells them
   * apart by asking in other ways, and gives an error only on the evidence of an answer. It sends no credential.
   */
  async diagnose(endpoint: Endpoint, { cause }: ClientError): Promise<ClientError | undefined> {
    if (!isConnectionError(cause) || (cause instanceof NetworkError && cause.code !== 'reset'))
      return undefined;
    const tls = this.#tls;
    const found = await this.probe(endpoint, tls);
    if (found === 'tls') return undefined;
    if (found === 'login' && this.logIn === undefined)
      return this.mismatch(endpoint, tls !== undefined, true);
    if (found !== 'nothing') return undefined;
    if (
      tls?.identity !== undefined &&
      (await this.probe(endpoint, { ...tls, identity: undefined })) !== 'nothing'
    ) {
      const message = `The listener at ${formatEndpoint(endpoint)} does not accept this client's certificate, and its log says why.`;
      return new ClientError('TLS_FAILED', message, { cause });
    }
    if (this.host.pem === undefined) return undefined;
    const other = await this.probe(endpoint, tls === undefined ? { verifies: 'nothing' } : undefined);
    return other === 'nothing' ? undefined : this.mismatch(endpoint, tls === undefined, other === 'login');
  }

  close(): void {
    this.isClosed = true;
    this.#probing?.close();
  }

  /** No listener has a mechanism without a name, and only one that takes logins says so. */
  private async probe(endpoint: Endpoint, tls: DialTls | undefined): Promise<Finding> {
    if (this.isClosed) return 'nothing';
    let connection: Connection | undefined;
    try {
      const options = { clientId: 'lograft-probe', connectTimeoutMs: PROBE_TIMEOUT_MS, tls };
      connection = this.#probing = await Connection.open(this.host, endpoint, options);
      if (this.isClosed) connection.close();
      const { errorCode } = await connection.request(SaslHandshake, 1, { mechanism: '' }, PROBE_TIMEOUT_MS);
      return errorCode === ErrorCode.UNSUPPORTED_SASL_MECHANISM ? 'login' : 'no-login';
    } catch (error) {
      if (!isConnectionError(error)) throw error;
      return connection !== undefined && error instanceof NetworkError && error.code === 'tls'
        ? 'tls'
        : 'nothing';
    } finally {
      connection?.close();
    }
  }

  private mismatch(endpoint: Endpoint, hasTls: boolean, hasLogin: boolean): ClientError {
    const theirs = protocolOf(hasTls, hasLogin);
    const ours = protocolOf(this.#tls !== undefined, this.logIn !== undefined);
    const message = `The listener at ${formatEndpoint(endpoint)} speaks ${theirs}, but this client is set up for ${ours}.`;
    return new ClientError('SECURITY_PROTOCOL_MISMATCH', message);
  }

  private refusedLogin(endpoint: Endpoint, cause: LoginError): ClientError {
    if (cause.error === 'ILLEGAL_SASL_STATE') return this.mismatch(endpoint, this.#tls !== undefined, false);
    const login = `The login of user ${JSON.stringify(this.settings.sasl?.().username)} at ${formatEndpoint(endpoint)}`;
    const code = cause.error === 'NONE' ? 'SASL_AUTHENTICATION_FAILED' : cause.error;
    return new FinalError(code, `${login} failed (${oneLine(cause.message)}).`, { cause });
  }
}

function protocolOf(hasTls: boolean, hasLogin: boolean): string {
  if (hasTls) return hasLogin ? 'SASL_SSL (TLS and a login)' : 'SSL (TLS, no login)';
  return hasLogin ? 'SASL_PLAINTEXT (a login, no TLS)' : 'PLAINTEXT (no TLS, no login)';
}
