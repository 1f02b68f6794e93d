import { MemoryDrive, Site } from '@lograft/faults/live';
import { invariant } from '@lograft/host';
import type { Image } from '@lograft/metadata';
import { CLIENT_LISTENER, type NodeConfig } from '@lograft/node';
import { loggerOf } from './logger.ts';
import type { Premises } from './premises.ts';
import { RequestFaults } from './request-faults.ts';
import { TestNode } from './test-node.ts';

/** A cluster's nodes, their data and their faults, from a start or a reset until the next reset or the stop. */
export class Fleet {
  readonly site = new Site();
  readonly requestFaults = new RequestFaults();
  readonly controller: TestNode;
  readonly brokers: readonly TestNode[];
  readonly nodes: readonly TestNode[];

  constructor(readonly premises: Premises) {
    this.controller = this.#addNode('the controller', premises.controller);
    this.brokers = premises.brokers.map((config) => this.#addNode(`broker ${config.nodeId}`, config));
    this.nodes = [this.controller, ...this.brokers];
  }

  /** The controller's, which is never behind. */
  get image(): Image {
    const { node } = this.controller;
    if (node === undefined) throw new Error(`The cluster cannot be used, as ${this.controller.status}.`);
    return node.cluster.image;
  }

  get nextProducerId(): bigint {
    return this.controller.node?.cluster.image.nextProducerId ?? 0n;
  }

  get wallMs(): number {
    return Date.now() + this.site.wallShiftMs;
  }

  /** The brokers that are working members of the cluster. */
  get members(): TestNode[] {
    return this.brokers.filter(({ isReady }) => isReady);
  }

  broker(id: number): TestNode {
    const broker = this.brokers[id];
    invariant(broker !== undefined, 'only ids of brokers reach this thread');
    return broker;
  }

  async close(): Promise<void> {
    await Promise.all(this.nodes.map((node) => node.close()));
  }

  #addNode(name: string, config: NodeConfig): TestNode {
    const { directory, logLevel } = this.premises.options;
    const portsOf = (isForClients: boolean): number[] =>
      config.listeners.flatMap(({ name: listener, advertised }) =>
        (listener === CLIENT_LISTENER) === isForClients ? advertised.port : [],
      );
    const machine = this.site.addMachine({
      clientPort: portsOf(true)[0],
      peerPorts: portsOf(false),
      isSparedLatency: config.isController,
      drive: directory === undefined ? new MemoryDrive(name) : undefined,
    });
    return new TestNode(name, config, machine, loggerOf(name, logLevel), (handler) =>
      this.requestFaults.wrap(handler),
    );
  }
}
