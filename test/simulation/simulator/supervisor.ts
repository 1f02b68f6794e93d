import { type Clock, every } from '@lograft/host';
import type { ClusterNode } from '../cluster-node.ts';
import type { Observer } from './observer.ts';

const RESTART_INTERVAL_MS = 300;

/** Plays the part of systemd: it starts every node that is down, unless a fault holds it there. */
export class Supervisor {
  private readonly holds = new Set<readonly ClusterNode[]>();

  constructor(
    clock: Clock,
    private readonly observer: Observer,
  ) {
    for (const node of observer.cluster.nodes) this.reportFailures(node);
    this.startAll();
    every(clock, RESTART_INTERVAL_MS, () => this.startAll());
  }

  /** Gives the way to let the nodes start again. */
  takeDown(nodes: readonly ClusterNode[], how: (node: ClusterNode) => void): () => void {
    this.holds.add(nodes);
    for (const node of nodes) how(node);
    return () => {
      this.holds.delete(nodes);
      this.startAll();
    };
  }

  private startAll(): void {
    for (const node of this.observer.cluster.nodes) {
      if (node.run === undefined && ![...this.holds].some((held) => held.includes(node))) node.start();
    }
  }

  private reportFailures(node: ClusterNode): void {
    void node.machine.expectFailure().then((error) => {
      this.observer.tell('onFailure', node, error);
      this.reportFailures(node);
    });
  }
}
