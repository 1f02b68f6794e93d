import { type IncomingMessage, type ServerResponse, STATUS_CODES } from 'node:http';
import { Duplex } from 'node:stream';
import type { Socket } from '@lograft/host';

/** For a handshake and a whole request, between requests, and for a peer that has stopped reading. */
export const PATIENCE_MS = 30_000;

type Done = (error?: Error | null) => void;

/** A socket of the `Network` port, as the stream that Node's HTTP server wants. It closes when its peer stalls. */
export class HttpConnection extends Duplex {
  readonly address: string;
  /** Of the client's certificate. */
  subject: string | undefined;
  private exchange: { readonly request: IncomingMessage; readonly response: ServerResponse } | undefined;
  private waitedMs = 0;

  /** The name `encrypted` is Node's, and gives a request's URL its scheme. */
  constructor(
    private readonly socket: Socket,
    readonly encrypted: boolean,
  ) {
    super();
    this.address = socket.peer.host;
  }

  /** Call once any handshake is over. */
  startReading(): void {
    this.socket.read({
      nextBuffer: () => undefined,
      onBytes: (bytes) => {
        if (!this.push(Buffer.from(bytes))) this.socket.pause();
      },
      onClose: () => this.destroy(),
    });
  }

  /** Says whether the request may be served. One at a time is what makes the limit on connections one on work. */
  begin(request: IncomingMessage, response: ServerResponse): boolean {
    if (this.exchange?.response.writableEnded === false) return false;
    this.exchange = { request, response };
    return true;
  }

  onTick(elapsedMs: number): void {
    const { request, response } = this.exchange ?? {};
    const isOurTurn = request?.complete && response?.writableEnded === false && this.writableLength === 0;
    if (!isOurTurn) this.waitedMs += elapsedMs;
    if (this.waitedMs > PATIENCE_MS) this.destroy();
  }

  /** Node's own answer to bytes that it cannot parse would be lost, as it closes before they have left. */
  refuse(status: 400 | 431): void {
    if (this.exchange?.response.writableFinished === false) this.destroy();
    else if (this.writable)
      this.end(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\nConnection: close\r\n\r\n`);
  }

  turnAway(): void {
    this.destroy();
  }

  /** Both Node's server and Hono's adapter take this of `net.Socket` for granted. */
  destroySoon(): void {
    this.end();
  }

  override _read(): void {
    this.socket.resume();
  }

  override _writev(writes: { chunk: Buffer }[], done: Done): void {
    const chunks = writes.map(({ chunk }) => chunk);
    this.socket.write(chunks, () => {
      this.waitedMs = 0;
      done();
    });
  }

  override _final(done: Done): void {
    done();
    this.destroy();
  }

  override _destroy(error: Error | null, done: Done): void {
    this.socket.close();
    done(error);
  }
}
