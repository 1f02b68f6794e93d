import { invariant } from '@lograft/host';
import { AddPartitions, type Image, SyncMetadata, targetReplicas } from '@lograft/metadata';
import { CreatePartitions, errorFields, type Refusal, refusal, type RequestOf } from '@lograft/protocol';
import { caughtUp } from '../access/screen.ts';
import { screenCreatePartitions } from '../access/screens/topics.ts';
import { adminTimeoutMs } from '../admin-timeout.ts';
import { outcomeAt } from '../cluster/controller-channel.ts';
import { UNKNOWN_TOPIC } from '../locate.ts';
import { placingAgain } from '../place-again.ts';
import { type Placement, placeInCluster, resumeIndex } from '../placement.ts';
import { repeatsIn } from '../repeats.ts';
import { defineHandler, type Handler } from '../server/handler.ts';
import { checkRequestSize, type Creating } from '../topic-creation.ts';

type Wanted = RequestOf<typeof CreatePartitions>['topics'][number];
type Growth = RequestOf<typeof AddPartitions>['topics'][number] & { readonly ok: true };

const NAMED_TWICE = refusal('INVALID_REQUEST', 'The request names this topic twice.');

/** CreatePartitions raises topics' partition counts, and answers once this broker's own Metadata shows them. */
export function createPartitions({ host, config, cluster: { image }, controller }: Creating): Handler {
  return defineHandler(
    CreatePartitions,
    caughtUp({ controller }, screenCreatePartitions),
    async (request, { caller }) => {
      const { validateOnly } = request;
      const repeated = repeatsIn(request.topics.map(({ name }) => name));
      const wanted = [...new Map(request.topics.map((topic) => [topic.name, topic])).values()];
      const timeoutMs = adminTimeoutMs(request.timeoutMs);
      const deadlineMs = host.clock.monotonicMs() + timeoutMs;

      const synced = await controller.call(SyncMetadata, {}, timeoutMs);
      const counts = wanted.map(
        ({ name, count }) => count - (image.topicNamed(name)?.partitions.length ?? count),
      );
      const fault = synced.ok ? checkRequestSize(config, counts) : synced;
      if (fault !== undefined)
        return { results: wanted.map(({ name }) => ({ name, ...errorFields(fault) })) };

      const attempt = async (topics: readonly Wanted[]): Promise<({ readonly ok: true } | Refusal)[]> => {
        const plans = topics.map((topic) => (repeated.has(topic.name) ? NAMED_TWICE : plan(image, topic)));
        const added = await controller.call(
          AddPartitions,
          { origin: caller, validateOnly, topics: plans.filter((growth) => growth.ok) },
          deadlineMs - host.clock.monotonicMs(),
        );
        let position = 0;
        return plans.map((growth) => (growth.ok ? outcomeAt(added, position++) : growth));
      };
      const outcomes = await placingAgain(wanted, ({ assignments }) => assignments === null, attempt);
      const results = wanted.map(({ name, count }, position) => {
        const outcome = outcomes[position];
        invariant(outcome !== undefined, 'each topic has an outcome');
        if (outcome.ok && !validateOnly)
          host.logger.info({ topic: name }, `Topic ${name} now has ${count} partitions`);
        return { name, ...errorFields(outcome) };
      });
      return { results };
    },
  );
}

function plan(image: Image, { name, count, assignments }: Wanted): Growth | Refusal {
  const topic = image.topicNamed(name);
  const first = topic?.partitions[0];
  if (topic === undefined || first === undefined) return UNKNOWN_TOPIC;
  const firstIndex = topic.partitions.length;
  if (count <= firstIndex) {
    return refusal(
      'INVALID_PARTITIONS',
      `Topic '${name}' has ${firstIndex} partition(s), so ${count} would not be an increase.`,
    );
  }
  const added = count - firstIndex;
  if (assignments !== null && assignments.length !== added) {
    return refusal(
      'INVALID_REPLICA_ASSIGNMENT',
      `${added} partition(s) would be added, but the assignment has ${assignments.length}.`,
    );
  }
  const placed: Placement =
    assignments === null
      ? placeFurther(image, targetReplicas(first), firstIndex, added)
      : { ok: true, assignment: assignments.map(({ brokerIds }) => brokerIds) };
  return placed.ok ? { ...placed, id: topic.id, firstIndex } : placed;
}

function placeFurther(
  image: Image,
  firstReplicas: readonly number[],
  firstPartition: number,
  partitions: number,
): Placement {
  const startIndex = resumeIndex([...image.brokers.values()], firstReplicas[0] ?? -1);
  const replicationFactor = firstReplicas.length;
  return placeInCluster(image, {
    partitions,
    firstPartition,
    replicationFactor,
    startIndex,
    nextReplicaShift: startIndex,
  });
}
