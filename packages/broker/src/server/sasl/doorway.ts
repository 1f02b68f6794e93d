import type { Socket } from '@lograft/host';
import { BufferPool, FrameReader, ProtocolError } from '@lograft/protocol';
import type { Realm } from './realm.ts';
import type { SaslSession } from './session.ts';

/** Twice ApiVersions, a handshake and two tokens, with room to spare. */
const MAX_FRAMES = 8;
/** No real login needs more. Only a few connections at a time may, so a flood of them holds little memory. */
const MAX_MODEST_BYTES = 16 * 1024;
const MAX_BULKY_CONNECTIONS = 32;

export interface DoorwayOwner {
  /** The login has succeeded. `rest` is what came behind it, and the socket is not paused. */
  onLoggedIn(rest: Buffer): void;
  onError(error: unknown): void;
  close(): void;
}

/**
 * Reads a connection until it has logged in, and draws on no budget, so strangers can hold up no client or node.
 * It takes one frame at a time: what a frame is, and how large it may be, depends on the answer to the one before.
 */
export class Doorway {
  private readonly frames: FrameReader;
  /** Received behind the frame that is being answered. */
  private unread: Buffer = Buffer.alloc(0);
  private frameBytes = 0;
  private frameCount = 0;
  private isAnswering = false;
  private isPaused = false;

  constructor(
    private readonly realm: Realm,
    private readonly session: SaslSession,
    private readonly socket: Socket,
    private readonly owner: DoorwayOwner,
  ) {
    this.frames = new FrameReader(new BufferPool(0), realm.config.maxReceiveBytes, ({ bytes }) => {
      this.isAnswering = true;
      this.answer(bytes).catch((error: unknown) => owner.onError(error));
    });
  }

  onBytes(bytes: Buffer): void {
    this.read(this.unread.length === 0 ? bytes : Buffer.concat([this.unread, bytes]));
  }

  close(): void {
    this.realm.accounts.bulkyConnections.delete(this);
  }

  private read(bytes: Buffer): void {
    let rest = bytes;
    while (!this.isAnswering && rest.length > 0) {
      const piece = rest.subarray(0, this.frames.missingBytes);
      this.frameBytes = this.frames.partialBytes + this.frames.missingBytes;
      this.frames.onBytes(piece);
      rest = rest.subarray(piece.length);
    }
    this.checkHeld(this.frameBytes + rest.length);
    this.unread = Buffer.from(rest);
    this.pauseIf(rest.length > 0);
  }

  private checkHeld(heldBytes: number): void {
    const { bulkyConnections } = this.realm.accounts;
    if (heldBytes <= MAX_MODEST_BYTES || bulkyConnections.has(this)) return;
    if (bulkyConnections.size >= MAX_BULKY_CONNECTIONS)
      throw new ProtocolError(
        `it sent over ${MAX_MODEST_BYTES} bytes before logging in, as many others have`,
      );
    bulkyConnections.add(this);
  }

  private pauseIf(shouldPause: boolean): void {
    if (shouldPause === this.isPaused) return;
    this.isPaused = shouldPause;
    if (shouldPause) this.socket.pause();
    else this.socket.resume();
  }

  private async answer(frame: Buffer): Promise<void> {
    const { session, socket, owner } = this;
    if (++this.frameCount > MAX_FRAMES)
      throw new ProtocolError(`it sent ${MAX_FRAMES} requests without logging in`);
    const reply = await session.answer(frame);
    if (session.isClosed) return;
    if (session.hasFailed)
      return reply.length === 0 ? owner.close() : socket.write(reply, () => owner.close());
    socket.write(reply, () => {});
    this.isAnswering = false;
    if (session.identity === undefined) return this.read(this.unread);
    this.close();
    this.pauseIf(false);
    owner.onLoggedIn(this.unread);
  }
}
