import {
  type AddTopics,
  checkTopicName,
  checkTopicSettings,
  type Image,
  type MetadataRecord,
} from '@lograft/metadata';
import { errorFields, type Refusal, refusal, type RequestOf } from '@lograft/protocol';
import { type ControllerConfig, decided, type Decision } from './decision.ts';
import { initialState } from './election.ts';
import { rulesFor } from './partition-decisions.ts';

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
  let partitionCount = [...image.topics.values()].reduce((sum, topic) => sum + topic.partitions.length, 0);

  function add(topic: PlacedTopic): Refusal | { ok: true } {
    const { id, name, assignment } = topic;
    // The broker draws the id, so a repeat of a request whose reply was lost finds its own topic, or that it has
    // been deleted since. Made again under the same id, it would take up the old logs.
    if (image.topics.has(id) || image.wasRemoved(id) || newIds.has(id)) return { ok: true };
    const fault = checkTopicName(name) ?? names.conflictWith(name) ?? checkAssignment(image, assignment);
    if (fault !== undefined) return fault;
    const checked = checkTopicSettings(topic.settings);
    if (!checked.ok) return refusal('INVALID_CONFIG', checked.message);
    if (partitionCount + assignment.length > config.maxPartitionsPerCluster) {
      return refusal(
        'POLICY_VIOLATION',
        `The cluster may have at most ${config.maxPartitionsPerCluster} partitions.`,
      );
    }

    names.add(name);
    newIds.add(id);
    partitionCount += assignment.length;
    const rules = rulesFor(image, config, {
      settings: checked.settings,
      replicaCount: assignment[0]?.length ?? 0,
    });
    records.push({ kind: 'topic', value: { id, name, settings: topic.settings } });
    for (const [index, replicas] of assignment.entries()) {
      records.push({ kind: 'partition', value: initialState(id, index, replicas, rules) });
    }
    return { ok: true };
  }

  const outcomes = request.topics.map((topic) => errorFields(add(topic)));
  return { ok: true, records: request.validateOnly ? [] : records, reply: { outcomes } };
}

export function removeTopics(image: Image, topicIds: readonly string[]): Decision {
  const present = [...new Set(topicIds)].filter((id) => image.topics.has(id));
  return decided(present.map((id) => ({ kind: 'removeTopic', value: { id } })));
}

function checkAssignment(image: Image, assignment: readonly number[][]): Refusal | undefined {
  const invalid = (message: string): Refusal => refusal('INVALID_REPLICA_ASSIGNMENT', message);
  if (assignment.length === 0) return invalid('The assignment has no partition.');
  for (const [index, replicas] of assignment.entries()) {
    const unknownId = replicas.find((id) => !image.brokers.has(id));
    if (replicas.length === 0) return invalid(`Partition ${index} has no replica.`);
    if (unknownId !== undefined)
      return invalid(`Partition ${index} names broker ${unknownId}, which is not registered.`);
    const repeatedId = replicas.find((id, position) => replicas.indexOf(id) < position);
    if (repeatedId !== undefined) return invalid(`Partition ${index} names broker ${repeatedId} twice.`);
    if (replicas.length !== assignment[0]?.length)
      return invalid(`Partitions 0 and ${index} differ in their number of replicas.`);
    if (!replicas.some((id) => image.isLive(id)))
      return invalid(`Every broker of partition ${index} is down.`);
  }
  return undefined;
}

/** The names in use, and those that would be confused with them in metrics or on a broker's disk. */
class TopicNames {
  private readonly byLookalike = new Map<string, string>();
  private readonly ignoresCase: boolean;

  constructor(image: Image) {
    this.ignoresCase = [...image.brokers.values()].some((broker) => broker.diskIgnoresCase);
    for (const { name } of image.topics.values()) this.add(name);
  }

  add(name: string): void {
    this.byLookalike.set(name, name);
    this.byLookalike.set(this.lookalike(name), name);
  }

  conflictWith(name: string): Refusal | undefined {
    const other = this.byLookalike.get(name) ?? this.byLookalike.get(this.lookalike(name));
    if (other === undefined) return undefined;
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
