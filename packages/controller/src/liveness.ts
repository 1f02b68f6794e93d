import { every, type Host, type Timer } from '@lograft/host';
import type { BrokerHeartbeat, Image } from '@lograft/metadata';
import { type Refusal, refusal, type RequestOf } from '@lograft/protocol';
import { setFenced } from './broker-decisions.ts';
import { BrokerSession } from './broker-session.ts';
import { type ControllerConfig, decided } from './decision.ts';
import { type DecisionQueue, NOT_CONTROLLER } from './decision-queue.ts';
import { distrustDamaged, recoverPartitions } from './partition-decisions.ts';

const TICKS_PER_SESSION = 20;

/** Keeps each broker's fencing in line with what its session shows, for the length of one Raft term. */
export class Liveness {
  private readonly sessions = new Map<number, BrokerSession>();
  private readonly ticker: Timer;

  constructor(
    private readonly host: Pick<Host, 'clock' | 'network' | 'logger' | 'fail'>,
    private readonly image: Image,
    private readonly config: ControllerConfig,
    private readonly decisions: DecisionQueue,
  ) {
    this.ticker = every(host.clock, config.brokerSessionTimeoutMs / TICKS_PER_SESSION, () => {
      for (const [id, session] of this.sessions) {
        session.onTick();
        this.review(id);
      }
    });
  }

  /** Opens a session for each run of a broker that has none. */
  onMetadataChange(): void {
    for (const broker of this.image.brokers.values()) {
      const session = this.sessions.get(broker.id);
      if (session?.epoch === broker.epoch) continue;
      session?.close();
      this.sessions.set(
        broker.id,
        new BrokerSession(this.host, broker, TICKS_PER_SESSION, () => this.review(broker.id)),
      );
    }
  }

  /** The last controller's silence is why there was an election, so its broker gets half a session. */
  suspect(brokerId: number): void {
    this.sessions.get(brokerId)?.suspect();
  }

  /** Answers at once: a heartbeat never waits on a disk. */
  onHeartbeat(heartbeat: RequestOf<typeof BrokerHeartbeat>): Refusal | undefined {
    const { brokerId, brokerEpoch, orphanedLogs } = heartbeat;
    const session = this.sessions.get(brokerId);
    if (session === undefined || session.epoch < brokerEpoch) return NOT_CONTROLLER;
    if (session.epoch > brokerEpoch) return refusal('STALE_BROKER_EPOCH', 'The broker has been replaced.');
    session.onHeartbeat(heartbeat);
    this.review(brokerId);
    if (heartbeat.damagedLogs.length > 0) {
      this.decisions.submitOnce(`distrust ${brokerId}`, () =>
        distrustDamaged(this.image, this.config, heartbeat),
      );
    }
    if (orphanedLogs.length > 0) {
      this.decisions.submitOnce(`recover ${brokerId}`, () =>
        recoverPartitions(this.image, orphanedLogs, (partition, id) =>
          this.currentSession(id)?.logEndOf(partition),
        ),
      );
    }
    return undefined;
  }

  close(): void {
    this.ticker.cancel();
    for (const session of this.sessions.values()) session.close();
  }

  private currentSession(id: number): BrokerSession | undefined {
    const session = this.sessions.get(id);
    return session?.epoch === this.image.brokers.get(id)?.epoch ? session : undefined;
  }

  private review(id: number): void {
    const outOfLine = (): BrokerSession | undefined => {
      const session = this.currentSession(id);
      return (session?.fenceReason === undefined) === this.image.isLive(id) ? undefined : session;
    };
    if (outOfLine() === undefined) return;
    this.decisions.submitOnce(`fence ${id}`, () => {
      const session = outOfLine();
      if (session === undefined) return decided([]);
      const { epoch, fenceReason } = session;
      this.host.logger.info(
        {},
        fenceReason ? `Fencing broker ${id}: ${fenceReason}` : `Broker ${id} is live`,
      );
      return setFenced(this.image, this.config, { id, epoch, isFenced: fenceReason !== undefined });
    });
  }
}
