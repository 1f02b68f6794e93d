import { type Endpoint, type Host, type Timer } from '@lograft/host';
import { BrokerPhase } from '@lograft/metadata';
import { watchPeer } from '@lograft/protocol';

/** One run of a broker or of a bookie, as the image has it. */
export interface Run {
  readonly epoch: number;
  readonly isLive: boolean;
  readonly endpoint: Endpoint;
}

/** What this controller has seen of one run. It decides how soon failover starts, never what is safe. */
export class Session {
  readonly epoch: number;
  /** Why the run should be fenced, or undefined if it should be live. */
  fenceReason: string | undefined;
  private phase: number | undefined;
  private silentTicks = 0;
  private readonly watch: Timer;

  constructor(
    host: Pick<Host, 'clock' | 'network' | 'fail'>,
    run: Run,
    private readonly timeoutTicks: number,
    onRefused: () => void,
  ) {
    this.epoch = run.epoch;
    this.fenceReason = run.isLive ? undefined : 'it has not reported ready';
    this.watch = watchPeer(host, run.endpoint, ({ hasEverAnswered }) => {
      // A node that sends heartbeats but has never answered is behind a firewall, not dead.
      if (!hasEverAnswered && this.phase !== undefined) return;
      this.fenceReason = 'it refuses connections';
      onRefused();
    });
  }

  /** For a node that is known to have been silent already. Its next heartbeat clears it. */
  suspect(): void {
    this.silentTicks = Math.max(this.silentTicks, this.timeoutTicks / 2);
  }

  onHeartbeat(phase: number): void {
    this.silentTicks = 0;
    // Phases only advance, so a heartbeat that arrives late cannot call back a node that is leaving.
    this.phase = Math.max(this.phase ?? phase, phase);
    if (this.phase === BrokerPhase.SERVING) this.fenceReason = undefined;
    if (this.phase === BrokerPhase.LEAVING) this.fenceReason = 'it is shutting down';
  }

  onTick(): void {
    this.silentTicks += 1;
    if (this.silentTicks > this.timeoutTicks) this.fenceReason ??= 'its heartbeats stopped';
  }

  close(): void {
    this.watch.cancel();
  }
}
