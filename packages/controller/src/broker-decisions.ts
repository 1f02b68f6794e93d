import type { Image, RegisterBroker } from '@lograft/metadata';
import { refusal, type RequestOf } from '@lograft/protocol';
import { type ControllerConfig, decided, type Decision, type Fencing } from './decision.ts';
import { settlePartitions } from './partition-decisions.ts';

const PRODUCER_ID_BLOCK = 1000;

/** A new run starts fenced. It stays eligible to lead only if the run before it stopped cleanly. */
export function registerBroker(
  image: Image,
  config: ControllerConfig,
  { registration, previousEpoch, cleanShutdownEpoch }: RequestOf<typeof RegisterBroker>,
): Decision<{ brokerEpoch: number }> {
  const previous = image.brokers.get(registration.id);
  if (previous?.incarnationId === registration.incarnationId) {
    return { ok: true, records: [], reply: { brokerEpoch: previous.epoch } };
  }
  if (previousEpoch !== (previous?.epoch ?? -1)) {
    return refusal('STALE_BROKER_EPOCH', 'The broker has not seen its latest registration.');
  }
  // The lock on a directory proves that the run before is over. With another directory, only silence does.
  const isSameDirectory = previous?.directoryId === registration.directoryId;
  if (previous?.isFenced === false && !isSameDirectory) {
    return refusal('DUPLICATE_BROKER_REGISTRATION', `A live broker already has node.id ${registration.id}.`);
  }

  const epoch = image.lastBrokerEpoch(registration.id) + 1;
  const isClean = isSameDirectory && cleanShutdownEpoch === previousEpoch;
  const value = { ...registration, epoch, isFenced: true, isFull: isSameDirectory && previous.isFull };
  const partitions = settlePartitions(image, config, {
    isLive: (id) => id !== registration.id && image.isLive(id),
    crashedId: isClean ? undefined : registration.id,
  });
  return {
    ok: true,
    records: [{ kind: 'broker', value }, ...partitions],
    reply: { brokerEpoch: epoch },
  };
}

export function setFenced(
  image: Image,
  config: ControllerConfig,
  { id, epoch, isFenced }: Fencing,
): Decision {
  const broker = image.brokers.get(id);
  if (broker?.epoch !== epoch || broker.isFenced === isFenced) return decided([]);
  const isLive = (other: number): boolean => (other === id ? !isFenced : image.isLive(other));
  return decided([
    { kind: 'broker', value: { ...broker, isFenced } },
    ...settlePartitions(image, config, { isLive }),
  ]);
}

export function allocateProducerIds(
  image: Image,
  notBelow = 0n,
): Decision<{ firstProducerId: bigint; count: number }> {
  const firstProducerId = notBelow > image.nextProducerId ? notBelow : image.nextProducerId;
  return {
    ok: true,
    records: [
      { kind: 'producerIds', value: { nextProducerId: firstProducerId + BigInt(PRODUCER_ID_BLOCK) } },
    ],
    reply: { firstProducerId, count: PRODUCER_ID_BLOCK },
  };
}

export function declareDedicatedController(image: Image, nodeId: number): Decision {
  const isKnown = image.isDedicatedController(nodeId) || image.brokers.has(nodeId);
  return decided(isKnown ? [] : [{ kind: 'dedicatedController', value: { nodeId } }]);
}
