import type { DialTls, Handshake, ListenTls } from './tls/options.ts';

export interface Endpoint {
  readonly host: string;
  readonly port: number;
}

export function formatEndpoint({ host, port }: Endpoint): string {
  return host.includes(':') ? `[${host}]:${port}` : `${host}:${port}`;
}

/** Reads `host:port` or `[ipv6]:port`. The host may be empty. */
export function parseEndpoint(text: string): Endpoint | undefined {
  const match = /^(?:\[([\da-zA-Z:.%]{1,255})\]|([\w.-]{0,255})):(\d{1,5})$/.exec(text);
  if (match === null || Number(match[3]) > 65_535) return undefined;
  return { host: match[1] ?? match[2] ?? '', port: Number(match[3]) };
}

/** Only `refused` is evidence that no process listens at an address. `tls` is a handshake that either side failed. */
export type NetworkFailure =
  | 'refused'
  | 'reset'
  | 'timed-out'
  | 'unreachable'
  | 'tls'
  | 'address-in-use'
  | 'cannot-bind';

export class NetworkError extends Error {
  override readonly name = 'NetworkError';

  constructor(
    readonly code: NetworkFailure,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

export interface SocketReader {
  /**
   * Offers memory for the next bytes, to save a copy; asked after each `onBytes`. A socket may decline. If it
   * accepts, the next `onBytes` gets a prefix of that very memory, which is the socket's until then or `onClose`.
   */
  nextBuffer(): Buffer | undefined;
  /** The bytes are lent: they are overwritten once this returns. */
  onBytes(bytes: Buffer): void;
  /** Called once, last and never synchronously, whichever side closed. An orderly close has no error. */
  onClose(error: NetworkError | undefined): void;
}

export interface Socket {
  readonly peer: Endpoint;
  /** Starts reading. Call it once, as soon as the socket is handed over. */
  read(reader: SocketReader): void;
  /**
   * Queues bytes, which are the socket's until `done`. That is called once and never synchronously, when they
   * have left or the socket has closed, so the bytes not yet done measure backpressure.
   */
  write(chunks: readonly Buffer[], done: () => void): void;
  pause(): void;
  resume(): void;
  /** Closes at once, dropping whatever is not yet done. */
  close(): void;
}

export interface Listener {
  /** The bound port, which matters when 0 was asked for. */
  readonly port: number;
  /** Stops accepting. Sockets already accepted stay open. */
  close(): void;
}

/** With TLS, a socket is handed over before its handshake, so that its owner can count it and time it out. */
export type Accept = (socket: Socket, handshake?: Handshake) => void;

export interface Network {
  /** An empty host binds every interface; `localhost` binds loopback in both address families. */
  listen(endpoint: Endpoint, accept: Accept, tls?: ListenTls): Promise<Listener>;
  /** The timeout covers the handshake too. */
  connect(endpoint: Endpoint, timeoutMs: number, tls?: DialTls): Promise<Socket>;
}
