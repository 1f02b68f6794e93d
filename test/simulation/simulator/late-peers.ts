// Holds up single connections between brokers, as a lost packet does, while the others carry on. So a marker can
// overtake the coordinator's answer about a write, and a coordinator can be replaced while its markers are on their way.
import type { Host, Socket, SocketReader } from '@lograft/host';
import { FRAME_PREFIX_BYTES } from '@lograft/protocol';
import { AppendMarkers, EnlistPartitions } from '../../../packages/broker/src/internals.fixture.ts';
import { Dice } from './dice.ts';
import type { Workload } from './workload.ts';

const API_KEY_END = FRAME_PREFIX_BYTES + 2;

/** Must come before the nodes start. */
export function delayTransactionPeers(workload: Workload): void {
  const { cluster, observer, plan } = workload;
  const dice = new Dice(cluster.world.random, 'late peers');
  const answerDelayMs = (apiKey: number) =>
    apiKey === EnlistPartitions.key && !workload.isOver && dice.oneIn(2) ? dice.between(1, 50) : 0;
  const requestDelayMs = (apiKey: number) => {
    if (apiKey !== AppendMarkers.key || workload.isOver || !dice.oneIn(12)) return 0;
    observer.tell('onMarkersHeld');
    return dice.between(1, dice.pick([100, plan.sessionTimeoutMs + 2000]));
  };
  for (const node of cluster.brokers) {
    const wrapBefore = node.wrapHost;
    node.wrapHost = (bare) => {
      const host = wrapBefore(bare);
      const { network } = host;
      return {
        ...host,
        network: {
          connect: async (...all) => new LateSocket(host, await network.connect(...all), answerDelayMs),
          listen: (endpoint, accept) =>
            network.listen(endpoint, (socket) => accept(new LateSocket(host, socket, requestDelayMs))),
        },
      };
    };
  }
}

/** What it receives may be late, but stays in order. */
class LateSocket implements Socket {
  readonly peer: Socket['peer'];
  /** The first bytes to pass, either way, which are those of the first request. */
  private opening = Buffer.of();
  private held: (() => void)[] | undefined;
  private isClosed = false;

  constructor(
    private readonly host: Host,
    private readonly socket: Socket,
    private readonly drawDelayMs: (apiKey: number) => number,
  ) {
    this.peer = socket.peer;
  }

  read(reader: SocketReader): void {
    this.socket.read({
      nextBuffer: () => (this.held === undefined ? reader.nextBuffer() : undefined),
      onClose: (error) =>
        this.held === undefined ? reader.onClose(error) : void this.held.push(() => reader.onClose(error)),
      onBytes: (bytes) => {
        this.note(bytes);
        this.held ??= this.beginHolding();
        if (this.held === undefined) return reader.onBytes(bytes);
        const copy = Buffer.from(bytes);
        this.held.push(() => (this.isClosed ? undefined : reader.onBytes(copy)));
      },
    });
  }

  write(chunks: readonly Buffer[], done: () => void): void {
    for (const chunk of chunks) this.note(chunk);
    this.socket.write(chunks, done);
  }

  pause(): void {
    this.socket.pause();
  }

  resume(): void {
    this.socket.resume();
  }

  close(): void {
    this.isClosed = true;
    this.socket.close();
  }

  private note(bytes: Buffer): void {
    if (this.opening.length < API_KEY_END)
      this.opening = Buffer.concat([this.opening, bytes.subarray(0, API_KEY_END)]);
  }

  private beginHolding(): (() => void)[] | undefined {
    const delayMs =
      this.opening.length < API_KEY_END ? 0 : this.drawDelayMs(this.opening.readInt16BE(FRAME_PREFIX_BYTES));
    if (delayMs === 0) return undefined;
    const held: (() => void)[] = [];
    this.host.clock.after(delayMs, () => {
      this.held = undefined;
      for (const deliver of held) deliver();
    });
    return held;
  }
}
