import type { Host } from '@lograft/host';
import { type ClusterSnapshot, InspectNodes, takeSnapshot } from '@lograft/metadata';
import type { ClusterView } from './cluster-view.ts';
import { ControllerChannel } from './controller-channel.ts';

/** Outlasts an election, or the controller's wait for a silent node. Twice this is within a client's patience. */
const TIMEOUT_MS = 2200;

/** Takes snapshots of the cluster, on a node of any role. It costs nothing until it is asked. */
export class HealthCheck {
  private readonly channel: ControllerChannel;
  private last: Promise<unknown> = Promise.resolve();
  private next: Promise<ClusterSnapshot> | undefined;

  constructor(
    host: Pick<Host, 'clock' | 'network' | 'fail'>,
    private readonly cluster: ClusterView,
  ) {
    this.channel = new ControllerChannel(host, cluster, TIMEOUT_MS);
  }

  /**
   * It shows all that was committed before the call, or else that there is no controller. One is taken at a time,
   * and those who ask meanwhile share the next.
   */
  snapshot(): Promise<ClusterSnapshot> {
    this.last = this.next ??= this.last.then(() => this.take());
    return this.next;
  }

  close(): void {
    this.channel.close();
  }

  private async take(): Promise<ClusterSnapshot> {
    this.next = undefined;
    const outcome = await this.channel.call(InspectNodes, {}, TIMEOUT_MS);
    const { image, quorum } = this.cluster;
    return takeSnapshot(image, quorum.voters, outcome.ok ? outcome.reply : undefined);
  }
}
