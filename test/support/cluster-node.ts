import { join } from 'node:path';
import type { Access, SecureProtocol } from './access.ts';
import { LAUNCHERS, type Product } from './products.ts';
import type { Security } from './security.ts';
import { type Command, Subprocess } from './subprocess.ts';

type Role = 'broker' | 'controller' | 'bookie';
export type Settings = Record<string, string | number | boolean>;

export interface NodeOptions {
  /** Broker and controller by default, and bookie too in a cluster that is given `storage`. */
  roles?: readonly Role[];
  /** These override the cluster's settings. */
  settings?: Settings;
}

interface NodePlan {
  id: number;
  roles: readonly Role[];
  directory: string;
  /** Listened on by a broker, or by a bookie with no other role. */
  port: number;
  /** Listened on by a controller. */
  controllerPort: number;
  /** Listened on by a secured broker, whose `port` is that of SSL. */
  saslPorts: Record<Exclude<SecureProtocol, 'SSL'>, number> | undefined;
  security: Security | undefined;
}

/** One node of a `Cluster`. It keeps its ports and its data from one process to the next. */
export class ClusterNode {
  readonly id: number;
  readonly roles: readonly Role[];
  readonly host = '127.0.0.1';
  readonly port: number;
  readonly controllerPort: number;
  readonly dataDirectory: string;
  readonly settingsFile: string;
  /** In a secured cluster, a super user's certificate, for `port`. */
  readonly access: Access | undefined;
  readonly #plan: NodePlan;
  readonly #product: Product;
  readonly #processes: Subprocess[] = [];

  constructor(product: Product, plan: NodePlan) {
    this.#product = product;
    this.#plan = plan;
    this.access = plan.security?.admin;
    this.id = plan.id;
    this.roles = plan.roles;
    this.port = plan.port;
    this.controllerPort = plan.controllerPort;
    this.dataDirectory = join(plan.directory, 'data');
    this.settingsFile = join(plan.directory, 'server.properties');
  }

  /** Where clients connect, as `host:port`. */
  get address(): string {
    return `${this.host}:${this.port}`;
  }

  get controllerAddress(): string {
    return `${this.host}:${this.controllerPort}`;
  }

  portOf(protocol: SecureProtocol): number {
    const { saslPorts } = this.#plan;
    if (saslPorts === undefined) throw new Error(`Node ${this.id} is not secured.`);
    return protocol === 'SSL' ? this.port : saslPorts[protocol];
  }

  get running(): boolean {
    return this.#processes.at(-1)?.running ?? false;
  }

  get pid(): number {
    return this.#current.pid;
  }

  /** The exit code of the newest process, once it has ended. Null if a signal ended it. */
  get exited(): Promise<number | null> {
    return this.#current.ended.then(({ exitCode }) => exitCode);
  }

  /** Every line that the node has printed, across restarts. */
  get log(): string[] {
    return this.#processes.flatMap(({ lines }) => lines);
  }

  /** Resolves when the node says it is ready, which takes a quorum: start those nodes together. */
  async start(adapt = (command: Command): Command => command): Promise<void> {
    const launcher = LAUNCHERS[this.#product];
    const command = await launcher.serverCommand(this.settingsFile);
    if (this.running) throw new Error(`Node ${this.id} is already running.`);
    const subprocess = new Subprocess(adapt(command), { env: this.#plan.security?.environment });
    this.#processes.push(subprocess);
    await subprocess.line((line) => launcher.saysReady(line));
  }

  /** Sends SIGTERM, and returns the exit code. */
  async stop(): Promise<number | null> {
    this.#current.signal('SIGTERM');
    return (await this.#current.end(60_000)).exitCode;
  }

  /** `kill -9`. The signal is sent before this returns; the promise resolves when the process is gone. */
  async kill(): Promise<void> {
    if (!this.running) return;
    this.#current.signal('SIGKILL');
    await this.#current.ended;
  }

  /** Freezes the process: its connections stay open and silent. */
  pause(): void {
    this.#current.signal('SIGSTOP');
  }

  resume(): void {
    this.#current.signal('SIGCONT');
  }

  get #current(): Subprocess {
    const subprocess = this.#processes.at(-1);
    if (subprocess === undefined) throw new Error(`Node ${this.id} has never been started.`);
    return subprocess;
  }
}
