import {
  type AddPartitions,
  type AddTopics,
  ALL_BROKERS,
  checkLedgerTopic,
  checkMode,
  checkTopicName,
  checkTopicSettings,
  expectedBookieCount,
  type Image,
  isReservedTopic,
  type MetadataRecord,
  NO_LEADER,
  type PartitionState,
  RESERVED_NAMES,
  targetReplicas,
  type TopicState,
} from '@lograft/metadata';
import { errorFields, type Refusal, refusal, type RequestOf } from '@lograft/protocol';
import { type ControllerConfig, decided, type Decision } from './decision.ts';
import { initialState } from './election.ts';
import { Owners } from './ledgers/ownership.ts';
import { rulesFor } from './partition-decisions.ts';
import { CaseTwins, checkReplicas, invalidAssignment as invalid } from './replica-checks.ts';

type PlacedTopic = RequestOf<typeof AddTopics>['topics'][number];

/** Each topic succeeds or fails by itself. */
export function addTopics(
  image: Image,
  config: ControllerConfig,
  request: RequestOf<typeof AddTopics>,
): Decision<{ outcomes: ReturnType<typeof errorFields>[] }> {
  const names = new TopicNames(image);
  const newIds = new Set<string>();
  const records: MetadataRecord[] = [];
  const room = new PartitionRoom(image, config);
  const owners = new Owners(image);
  const bookieCount = expectedBookieCount(image, config.voters);

  function add(topic: PlacedTopic): Refusal | { ok: true } {
    const { id, name, isLedger, assignment } = topic;
    // The broker draws the id, so a repeat of a request whose reply was lost finds its own topic, or that it has
    // been deleted since. Made again under the same id, it would take up the old logs.
    if (image.topics.has(id) || image.wasRemoved(id) || newIds.has(id)) return { ok: true };
    const fault =
      checkTopicName(name) ??
      names.conflictWith(name) ??
      checkAssignment(image, assignment, { isLedger, partitions: [] });
    if (fault !== undefined) return fault;
    const checked = checkTopicSettings(topic.settings);
    if (!checked.ok) return refusal('INVALID_CONFIG', checked.message);
    const { settings } = checked;
    const obstacle =
      checkMode(settings, isLedger) ??
      (isLedger ? checkLedgerTopic(settings, image.dynamicSettings(ALL_BROKERS), bookieCount) : undefined) ??
      room.take(assignment.length);
    if (obstacle !== undefined) return obstacle;

    names.add(name);
    newIds.add(id);
    records.push({ kind: 'topic', value: { id, name, settings: topic.settings, isLedger } });
    const empty = { id, name, settings, isLedger, partitions: [] };
    for (const value of newPartitions(image, config, owners, empty, assignment))
      records.push({ kind: 'partition', value });
    return { ok: true };
  }

  const outcomes = request.topics.map((topic) => errorFields(add(topic)));
  return { ok: true, records: request.validateOnly ? [] : records, reply: { outcomes } };
}

/** Each topic succeeds or fails by itself. */
export function addPartitions(
  image: Image,
  config: ControllerConfig,
  request: RequestOf<typeof AddPartitions>,
): Decision<{ outcomes: ReturnType<typeof errorFields>[] }> {
  const grownIds = new Set<string>();
  const twins = new CaseTwins(image);
  const records: MetadataRecord[] = [];
  const room = new PartitionRoom(image, config);
  const owners = new Owners(image);

  function grow({ id, firstIndex, assignment }: (typeof request.topics)[number]): Refusal | { ok: true } {
    const topic = image.topics.get(id);
    if (topic === undefined) return refusal('UNKNOWN_TOPIC_OR_PARTITION', 'The cluster has no such topic.');
    const { name, isLedger, partitions } = topic;
    // A group's offsets are in the partition that its id hashes to, and would be lost to it under another count.
    if (isReservedTopic(name))
      return refusal('INVALID_REQUEST', `The partitions of the internal topic ${name} are fixed.`);
    // Those of the partitions that exist already must be these very ones, as they are for a repeated request.
    const existing = partitions.slice(firstIndex, firstIndex + assignment.length);
    const fits = existing.every(({ replicas, preferredOwner }, position) =>
      isLedger
        ? preferredOwner === assignment[position]?.[0]
        : replicas.join() === assignment[position]?.join(),
    );
    if (!fits || firstIndex < 0 || firstIndex > partitions.length || grownIds.has(id))
      return refusal('INVALID_PARTITIONS', `Another request has changed the partitions of topic '${name}'.`);
    const added = assignment.slice(existing.length);
    if (added.length === 0) return { ok: true };
    const fault =
      checkAssignment(image, added, topic) ?? twins.check(topic, added.flat()) ?? room.take(added.length);
    if (fault !== undefined) return fault;

    grownIds.add(id);
    for (const value of newPartitions(image, config, owners, topic, added))
      records.push({ kind: 'partition', value });
    return { ok: true };
  }

  const outcomes = request.topics.map((topic) => errorFields(grow(topic)));
  return { ok: true, records: request.validateOnly ? [] : records, reply: { outcomes } };
}

