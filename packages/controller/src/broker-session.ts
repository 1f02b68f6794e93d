import { type Host, type Timer } from '@lograft/host';
import { type BrokerHeartbeat, BrokerPhase, type BrokerState, type PartitionState } from '@lograft/metadata';
import { type RequestOf, watchPeer } from '@lograft/protocol';
import type { LogEnd } from './election.ts';

type Heartbeat = RequestOf<typeof BrokerHeartbeat>;

/** What this controller has seen of one run of a broker. It decides how soon failover starts, never what is safe. */
export class BrokerSession {
  readonly epoch: number;
  /** Why the broker should be fenced, or undefined if it should be live. */
  fenceReason: string | undefined;
  private phase: number | undefined;
  private silentTicks = 0;
  private orphanedLogs = new Map<string, Heartbeat['orphanedLogs'][number]>();
  private readonly watch: Timer;

  constructor(
    host: Pick<Host, 'clock' | 'network' | 'fail'>,
    broker: BrokerState,
    private readonly timeoutTicks: number,
    onRefused: () => void,
  ) {
    this.epoch = broker.epoch;
    this.fenceReason = broker.isFenced ? 'it has not reported ready' : undefined;
    this.watch = watchPeer(host, broker.peerEndpoint, ({ hasEverAnswered }) => {
      // A broker that sends heartbeats but has never answered is behind a firewall, not dead.
      if (!hasEverAnswered && this.phase !== undefined) return;
      this.fenceReason = 'it refuses connections';
      onRefused();
    });
  }

  /** For a broker that is known to have been silent already. Its next heartbeat clears it. */
  suspect(): void {
    this.silentTicks = Math.max(this.silentTicks, this.timeoutTicks / 2);
  }

  onHeartbeat({ phase, orphanedLogs }: Heartbeat): void {
    this.silentTicks = 0;
    // Phases only advance, so a heartbeat that arrives late cannot call back a broker that is leaving.
    this.phase = Math.max(this.phase ?? phase, phase);
    if (this.phase === BrokerPhase.SERVING) this.fenceReason = undefined;
    if (this.phase === BrokerPhase.LEAVING) this.fenceReason = 'it is shutting down';
    this.orphanedLogs = new Map(orphanedLogs.map((log) => [`${log.topicId}-${log.index}`, log]));
  }

  onTick(): void {
    this.silentTicks += 1;
    if (this.silentTicks > this.timeoutTicks) this.fenceReason ??= 'its heartbeats stopped';
  }

  /** The broker's log, if it was reported while the partition was leaderless as it is now. */
  logEndOf({ topicId, index, leaderEpoch }: PartitionState): LogEnd | undefined {
    const log = this.orphanedLogs.get(`${topicId}-${index}`);
    return log?.leaderEpoch === leaderEpoch ? log : undefined;
  }

  close(): void {
    this.watch.cancel();
  }
}
