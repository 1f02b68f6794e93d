// Creating topics, for CreateTopics and for Metadata. The broker places the replicas, and the controller commits them.
import { randomUuid } from '@lograft/host';
import {
  AddTopics,
  checkLedgerTopic,
  checkTopicName,
  checkTopicSettings,
  expectedBookieCount,
  type Image,
  isLedgerAtCreation,
  isIdleInMode,
  isReservedTopic,
  type Settings,
  settingsList,
  SyncMetadata,
} from '@lograft/metadata';
import { type Caller, type CreateTopics, type Refusal, refusal, type RequestOf } from '@lograft/protocol';
import { outcomeAt } from './cluster/controller-channel.ts';
import type { BrokerConfig, BrokerContext } from './context.ts';
import { placingAgain } from './place-again.ts';
import { type Placement, placeInCluster } from './placement.ts';
import { warnIfFragile } from './topic-settings.ts';

export type Creating = Pick<BrokerContext, 'host' | 'config' | 'cluster' | 'controller'>;
type WantedTopic = RequestOf<typeof CreateTopics>['topics'][number];

export interface PlannedTopic {
  readonly ok: true;
  readonly id: string;
  readonly name: string;
  readonly settings: Settings;
  readonly isLedger: boolean;
  readonly withoutEffect: readonly string[];
  readonly assignment: number[][];
}

interface CreateOptions {
  readonly caller: Caller;
  readonly timeoutMs: number;
  readonly validateOnly: boolean;
  /** Lets the topics take reserved names. */
  readonly isInternal?: boolean;
}

/** Three, or the size the cluster is meant to have: a broker that is down or late must not thin out new topics. */
export function naturalReplicationFactor(image: Image, config: BrokerConfig): number {
  const votingBrokers = config.voters.filter(({ nodeId }) => !image.isDedicatedController(nodeId));
  return Math.min(3, Math.max(votingBrokers.length, image.brokers.size));
}

export function defaultReplicationFactor(image: Image, config: BrokerConfig): number {
  return config.defaultReplicationFactor ?? naturalReplicationFactor(image, config);
}

/** One outcome for each topic, in order. */
export async function createTopics(
  context: Creating,
  wanted: readonly WantedTopic[],
  { caller, timeoutMs, validateOnly, isInternal = false }: CreateOptions,
): Promise<(PlannedTopic | Refusal)[]> {
  const { host, config, controller } = context;
  const limit = checkRequestSize(
    config,
    wanted.map((topic) => partitionCountOf(topic, config)),
  );
  if (limit !== undefined) return wanted.map(() => limit);
  const deadlineMs = host.clock.monotonicMs() + timeoutMs;
  const synced = await controller.call(SyncMetadata, {}, timeoutMs);
  if (!synced.ok) return wanted.map(() => synced);

  const attempt = async (topics: readonly WantedTopic[]): Promise<(PlannedTopic | Refusal)[]> => {
    const plans = topics.map((topic) => plan(context, topic, isInternal));
    const sound = plans.flatMap((each) =>
      each.ok ? { ...each, settings: settingsList(each.settings) } : [],
    );
    if (sound.length === 0) return plans;
    const added = await controller.call(
      AddTopics,
      { origin: caller, validateOnly, topics: sound },
      deadlineMs - host.clock.monotonicMs(),
    );
    let position = 0;
    return plans.map((planned) => {
      if (!planned.ok) return planned;
      const outcome = outcomeAt(added, position++);
      if (!outcome.ok) return outcome;
      if (!validateOnly) announce(context, planned);
      return planned;
    });
  };
  return placingAgain(wanted, ({ assignments }) => assignments.length === 0, attempt);
}

/** `counts` has how many partitions a request would create for each of its topics. */
export function checkRequestSize(
  { maxPartitionsPerRequest }: BrokerConfig,
  counts: readonly number[],
): Refusal | undefined {
  const total = counts.reduce((sum, count) => sum + Math.max(1, count), 0);
  return total > maxPartitionsPerRequest
    ? refusal('POLICY_VIOLATION', `One request may create at most ${maxPartitionsPerRequest} partitions.`)
    : undefined;
}

function announce(context: Creating, topic: PlannedTopic): void {
  const { host } = context;
  const { name, assignment, withoutEffect } = topic;
  host.logger.info({ topic: name, partitions: assignment.length }, `Created topic ${name}`);
  warnIfFragile(context, topic);
  if (withoutEffect.length === 0) return;
  host.logger.warn(
    { topic: name },
    `These settings of topic ${name} are kept but have no effect: ${withoutEffect.join(', ')}`,
  );
}

function partitionCountOf({ assignments, numPartitions }: WantedTopic, config: BrokerConfig): number {
  return assignments.length || (numPartitions === -1 ? config.numPartitions : Math.max(0, numPartitions));
}

function plan(context: Creating, topic: WantedTopic, isInternal: boolean): PlannedTopic | Refusal {
  const {
    host,
    config,
    cluster: { image },
  } = context;
  const { name } = topic;
  if (isReservedTopic(name) && !isInternal)
    return refusal('INVALID_REQUEST', `The name ${name} is reserved for an internal topic.`);
  const badName = checkTopicName(name);
  if (badName !== undefined) return badName;
  if (image.topicNamed(name)) return refusal('TOPIC_ALREADY_EXISTS', `Topic '${name}' already exists.`);
  const checked = checkTopicSettings(topic.configs);
  if (!checked.ok) return refusal('INVALID_CONFIG', checked.message);
  const { settings } = checked;
  const defaults = image.effectiveSettings(config);
  const isLedger = isLedgerAtCreation(name, settings, defaults);
  const bookieCount = expectedBookieCount(image, config.voters);
  const unfit = isLedger ? checkLedgerTopic(settings, defaults, bookieCount) : undefined;
  if (unfit !== undefined) return unfit;
  const placed = topic.assignments.length > 0 ? readAssignment(topic) : place(context, topic, isLedger);
  if (!placed.ok) return placed;
  const withoutEffect = [
    ...checked.withoutEffect,
    ...[...settings.keys()].filter((setting) => isIdleInMode(setting, isLedger)),
  ];
  return { ...placed, id: randomUuid(host.random), name, settings, isLedger, withoutEffect };
}

function readAssignment({ assignments, numPartitions, replicationFactor }: WantedTopic): Placement {
  if (numPartitions !== -1 || replicationFactor !== -1) {
    return refusal(
      'INVALID_REQUEST',
      'With an assignment, the partition count and replication factor must be -1.',
    );
  }
  const sorted = assignments.toSorted((a, b) => a.partitionIndex - b.partitionIndex);
  if (sorted.some(({ partitionIndex }, position) => partitionIndex !== position)) {
    return refusal(
      'INVALID_REPLICA_ASSIGNMENT',
      'The partitions must be numbered from 0, each once and with no gap.',
    );
  }
  return { ok: true, assignment: sorted.map(({ brokerIds }) => brokerIds) };
}

function place(
  { host, config, cluster: { image } }: Creating,
  topic: WantedTopic,
  isLedger: boolean,
): Placement {
  const wanted =
    topic.replicationFactor === -1 ? defaultReplicationFactor(image, config) : topic.replicationFactor;
  const bound = Math.max(1, image.brokers.size);
  const request = {
    partitions: partitionCountOf(topic, config),
    // A ledger partition has only an owner. Its quorums stand in for the factor, which applications send regardless.
    replicationFactor: isLedger ? Math.min(1, wanted) : wanted,
    startIndex: host.random.below(bound),
    nextReplicaShift: host.random.below(bound),
  };
  return placeInCluster(image, request);
}