export function removeTopics(image: Image, topicIds: readonly string[]): Decision {
  const present = [...new Set(topicIds)].filter((id) => image.topics.has(id));
  return decided(present.map((id) => ({ kind: 'removeTopic', value: { id } })));
}

/** Of the brokers assigned to a ledger partition only the first counts, as its preferred owner. */
function newPartitions(
  image: Image,
  config: ControllerConfig,
  owners: Owners,
  { id, settings, isLedger, partitions }: TopicState,
  assignment: readonly number[][],
): PartitionState[] {
  const rules = rulesFor(image, config, settings);
  return assignment.map((replicas, position) =>
    isLedger
      ? owners.initialState(id, partitions.length + position, replicas[0] ?? NO_LEADER)
      : initialState(id, partitions.length + position, replicas, rules),
  );
}

function checkAssignment(
  image: Image,
  assignment: readonly number[][],
  { isLedger, partitions }: Pick<TopicState, 'isLedger' | 'partitions'>,
): Refusal | undefined {
  const replicaCount = (partitions[0] ? targetReplicas(partitions[0]) : assignment[0])?.length;
  if (assignment.length === 0) return invalid('The assignment has no partition.');
  for (const [place, replicas] of assignment.entries()) {
    const index = partitions.length + place;
    const fault = checkReplicas(image, index, replicas);
    if (fault !== undefined) return fault;
    if (isLedger) continue;
    if (replicas.length !== replicaCount)
      return invalid(`Partitions 0 and ${index} differ in their number of replicas.`);
    if (!replicas.some((id) => image.isLive(id)))
      return invalid(`Every broker of partition ${index} is down.`);
  }
  return undefined;
}

/** How many more partitions the cluster may have. */
class PartitionRoom {
  private readonly limit: number;
  private count = 0;

  constructor(image: Image, config: ControllerConfig) {
    this.limit = config.maxPartitionsPerCluster;
    for (const { partitions } of image.topics.values()) this.count += partitions.length;
  }

  take(count: number): Refusal | undefined {
    if (this.count + count > this.limit)
      return refusal('POLICY_VIOLATION', `The cluster may have at most ${this.limit} partitions.`);
    this.count += count;
    return undefined;
  }
}

/** The names in use, and those that would be confused with them in metrics or on a broker's disk. */
class TopicNames {
  private readonly byLookalike = new Map<string, string>();
  private readonly ignoresCase: boolean;

  constructor(image: Image) {
    this.ignoresCase = [...image.brokers.values()].some((broker) => broker.diskIgnoresCase);
    // A lookalike that came first would keep an internal topic from ever being created.
    for (const name of RESERVED_NAMES) this.byLookalike.set(this.lookalike(name), name);
    for (const { name } of image.topics.values()) this.add(name);
  }

  add(name: string): void {
    this.byLookalike.set(name, name);
    this.byLookalike.set(this.lookalike(name), name);
  }

  conflictWith(name: string): Refusal | undefined {
    const other = this.byLookalike.get(name) ?? this.byLookalike.get(this.lookalike(name));
    if (other === undefined || (other === name && !this.byLookalike.has(name))) return undefined;
    if (other === name) return refusal('TOPIC_ALREADY_EXISTS', `Topic '${name}' already exists.`);
    const reason = this.ignoresCase
      ? "'.' and '_' count as the same, and a broker's disk ignores case"
      : "'.' and '_' count as the same";
    return refusal('INVALID_TOPIC_EXCEPTION', `Topic '${name}' collides with topic '${other}': ${reason}.`);
  }

  private lookalike(name: string): string {
    return `~${(this.ignoresCase ? name.toLowerCase() : name).replaceAll('.', '_')}`;
  }
}
