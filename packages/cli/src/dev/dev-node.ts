import { type LiveMachine, MemoryDrive, type Site } from '@lograft/faults/live';
import { formatEndpoint, type Logger } from '@lograft/host';
import type { NodeHost } from '@lograft/host/node';
import {
  CLIENT_LISTENER,
  type Faults,
  launchNode,
  type Node,
  type NodeConfig,
  type RunningNode,
} from '@lograft/node';

type Description = ReturnType<Faults['nodes']>[number];
type Action = Parameters<Faults['inject']>[1];

interface Options {
  readonly site: Site;
  readonly logger: Logger;
  readonly isEphemeral: boolean;
  /** Told when it stops unasked. */
  readonly onFailure: (error: unknown) => void;
}

/** One node of a `dev` cluster, which the console can kill, cut off from the others, and start again. */
export class DevNode {
  /** Undefined while it is down. */
  running: RunningNode | undefined;
  private readonly machine: LiveMachine;
  private ports: NodeHost | undefined;
  /** One change at a time, so that no two runs ever share the directory. */
  private lastChange: Promise<unknown> = Promise.resolve();
  private isStopped = false;

  constructor(
    readonly config: NodeConfig,
    private readonly options: Options,
  ) {
    const peerPorts = config.listeners.flatMap(({ name, bind }) =>
      name === CLIENT_LISTENER ? [] : bind.port,
    );
    const drive = options.isEphemeral ? new MemoryDrive('dev') : undefined;
    this.machine = options.site.addMachine({
      clientPort: undefined,
      peerPorts,
      isSparedLatency: true,
      drive,
    });
  }

  get node(): Node | undefined {
    return this.running?.node;
  }

  get description(): Description {
    const { nodeId: id, isController, listeners } = this.config;
    const client = listeners.find(({ name }) => name === CLIENT_LISTENER);
    const isIsolated = this.machine.faults.isCutOffFrom.peers;
    return {
      id,
      roles: isController ? ['broker', 'controller', 'bookie'] : ['broker', 'bookie'],
      address: client && formatEndpoint(client.advertised),
      fault: this.running === undefined ? 'killed' : isIsolated ? 'isolated' : undefined,
    };
  }

  /** `restart` starts a node that is down, and leaves one alone that is not. */
  apply(action: Action): Promise<void> {
    return this.inTurn(async () => {
      if (this.isStopped) return;
      if (action === 'restart') return this.running === undefined ? this.launch() : undefined;
      if (action === 'kill') this.kill();
      const peers = action === 'isolate' && this.running !== undefined;
      this.machine.setFaults({ isCutOffFrom: { peers, clients: false } });
    });
  }

  /** With all of them going, there is nobody to hand over to. */
  stop(): Promise<void> {
    this.isStopped = true;
    return this.inTurn(async () => this.running?.stop({ handOver: false }));
  }

  private inTurn(change: () => Promise<void>): Promise<void> {
    const changing = this.lastChange.then(change);
    this.lastChange = changing.catch(() => {});
    return changing;
  }

  private async launch(): Promise<void> {
    const { logger, onFailure } = this.options;
    // A dead run's last writes must land before the next opens its files.
    await this.ports?.whenIdle();
    try {
      this.running = await launchNode(this.config, {
        logger,
        wrapPorts: (real) => {
          const { disk, network } = this.machine.start((this.ports = real));
          // A link is cut at the end that dialled it, so what clients send is spared the copy that this costs.
          const listen: typeof network.listen = (...all) => real.network.listen(...all);
          return { ...real, disk, network: { ...network, listen } };
        },
      });
    } catch (error) {
      this.kill();
      throw error;
    }
    this.running.stopped.catch(onFailure);
  }

  private kill(): void {
    this.machine.kill();
    this.running = undefined;
  }
}
