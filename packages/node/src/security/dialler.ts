import { type Endpoint, formatEndpoint, type Host, NetworkError, sleep, type Socket } from '@lograft/host';
import { quote } from '@lograft/metadata/settings';
import {
  ApiVersions,
  Connection,
  type ConnectionError,
  createLogIn,
  isConnectionError,
  type LogIn,
} from '@lograft/protocol';
import type { DialConfig } from '../settings/index.ts';
import { RelayedSocket } from './relayed-socket.ts';
import type { TlsFiles } from './tls-files.ts';

/** A dying process resets a few connections before its port refuses. Failing for this long is something else. */
const PATIENCE_MS = 1000;
/** Callers redial at once, and each attempt costs both sides a handshake. */
const SETBACK_MS = 250;
/** A failure this long after the last is a new matter, as is one of another kind this long after a warning. */
const NEWS_MS = 5000;
const REPEAT_WARNING_MS = 60_000;
const MAX_LOGIN_RESPONSE_BYTES = 64 * 1024;

/** An address's failures in a row. */
interface Streak {
  readonly sinceMs: number;
  lastMs: number;
  warned?: { readonly code: string; readonly atMs: number };
}

/**
 * Dials one kind of listener on other nodes, and hands over the socket once it is secured and logged in.
 * A refusal is passed on at once and nothing else is made to look like one, as it is the only proof of death.
 */
export class Dialler {
  private readonly logIn: LogIn | undefined;
  private readonly streaks = new Map<string, Streak>();

  constructor(
    private readonly host: Pick<Host, 'clock' | 'network' | 'random' | 'work' | 'logger'>,
    private readonly config: Omit<DialConfig, 'tls'>,
    private readonly tls: Pick<TlsFiles, 'config' | 'options' | 'principal'> | undefined,
  ) {
    this.logIn = config.credentials && createLogIn(host, config.credentials);
  }

  /** Whom the other nodes take this one for, if it proves anything. */
  get principal(): string | undefined {
    const { credentials, protocol } = this.config;
    if (protocol !== 'SSL') return credentials && `User:${credentials.username}`;
    return this.tls?.config.clientAuth === 'none' ? undefined : this.tls?.principal;
  }

  connect(endpoint: Endpoint, timeoutMs: number): Promise<Socket> {
    const isPlain = this.config.protocol === 'PLAINTEXT';
    return isPlain
      ? this.host.network.connect(endpoint, timeoutMs)
      : this.connectSecurely(endpoint, timeoutMs);
  }

  private async connectSecurely(endpoint: Endpoint, timeoutMs: number): Promise<Socket> {
    const { clock, network } = this.host;
    const address = formatEndpoint(endpoint);
    const startMs = clock.monotonicMs();
    const remainingMs = (): number => Math.max(0, Math.ceil(startMs + timeoutMs - clock.monotonicMs()));
    try {
      const socket = await network.connect(endpoint, timeoutMs, this.tls?.options);
      const greeted = await this.greet(new RelayedSocket(clock, socket), remainingMs());
      if (this.streaks.get(address)?.warned)
        this.host.logger.info({ peer: address }, `Reached the node at ${address}`);
      this.streaks.delete(address);
      return greeted;
    } catch (error) {
      if (!isConnectionError(error)) throw error;
      if (this.noteFailure(address, error, startMs)) await sleep(clock, Math.min(SETBACK_MS, remainingMs()));
      throw error instanceof NetworkError
        ? error
        : new NetworkError('reset', error.message, { cause: error });
    }
  }

  private async greet(socket: RelayedSocket, timeoutMs: number): Promise<Socket> {
    const options = { clientId: 'node', maxResponseBytes: MAX_LOGIN_RESPONSE_BYTES };
    const connection = new Connection(this.host, socket, options);
    const deadline = this.host.clock.after(timeoutMs, () =>
      connection.close(new NetworkError('timed-out', 'the login took too long')),
    );
    try {
      // Under TLS 1.3 the handshake ends before the peer has judged our certificate, so only an answer shows that it passed.
      await (this.logIn?.(connection, timeoutMs) ?? connection.request(ApiVersions, 0, {}, timeoutMs));
      return socket.handOver();
    } finally {
      deadline.cancel();
    }
  }

  /** Says whether the fault is one that another try will not mend. */
  private noteFailure(address: string, error: ConnectionError, startMs: number): boolean {
    const code = error instanceof NetworkError ? error.code : 'login';
    if (code === 'refused' || code === 'unreachable') {
      this.streaks.delete(address);
      return false;
    }
    const nowMs = this.host.clock.monotonicMs();
    // Addresses come and go with the nodes that had them.
    for (const [each, { lastMs }] of this.streaks)
      if (nowMs - lastMs > REPEAT_WARNING_MS) this.streaks.delete(each);
    const earlier = this.streaks.get(address);
    const isRecent = earlier !== undefined && startMs - earlier.lastMs < NEWS_MS;
    const streak: Streak = isRecent ? earlier : { sinceMs: nowMs, lastMs: nowMs };
    streak.lastMs = nowMs;
    this.streaks.set(address, streak);
    if (code !== 'tls' && code !== 'login' && nowMs - streak.sinceMs < PATIENCE_MS) return false;

    const { warned } = streak;
    if (warned === undefined || nowMs - warned.atMs > (warned.code === code ? REPEAT_WARNING_MS : NEWS_MS)) {
      streak.warned = { code, atMs: nowMs };
      const { listenerName, protocol, isAssumed } = this.config;
      // A refused login comes with the peer's own words.
      const cause = code === 'login' ? quote(error.message) : error.message;
      const hint =
        (code === 'reset' ? "; that node's log may say why" : '') +
        (isAssumed
          ? '; if its listener is another, name that in inter.broker.listener.name on every node'
          : '');
      this.host.logger.warn(
        { listener: listenerName, peer: address },
        `Cannot reach the node at ${address} by ${protocol}, as set for the listener ${listenerName}: ${cause}${hint}`,
      );
    }
    return true;
  }
}
