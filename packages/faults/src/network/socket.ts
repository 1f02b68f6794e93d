import {
  type Endpoint,
  formatEndpoint,
  invariant,
  NetworkError,
  type Socket,
  type SocketReader,
} from '@lograft/host';
import type { Incarnation } from '../incarnation.ts';
import type { Latency, SeededRandom } from '../seeded-random.ts';
import type { Fabric, Flow } from './fabric.ts';
import { Pipe } from './pipe.ts';

const SMALLEST_WINDOW_BYTES = 64 * 1024;
const POISON = 0xdb;
/** The wait for a turn of the event loop, in which more bytes may arrive and be joined. */
const WAKE_LATENCY: Latency = { minMs: 0.01, maxMs: 0.5 };

/** What the sockets of one process share. */
export interface SocketOwner {
  readonly machine: string;
  readonly incarnation: Incarnation;
  readonly random: SeededRandom;
  readonly readBuffer: Buffer;
  readonly sockets: Set<SimulatedSocket>;
}

interface PendingWrite {
  readonly chunks: Buffer[];
  readonly done: () => void;
}

export class SimulatedSocket implements Socket, Flow {
  readonly peer: Endpoint;
  readonly #fabric: Fabric;
  readonly #owner: SocketOwner;
  readonly #incoming: Pipe;
  readonly #writes: PendingWrite[] = [];
  #other: SimulatedSocket = this;
  #reader: SocketReader | undefined;
  #offered: Buffer | undefined;
  #closed: { readonly error: NetworkError | undefined } | undefined;
  #paused = false;
  #sendScheduled = false;
  #receiveScheduled = false;
  #closeReported = false;

  /** Both ends of a new connection. Each side gives its owner and the address that the other sees. */
  static pair(
    fabric: Fabric,
    client: { readonly owner: SocketOwner; readonly address: Endpoint },
    server: { readonly owner: SocketOwner; readonly address: Endpoint },
  ): [SimulatedSocket, SimulatedSocket] {
    const dialled = new SimulatedSocket(fabric, client.owner, server.address);
    const accepted = new SimulatedSocket(fabric, server.owner, client.address);
    dialled.#other = accepted;
    accepted.#other = dialled;
    return [dialled, accepted];
  }

  private constructor(fabric: Fabric, owner: SocketOwner, peer: Endpoint) {
    this.peer = peer;
    this.#fabric = fabric;
    this.#owner = owner;
    this.#incoming = new Pipe(SMALLEST_WINDOW_BYTES << owner.random.below(4));
    fabric.flows.add(this);
    owner.sockets.add(this);
  }

  get machine(): string {
    return this.#owner.machine;
  }

  get peerMachine(): string {
    return this.#other.machine;
  }

