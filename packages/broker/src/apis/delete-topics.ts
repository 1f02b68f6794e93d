import { type Image, isReservedTopic, RemoveTopics, SyncMetadata } from '@lograft/metadata';
import { DeleteTopics, errorFields, type Refusal, refusal, ZERO_UUID } from '@lograft/protocol';
import { caughtUp } from '../access/screen.ts';
import { screenDeleteTopics } from '../access/screens/topics.ts';
import { adminTimeoutMs } from '../admin-timeout.ts';
import type { BrokerContext } from '../context.ts';
import { UNKNOWN_TOPIC, UNKNOWN_TOPIC_ID } from '../locate.ts';
import { repeatsIn } from '../repeats.ts';
import { defineHandler, type Handler } from '../server/handler.ts';

interface Named {
  readonly name: string | null;
  readonly topicId: string;
}

const keyOf = ({ name, topicId }: Named): string => `${topicId} ${name}`;

/** DeleteTopics turns names into ids first, so that a repeat of its request can never delete a later namesake. */
export function deleteTopics({
  host,
  config,
  cluster,
  controller,
}: Pick<BrokerContext, 'host' | 'config' | 'cluster' | 'controller'>): Handler {
  return defineHandler(
    DeleteTopics,
    caughtUp({ controller }, screenDeleteTopics),
    async (request, { caller, version }) => {
      const named: Named[] = [
        ...request.topics,
        ...request.topicNames.map((name) => ({ name, topicId: ZERO_UUID })),
      ];
      const repeated = repeatsIn(named.map(keyOf));
      const wanted = [...new Map(named.map((topic) => [keyOf(topic), topic])).values()];
      const timeoutMs = adminTimeoutMs(request.timeoutMs);
      const deadlineMs = host.clock.monotonicMs() + timeoutMs;

      const synced = config.deleteTopics
        ? await controller.call(SyncMetadata, {}, timeoutMs)
        : refusal(
            version < 3 ? 'INVALID_REQUEST' : 'TOPIC_DELETION_DISABLED',
            'delete.topic.enable is false.',
          );
      if (!synced.ok) return { responses: wanted.map((topic) => ({ ...topic, ...errorFields(synced) })) };

      const resolved = wanted.map((topic) =>
        repeated.has(keyOf(topic))
          ? { ...topic, fault: refusal('INVALID_REQUEST', 'The request names this topic twice.') }
          : resolve(cluster.image, topic),
      );
      const doomed = resolved.filter(({ fault }) => fault === undefined);
      const topicIds = doomed.map(({ topicId }) => topicId);
      const removed = await controller.call(
        RemoveTopics,
        { origin: caller, topicIds },
        deadlineMs - host.clock.monotonicMs(),
      );
      if (removed.ok)
        for (const { name } of doomed) host.logger.info({ topic: name }, `Deleted topic ${name}`);
      return {
        responses: resolved.map(({ name, topicId, fault }) => ({
          name,
          topicId,
          ...errorFields(fault ?? removed),
        })),
      };
    },
  );
}

function resolve(image: Image, { name, topicId }: Named): Named & { readonly fault?: Refusal } {
  if ((name === null) === (topicId === ZERO_UUID)) {
    return {
      name,
      topicId,
      fault: refusal('INVALID_REQUEST', 'A topic is given by its name or by its id, not by both or neither.'),
    };
  }
  const topic = name === null ? image.topics.get(topicId) : image.topicNamed(name);
  if (topic !== undefined && isReservedTopic(topic.name))
    return {
      name,
      topicId,
      fault: refusal('INVALID_REQUEST', `The internal topic ${topic.name} cannot be deleted.`),
    };
  return topic
    ? { name: topic.name, topicId: topic.id }
    : { name, topicId, fault: name === null ? UNKNOWN_TOPIC_ID : UNKNOWN_TOPIC };
}
