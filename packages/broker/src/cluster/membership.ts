import {
  BookieHeartbeat,
  type BookieRegistration,
  type BookieReport,
  type BookieState,
  BrokerHeartbeat,
  type LogReports,
  RegisterBookie,
  RegisterBroker,
  type Registration,
  SyncMetadata,
} from '@lograft/metadata';
import { RoleMembership } from './role-membership.ts';

interface Space {
  readonly isFull: boolean;
  measureIfDue(): void;
}

/** A broker's. */
export class Membership extends RoleMembership {
  protected readonly role = 'broker';

  register(registration: Registration, cleanShutdownEpoch: number): Promise<number | undefined> {
    return this.registerBy(async (previousEpoch, timeoutMs) => {
      const request = { registration, previousEpoch, cleanShutdownEpoch };
      const outcome = await this.channel.call(RegisterBroker, request, timeoutMs);
      return outcome.ok ? { ok: true, reply: { epoch: outcome.reply.brokerEpoch } } : outcome;
    });
  }

  /** Any change of the metadata may change what there is to report. The beats also keep an idle disk measured. */
  beat(brokerEpoch: number, space: Space, reports: () => LogReports): Promise<void> {
    const sender = { brokerId: this.config.nodeId, brokerEpoch };
    return this.beatBy(
      (phase, timeoutMs) => {
        space.measureIfDue();
        return this.channel.ask(
          BrokerHeartbeat,
          { ...sender, phase, isFull: space.isFull, ...reports() },
          timeoutMs,
        );
      },
      () => `${this.cluster.quorum.appliedIndex} ${space.isFull}`,
    );
  }

  protected standing(): { epoch: number; isLive: boolean } | undefined {
    const broker = this.cluster.image.brokers.get(this.config.nodeId);
    return broker && { epoch: broker.epoch, isLive: !broker.isFenced };
  }
}

export class BookieMembership extends RoleMembership {
  protected readonly role = 'bookie';

  /** Which the store must know before it is opened. Undefined if closed first. */
  async clusterId(): Promise<string | undefined> {
    await this.persist((timeoutMs) => this.channel.call(SyncMetadata, {}, timeoutMs));
    return this.isClosed ? undefined : this.cluster.quorum.clusterId;
  }

  register(registration: BookieRegistration): Promise<number | undefined> {
    return this.registerBy((previousEpoch, timeoutMs) =>
      this.channel.call(RegisterBookie, { registration, previousEpoch }, timeoutMs),
    );
  }

  /** A bookie that finds itself fenced objects at once. */
  beat(bookieEpoch: number, report: () => BookieReport): Promise<void> {
    const sender = { bookieId: this.config.nodeId, bookieEpoch };
    return this.beatBy(
      (phase, timeoutMs) => this.channel.ask(BookieHeartbeat, { ...sender, phase, ...report() }, timeoutMs),
      () => this.standing()?.isLive,
    );
  }

  protected standing(): BookieState | undefined {
    return this.cluster.image.ledgers.bookies.get(this.config.nodeId);
  }
}