  read(reader: SocketReader): void {
    invariant(this.#reader === undefined, 'a socket has one reader');
    this.#reader = reader;
    if (this.#closed === undefined) this.#scheduleReceive();
    else this.#scheduleSend();
  }

  write(chunks: readonly Buffer[], done: () => void): void {
    this.#writes.push({ chunks: chunks.filter((chunk) => chunk.length > 0), done });
    this.#scheduleSend();
  }

  pause(): void {
    this.#paused = true;
  }

  resume(): void {
    this.#paused = false;
    this.#scheduleReceive();
  }

  close(): void {
    if (this.#closed !== undefined) return;
    this.#end(undefined);
    this.#tellPeer({ reset: false });
  }

  /** Closes as the kernel does for a dead process. Of the bytes on their way, any prefix arrives. */
  abort(): void {
    if (this.#closed !== undefined) return;
    this.#end(undefined);
    const outgoing = this.#other.#incoming;
    if (this.#owner.random.oneIn(2)) outgoing.truncate(this.#owner.random.below(outgoing.sizeBytes + 1));
    // Without power nothing is said: the peer finds out when it writes to the restarted machine.
    if (this.#fabric.isPowered(this.machine)) this.#tellPeer({ reset: true });
  }

  reset(): void {
    if (this.#closed !== undefined) return;
    this.#end(new NetworkError('reset', `the connection with ${formatEndpoint(this.peer)} was reset`));
  }

  retry(): void {
    this.#scheduleReceive();
    this.#resetIfUnheard();
  }

  #end(error: NetworkError | undefined): void {
    this.#closed = { error };
    this.#fabric.flows.delete(this);
    this.#owner.sockets.delete(this);
    this.#scheduleSend();
  }

  #tellPeer({ reset }: { reset: boolean }): void {
    this.#other.#incoming.ending = { reset, arrivalMs: this.#fabric.queue.nowMs + this.#transitMs() };
    this.#other.retry();
  }

  /** Bytes sent to a socket that is gone are answered with a reset, which even a paused reader notices. */
  #resetIfUnheard(): void {
    const other = this.#other;
    if (other.#closed === undefined || other.#incoming.sizeBytes === 0) return;
    if (!this.#fabric.answers(this.machine, other.machine)) return;
    this.#fabric.queue.after(this.#transitMs() + this.#transitMs(), () => this.reset());
  }

  #transitMs(): number {
    return this.#owner.random.delayMs(this.#fabric.latency);
  }

  #scheduleSend(): void {
    if (this.#sendScheduled) return;
    this.#sendScheduled = true;
    this.#owner.incarnation.after(this.#owner.random.delayMs(WAKE_LATENCY), () => {
      this.#sendScheduled = false;
      if (this.#closed === undefined) this.#send();
      else this.#reportClose(this.#closed.error);
    });
  }

  /** Bytes are copied only now, and only as the window allows, which shows up a writer that reuses them early. */
  #send(): void {
    const outgoing = this.#other.#incoming;
    const leaving: Buffer[] = [];
    let roomBytes = outgoing.windowBytes - outgoing.sizeBytes;
    let finished = 0;
    for (const { chunks } of this.#writes) {
      for (let chunk = chunks[0]; chunk !== undefined && roomBytes > 0; chunk = chunks[0]) {
        leaving.push(chunk.length > roomBytes ? chunk.subarray(0, roomBytes) : chunk);
        if (chunk.length > roomBytes) chunks[0] = chunk.subarray(roomBytes);
        else chunks.shift();
        roomBytes -= chunk.length;
      }
      if (chunks.length > 0) break;
      finished++;
    }
    if (leaving.length > 0) {
      const bytes = Buffer.concat(leaving);
      this.#fabric.trace.bytes(bytes);
      outgoing.push(bytes, this.#fabric.queue.nowMs + this.#transitMs());
      this.#other.#scheduleReceive();
      this.#resetIfUnheard();
    }
    this.#finishWrites(finished);
  }

  #finishWrites(count: number): void {
    for (const { done } of this.#writes.splice(0, count)) if (this.#owner.incarnation.alive) done();
  }

  #reportClose(error: NetworkError | undefined): void {
    this.#finishWrites(this.#writes.length);
    if (this.#reader === undefined || this.#closeReported || !this.#owner.incarnation.alive) return;
    this.#closeReported = true;
    this.#reader.onClose(error);
  }

  #canReceive(): boolean {
    return (
      this.#closed === undefined && !this.#paused && this.#fabric.carries(this.peerMachine, this.machine)
    );
  }

  #scheduleReceive(): void {
    const reader = this.#reader;
    const arrivalMs = this.#incoming.nextArrivalMs;
    if (this.#receiveScheduled || reader === undefined || arrivalMs === undefined || !this.#canReceive())
      return;
    this.#receiveScheduled = true;
    const waitMs = Math.max(0, arrivalMs - this.#fabric.queue.nowMs);
    this.#owner.incarnation.after(waitMs + this.#owner.random.delayMs(WAKE_LATENCY), () => {
      this.#receiveScheduled = false;
      if (this.#canReceive()) this.#receive(reader);
      this.#scheduleReceive();
    });
  }

  #receive(reader: SocketReader): void {
    const { nowMs } = this.#fabric.queue;
    const { sizeBytes, ending } = this.#incoming;
    const arrivedBytes = this.#incoming.arrivedBytes(nowMs);
    if (arrivedBytes > 0) return this.#deliver(reader, arrivedBytes);
    if (sizeBytes > 0 || ending === undefined || ending.arrivalMs > nowMs) return;
    if (ending.reset) this.reset();
    else this.#end(undefined);
  }

  #deliver(reader: SocketReader, arrivedBytes: number): void {
    const { random, readBuffer, incarnation } = this.#owner;
    const memory = this.#offered ?? readBuffer;
    const mostBytes = Math.min(arrivedBytes, memory.length);
    // Half of the splits fall within the first few bytes, where a length prefix is.
    const splitWithin = random.oneIn(2) ? mostBytes : Math.min(mostBytes, 8);
    const isSplit = random.oneIn(this.#fabric.splitsOneIn);
    const bytes = memory.subarray(0, isSplit ? 1 + random.below(splitWithin) : mostBytes);
    this.#incoming.take(bytes);
    if (this.#other.#writes.length > 0) this.#other.#scheduleSend();

    reader.onBytes(bytes);
    if (memory === readBuffer) bytes.fill(POISON);
    if (this.#closed !== undefined || !incarnation.alive) return;
    const offered = reader.nextBuffer();
    this.#offered = offered === undefined || offered.length === 0 || random.oneIn(4) ? undefined : offered;
  }
}
