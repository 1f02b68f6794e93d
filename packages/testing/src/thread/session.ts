import type { MessagePort } from 'node:worker_threads';
import { invariant, messageOf } from '@lograft/host';
import type { Reply, Request, Started } from '../messages.ts';
import type { ClusterOptions } from '../types.ts';
import { Call } from './call.ts';
import { Fleet } from './fleet.ts';
import { found } from './founding.ts';
import { methods } from './methods.ts';
import { Premises } from './premises.ts';

/** One cluster's calls. They overlap freely, but a start, a reset and the close each have the cluster to themselves. */
export class Session {
  readonly #port: MessagePort;
  readonly #calls = new Map<Call, Promise<unknown>>();
  #premises: Premises | undefined;
  #fleet: Fleet | undefined;
  /** Resolves once the last start, reset or close that was asked for is over. */
  #turn: Promise<unknown> = Promise.resolve();

  constructor(port: MessagePort) {
    this.#port = port;
  }

  listen(): void {
    this.#port.on('message', (request: Request) => {
      const reply = (outcome: Reply): void => this.#port.postMessage(outcome);
      this.#serve(request).then(
        (value) => reply({ id: request.id, value }),
        (error: unknown) => reply({ id: request.id, failure: messageOf(error) }),
      );
    });
  }

  async #serve({ method, args }: Request): Promise<unknown> {
    if (method === 'start') return this.#alone(() => this.#start(args[0] as ClusterOptions));
    if (method === 'reset') return this.#alone(() => this.#reset());
    if (method === 'close') return this.#alone(() => this.#close());
    await this.#turn;
    return this.#perform(method, async (call) => (methods[method] as Method)(call, ...args));
  }

  #alone<Result>(work: () => Promise<Result>): Promise<Result> {
    const result = this.#turn.then(work);
    this.#turn = result.catch(() => {});
    return result;
  }

  async #perform<Result>(name: string, work: (call: Call) => Promise<Result>): Promise<Result> {
    invariant(this.#fleet !== undefined, 'a cluster that has not started gets no calls');
    const call = new Call(name, this.#fleet);
    const result = work(call);
    this.#calls.set(call, result);
    try {
      return await result;
    } finally {
      this.#calls.delete(call);
    }
  }

  async #start(options: ClusterOptions): Promise<Started> {
    const premises = (this.#premises = await Premises.take(options));
    try {
      this.#fleet = new Fleet(premises);
      await this.#perform('startCluster', (call) => found(call, 0n));
      return { addresses: premises.addresses, ca: premises.authority?.certificate };
    } catch (error) {
      await this.#fleet?.close();
      await premises.clear();
      throw error;
    }
  }

  async #reset(): Promise<void> {
    invariant(this.#fleet !== undefined, 'a cluster that has not started is not reset');
    const { premises, nextProducerId } = this.#fleet;
    await this.#endFleet('reset');
    await premises.clear();
    this.#fleet = new Fleet(premises);
    await this.#perform('reset', (call) => found(call, nextProducerId));
  }

  async #close(): Promise<void> {
    await this.#endFleet('stopped');
    this.#premises?.leave();
  }

  async #endFleet(how: 'reset' | 'stopped'): Promise<void> {
    for (const call of this.#calls.keys())
      call.cancel(`The cluster was ${how} while ${call.name} was in progress.`);
    // Their replies go first, since the port closes after the last of a cluster's.
    await Promise.allSettled(this.#calls.values());
    await this.#fleet?.close();
  }
}

type Method = (call: Call, ...args: readonly unknown[]) => unknown;
