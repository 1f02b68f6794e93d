import {
  type Clock,
  type Endpoint,
  type Network,
  NetworkError,
  type Socket,
  type SocketReader,
} from '@lograft/host';
import { FRAME_PREFIX_BYTES } from '@lograft/protocol';
import type { Relayed } from './surroundings.ts';

type Relay = (broker: Endpoint, frame: Buffer, signal: AbortSignal) => Promise<Relayed>;
type Host = { readonly clock: Clock; readonly fail: (error: unknown) => void };

/** A network for our client, on which a connection costs nothing: the node carries each request on one of its own. */
export function relayedNetwork(host: Host, relay: Relay): Network {
  return {
    connect: async (endpoint) => new RelayedSocket(host, endpoint, relay),
    listen: () => Promise.reject(new NetworkError('cannot-bind', 'a client does not listen')),
  };
}

/** Relies on each write being one whole request that has an answer. */
class RelayedSocket implements Socket {
  private readonly closing = new AbortController();
  private reader: SocketReader | undefined;
  private lastExchange: Promise<void> = Promise.resolve();

  constructor(
    private readonly host: Host,
    readonly peer: Endpoint,
    private readonly relay: Relay,
  ) {}

  read(reader: SocketReader): void {
    this.reader = reader;
  }

  write(chunks: readonly Buffer[], done: () => void): void {
    const frame = Buffer.concat(chunks).subarray(FRAME_PREFIX_BYTES);
    this.host.clock.endOfTurn(done);
    this.lastExchange = this.lastExchange.then(() => this.exchange(frame)).catch(this.host.fail);
  }

  /** A connection's asking end never pauses. */
  pause(): void {}

  resume(): void {}

  close(error?: NetworkError): void {
    if (this.closing.signal.aborted) return;
    this.closing.abort();
    this.host.clock.endOfTurn(() => this.reader?.onClose(error));
  }

  private async exchange(frame: Buffer): Promise<void> {
    const { signal } = this.closing;
    if (signal.aborted) return;
    const relayed = await this.relay(this.peer, frame, signal);
    if (!relayed.ok) this.close(new NetworkError('unreachable', relayed.cause));
    else if (!signal.aborted) this.reader?.onBytes(relayed.frame);
  }
}
