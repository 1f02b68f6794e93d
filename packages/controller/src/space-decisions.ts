import { type Image, type MetadataRecord, replicationFactorOf } from '@lograft/metadata';
import { type ControllerConfig, decided, type Decision } from './decision.ts';
import { electInSync } from './election.ts';
import { rulesFor } from './partition-decisions.ts';

/**
 * Records whether a broker's disk is full. A full one gives up the lead of each partition that could take writes
 * without it. Where none could, a new leader would only interrupt the consumers.
 */
export function reviseSpace(
  image: Image,
  config: ControllerConfig,
  { brokerId, brokerEpoch, isFull }: { brokerId: number; brokerEpoch: number; isFull: boolean },
): Decision {
  const broker = image.brokers.get(brokerId);
  if (broker?.epoch !== brokerEpoch) return decided([]);
  const records: MetadataRecord[] =
    broker.isFull === isFull ? [] : [{ kind: 'broker', value: { ...broker, isFull } }];
  for (const { settings, partitions } of isFull ? image.topics.values() : []) {
    for (const current of partitions) {
      const { leader, replicas, isr } = current;
      if (leader !== brokerId) continue;
      const withRoom = replicas.filter((id) => isr.includes(id) && id !== brokerId && !image.isFull(id));
      const [successor] = withRoom;
      if (successor === undefined) continue;
      const minimum = rulesFor(image, config, settings).minInsyncReplicas(replicationFactorOf(current));
      if (withRoom.length >= minimum)
        records.push({ kind: 'partition', value: electInSync(current, successor) });
    }
  }
  return decided(records);
}
