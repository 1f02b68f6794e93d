import type { Handler } from '@lograft/broker';
import type { LiveMachine } from '@lograft/faults/live';
import type { Logger } from '@lograft/host';
import { createNodeHost } from '@lograft/host/node';
import { type BrokerRole, Node, type NodeConfig } from '@lograft/node';
import { Fetches } from './fetches.ts';

/** One life of a node's process. */
interface Run {
  node?: Node;
  isReady: boolean;
  isStopping: boolean;
}

/** A node on a machine that can be broken. Nothing here waits: a caller polls, since a killed node wakes nobody. */
export class TestNode {
  /** What stopped it unasked: a bug of ours, or trouble with a real disk or port. */
  failure: unknown;
  readonly fetches = new Fetches();
  #run: Run | undefined;
  /** A dead run's last writes to a real disk must land before the next opens its files. */
  #lastRunOver: () => Promise<void> = () => Promise.resolve();

  constructor(
    readonly name: string,
    readonly config: NodeConfig,
    readonly machine: LiveMachine,
    private readonly logger: Logger,
    private readonly wrap: (handler: Handler) => Handler,
  ) {}

  get id(): number {
    return this.config.nodeId;
  }

  get isDown(): boolean {
    return this.#run === undefined;
  }

  get isStopping(): boolean {
    return this.#run?.isStopping === true;
  }

  /** Set from when it listens until it is down. */
  get node(): Node | undefined {
    return this.#run?.node;
  }

  /** Whether the controller hears from it, or soon will. */
  get isConnected(): boolean {
    const { isPaused, isCutOffFrom } = this.machine.faults;
    return !this.isDown && !this.isStopping && !isPaused && !isCutOffFrom.peers;
  }

  get isReady(): boolean {
    return this.isConnected && this.#run?.isReady === true;
  }

  get isUnhindered(): boolean {
    const { latencyMs, maxFreeBytes } = this.machine.faults;
    return this.isReady && latencyMs.peers === 0 && maxFreeBytes > 0;
  }

  /** Set while it is a working member of the cluster. */
  get role(): BrokerRole | undefined {
    return this.isReady ? this.node?.broker : undefined;
  }

  /** Such as `broker 1 is running, and isolated from clients`. */
  get status(): string {
    const { isPaused, isCutOffFrom, latencyMs, maxFreeBytes } = this.machine.faults;
    const stage = this.isStopping ? 'stopping' : this.#run?.isReady ? 'running' : 'starting';
    const clauses = [
      `${this.name} is ${this.isDown ? 'down' : isPaused ? 'paused' : stage}`,
      isCutOffFrom.peers && 'isolated from peers',
      isCutOffFrom.clients && 'isolated from clients',
      latencyMs.clients > 0 && `with a latency of ${latencyMs.clients} ms`,
      maxFreeBytes === 0 && 'with a full disk',
    ];
    return clauses.filter(Boolean).join(', ');
  }

  /** Does nothing unless it is down. */
  start(): void {
    if (!this.isDown) return;
    const run: Run = (this.#run = { isReady: false, isStopping: false });
    this.failure = undefined;
    const real = createNodeHost({
      logger: this.logger,
      onFailure: (error) => {
        this.failure = error;
        this.kill();
      },
    });
    const host = this.machine.start(real);
    const previous = this.#lastRunOver();
    this.#lastRunOver = () => previous.then(() => real.whenIdle());
    const live = async (): Promise<void> => {
      await previous;
      run.node = await Node.start(host, this.config, (handler) => this.wrap(this.fetches.wrap(handler)));
      await run.node.ready;
      run.isReady = true;
    };
    live().catch(real.fail);
  }

  /** It is down once it has handed over and synced. One that does not listen yet has neither to do. */
  stop(): void {
    const run = this.#run;
    if (run?.node === undefined) return this.kill();
    if (run.isStopping) return;
    run.isStopping = true;
    this.machine.setFaults({ isPaused: false });
    const end = (failure?: unknown): void => {
      if (this.#run !== run) return;
      this.failure = failure;
      this.kill();
    };
    run.node.stop({ handOver: !this.machine.faults.isCutOffFrom.peers }).then(() => end(), end);
  }

  /** Drops every timer, socket and file of the run, however far it had got. */
  kill(): void {
    this.machine.kill();
    this.fetches.clear();
    this.#run = undefined;
  }

  close(): Promise<void> {
    this.kill();
    return this.#lastRunOver();
  }
}
