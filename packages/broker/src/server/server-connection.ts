import { formatEndpoint, type Host, type Socket } from '@lograft/host';
import {
  type BufferPool,
  FrameReader,
  type Lease,
  ProtocolError,
  readRequestHeader,
} from '@lograft/protocol';
import type { Dispatcher } from './dispatcher.ts';
import type { RequestBudget, Spender } from './request-budget.ts';
import { type PipelineOwner, RequestPipeline } from './request-pipeline.ts';

export interface ConnectionLimits {
  readonly maxRequestBytes: number;
  readonly maxQueuedResponseBytes: number;
  readonly partialFrameTimeoutMs: number;
  readonly connectionsMaxIdleMs: number;
}

/** What the connections of one listener share. */
export interface ListenerContext {
  readonly host: Pick<Host, 'clock' | 'logger' | 'fail'>;
  readonly name: string;
  readonly limits: ConnectionLimits;
  readonly pool: BufferPool;
  readonly budget: RequestBudget;
  readonly dispatcher: Dispatcher;
}

/** One accepted socket: turns its bytes into requests, decides when to read, and closes it when it misbehaves. */
export class ServerConnection implements PipelineOwner, Spender {
  readonly listenerName: string;
  readonly principal = 'User:ANONYMOUS';
  private readonly frames: FrameReader;
  private readonly pipeline: RequestPipeline;
  private readonly closeCallbacks = new Set<() => void>();
  private chargedPartialBytes = 0;
  private partialFrameMs = 0;
  private idleMs = 0;
  private isPaused = false;
  private isRejected = false;
  private isClosed = false;

  constructor(
    private readonly listener: ListenerContext,
    private readonly socket: Socket,
  ) {
    const { name, pool, limits, dispatcher } = listener;
    this.listenerName = name;
    this.frames = new FrameReader(pool, limits.maxRequestBytes, (frame) => this.onFrame(frame));
    this.pipeline = new RequestPipeline(this, socket, dispatcher, limits.maxQueuedResponseBytes);
    socket.read({
      nextBuffer: () => this.frames.nextBuffer(),
      onBytes: (bytes) => this.onBytes(bytes),
      onClose: () => this.onSocketClosed(),
    });
  }

  onClose(callback: () => void): () => void {
    if (this.isClosed) {
      const timer = this.listener.host.clock.after(0, callback);
      return () => timer.cancel();
    }
    this.closeCallbacks.add(callback);
    return () => this.closeCallbacks.delete(callback);
  }

  onTick(elapsedMs: number): void {
    const { partialFrameTimeoutMs, connectionsMaxIdleMs } = this.listener.limits;
    this.idleMs = this.pipeline.isServing ? 0 : this.idleMs + elapsedMs;
    if (this.chargedPartialBytes > 0 && !this.isPaused) this.partialFrameMs += elapsedMs;
    if (this.partialFrameMs > partialFrameTimeoutMs) {
      this.reject(`a frame was still incomplete after ${partialFrameTimeoutMs} ms`);
    } else if (this.idleMs > connectionsMaxIdleMs) {
      this.close();
    }
  }

  onFrameDone(sizeBytes: number): void {
    this.listener.budget.refund(sizeBytes);
  }

  onBudgetChange(): void {
    this.onProgress();
  }

  onProgress(): void {
    if (this.isClosed) return;
    const shouldPause = this.pipeline.isFull || !this.listener.budget.mayRead(this);
    if (shouldPause === this.isPaused) return;
    this.isPaused = shouldPause;
    if (shouldPause) this.socket.pause();
    else this.socket.resume();
  }

  onError(error: unknown): void {
    if (error instanceof ProtocolError) this.reject(error.message);
    else this.listener.host.fail(error);
  }

  /** Closes at once, and starts no more of its requests. */
  close(): void {
    this.isRejected = true;
    this.pipeline.dropWaiting();
    this.socket.close();
  }

  reject(cause: string): void {
    if (this.isRejected) return;
    const peer = formatEndpoint(this.socket.peer);
    this.listener.host.logger.warn(
      { listener: this.listenerName, peer },
      `Closing the connection from ${peer}: ${cause}`,
    );
    this.close();
  }

  private onBytes(bytes: Buffer): void {
    if (this.isRejected) return;
    this.idleMs = 0;
    try {
      this.frames.onBytes(bytes);
    } catch (error) {
      return this.onError(error);
    }
    this.chargePartialFrame(this.frames.partialBytes);
    this.onProgress();
  }

  /** Requests that arrived whole still run: a producer with `acks=0` may close as soon as it has sent. */
  private onSocketClosed(): void {
    this.isClosed = true;
    this.chargePartialFrame(0);
    this.listener.budget.forget(this);
    for (const callback of this.closeCallbacks) callback();
    this.closeCallbacks.clear();
  }

  private onFrame(frame: Lease): void {
    const header = readRequestHeader(frame.bytes);
    this.listener.budget.spend(frame.bytes.length);
    this.chargePartialFrame(0);
    this.pipeline.push(frame, header);
  }

  private chargePartialFrame(sizeBytes: number): void {
    const { budget } = this.listener;
    const previousBytes = this.chargedPartialBytes;
    if (sizeBytes === previousBytes) return;
    this.chargedPartialBytes = sizeBytes;
    if (sizeBytes > 0) {
      budget.spend(sizeBytes - previousBytes);
      budget.beginFrame(this);
    } else {
      this.partialFrameMs = 0;
      budget.endFrame(this);
      budget.refund(previousBytes);
    }
  }
}
