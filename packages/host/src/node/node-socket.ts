import net from 'node:net';
import {
  type Endpoint,
  NetworkError,
  type NetworkFailure,
  type Socket,
  type SocketReader,
} from '../network.ts';
import type { Lifetime } from './lifetime.ts';
import { SocketWriter } from './socket-writer.ts';
import { describeTlsError, isTlsError } from './tls/tls-errors.ts';

const FAILURE_BY_CODE: Readonly<Record<string, NetworkFailure>> = {
  ECONNREFUSED: 'refused',
  ECONNRESET: 'reset',
  EPIPE: 'reset',
  ETIMEDOUT: 'timed-out',
  EADDRINUSE: 'address-in-use',
};

export function toNetworkError(error: NodeJS.ErrnoException, otherwise: NetworkFailure): NetworkError {
  if (isTlsError(error)) return new NetworkError('tls', describeTlsError(error), { cause: error });
  // A name with several addresses fails with one error for each.
  const errors: NodeJS.ErrnoException[] = error instanceof AggregateError ? error.errors : [error];
  const telling = errors.find(({ code }) => code !== 'EADDRNOTAVAIL' && code !== 'EAFNOSUPPORT') ?? error;
  return new NetworkError(FAILURE_BY_CODE[telling.code ?? ''] ?? otherwise, telling.message, {
    cause: error,
  });
}

/** Node's private side of a socket. */
type WithHandle = { _handle?: { useUserBuffer?: unknown } | null };

/** Gives a stream that reads through `onread`, or else one whose `data` events go to `receive`. */
export type OpenStream = (onread: net.OnReadOpts, receive: (bytes: Buffer) => void) => net.Socket;

/** `onread` is public only for outgoing sockets, so an accepted one's handle moves to a new wrapper. */
export function rewrap(accepted: net.Socket): OpenStream {
  return (onread, receive) => {
    const handle = (accepted as WithHandle)._handle;
    if (typeof handle?.useUserBuffer !== 'function') return accepted.on('data', receive);
    (accepted as WithHandle)._handle = null;
    accepted.destroy();
    return new net.Socket({ handle, onread } as net.SocketConstructorOpts);
  };
}

/** A socket that reads into reused memory: Node's `data` events allocate 64 KiB for every read. */
export class NodeSocket implements Socket {
  readonly stream: net.Socket;
  private reader: SocketReader | undefined;
  private reportClose: (() => void) | undefined;
  private readonly writer: SocketWriter;

  /** `scratch` may be shared, since received bytes are only lent. */
  constructor(
    private readonly lifetime: Lifetime,
    readonly peer: Endpoint,
    scratch: Buffer,
    open: OpenStream,
  ) {
    const onread: net.OnReadOpts = {
      buffer: () => {
        let offered: Buffer | undefined;
        lifetime.enter(() => (offered = this.reader?.nextBuffer()));
        return offered?.length ? offered : scratch;
      },
      callback: (count, buffer) => {
        this.receive((buffer as Buffer).subarray(0, count));
        return true;
      },
    };
    this.stream = open(onread, (bytes) => this.receive(bytes));
    this.writer = new SocketWriter(lifetime, this.stream);
    this.stream.pause().setNoDelay(true).setKeepAlive(true, 60_000);

    let failure: NetworkError | undefined;
    const destroy = (): void => this.close();
    this.stream.on('error', (error) => (failure = toNetworkError(error, 'reset')));
    this.stream.on('end', destroy);
    this.stream.on('close', () => {
      lifetime.disown(destroy);
      this.reportClose = () => lifetime.enter(() => this.reader?.onClose(failure));
      this.reportClose();
    });
    lifetime.own(destroy);
  }

  read(reader: SocketReader): void {
    this.reader = reader;
    if (this.reportClose) setImmediate(this.reportClose);
    else this.stream.resume();
  }

  write(chunks: readonly Buffer[], done: () => void): void {
    this.writer.write(chunks, done);
  }

  pause(): void {
    this.stream.pause();
  }

  resume(): void {
    this.stream.resume();
  }

  close(): void {
    this.stream.destroy();
  }

  private receive(bytes: Buffer): void {
    this.lifetime.enter(() => this.reader?.onBytes(bytes));
  }
}
