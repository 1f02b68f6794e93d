import {
  ALL_BROKERS,
  type AlterIsr,
  type BrokerHeartbeat,
  effectiveMinInsync,
  type Image,
  type MetadataRecord,
  minInsyncReplicas,
  type PartitionState,
  resolveTopicConfig,
  type Settings,
  type TopicState,
} from '@lograft/metadata';
import { refusal, type RequestOf } from '@lograft/protocol';
import { type ControllerConfig, decided, type Decision } from './decision.ts';
import { changeIsr, distrust, type ElectionRules, type LogEnd, recover, settle } from './election.ts';
import { Owners } from './ledgers/ownership.ts';

/** What a decision is about to change, of the facts that elections depend on. */
interface Assumptions {
  readonly isLive?: (brokerId: number) => boolean;
  readonly staticMinInsyncReplicas?: string | null;
  readonly clusterSettings?: Settings | undefined;
  /** By topic id. */
  readonly topicSettings?: ReadonlyMap<string, Settings>;
  readonly crashedId?: number;
}

export function rulesFor(
  image: Image,
  config: ControllerConfig,
  topicSettings: Settings,
  assumptions: Assumptions = {},
): ElectionRules {
  const {
    isLive = (id) => image.isLive(id),
    staticMinInsyncReplicas = image.staticMinInsyncReplicas,
    clusterSettings = image.dynamicSettings(ALL_BROKERS),
  } = assumptions;
  const defaultMinimum = clusterSettings.get(minInsyncReplicas.name) ?? staticMinInsyncReplicas;
  const defaults = new Map([...config.settings, ...clusterSettings]);
  return {
    isLive,
    minInsyncReplicas: (factor) => effectiveMinInsync(topicSettings, defaultMinimum, factor),
    allowsUnclean: resolveTopicConfig(topicSettings, defaults).uncleanLeaderElection,
  };
}

/** The changes to partitions that follow from `assumptions`, which must not bear on any topic outside `topics`. */
export function settlePartitions(
  image: Image,
  config: ControllerConfig,
  assumptions: Assumptions,
  topics: Iterable<TopicState> = image.topics.values(),
): MetadataRecord[] {
  const records: MetadataRecord[] = [];
  const owners = new Owners(image, assumptions.isLive);
  for (const { id, settings: stored, isLedger, partitions } of topics) {
    const settings = assumptions.topicSettings?.get(id) ?? stored;
    const rules = rulesFor(image, config, settings, assumptions);
    for (const current of partitions) {
      const value = isLedger ? owners.settle(current) : settle(current, rules, assumptions.crashedId);
      if (value !== current) records.push({ kind: 'partition', value });
    }
  }
  return records;
}

/** A new controller's first decision: its own settings become the cluster's. */
export function adoptDefaults(image: Image, config: ControllerConfig): Decision {
  const minimum = config.minInsyncReplicas?.toString() ?? null;
  // Under a lower minimum a small ISR commits again, so those that left it stop being eligible in the same step.
  const records = settlePartitions(image, config, { staticMinInsyncReplicas: minimum });
  if (minimum !== image.staticMinInsyncReplicas) {
    records.unshift({ kind: 'clusterDefaults', value: { minInsyncReplicas: minimum } });
  }
  return decided(records);
}

export function alterIsr(
  image: Image,
  config: ControllerConfig,
  request: RequestOf<typeof AlterIsr>,
): Decision {
  const changes = new Map<PartitionState, PartitionState>();
  for (const { topicId, index, partitionEpoch, isr, joiners } of request.proposals) {
    const topic = image.topics.get(topicId);
    const current = topic?.partitions[index];
    if (topic === undefined || current === undefined || partitionEpoch < current.partitionEpoch) continue;
    if (partitionEpoch > current.partitionEpoch)
      return refusal('NOT_CONTROLLER', 'A newer controller exists.');
    if (current.leader !== request.brokerId || topic.isLedger) continue;

    // A broker that has restarted since the leader saw it catch up may have come back with less.
    const mayJoin = (id: number): boolean =>
      current.replicas.includes(id) &&
      image.isLive(id) &&
      joiners.some(
        ({ brokerId, brokerEpoch }) => brokerId === id && brokerEpoch === image.brokers.get(id)?.epoch,
      );
    const isGranted =
      isr.includes(current.leader) && isr.every((id) => current.isr.includes(id) || mayJoin(id));
    const rules = rulesFor(image, config, topic.settings);
    changes.set(current, changeIsr(current, isGranted ? [...new Set(isr)] : current.isr, rules));
  }
  return decided(recordsOf(changes));
}

/** Gives a leader to each of these partitions whose last-known members have all reported their logs. */
export function recoverPartitions(
  image: Image,
  config: ControllerConfig,
  candidates: readonly { readonly topicId: string; readonly index: number }[],
  logEndOf: (partition: PartitionState, brokerId: number) => LogEnd | undefined,
): Decision {
  const records: MetadataRecord[] = [];
  for (const current of new Set(candidates.map(({ topicId, index }) => image.partition(topicId, index)))) {
    const topic = current && image.topics.get(current.topicId);
    if (current === undefined || topic === undefined) continue;
    const recovered = recover(
      current,
      (id) => image.isLive(id),
      (id) => logEndOf(current, id),
    );
    if (recovered === current) continue;
    // The new leader may be all that a move was waiting for.
    const value = current.reassignment
      ? settle(recovered, rulesFor(image, config, topic.settings))
      : recovered;
    records.push({ kind: 'partition', value });
  }
  return decided(records);
}

/** A damaged replica is trusted no longer, unless it is the only complete one that is up and can still serve the rest. */
export function distrustDamaged(
  image: Image,
  config: ControllerConfig,
  { brokerId, damagedLogs }: RequestOf<typeof BrokerHeartbeat>,
): Decision {
  const isLive = (id: number): boolean => id !== brokerId && image.isLive(id);
  const changes = new Map<PartitionState, PartitionState>();
  for (const { topicId, index, partitionEpoch, isCut } of damagedLogs) {
    const topic = image.topics.get(topicId);
    const current = topic?.partitions[index];
    if (topic === undefined || current?.partitionEpoch !== partitionEpoch) continue;
    if (!isCut && ![...current.isr, ...current.eligible].some(isLive)) continue;
    const rules = rulesFor(image, config, topic.settings, { isLive });
    changes.set(current, distrust(current, rules, brokerId));
  }
  return decided(recordsOf(changes));
}

/** `changes` maps each partition's state to its next, so a request that names one twice changes it once. */
export function recordsOf(changes: ReadonlyMap<PartitionState, PartitionState>): MetadataRecord[] {
  return [...changes].flatMap(([current, value]) => (value === current ? [] : { kind: 'partition', value }));
}
