import { type Endpoint, every, formatEndpoint, NetworkError } from '@lograft/host';
import {
  type Api,
  ApiVersions,
  type Connection,
  ErrorCode,
  isConnectionError,
  type RequestInput,
  type ResponseOf,
  type VersionRange,
} from '@lograft/protocol';
import { accepted, ClientError, invalidArgument } from '../client-error.ts';
import type { ClientHost, ClientSettings } from '../options.ts';
import type { Dialer } from './dialer.ts';

/** For connecting, and for what a healthy broker answers from memory. A silent one is left this soon. */
const PROMPT_TIMEOUT_MS = 5000;

const SLOW_MS = 2000;

/** How much of a session is used. The rest is for a request's way to the broker, and its wait there. */
const SESSION_SHARE = 0.75;

const ignore = (): void => {};

interface Observer {
  /** Called again and again while a request waits for much longer than is usual. */
  readonly onSlow: () => void;
  readonly onLost: () => void;
}

export interface RequestOptions {
  readonly timeoutMs?: number;
  /** Narrows the versions that the request's table has. */
  readonly versions?: Partial<VersionRange> | undefined;
}

/** One connection, opened on first use and again after it is lost. Every failure is a `ClientError`. */
export class Broker {
  // Out of the sight of `util.inspect`, since a connection holds the client's private key.
  #connection: Connection | undefined;
  #opening: Promise<Connection> | undefined;
  private readonly host: ClientHost;
  private readonly settings: ClientSettings;
  private loginDueAtMs = Infinity;
  /** Kept only while the session has an end. Answers come in order, so after this one none is owed. */
  private lastRequest: Promise<void> | undefined;
  private served = new Map<number, VersionRange>();
  private features: ResponseOf<typeof ApiVersions>['finalizedFeatures'] = [];
  private isClosed = false;

  constructor(
    private readonly dialer: Dialer,
    readonly endpoint: Endpoint,
    private readonly observer?: Observer,
  ) {
    this.host = dialer.host;
    this.settings = dialer.settings;
  }

  get isConnected(): boolean {
    return this.#connection?.isOpen ?? false;
  }

  get promptTimeoutMs(): number {
    return Math.min(PROMPT_TIMEOUT_MS, this.settings.requestTimeoutMs);
  }

  /** What the cluster had agreed on when the last connection was opened, or 0. */
  featureLevel(feature: string): number {
    return this.features.find(({ name }) => name === feature)?.maxVersionLevel ?? 0;
  }

  /** Asks in the newest version that both sides have. */
  request<A extends Api>(
    api: A,
    body: RequestInput<A>,
    options: RequestOptions = {},
  ): Promise<ResponseOf<A>> {
    const { timeoutMs = this.settings.requestTimeoutMs, versions } = options;
    return this.use((connection) => connection.request(api, this.versionOf(api, versions), body, timeoutMs));
  }

  /** For a request that gets no answer. */
  send<A extends Api>(api: A, body: RequestInput<A>): Promise<void> {
    return this.use(async (connection) => {
      const { requestTimeoutMs } = this.settings;
      const stalled = this.host.clock.after(requestTimeoutMs, () =>
        connection.close(new NetworkError('timed-out', `it took no bytes for ${requestTimeoutMs} ms`)),
      );
      await connection.send(api, this.versionOf(api), body).finally(() => stalled.cancel());
      if (!connection.isOpen) throw await connection.closed;
    });
  }

  /** Fails the requests that wait. The next one connects again. */
  disconnect(): void {
    this.#connection?.close();
  }

  close(): void {
    this.isClosed = true;
    this.#connection?.close();
  }

