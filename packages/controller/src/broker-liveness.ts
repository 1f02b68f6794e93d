import type { BrokerHeartbeat, PartitionState } from '@lograft/metadata';
import type { Refusal, RequestOf } from '@lograft/protocol';
import { setFenced } from './broker-decisions.ts';
import type { Decision, Fencing } from './decision.ts';
import type { LogEnd } from './election.ts';
import { Liveness } from './liveness.ts';
import { distrustDamaged, recoverPartitions } from './partition-decisions.ts';
import { reviseSpace } from './space-decisions.ts';
import type { Run } from './session.ts';

type Heartbeat = RequestOf<typeof BrokerHeartbeat>;

interface Report {
  readonly brokerEpoch: number;
  readonly orphanedLogs: ReadonlyMap<string, Heartbeat['orphanedLogs'][number]>;
}

/** Which brokers are live, and what their heartbeats say of their logs and their disks. */
export class BrokerLiveness extends Liveness {
  protected readonly role = 'Broker';
  private readonly reports = new Map<number, Report>();

  onHeartbeat(heartbeat: Heartbeat): Refusal | undefined {
    const { image, config, decisions } = this;
    const { brokerId, brokerEpoch, phase, orphanedLogs, damagedLogs } = heartbeat;
    const refused = this.hear(brokerId, brokerEpoch, phase);
    if (refused !== undefined) return refused;
    this.reports.set(brokerId, {
      brokerEpoch,
      orphanedLogs: new Map(orphanedLogs.map((log) => [`${log.topicId}-${log.index}`, log])),
    });
    // On every beat of a full broker, which an election may have given a lead since.
    if (heartbeat.isFull || image.isFull(brokerId))
      decisions.submitOnce(`room of ${brokerId}`, () => reviseSpace(image, config, heartbeat));
    if (damagedLogs.length > 0)
      decisions.submitOnce(`distrust ${brokerId}`, () => distrustDamaged(image, config, heartbeat));
    if (orphanedLogs.length > 0) {
      decisions.submitOnce(`recover ${brokerId}`, () =>
        recoverPartitions(image, config, orphanedLogs, (partition, id) => this.logEndOf(partition, id)),
      );
    }
    return undefined;
  }

  protected ids(): Iterable<number> {
    return this.image.brokers.keys();
  }

  protected runOf(id: number): Run | undefined {
    const broker = this.image.brokers.get(id);
    return broker && { epoch: broker.epoch, isLive: !broker.isFenced, endpoint: broker.peerEndpoint };
  }

  protected setFenced(fencing: Fencing): Decision {
    return setFenced(this.image, this.config, fencing);
  }

  /** A broker's log, if its present run reported it while the partition was leaderless as it is now. */
  private logEndOf({ topicId, index, leaderEpoch }: PartitionState, brokerId: number): LogEnd | undefined {
    const report = this.reports.get(brokerId);
    if (report?.brokerEpoch !== this.image.brokers.get(brokerId)?.epoch) return undefined;
    const log = report?.orphanedLogs.get(`${topicId}-${index}`);
    return log?.leaderEpoch === leaderEpoch ? log : undefined;
  }
}
