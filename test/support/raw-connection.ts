import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { connect as connectTls } from 'node:tls';
import {
  type Api,
  decodeResponse,
  encodeRequest,
  type RequestInput,
  type ResponseOf,
} from '@lograft/protocol';
import { type Access, tlsOptions } from './access.ts';

const SILENCE_LIMIT_MS = 60_000;

/** A socket with no client logic: it sends what it is told to, and reads only when asked. */
export class RawConnection {
  readonly #socket: Socket;
  readonly #awaitedIds: number[] = [];
  readonly #pieces: AsyncIterator<Buffer, undefined>;
  #unread: Buffer = Buffer.alloc(0);
  #nextCorrelationId = 1;

  private constructor(socket: Socket) {
    this.#socket = socket;
    this.#pieces = socket[Symbol.asyncIterator]();
  }

  /** Uses the TLS of `access`, if any, and does not log in. */
  static async open(port: number, access?: Access): Promise<RawConnection> {
    const address = { host: '127.0.0.1', port };
    const tls = access && tlsOptions(access);
    const socket = tls === undefined ? connect(address) : connectTls({ ...address, ...tls });
    await once(socket.setNoDelay(), tls === undefined ? 'connect' : 'secureConnect');
    // The next read reports it.
    socket.on('error', () => {});
    return new RawConnection(socket);
  }

  write(bytes: Buffer): void {
    this.#socket.write(bytes);
  }

  /** Sends a request without waiting. `receive` then insists on replies in the order of sending. */
  send<A extends Api>(api: A, version: number, body: RequestInput<A>): void {
    const correlationId = this.#nextCorrelationId++;
    this.#awaitedIds.push(correlationId);
    this.write(requestFrame(api, version, body, correlationId));
  }

  async receive<A extends Api>(api: A, version: number): Promise<ResponseOf<A>> {
    const frame = await this.nextFrame();
    if (frame === 'closed') throw new Error(`The connection closed before ${api.name} had a reply.`);
    const awaitedId = this.#awaitedIds.shift();
    const correlationId = frame.readInt32BE(0);
    if (correlationId !== awaitedId) {
      throw new Error(`Got the reply to request ${correlationId} instead of ${awaitedId}.`);
    }
    return decodeResponse(api, version, frame).body;
  }

  call<A extends Api>(api: A, version: number, body: RequestInput<A>): Promise<ResponseOf<A>> {
    this.send(api, version, body);
    return this.receive(api, version);
  }

  /** The next frame, without its length. */
  async nextFrame(): Promise<Buffer | 'closed'> {
    const prefix = await this.#read(4);
    return prefix === 'closed' ? prefix : this.#read(prefix.readInt32BE(0));
  }

  close(): void {
    this.#socket.destroy();
  }

  async #read(sizeBytes: number): Promise<Buffer | 'closed'> {
    const pieces = [this.#unread];
    for (let receivedBytes = this.#unread.length; receivedBytes < sizeBytes;) {
      const piece = await this.#nextPiece();
      if (piece === undefined) return 'closed';
      pieces.push(piece);
      receivedBytes += piece.length;
    }
    const bytes = Buffer.concat(pieces);
    this.#unread = bytes.subarray(sizeBytes);
    return bytes.subarray(0, sizeBytes);
  }

  /** Undefined at the end, whether the broker closed or reset the connection. */
  async #nextPiece(): Promise<Buffer | undefined> {
    const silence = new Error(`Neither a reply nor a close in ${SILENCE_LIMIT_MS} ms.`);
    const timer = setTimeout(() => this.#socket.destroy(silence), SILENCE_LIMIT_MS);
    try {
      return (await this.#pieces.next()).value;
    } catch (error) {
      if (error === silence) throw error;
      return undefined;
    } finally {
      clearTimeout(timer);
    }
  }
}

export function requestFrame<A extends Api>(
  api: A,
  version: number,
  body: RequestInput<A>,
  correlationId = 0,
): Buffer {
  return Buffer.concat(encodeRequest(api, { version, correlationId, clientId: 'raw' }, body));
}

/** One request, on a connection of its own. */
export async function ask<A extends Api>(
  { port, access }: { port: number; access?: Access | undefined },
  api: A,
  version: number,
  body: RequestInput<A>,
): Promise<ResponseOf<A>> {
  const connection = await RawConnection.open(port, access);
  try {
    return await connection.call(api, version, body);
  } finally {
    connection.close();
  }
}