  private async use<Result>(act: (connection: Connection) => Promise<Result>): Promise<Result> {
    let connection: Connection | undefined;
    const watch = this.observer && every(this.host.clock, SLOW_MS, this.observer.onSlow);
    try {
      const isReady = this.#opening === undefined && this.#connection?.isOpen && !this.isLoginDue();
      connection = isReady
        ? (this.#connection as Connection)
        : await (this.#opening ??= this.prepare().finally(() => (this.#opening = undefined)));
      const acting = act(connection);
      if (this.loginDueAtMs < Infinity) this.lastRequest = acting.then(ignore, ignore);
      return await acting;
    } catch (error) {
      if (!isConnectionError(error)) throw error;
      // Only a request that could not be encoded fails without closing the connection.
      if (connection?.isOpen) throw invalidArgument(`The request cannot be sent: ${error.message}.`);
      throw this.dialer.explain(this.endpoint, error, connection !== undefined);
    } finally {
      watch?.cancel();
    }
  }

  private isLoginDue(): boolean {
    return this.loginDueAtMs < Infinity && this.host.clock.monotonicMs() >= this.loginDueAtMs;
  }

  /**
   * A broker checks a session's end only when a request arrives, so the login is renewed just before one. Nothing may
   * come between its steps, so it waits for the answers that are owed, which a new request would be behind anyway.
   */
  private async prepare(): Promise<Connection> {
    const connection = this.#connection;
    if (!connection?.isOpen) return this.open();
    await this.lastRequest;
    try {
      await this.logIn(connection, this.settings.requestTimeoutMs);
      return connection;
    } catch (error) {
      if (!isConnectionError(error)) throw error;
      // Nothing was in flight, so nothing is lost. A refusal that is about the user comes again.
      return this.open();
    }
  }

  private async logIn(connection: Connection, timeoutMs: number): Promise<void> {
    // The broker counts from a later moment.
    const startedMs = this.host.clock.monotonicMs();
    const lifetimeMs = await this.dialer.logIn?.(connection, timeoutMs);
    this.loginDueAtMs = lifetimeMs ? startedMs + SESSION_SHARE * lifetimeMs : Infinity;
  }

  private async open(): Promise<Connection> {
    if (this.isClosed) throw new NetworkError('reset', 'the connection was closed on this side');
    const connection = await this.dialer.open(this.endpoint, this.promptTimeoutMs);
    this.#connection = connection;
    if (this.isClosed) connection.close();
    try {
      this.served = await this.negotiate(connection);
      if (this.dialer.logIn !== undefined) await this.logIn(connection, this.promptTimeoutMs);
    } catch (error) {
      connection.close();
      throw error;
    }
    const about = { clientId: this.settings.clientId, address: formatEndpoint(this.endpoint) };
    this.host.publish?.({ type: 'connected', ...about });
    connection.closed
      .then(({ message }) => {
        this.host.publish?.({ type: 'disconnected', ...about, reason: message });
        this.observer?.onLost();
      })
      .catch(this.host.fail);
    return connection;
  }

  private async negotiate(connection: Connection): Promise<Map<number, VersionRange>> {
    const ask = (version: number): Promise<ResponseOf<typeof ApiVersions>> =>
      connection.request(
        ApiVersions,
        version,
        { clientSoftwareName: 'lograft', clientSoftwareVersion: 'unknown' },
        this.promptTimeoutMs,
      );
    let response = await ask(ApiVersions.versions.max);
    if (response.errorCode === ErrorCode.UNSUPPORTED_VERSION) response = await ask(0);
    const { apiKeys, finalizedFeatures } = accepted(response, 'its list of versions');
    this.features = finalizedFeatures;
    return new Map(apiKeys.map((api) => [api.apiKey, { min: api.minVersion, max: api.maxVersion }]));
  }

  private versionOf(api: Api, wanted?: Partial<VersionRange>): number {
    const { min, max } = { ...api.versions, ...wanted };
    const served = this.served.get(api.key);
    const version = Math.min(max, served?.max ?? -1);
    if (version >= Math.max(min, served?.min ?? 0)) return version;
    const where = formatEndpoint(this.endpoint);
    throw new ClientError(
      'UNSUPPORTED_VERSION',
      `The broker at ${where} serves no version of ${api.name} from ${min} to ${max}.`,
    );
  }
}
