import type { Clock, Endpoint, NetworkError, Socket, SocketReader } from '@lograft/host';

/** A socket that has one reader for its login and then another, where the port allows only one. */
export class RelayedSocket implements Socket {
  readonly peer: Endpoint;
  private reader: SocketReader | undefined;
  private isHandedOver = false;
  private closed: { readonly error: NetworkError | undefined } | undefined;

  constructor(
    private readonly clock: Clock,
    private readonly socket: Socket,
  ) {
    this.peer = socket.peer;
    socket.read({
      // Memory that the first reader offered could be filled after the second has taken over.
      nextBuffer: () => (this.isHandedOver ? this.reader?.nextBuffer() : undefined),
      // Between the two readers nothing has been asked, so a peer that speaks is out of step.
      onBytes: (bytes) => (this.reader === undefined ? socket.close() : this.reader.onBytes(bytes)),
      onClose: (error) => {
        this.closed = { error };
        this.reader?.onClose(error);
      },
    });
  }

  /** Forgets the first reader, which hears nothing more. */
  handOver(): Socket {
    this.reader = undefined;
    this.isHandedOver = true;
    return this;
  }

  read(reader: SocketReader): void {
    const { closed } = this;
    this.reader = reader;
    if (closed !== undefined) this.clock.after(0, () => reader.onClose(closed.error));
  }

  write(chunks: readonly Buffer[], done: () => void): void {
    this.socket.write(chunks, done);
  }

  pause(): void {
    this.socket.pause();
  }

  resume(): void {
    this.socket.resume();
  }

  close(): void {
    this.socket.close();
  }
}
