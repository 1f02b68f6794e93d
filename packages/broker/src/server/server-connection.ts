import { type Endpoint, formatEndpoint, type Host, type Logger, type Socket } from '@lograft/host';
import { principalOf } from '@lograft/metadata';
import {
  ApiVersions,
  type BufferPool,
  FIRST_PRIVATE_KEY,
  FrameReader,
  type Lease,
  ProtocolError,
  readRequestHeader,
} from '@lograft/protocol';
import type { Admission } from './admission.ts';
import type { Dispatcher } from './dispatcher.ts';
import type { RequestBudget, Spender } from './request-budget.ts';
import { type PipelineOwner, RequestPipeline } from './request-pipeline.ts';
import { Doorway } from './sasl/doorway.ts';
import type { Realm } from './sasl/realm.ts';
import { SaslSession } from './sasl/session.ts';
import type { Identity } from './sasl/verdict.ts';

/** A connection that holds less than this is not what keeps the budget spent. */
const MIN_HOARDED_BYTES = 16 * 1024;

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
  readonly isController: boolean;
  readonly clientBudget: RequestBudget;
  /** For a connection that turns out to be another node's, so that clients cannot starve it. */
  readonly peerBudget: RequestBudget;
  readonly dispatcher: Dispatcher;
  /** Only a listener that needs SASL has one. */
  readonly realm: Realm | undefined;
  /** For what a stranger can cause at will. Its rate is bounded. */
  readonly warn: Logger['warn'];
}

export function logClosing({ name, warn }: ListenerContext, endpoint: Endpoint, cause: string): void {
  const peer = formatEndpoint(endpoint);
  warn({ listener: name, peer }, `Closing the connection from ${peer}: ${cause}`);
}

/** One accepted socket: turns its bytes into requests, decides when to read, and closes it when it misbehaves. */
export class ServerConnection implements PipelineOwner, Spender {
  readonly listenerName: string;
  readonly address: string;
  isPeerOnly = false;
  isPeer = false;
  private readonly frames: FrameReader;
  private readonly pipeline: RequestPipeline;
  private readonly closeCallbacks = new Set<() => void>();
  private readonly session: SaslSession | undefined;
  /** Takes all the bytes until the login has succeeded. */
  private doorway: Doorway | undefined;
  private budget: RequestBudget;
  /** Of whole frames that are not yet done with. */
  private heldBytes = 0;
  private heldMs = 0;
  private partialFrameMs = 0;
  private idleMs = 0;
  private isPaused = false;
  private isRejected = false;
  private isClosed = false;

  /** `principal` is that of the client's certificate, or anonymous. A login replaces it. */
  constructor(
    private readonly listener: ListenerContext,
    private readonly socket: Socket,
    private readonly admission: Admission,
    public principal: string,
  ) {
    const { name, pool, limits, dispatcher, realm } = listener;
    this.listenerName = name;
    this.address = socket.peer.host;
    this.budget = this.firstBudget();
    this.frames = new FrameReader(pool, limits.maxRequestBytes, (frame) => this.onFrame(frame));
    if (realm !== undefined) {
      this.session = new SaslSession(realm, dispatcher, this);
      this.doorway = new Doorway(realm, this.session, socket, this);
    }
    this.pipeline = new RequestPipeline(
      listener.host.clock,
      this,
      socket,
      this.session ?? dispatcher,
      limits.maxQueuedResponseBytes,
    );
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
    const isHeldByBudget = this.isPaused && !this.pipeline.isFull;
    const isHoarding = this.budget.isSpent && this.heldBytes >= MIN_HOARDED_BYTES;
    this.idleMs = this.pipeline.isServing || isHeldByBudget ? 0 : this.idleMs + elapsedMs;
    this.heldMs = isHoarding ? this.heldMs + elapsedMs : 0;
    if (this.frames.partialBytes > 0 && !isHeldByBudget && (!this.isPaused || this.budget.isSpent)) {
      this.partialFrameMs += elapsedMs;
    }
    if (this.partialFrameMs > partialFrameTimeoutMs) {
      this.reject(`a frame was still incomplete after ${partialFrameTimeoutMs} ms`);
    } else if (this.heldMs > partialFrameTimeoutMs) {
      this.reject(`its requests held memory that other clients needed for ${partialFrameTimeoutMs} ms`);
    } else if (this.idleMs > connectionsMaxIdleMs) {
      this.close();
    }
  }

