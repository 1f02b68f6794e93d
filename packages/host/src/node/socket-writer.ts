import { writevSync } from 'node:fs';
import type net from 'node:net';
import { withoutFirstBytes } from './chunks.ts';
import type { Lifetime } from './lifetime.ts';

/** Node's private side of a socket. On Windows the descriptor is -1. */
type WithHandle = { _handle?: { fd?: number } | null };

/** The sending half of a socket. Everything written in one go, by any number of callers, leaves in one system call. */
export class SocketWriter {
  private chunks: Buffer[] = [];
  private callbacks: (() => void)[] = [];
  /** Undefined until it is needed, and negative if the stream cannot be bypassed. */
  private descriptor: number | undefined;

  constructor(
    private readonly lifetime: Lifetime,
    private readonly stream: net.Socket,
  ) {}

  write(chunks: readonly Buffer[], done: () => void): void {
    for (const chunk of chunks) this.chunks.push(chunk);
    if (this.callbacks.push(done) === 1) process.nextTick(this.flush);
  }

  private readonly flush = (): void => {
    const { stream, callbacks } = this;
    const rest = this.writeDirectly(this.chunks);
    this.chunks = [];
    this.callbacks = [];
    if (rest.length === 0 && stream.writableLength === 0) return this.finish(callbacks);
    stream.cork();
    for (const chunk of rest.slice(0, -1)) stream.write(chunk);
    stream.write(rest.at(-1) ?? '', () => this.finish(callbacks));
    stream.uncork();
  };

  /** Gives what the kernel had no room for. For a small reply, the stream's bookkeeping costs half as much as the write. */
  private writeDirectly(chunks: Buffer[]): Buffer[] {
    const { stream } = this;
    if (stream.writableLength > 0 || stream.connecting || stream.destroyed) return chunks;
    this.descriptor ??= 'encrypted' in stream ? -1 : ((stream as WithHandle)._handle?.fd ?? -1);
    if (this.descriptor < 0) return chunks;
    try {
      return withoutFirstBytes(chunks, writevSync(this.descriptor, chunks));
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EAGAIN') stream.destroy(error as Error);
      return chunks;
    }
  }

  private finish(callbacks: readonly (() => void)[]): void {
    for (const done of callbacks) this.lifetime.enter(done);
  }
}
