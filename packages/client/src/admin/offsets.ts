// What only a partition's leader can answer or do.
import { DeleteRecords, ErrorCode } from '@lograft/protocol';
import { accepted, ClientError, invalidArgument, type Outcome } from '../client-error.ts';
import type { Broker } from '../cluster/broker.ts';
import type { Cluster } from '../cluster/cluster.ts';
import { type IsolationLevel, listOffsets as askOffsets } from '../cluster/list-offsets.ts';
import {
  Answers,
  byTopic,
  groupBy,
  partitionLabel,
  topicLabel,
  type TopicPartition,
} from '../cluster/topic.ts';
import { checkOptions, choice, required, show, wholeNumber } from '../option-rules.ts';
import { checkName, checkPartitions, offsetRules } from './arguments.ts';
import type { Calls } from './calls.ts';
import type { OffsetSpec, PartitionOffset } from './types.ts';

/** People ask for lag when a broker is in trouble, and should not have to wait for that broker. */
const PATIENCE_MS = 2000;

type OffsetAnswer = Outcome & { readonly offset: number };

export async function listOffsets(
  calls: Calls,
  topic: string,
  at: OffsetSpec,
  options: { readonly isolationLevel?: IsolationLevel | undefined } = {},
): Promise<PartitionOffset[]> {
  checkName('topic', topic);
  checkOptions('listOffsets', options, { isolationLevel: choice('read_uncommitted', 'read_committed') });
  if (typeof at === 'object')
    checkOptions('listOffsets', at, { timestamp: required(wholeNumber(0, Number.MAX_SAFE_INTEGER)) });
  else if (at !== 'earliest' && at !== 'latest')
    throw invalidArgument(`listOffsets takes earliest, latest or { timestamp }, not ${show(at)}.`);
  return calls.read(`list the offsets of ${topicLabel(topic)}`, async () => {
    const places = (await calls.freshTopic(topic)).partitions.map(({ partition }) => ({ topic, partition }));
    const find = (query: Parameters<typeof askOffsets>[2]): Promise<PartitionOffset[]> =>
      askLeaders(calls.cluster, places, (leader, led) => askOffsets(leader, led, query, options)).then(
        offsetsOf,
      );
    if (typeof at === 'string') return find(at);
    // The ends come first, or a record that arrives between the two questions would be skipped.
    const ends = await find('latest');
    return (await find(at.timestamp)).map((found, index) =>
      found.offset < 0 ? (ends[index] ?? found) : found,
    );
  });
}

export async function deleteRecords(
  calls: Calls,
  before: readonly PartitionOffset[],
): Promise<PartitionOffset[]> {
  checkPartitions('deleteRecords', before, offsetRules);
  return calls.change('delete records', () =>
    askLeaders(calls.cluster, before, async (leader, led) => {
      const topics = byTopic(led).map(([name, places]) => ({
        name,
        partitions: places.map(({ partition, offset }) => ({ partitionIndex: partition, offset })),
      }));
      const response = await leader.request(DeleteRecords, { topics, timeoutMs: calls.brokerTimeoutMs });
      const answers = new Answers<OffsetAnswer>();
      for (const { name, partitions } of response.topics) {
        for (const { partitionIndex, errorCode, lowWatermark } of partitions)
          answers.add(name, partitionIndex, { errorCode, offset: lowWatermark });
      }
      return answers;
    }).then(offsetsOf),
  );
}

/** The high watermarks of those partitions whose leaders answer soon. */
export async function promptEnds(
  cluster: Cluster,
  places: readonly TopicPartition[],
): Promise<Answers<number>> {
  const ends = new Answers<number>();
  const attempt = async (): Promise<void> => {
    const missing = places.filter((place) => ends.for(place) === undefined);
    if (missing.length === 0) return;
    const { topics } = await cluster.metadata(byTopic(missing).map(([topic]) => topic));
    const leaders = new Answers<number>();
    for (const { name, partitions } of topics)
      for (const { partitionIndex, leaderId } of partitions)
        leaders.add(name ?? '', partitionIndex, leaderId);
    const answerable = missing.filter((place) => (leaders.for(place) ?? -1) >= 0);
    await allDone(
      Array.from(
        groupBy(answerable, (place) => leaders.for(place) ?? -1),
        async ([leader, led]) => {
          const answers = await askOffsets(cluster.broker(leader), led, 'latest');
          for (const place of led) {
            const answer = answers.for(place);
            if (answer?.errorCode === ErrorCode.NONE) ends.add(place.topic, place.partition, answer.offset);
          }
          for (const place of led) accepted(answers.for(place), partitionLabel(place));
        },
      ),
    );
  };
  await cluster.retries
    .run('find the ends of the partitions', PATIENCE_MS, attempt)
    .catch((error: unknown) => {
      if (!(error instanceof ClientError) || error.code === 'CLIENT_CLOSED') throw error;
    });
  return ends;
}

/** One attempt, with one request to each leader. The answers are in the order of `places`. */
export async function askLeaders<Place extends TopicPartition, Answer extends Outcome>(
  cluster: Cluster,
  places: readonly Place[],
  ask: (leader: Broker, led: Place[]) => Promise<Pick<Answers<Answer>, 'for'>>,
): Promise<(Answer & TopicPartition)[]> {
  for (const { topic } of places) cluster.doubt(topic);
  const leaders = await Promise.all(places.map((place) => cluster.leaderOf(place)));
  const answers = new Map<Place, Answer | undefined>();
  await allDone(
    Array.from(
      groupBy(places.entries(), ([index]) => leaders[index] ?? -1),
      async ([leader, entries]) => {
        const led = entries.map(([, place]) => place);
        const answered = await ask(cluster.broker(leader), led);
        for (const place of led) answers.set(place, answered.for(place));
      },
    ),
  );
  return places.map((place) => {
    const answer = answers.get(place);
    // The topic exists, so a leader that does not know it has yet to hear of it.
    if (answer?.errorCode === ErrorCode.UNKNOWN_TOPIC_OR_PARTITION)
      throw new ClientError('LEADER_NOT_AVAILABLE', `There is no leader yet for ${partitionLabel(place)}.`);
    return { ...accepted(answer, partitionLabel(place)), topic: place.topic, partition: place.partition };
  });
}

function offsetsOf(answers: readonly PartitionOffset[]): PartitionOffset[] {
  return answers.map(({ topic, partition, offset }) => ({ topic, partition, offset }));
}

/** Unlike `Promise.all`, it leaves no request under way when it fails. */
async function allDone(requests: readonly Promise<void>[]): Promise<void> {
  await Promise.allSettled(requests);
  await Promise.all(requests);
}