  onFrameDone(sizeBytes: number): void {
    this.heldBytes -= sizeBytes;
    this.heldMs = 0;
    this.budget.refund(sizeBytes);
  }

  onBudgetChange(): void {
    this.onProgress();
  }

  onProgress(): void {
    if (this.isClosed) return;
    const shouldPause = this.pipeline.isFull || !this.budget.mayRead(this);
    if (shouldPause === this.isPaused) return;
    this.isPaused = shouldPause;
    if (shouldPause) this.socket.pause();
    else this.socket.resume();
  }

  onIdentity({ username, voucher }: Identity): void {
    this.principal = principalOf(username);
    this.isPeerOnly = voucher === undefined;
  }

  onLoggedIn(rest: Buffer): void {
    this.doorway = undefined;
    this.budget = this.firstBudget();
    this.admission.onAuthenticated();
    if (rest.length > 0) this.onBytes(rest);
  }

  onError(error: unknown): void {
    if (error instanceof ProtocolError) this.reject(error.message);
    else this.listener.host.fail(error);
  }

  /** Closes at once, and starts no more of its requests. */
  close(): void {
    this.isRejected = true;
    this.session?.close();
    this.pipeline.dropWaiting();
    this.socket.close();
  }

  /** Logs why it is about to be closed. */
  report(cause: string): void {
    logClosing(this.listener, this.socket.peer, cause);
  }

  reject(cause: string): void {
    if (this.isRejected) return;
    this.report(cause);
    this.close();
  }

  private onBytes(bytes: Buffer): void {
    if (this.isRejected) return;
    this.idleMs = 0;
    try {
      if (this.doorway !== undefined) return this.doorway.onBytes(bytes);
      this.frames.onBytes(bytes);
    } catch (error) {
      return this.onError(error);
    }
    this.budget.setPartial(this, this.frames.partialBytes);
    this.onProgress();
  }

  /** Requests that arrived whole still run: a producer with `acks=0` may close as soon as it has sent. */
  private onSocketClosed(): void {
    this.isClosed = true;
    this.session?.close();
    this.doorway?.close();
    this.budget.forget(this);
    for (const callback of this.closeCallbacks) callback();
    this.closeCallbacks.clear();
  }

  private onFrame(frame: Lease): void {
    const header = readRequestHeader(frame.bytes);
    if (header.apiKey >= FIRST_PRIVATE_KEY) this.moveToPeerBudget();
    else if (this.admission.clientRefusal !== undefined && header.apiKey !== ApiVersions.key)
      throw new ProtocolError(this.admission.clientRefusal);
    this.heldBytes += frame.bytes.length;
    this.partialFrameMs = 0;
    this.budget.spend(frame.bytes.length);
    this.budget.setPartial(this, 0);
    this.pipeline.push(frame, header);
  }

  /** Any user can log in at the controller's listener, so even there it is only a node that draws on the nodes' budget. */
  private firstBudget(): RequestBudget {
    const { isController, dispatcher, peerBudget, clientBudget } = this.listener;
    return isController && dispatcher.admitsPeer(this) ? peerBudget : clientBudget;
  }

  private moveToPeerBudget(): void {
    // Anybody else's request is refused in its turn, and is a client's until then.
    if (this.isPeer || !this.listener.dispatcher.admitsPeer(this)) return;
    this.isPeer = true;
    this.admission.release();
    const { budget, heldBytes } = this;
    if (budget === this.listener.peerBudget) return;
    this.budget = this.listener.peerBudget;
    this.budget.spend(heldBytes);
    budget.forget(this);
    budget.refund(heldBytes);
  }
}
