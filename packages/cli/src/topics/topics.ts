import {
  type Admin,
  ClientError,
  type PartitionReassignment,
  type TopicDescription,
} from '@lograft/client/node';
import { OperatorError } from '@lograft/host';
import { required } from '../flags.ts';
import { report } from '../report.ts';
import { hasCode, withAdmin } from '../with-admin.ts';
import { createTopic } from './create.ts';
import { type Described, describeData, describeLines } from './describe.ts';
import { actionOf, type TopicsFlags } from './flags.ts';
import { inTopicOrder } from './java-order.ts';
import { topicPattern } from './pattern.ts';

/** Kafka's way to write "no id". */
const ZERO_ID = 'A'.repeat(22);

export async function topics(flags: TopicsFlags, interrupt: AbortSignal): Promise<void> {
  const act = { create: createTopic, alter, describe, list, delete: deleteTopics, move }[actionOf(flags)];
  await withAdmin(flags, (admin) => act(admin, flags, interrupt));
}

async function list(admin: Admin, flags: TopicsFlags): Promise<void> {
  const names = (await findTopics(admin, flags, { mustExist: false })).map(({ name }) => name);
  // With no topics, Kafka's tool prints an empty line.
  await report(flags, { topics: names }, () => (names.length === 0 ? [''] : names));
}

async function describe(admin: Admin, flags: TopicsFlags): Promise<void> {
  const found = await findTopics(admin, flags, { mustExist: !flags['if-exists'] });
  const allMoves = await visibleMoves(admin);
  const described: Described[] = [];
  for (const topic of flags.json ? found : inTopicOrder(found)) {
    const [settings, positions] = await Promise.all([
      admin.describeConfigs({ topic: topic.name }),
      flags.replicas ? admin.describeReplicas(topic.name) : undefined,
    ]);
    const moves = allMoves.filter((move) => move.topic === topic.name);
    described.push({ topic, settings, positions, moves });
  }
  await report(flags, { topics: described.flatMap((each) => describeData(each, flags) ?? []) }, () =>
    described.flatMap((each) => describeLines(each, flags)),
  );
}

/** Listing them takes a right on the cluster, which describing a topic does not. */
function visibleMoves(admin: Admin): Promise<PartitionReassignment[]> {
  return admin.listPartitionReassignments().catch((error: unknown) => {
    const excuses = ['CLUSTER_AUTHORIZATION_FAILED', 'UNSUPPORTED_VERSION'];
    if (error instanceof ClientError && excuses.includes(error.code)) return [];
    throw error;
  });
}

async function alter(admin: Admin, flags: TopicsFlags, interrupt: AbortSignal): Promise<void> {
  required('topic', flags.topic);
  const replicationFactor = flags['replication-factor'];
  if (replicationFactor === undefined) return addPartitions(admin, flags);
  const names = (await findTopics(admin, flags, { mustExist: !flags['if-exists'] })).map(({ name }) => name);
  const { changeReplicationFactor } = await import('../moves/replication-factor.ts');
  await changeReplicationFactor({ admin, flags, interrupt }, names, replicationFactor);
}

async function addPartitions(admin: Admin, flags: TopicsFlags): Promise<void> {
  const { partitions } = flags;
  if (partitions === undefined)
    throw new OperatorError('--alter needs --partitions or --replication-factor.');
  const found = await findTopics(admin, flags, { mustExist: !flags['if-exists'] });
  for (const topic of found) {
    // As in Kafka, the assignment lists the old partitions too, and what it says of them is ignored.
    const assignment = flags['replica-assignment']?.slice(topic.partitions.length);
    if (assignment?.length === 0)
      throw new OperatorError('--replica-assignment must list the old partitions and then the new.');
    await admin.createPartitions(topic.name, { partitions, assignment });
  }
  await report(flags, { altered: found.map(({ name }) => ({ name, partitions })) }, () => []);
}

async function deleteTopics(admin: Admin, flags: TopicsFlags): Promise<void> {
  required('topic', flags.topic);
  // A pattern such as .* means the user's own topics.
  const found = await findTopics(admin, flags, { mustExist: !flags['if-exists'] });
  const deleted = found
    .filter(({ name, isInternal }) => !isInternal || name === flags.topic)
    .map(({ name }) => name);
  for (const name of deleted) {
    await admin.deleteTopic(name).catch((error: unknown) => {
      if (!(hasCode(error, 'UNKNOWN_TOPIC_OR_PARTITION') && flags['if-exists'])) throw error;
    });
  }
  await report(flags, { deleted }, () => []);
}

async function move(admin: Admin, flags: TopicsFlags): Promise<void> {
  const place = { topic: required('topic', flags.topic), partition: required('partition', flags.partition) };
  const brokerId = required('to', flags.to);
  await admin.movePartition(place, brokerId);
  await report(flags, { moved: { ...place, brokerId } }, () => [
    `Moved ${place.topic}-${place.partition} to broker ${brokerId}.`,
  ]);
}

/** Sorted by name. An id, if there is one, counts in place of the pattern. */
async function findTopics(
  admin: Admin,
  flags: TopicsFlags,
  { mustExist }: { mustExist: boolean },
): Promise<TopicDescription[]> {
  const id = flags['topic-id'] === ZERO_ID ? undefined : flags['topic-id'];
  const pattern = topicPattern(flags.topic ?? '.*');
  const found = (await admin.describeTopics())
    .filter((topic) => (id === undefined ? pattern.test(topic.name) : topic.id === id))
    .filter(({ isInternal }) => !(isInternal && flags['exclude-internal']));
  if (found.length > 0 || !mustExist || (id ?? flags.topic) === undefined) return found;
  const subject = id === undefined ? `Topic '${flags.topic}'` : `TopicId '${id}'`;
  throw new OperatorError(`${subject} does not exist as expected.`);
}
