import {
  type Endpoint,
  formatEndpoint,
  type Listener,
  type Network,
  NetworkError,
  type NetworkFailure,
  type Socket,
} from '@lograft/host';
import type { Incarnation } from '../incarnation.ts';
import type { SeededRandom } from '../seeded-random.ts';
import type { Fabric, Flow } from './fabric.ts';
import { SimulatedSocket, type SocketOwner } from './socket.ts';

const READ_BUFFER_BYTES = 64 * 1024;
const FIRST_EPHEMERAL_PORT = 32_768;
const EPHEMERAL_PORTS = 28_000;
const LOOPBACK: readonly string[] = ['localhost', '127.0.0.1', '::1'];
const EVERY_INTERFACE: readonly string[] = ['', '0.0.0.0', '::'];

interface Binding {
  readonly host: string;
  readonly owner: SocketOwner;
  readonly accept: (socket: Socket) => void;
}

/** The bound ports of every machine, keyed by `machine:port`. */
export type Bindings = Map<string, Binding>;

/** One process's way to the network. A machine has two addresses: its name, and loopback. */
export class SimulatedNetwork implements Network {
  readonly #fabric: Fabric;
  readonly #bindings: Bindings;
  readonly #owner: SocketOwner;
  readonly #attempts = new Set<Flow>();

  constructor(
    fabric: Fabric,
    bindings: Bindings,
    machine: string,
    incarnation: Incarnation,
    random: SeededRandom,
  ) {
    this.#fabric = fabric;
    this.#bindings = bindings;
    this.#owner = {
      machine,
      incarnation,
      random,
      readBuffer: Buffer.alloc(READ_BUFFER_BYTES),
      sockets: new Set(),
    };
    incarnation.onExit(() => {
      for (const [key, { owner }] of bindings) if (owner === this.#owner) bindings.delete(key);
      for (const attempt of this.#attempts) fabric.flows.delete(attempt);
      for (const socket of this.#owner.sockets) socket.abort();
    });
  }

  listen(endpoint: Endpoint, accept: (socket: Socket) => void): Promise<Listener> {
    const { machine, incarnation } = this.#owner;
    const { host } = endpoint;
    return new Promise((resolve, reject) => {
      incarnation.after(0, () => {
        if (host !== machine && !LOOPBACK.includes(host) && !EVERY_INTERFACE.includes(host)) {
          return reject(failure('cannot-bind', 'listen on', endpoint));
        }
        const port = endpoint.port === 0 ? this.#freePort() : endpoint.port;
        const key = `${machine}:${port}`;
        if (this.#bindings.has(key)) return reject(failure('address-in-use', 'listen on', endpoint));
        const binding = { host, owner: this.#owner, accept };
        this.#bindings.set(key, binding);
        const close = (): void => {
          if (this.#bindings.get(key) === binding) this.#bindings.delete(key);
        };
        resolve({ port, close });
      });
    });
  }

  connect(endpoint: Endpoint, timeoutMs: number): Promise<Socket> {
    const { machine, incarnation, random } = this.#owner;
    const fabric = this.#fabric;
    const peerMachine = LOOPBACK.includes(endpoint.host) ? machine : endpoint.host;
    return new Promise((resolve, reject) => {
      if (!incarnation.alive) return;
      const endAttempt = (): boolean => {
        fabric.flows.delete(attempt);
        return this.#attempts.delete(attempt);
      };
      const timeout = incarnation.after(timeoutMs, () => {
        endAttempt();
        reject(failure('timed-out', 'connect to', endpoint));
      });
      // This runs in the peer's kernel, so it goes on while either process is paused.
      const arrive = (): void => {
        const known = fabric.knows(peerMachine);
        if (!incarnation.alive || (known && !fabric.answers(machine, peerMachine)) || !endAttempt()) return;
        timeout.cancel();
        const socket = known ? this.#open(peerMachine, endpoint) : undefined;
        incarnation.after(random.delayMs(fabric.latency), () => {
          if (socket !== undefined) resolve(socket);
          else reject(failure(known ? 'refused' : 'unreachable', 'connect to', endpoint));
        });
      };
      const attempt: Flow = {
        machine,
        peerMachine,
        retry: () => fabric.queue.after(random.delayMs(fabric.latency), arrive),
        reset: () => {},
      };
      this.#attempts.add(attempt);
      fabric.flows.add(attempt);
      attempt.retry();
    });
  }

  #open(peerMachine: string, endpoint: Endpoint): Socket | undefined {
    const key = `${peerMachine}:${endpoint.port}`;
    const binding = this.#bindings.get(key);
    const viaLoopback = LOOPBACK.includes(endpoint.host);
    if (binding === undefined) return undefined;
    if (!EVERY_INTERFACE.includes(binding.host) && LOOPBACK.includes(binding.host) !== viaLoopback)
      return undefined;

    const address = { host: viaLoopback ? '127.0.0.1' : this.#owner.machine, port: this.#freePort() };
    const [dialled, accepted] = SimulatedSocket.pair(
      this.#fabric,
      { owner: this.#owner, address },
      { owner: binding.owner, address: endpoint },
    );
    binding.owner.incarnation.after(binding.owner.random.delayMs(this.#fabric.latency), () => {
      if (this.#bindings.get(key) === binding) binding.accept(accepted);
      else accepted.abort();
    });
    return dialled;
  }

  #freePort(): number {
    const { machine, random } = this.#owner;
    let port = FIRST_EPHEMERAL_PORT + random.below(EPHEMERAL_PORTS);
    while (this.#bindings.has(`${machine}:${port}`)) port++;
    return port;
  }
}

function failure(code: NetworkFailure, action: string, endpoint: Endpoint): NetworkError {
  return new NetworkError(code, `cannot ${action} ${formatEndpoint(endpoint)}: ${code}`);
}
