import type { Clock, Endpoint, NetworkError, Socket, SocketReader } from '@lograft/host';
import { Lane, type Passage } from './lane.ts';

/** Stands in for TCP's window: past it, the sender feels that nothing is being read. */
const MAX_HELD_BYTES = 1024 * 1024;

export interface Route {
  readonly inbound: Passage;
  readonly outbound: Passage;
}

/** A real socket whose bytes can be held or delayed, and are never lost or reordered while it is open. */
export class LiveSocket implements Socket {
  readonly peer: Endpoint;
  readonly #real: Socket;
  readonly #inbound: Lane;
  readonly #outbound: Lane;
  readonly #onOver: () => void;
  #heldBytes = 0;
  #isPausedByReader = false;
  #isReading = false;
  /** From here on nothing is held, so that each write is done and the reader hears of the close. */
  #isOver = false;

  constructor(real: Socket, clock: Clock, { inbound, outbound }: Route, onOver: () => void) {
    const untilOver = (passage: Passage): Passage => ({
      isOpen: () => this.#isOver || passage.isOpen(),
      delayMs: () => (this.#isOver ? 0 : passage.delayMs()),
    });
    this.peer = real.peer;
    this.#real = real;
    this.#inbound = new Lane(clock, untilOver(inbound));
    this.#outbound = new Lane(clock, untilOver(outbound));
    this.#onOver = () => {
      onOver();
      // A socket never calls back from within `close`.
      clock.endOfTurn(() => this.flush());
    };
  }

  read(reader: SocketReader): void {
    this.#isReading = true;
    this.#real.read({
      // Memory that the reader offers could be filled by bytes that must then be held back.
      nextBuffer: () => undefined,
      onBytes: (bytes) => this.#receive(reader, bytes),
      onClose: (error: NetworkError | undefined) =>
        this.#inbound.send(() => {
          this.#end();
          reader.onClose(error);
        }),
    });
  }

  write(chunks: readonly Buffer[], done: () => void): void {
    this.#outbound.send(() => this.#real.write(chunks, done));
  }

  pause(): void {
    this.#isPausedByReader = true;
    this.#adjustReading();
  }

  resume(): void {
    this.#isPausedByReader = false;
    this.#adjustReading();
  }

  close(): void {
    this.#real.close();
    this.#end();
  }

  /** Lets through what its route no longer holds. */
  flush(): void {
    this.#outbound.flush();
    this.#inbound.flush();
  }

  #receive(reader: SocketReader, lent: Buffer): void {
    if (this.#inbound.isClear) return reader.onBytes(lent);
    const bytes = Buffer.from(lent);
    this.#heldBytes += bytes.length;
    this.#adjustReading();
    this.#inbound.send(() => {
      if (this.#isOver) return;
      this.#heldBytes -= bytes.length;
      this.#adjustReading();
      reader.onBytes(bytes);
    });
  }

  #adjustReading(): void {
    const shouldRead = !this.#isPausedByReader && this.#heldBytes < MAX_HELD_BYTES;
    if (!shouldRead) this.#real.pause();
    else if (!this.#isReading) this.#real.resume();
    this.#isReading = shouldRead;
  }

  #end(): void {
    if (this.#isOver) return;
    this.#isOver = true;
    this.#onOver();
  }
}
