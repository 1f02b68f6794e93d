/// <reference types="node" />
import type { NetworkError, Socket, SocketReader } from '@lograft/host';

/** A reader that keeps what it is told. */
export class Recorder implements SocketReader {
  readonly chunks: Buffer[] = [];
  readonly closes: (NetworkError | undefined)[] = [];
  sizeBytes = 0;

  constructor(socket?: Socket) {
    socket?.read(this);
  }

  get bytes() {
    return Buffer.concat(this.chunks);
  }

  get text() {
    return this.bytes.toString();
  }

  get closed() {
    return this.closes.length > 0;
  }

  nextBuffer(): Buffer | undefined {
    return undefined;
  }

  onBytes(bytes: Buffer) {
    this.chunks.push(Buffer.from(bytes));
    this.sizeBytes += bytes.length;
  }

  onClose(error: NetworkError | undefined) {
    this.closes.push(error);
  }
}

export function send(socket: Socket, bytes: Buffer | string) {
  return new Promise<void>((resolve) => socket.write([Buffer.from(bytes)], resolve));
}
