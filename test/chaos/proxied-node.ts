import { setTimeout as sleep } from 'node:timers/promises';
import type { ClusterNode } from '../support/index.ts';
import type { Network } from './network.ts';
import { accepts } from './proxy.ts';

const LISTEN_POLL_MS = 10;

/** A node whose proxies listen only while its process does, so that callers are refused when it is dead. */
export class ProxiedNode {
  /** Each end of a process that was not the one asked for. */
  readonly badExits: string[] = [];
  #sent: 'SIGKILL' | 'SIGTERM' | undefined;
  isReady = false;
  #life: Promise<void> = Promise.resolve();

  constructor(
    private readonly node: ClusterNode,
    private readonly network: Network,
  ) {}

  /** Starts or thaws the process, and does not wait for it to be ready. One that is stopping finishes first. */
  async revive(): Promise<void> {
    if (this.node.running) this.node.resume();
    if (this.node.running && this.#sent === undefined) return;
    await this.#life;
    this.#sent = undefined;
    this.isReady = false;
    // A fault may well strike before it is ready, and any other early end is judged below.
    this.node.start().then(
      () => (this.isReady = true),
      () => {},
    );
    await sleep(0); // The process is spawned a few microtasks into `start`.
    this.#life = this.#live();
  }

  async kill(): Promise<void> {
    if (this.node.running) this.#sent = 'SIGKILL';
    await this.node.kill();
    await this.#life;
  }

  terminate(): void {
    if (!this.node.running) return;
    this.#sent = 'SIGTERM';
    this.node.stop().catch(() => this.badExits.push(`Node ${this.node.id} hung after SIGTERM.`));
  }

  pause(): void {
    this.node.pause();
  }

  async #live(): Promise<void> {
    const { node } = this;
    const { exited } = node;
    const proxies = this.network.proxiesOf(node);
    while (node.running && !(await accepts(node.controllerPort))) await sleep(LISTEN_POLL_MS);
    if (node.running) await Promise.all(proxies.map((proxy) => proxy.listen()));
    const exitCode = await exited;
    for (const proxy of proxies) proxy.close();

    // A process that has only just begun has no handler for the signal yet.
    const hasStopped = exitCode === 0 || (exitCode === null && !this.isReady);
    if (this.#sent === 'SIGKILL' ? exitCode === null : this.#sent === 'SIGTERM' && hasStopped) return;
    const occasion = this.#sent === undefined ? 'unasked' : `after ${this.#sent}`;
    this.badExits.push(`Node ${node.id} exited ${occasion}, with code ${exitCode}: ${node.log.at(-1)}`);
  }
}
