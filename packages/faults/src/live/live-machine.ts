// Machines that share one real event loop and real sockets, and can each be killed, paused or cut off.
import { type Host, invariant, type Network, type Socket } from '@lograft/host';
import type { Passage } from './lane.ts';
import { LiveClock } from './live-clock.ts';
import { type MemoryDrive, withFreeSpaceLimit } from './live-disk.ts';
import { LiveSocket, type Route } from './live-socket.ts';

export type Side = 'peers' | 'clients';

/** All but `isPaused` are the machine's, and outlast its processes. */
export interface LiveFaults {
  readonly isPaused: boolean;
  readonly isCutOffFrom: Readonly<Record<Side, boolean>>;
  /** Added to what it sends. */
  readonly latencyMs: Readonly<Record<Side, number>>;
  readonly maxFreeBytes: number;
}

export const NO_FAULTS: LiveFaults = {
  isPaused: false,
  isCutOffFrom: { peers: false, clients: false },
  latencyMs: { peers: 0, clients: 0 },
  maxFreeBytes: Infinity,
};

/** Real ports, all of which `close` drops without waking anyone. */
export interface ClosableHost extends Host {
  close(): void;
}

interface MachineOptions {
  /** Whoever connects to it is a client. */
  readonly clientPort: number | undefined;
  readonly peerPorts: readonly number[];
  /** Its links with peers are never slowed, so that a slow peer is not taken for a dead one. */
  readonly isSparedLatency: boolean;
  /** Without one, the machine uses the real disk. */
  readonly drive: MemoryDrive | undefined;
}

/** What machines have in common: their wall time, and the network between them. */
export class Site {
  readonly #machines: LiveMachine[] = [];
  #wallShiftMs = 0;

  get wallShiftMs(): number {
    return this.#wallShiftMs;
  }

  addMachine(options: MachineOptions): LiveMachine {
    const machine = new LiveMachine(this, options);
    this.#machines.push(machine);
    return machine;
  }

  moveWallClock(byMs: number): void {
    this.#wallShiftMs += byMs;
    this.review();
  }

  machineAt(peerPort: number): LiveMachine | undefined {
    return this.#machines.find(({ options }) => options.peerPorts.includes(peerPort));
  }

  review(): void {
    for (const machine of this.#machines) machine.review();
  }
}

interface Process {
  review(): void;
  kill(): void;
}

/** Runs one process at a time. */
export class LiveMachine {
  readonly options: MachineOptions;
  readonly #site: Site;
  #faults = NO_FAULTS;
  #process: Process | undefined;

  constructor(site: Site, options: MachineOptions) {
    this.#site = site;
    this.options = options;
  }

  get faults(): LiveFaults {
    return this.#faults;
  }

  /** A fault holds once this returns. What one that has ended had held follows in a moment. */
  setFaults(changes: Partial<LiveFaults>): void {
    this.#faults = { ...this.#faults, ...changes };
    this.#site.review();
  }

  /** Starts a process, and gives the ports that are its alone. Whoever made `real` must call `kill` if that fails. */
  start(real: ClosableHost): Host {
    invariant(this.#process === undefined, 'a machine is started only while no process runs on it');
    const clock = new LiveClock(real.clock, {
      isPaused: () => this.#faults.isPaused,
      wallShiftMs: () => this.#site.wallShiftMs,
    });
    const mounted = this.options.drive?.mount(real.clock, real.fail);
    const sockets = new Set<LiveSocket>();
    const wrap = (socket: Socket, route: Route): Socket => {
      const live = new LiveSocket(socket, real.clock, route, () => sockets.delete(live));
      sockets.add(live);
      return live;
    };
    const network: Network = {
      listen: (endpoint, accept, tls) =>
        real.network.listen(
          endpoint,
          (socket, handshake) => accept(wrap(socket, this.#routeInto(endpoint.port)), handshake),
          tls,
        ),
      connect: async (endpoint, timeoutMs, tls) =>
        wrap(await real.network.connect(endpoint, timeoutMs, tls), this.#routeTo(endpoint.port)),
    };
    this.#process = {
      // Through the process's own clock, so that a throw ends that process and not the caller.
      review: () =>
        real.clock.endOfTurn(() => {
          for (const socket of sockets) socket.flush();
          clock.review();
        }),
      kill: () => {
        real.close();
        mounted?.unmount();
      },
    };
    const { random, work, logger, fail } = real;
    const disk = withFreeSpaceLimit(mounted?.disk ?? real.disk, () => this.#faults.maxFreeBytes);
    return { clock, random, disk, network, work, logger, fail };
  }

  /** As `kill -9`: what was written is kept, connections close and ports refuse. */
  kill(): void {
    this.#process?.kill();
    this.#process = undefined;
    this.#faults = { ...this.#faults, isPaused: false };
  }

  review(): void {
    this.#process?.review();
  }

  #routeInto(port: number): Route {
    if (port !== this.options.clientPort) return this.#route(() => false);
    return this.#route(
      () => this.#faults.isCutOffFrom.clients,
      () => this.#faults.latencyMs.clients,
    );
  }

  /** Only the end that dials knows both machines, so it alone applies what lies between them. */
  #routeTo(port: number): Route {
    const peer = this.#site.machineAt(port);
    if (peer === undefined || peer === this) return this.#route(() => false);
    const isCut = (): boolean => this.#faults.isCutOffFrom.peers || peer.faults.isCutOffFrom.peers;
    if (this.options.isSparedLatency || peer.options.isSparedLatency) return this.#route(isCut);
    return this.#route(
      isCut,
      () => this.#faults.latencyMs.peers,
      () => peer.faults.latencyMs.peers,
    );
  }

  #route(isCut: () => boolean, outboundMs = (): number => 0, inboundMs = (): number => 0): Route {
    const isOpen: Passage['isOpen'] = () => !this.#faults.isPaused && !isCut();
    return { outbound: { isOpen, delayMs: outboundMs }, inbound: { isOpen, delayMs: inboundMs } };
  }
}
