import { type Endpoint, every, formatEndpoint, NetworkError } from '@lograft/host';
import {
  type Api,
  ApiVersions,
  Connection,
  ErrorCode,
  isConnectionError,
  type RequestInput,
  type ResponseOf,
  type VersionRange,
} from '@lograft/protocol';
import { accepted, ClientError, invalidArgument } from '../client-error.ts';
import type { ClientHost, ClientSettings } from '../options.ts';

/** For connecting, and for what a healthy broker answers from memory. A silent one is left this soon. */
const PROMPT_TIMEOUT_MS = 5000;

const SLOW_MS = 2000;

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
  private connection: Connection | undefined;
  private opening: Promise<Connection> | undefined;
  private served = new Map<number, VersionRange>();
  private features: ResponseOf<typeof ApiVersions>['finalizedFeatures'] = [];
  private isClosed = false;

  constructor(
    private readonly host: ClientHost,
    readonly endpoint: Endpoint,
    private readonly settings: ClientSettings,
    private readonly observer?: Observer,
  ) {}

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
    this.connection?.close();
  }

  close(): void {
    this.isClosed = true;
    this.connection?.close();
  }

  private async use<Result>(act: (connection: Connection) => Promise<Result>): Promise<Result> {
    let connection: Connection | undefined;
    const watch = this.observer && every(this.host.clock, SLOW_MS, this.observer.onSlow);
    try {
      if (this.opening === undefined && this.connection?.isOpen) connection = this.connection;
      else connection = await (this.opening ??= this.open().finally(() => (this.opening = undefined)));
      return await act(connection);
    } catch (error) {
      if (!isConnectionError(error)) throw error;
      // Only a request that could not be encoded fails without closing the connection.
      if (connection?.isOpen) throw invalidArgument(`The request cannot be sent: ${error.message}.`);
      const where = formatEndpoint(this.endpoint);
      const details = { cause: error, isOutcomeUnknown: connection !== undefined };
      throw error instanceof NetworkError
        ? new ClientError(
            'BROKER_UNREACHABLE',
            `The connection to ${where} failed (${error.message}).`,
            details,
          )
        : new ClientError(
            'INVALID_RESPONSE',
            `The answer from ${where} cannot be read (${error.message}).`,
            details,
          );
    } finally {
      watch?.cancel();
    }
  }

  private async open(): Promise<Connection> {
    if (this.isClosed) throw new NetworkError('reset', 'the connection was closed on this side');
    const connection = await Connection.open(this.host, this.endpoint, {
      clientId: this.settings.clientId,
      connectTimeoutMs: this.promptTimeoutMs,
    });
    this.connection = connection;
    if (this.isClosed) connection.close();
    try {
      this.served = await this.negotiate(connection);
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
