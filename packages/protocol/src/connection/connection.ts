import { type DialTls, type Endpoint, type Host, NetworkError, type Socket, type Timer } from '@lograft/host';
import { BufferPool, type Lease } from '../buffer-pool.ts';
import type { Api, RequestInput, ResponseOf } from '../schema/api.ts';
import { ProtocolError } from '../schema/reader.ts';
import { FrameReader } from './frame-reader.ts';
import { decodeResponse, encodeRequest } from './headers.ts';

const DEFAULT_MAX_RESPONSE_BYTES = 256 * 1024 * 1024;
/** The asking end chooses how many connections it has, so it can afford this much for each. */
const TRUSTED_BYTES = 8 * 1024 * 1024;

export interface ConnectionOptions {
  readonly clientId: string;
  readonly connectTimeoutMs: number;
  readonly tls?: DialTls | undefined;
  readonly pool?: BufferPool;
  readonly maxResponseBytes?: number;
}

/** All that can go wrong on a connection. After either, it is closed and the request's outcome is unknown. */
export type ConnectionError = NetworkError | ProtocolError;

export function isConnectionError(error: unknown): error is ConnectionError {
  return error instanceof NetworkError || error instanceof ProtocolError;
}

/** A response whose byte fields are views of `frame`. */
export interface LeasedResponse<A extends Api> {
  readonly response: ResponseOf<A>;
  readonly frame: Lease;
}

interface InFlight {
  readonly api: Api;
  readonly version: number;
  readonly correlationId: number;
  readonly deadline: Timer;
  resolve(leased: LeasedResponse<Api>): void;
  reject(error: ConnectionError): void;
}

/** The asking end of a connection. Requests may be pipelined, and it is for the caller to bound how many. */
export class Connection {
  /** Resolves with the reason, whichever side closed. */
  readonly closed: Promise<ConnectionError>;
  private readonly inFlight: InFlight[] = [];
  private lastCorrelationId = 0;
  private closeReason: ConnectionError | undefined;
  private announceClose: (reason: ConnectionError) => void = () => {};

  static async open(
    host: Pick<Host, 'clock' | 'network'>,
    endpoint: Endpoint,
    options: ConnectionOptions,
  ): Promise<Connection> {
    const socket = await host.network.connect(endpoint, options.connectTimeoutMs, options.tls);
    return new Connection(host, socket, options);
  }

  constructor(
    private readonly host: Pick<Host, 'clock'>,
    private readonly socket: Socket,
    private readonly options: Omit<ConnectionOptions, 'connectTimeoutMs'>,
  ) {
    this.closed = new Promise((resolve) => (this.announceClose = resolve));
    const { pool = new BufferPool(0), maxResponseBytes = DEFAULT_MAX_RESPONSE_BYTES } = options;
    const frames = new FrameReader(pool, maxResponseBytes, (frame) => this.onFrame(frame), TRUSTED_BYTES);
    socket.read({
      nextBuffer: () => frames.nextBuffer(),
      onBytes: (bytes) => {
        try {
          if (this.isOpen) frames.onBytes(bytes);
        } catch (error) {
          if (!(error instanceof ProtocolError)) throw error;
          this.close(error);
        }
      },
      onClose: (error) => this.close(error ?? new NetworkError('reset', 'the peer closed the connection')),
    });
  }

  get isOpen(): boolean {
    return this.closeReason === undefined;
  }

  /** The response is the caller's to keep. A timeout closes the connection, since replies come in order. */
  async request<A extends Api>(
    api: A,
    version: number,
    body: RequestInput<A>,
    timeoutMs: number,
  ): Promise<ResponseOf<A>> {
    return (await this.requestLeased(api, version, body, timeoutMs)).response;
  }

  /** Like `request`, for a caller that gives the response's memory back to the pool. */
  requestLeased<A extends Api>(
    api: A,
    version: number,
    body: RequestInput<A>,
    timeoutMs: number,
  ): Promise<LeasedResponse<A>> {
    return new Promise((resolve, reject) => {
      const correlationId = this.write(api, version, body, () => {});
      const deadline = this.host.clock.after(timeoutMs, () => {
        this.close(new NetworkError('timed-out', `no answer to ${api.name} within ${timeoutMs} ms`));
      });
      this.inFlight.push({ api, version, correlationId, deadline, resolve, reject } as InFlight);
    });
  }

  /** Sends a request that gets no reply, and resolves when its bytes have left or the connection has closed. */
  send<A extends Api>(api: A, version: number, body: RequestInput<A>): Promise<void> {
    return new Promise((resolve) => void this.write(api, version, body, resolve));
  }

  close(reason: ConnectionError = new NetworkError('reset', 'the connection was closed on this side')): void {
    if (!this.isOpen) return;
    this.closeReason = reason;
    this.socket.close();
    for (const request of this.inFlight.splice(0)) {
      request.deadline.cancel();
      request.reject(reason);
    }
    this.announceClose(reason);
  }

  private write<A extends Api>(api: A, version: number, body: RequestInput<A>, done: () => void): number {
    if (this.closeReason !== undefined) throw this.closeReason;
    const correlationId = (this.lastCorrelationId = (this.lastCorrelationId + 1) % 2 ** 31);
    this.socket.write(
      encodeRequest(api, { version, correlationId, clientId: this.options.clientId }, body),
      done,
    );
    return correlationId;
  }

  private onFrame(frame: Lease): void {
    const request = this.inFlight[0];
    if (request === undefined) throw new ProtocolError('the peer answered a request that was not made');
    const { correlationId, body } = decodeResponse(request.api, request.version, frame.bytes);
    if (correlationId !== request.correlationId) throw new ProtocolError('the peer answered out of order');
    this.inFlight.shift();
    request.deadline.cancel();
    request.resolve({ response: body, frame });
  }
}
