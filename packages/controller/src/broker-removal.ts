// Forgetting a broker. As in Kafka it stays in the assignments that name it, for a reassignment to replace.
import type { Image, MetadataRecord, PartitionState, RemoveBroker } from '@lograft/metadata';
import { refusal, type RequestOf } from '@lograft/protocol';
import { decided, type Decision } from './decision.ts';

export function removeBroker(
  image: Image,
  { brokerId, brokerEpoch }: RequestOf<typeof RemoveBroker>,
): Decision {
  const broker = image.brokers.get(brokerId);
  if (broker === undefined) return decided([]);
  const refuse = (reason: string): Decision =>
    refusal('INVALID_REQUEST', `Broker ${brokerId} cannot be unregistered: ${reason}.`);
  if (!broker.isFenced || broker.epoch !== brokerEpoch) return refuse('it is running');

  const records: MetadataRecord[] = [];
  for (const { name, isLedger, partitions } of image.topics.values()) {
    for (const current of partitions) {
      if (!isLedger && mayHoldLastCopy(current, brokerId))
        return refuse(`it may hold the last complete copy of ${name}-${current.index}`);
      const value = forget(current, brokerId);
      if (value !== current) records.push({ kind: 'partition', value });
    }
  }
  if (image.dynamicSettings(brokerId).size > 0)
    records.push({ kind: 'brokerSettings', value: { brokerId, settings: [] } });
  return decided([...records, { kind: 'removedBroker', value: { id: brokerId, epoch: broker.epoch } }]);
}

/** It was complete when last seen, and no other replica is known to be. */
function mayHoldLastCopy({ isr, eligible, lastKnownEligible }: PartitionState, brokerId: number): boolean {
  return (
    [...eligible, ...lastKnownEligible].includes(brokerId) &&
    [...isr, ...eligible].every((id) => id === brokerId)
  );
}

/** So that no election waits for the broker, and no ledger partition goes back to a later one with its id. */
function forget(current: PartitionState, brokerId: number): PartitionState {
  const { eligible, lastKnownEligible, preferredOwner, replicas } = current;
  if (![...eligible, ...lastKnownEligible, preferredOwner].includes(brokerId)) return current;
  return {
    ...current,
    eligible: eligible.filter((id) => id !== brokerId),
    lastKnownEligible: lastKnownEligible.filter((id) => id !== brokerId),
    preferredOwner: preferredOwner === brokerId ? (replicas[0] ?? brokerId) : preferredOwner,
    partitionEpoch: current.partitionEpoch + 1,
  };
}
