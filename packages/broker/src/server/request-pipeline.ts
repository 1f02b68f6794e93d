import type { Clock, Socket } from '@lograft/host';
import {
  type Call,
  type Caller,
  type Lease,
  readClientId,
  type RequestHeader,
  totalBytes,
} from '@lograft/protocol';
import type { Dispatcher } from './dispatcher.ts';

const MAX_STARTED_REQUESTS = 256;
/** Reading pauses while this much is received but cannot start. */
const MAX_WAITING_REQUESTS = 32;
const MAX_WAITING_BYTES = 1024 * 1024;
/** One read can bring thousands of requests. After this long on them, the other connections get a turn. */
const SLICE_MS = 1;

export interface PipelineOwner extends Caller {
  /** A request's frame is no longer needed. */
  onFrameDone(sizeBytes: number): void;
  /** `isFull` may have changed. */
  onProgress(): void;
  onError(error: unknown): void;
}

/** One request, from its start until its reply has left. */
class Exchange implements Call {
  /** Empty for a request that gets no reply. */
  reply: Buffer[] | undefined;
  private readonly cleanUps: (() => void)[] = [];

  constructor(
    readonly version: number,
    readonly caller: Caller,
    private readonly frame: Lease,
    readonly letNextStart: () => void,
  ) {}

  get clientId(): string {
    return readClientId(this.frame.bytes);
  }

  afterReply(callback: () => void): void {
    this.cleanUps.push(callback);
  }

  end(): void {
    for (const cleanUp of this.cleanUps) cleanUp();
  }
}

/**
 * Runs one connection's requests in order, and answers them in order. As in Kafka, a request sees all the effects
 * of those before it. Only a run of the same API overlaps, and only where each has said that the next may start.
 */
export class RequestPipeline {
  private readonly waiting: { readonly frame: Lease; readonly header: RequestHeader }[] = [];
  private waitingBytes = 0;
  /** Started, and not yet handed to the socket. */
  private readonly exchanges: Exchange[] = [];
  private runningApiKey = -1;
  private isBlocked = false;
  private isStarting = false;
  /** A connection gets one slice in a turn, however often its queue empties and is filled by another read. */
  private sliceEndMs: number | undefined;
  private unsentBytes = 0;

  constructor(
    private readonly clock: Clock,
    private readonly owner: PipelineOwner,
    private readonly socket: Socket,
    private readonly dispatcher: Pick<Dispatcher, 'dispatch'>,
    private readonly maxUnsentBytes: number,
  ) {}

  get isFull(): boolean {
    return this.waiting.length >= MAX_WAITING_REQUESTS || this.waitingBytes >= MAX_WAITING_BYTES;
  }

  get isServing(): boolean {
    return this.exchanges.length > 0;
  }

  push(frame: Lease, header: RequestHeader): void {
    this.waiting.push({ frame, header });
    this.waitingBytes += frame.bytes.length;
    this.startWaiting();
  }

  dropWaiting(): void {
    this.waitingBytes = 0;
    for (const { frame } of this.waiting.splice(0)) this.release(frame);
  }

  private startWaiting(): void {
    if (this.isStarting) return;
    this.isStarting = true;
    for (
      let next = this.waiting[0];
      next !== undefined && this.mayStart(next.header) && !this.mustYield();
      next = this.waiting[0]
    ) {
      this.waiting.shift();
      this.waitingBytes -= next.frame.bytes.length;
      this.start(next.frame, next.header);
    }
    this.isStarting = false;
    this.owner.onProgress();
  }

  private mayStart({ apiKey }: RequestHeader): boolean {
    // A client that does not read its replies gets no more of them.
    if (this.isBlocked || this.unsentBytes >= this.maxUnsentBytes) return false;
    const startedCount = this.exchanges.length;
    return startedCount === 0 || (apiKey === this.runningApiKey && startedCount < MAX_STARTED_REQUESTS);
  }

  /** A lone request costs no look at the clock. The reads in a turn bound those that come one to a read. */
  private mustYield(): boolean {
    if (this.sliceEndMs !== undefined) return this.clock.monotonicMs() >= this.sliceEndMs;
    if (this.waiting.length === 1) return false;
    this.sliceEndMs = this.clock.monotonicMs() + SLICE_MS;
    this.clock.endOfTurn(() => {
      this.sliceEndMs = undefined;
      this.startWaiting();
    });
    return false;
  }

  private start(frame: Lease, header: RequestHeader): void {
    let hasTakenEffect = false;
    const unblock = (): void => {
      if (hasTakenEffect) return;
      hasTakenEffect = true;
      this.isBlocked = false;
      this.release(frame);
    };
    const exchange = new Exchange(header.version, this.owner, frame, () => {
      unblock();
      this.startWaiting();
    });
    const finish = (reply: Buffer[] = []): void => {
      exchange.reply = reply;
      this.unsentBytes += totalBytes(reply);
      unblock();
      this.sendReplies();
      this.startWaiting();
    };
    this.exchanges.push(exchange);
    this.runningApiKey = header.apiKey;
    this.isBlocked = true;
    this.dispatcher
      .dispatch(frame.bytes, header, exchange)
      .then(finish)
      .catch((error: unknown) => {
        this.owner.onError(error);
        if (exchange.reply === undefined) finish();
      });
  }

  private sendReplies(): void {
    for (let first = this.exchanges[0]; first?.reply !== undefined; first = this.exchanges[0]) {
      const exchange = first;
      const sizeBytes = totalBytes(first.reply);
      this.exchanges.shift();
      if (sizeBytes === 0) {
        exchange.end();
        continue;
      }
      this.socket.write(first.reply, () => {
        this.unsentBytes -= sizeBytes;
        exchange.end();
        this.startWaiting();
      });
    }
  }

  private release(frame: Lease): void {
    const sizeBytes = frame.bytes.length;
    frame.release();
    this.owner.onFrameDone(sizeBytes);
  }
}
