import { every, type Host, type Timer } from '@lograft/host';
import type { Image } from '@lograft/metadata';
import { type Refusal, refusal } from '@lograft/protocol';
import { type ControllerConfig, decided, type Decision, type Fencing } from './decision.ts';
import { type DecisionQueue, NOT_CONTROLLER } from './decision-queue.ts';
import { type Run, Session } from './session.ts';

const TICKS_PER_SESSION = 20;

export type ControllerHost = Pick<Host, 'clock' | 'network' | 'random' | 'logger' | 'fail'>;

/** Keeps the fencing of each node in one role in line with what its session shows, for the length of one Raft term. */
export abstract class Liveness {
  protected abstract readonly role: 'Broker' | 'Bookie';
  private readonly sessions = new Map<number, Session>();
  private readonly ticker: Timer;

  constructor(
    protected readonly host: ControllerHost,
    protected readonly image: Image,
    protected readonly config: ControllerConfig,
    protected readonly decisions: DecisionQueue,
  ) {
    this.ticker = every(host.clock, config.brokerSessionTimeoutMs / TICKS_PER_SESSION, () => {
      for (const [id, session] of this.sessions) {
        session.onTick();
        this.review(id);
      }
    });
  }

  /** Opens a session for each run that has none, and closes those of brokers that were unregistered. */
  onMetadataChange(): void {
    for (const [id, session] of this.sessions) {
      if (this.runOf(id) !== undefined) continue;
      session.close();
      this.sessions.delete(id);
    }
    for (const id of this.ids()) {
      const run = this.runOf(id);
      const session = this.sessions.get(id);
      if (run === undefined || session?.epoch === run.epoch) continue;
      session?.close();
      this.sessions.set(id, new Session(this.host, run, TICKS_PER_SESSION, () => this.review(id)));
    }
  }

  /** The last controller's silence is why there was an election, so its other roles get half a session. */
  suspect(id: number): void {
    this.sessions.get(id)?.suspect();
  }

  close(): void {
    this.ticker.cancel();
    for (const session of this.sessions.values()) session.close();
  }

  protected abstract ids(): Iterable<number>;
  protected abstract runOf(id: number): Run | undefined;
  protected abstract setFenced(fencing: Fencing): Decision;

  /** Answers at once: a heartbeat never waits on a disk. */
  protected hear(id: number, epoch: number, phase: number): Refusal | undefined {
    const session = this.sessions.get(id);
    if (session === undefined || session.epoch < epoch) return NOT_CONTROLLER;
    if (session.epoch > epoch) return refusal('STALE_BROKER_EPOCH', `${this.role} ${id} has been replaced.`);
    session.onHeartbeat(phase);
    this.review(id);
    return undefined;
  }

  private review(id: number): void {
    const outOfLine = (): Session | undefined => {
      const [session, run] = [this.sessions.get(id), this.runOf(id)];
      if (session === undefined || session.epoch !== run?.epoch) return undefined;
      return (session.fenceReason === undefined) === run.isLive ? undefined : session;
    };
    if (outOfLine() === undefined) return;
    const subject = `${this.role} ${id}`;
    this.decisions.submitOnce(`fence ${subject}`, () => {
      const session = outOfLine();
      if (session === undefined) return decided([]);
      const { epoch, fenceReason } = session;
      this.host.logger.info(
        {},
        fenceReason ? `Fencing ${subject.toLowerCase()}: ${fenceReason}` : `${subject} is live`,
      );
      return this.setFenced({ id, epoch, isFenced: fenceReason !== undefined });
    });
  }
}
