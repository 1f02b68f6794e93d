import { CreateTopics, errorFields, refusal, ZERO_UUID } from '@lograft/protocol';
import { caughtUp } from '../access/screen.ts';
import { screenCreateTopics } from '../access/screens/topics.ts';
import { adminTimeoutMs } from '../admin-timeout.ts';
import { repeatsIn } from '../repeats.ts';
import { defineHandler, type Handler } from '../server/handler.ts';
import { createTopics as create, type Creating } from '../topic-creation.ts';
import { describeTopic, toConfigEntry } from '../topic-settings.ts';

const NAMED_TWICE = refusal('INVALID_REQUEST', 'The request names this topic twice.');

/** CreateTopics answers once the topics are committed and this broker's own Metadata shows them. */
export function createTopics(context: Creating): Handler {
  return defineHandler(CreateTopics, caughtUp(context, screenCreateTopics), async (request, { caller }) => {
    const { validateOnly } = request;
    const repeated = repeatsIn(request.topics.map(({ name }) => name));
    const wanted = request.topics.filter(({ name }) => !repeated.has(name));
    const outcomes = await create(context, wanted, {
      caller,
      validateOnly,
      timeoutMs: adminTimeoutMs(request.timeoutMs),
    });

    const topics = outcomes.map((outcome, position) => {
      const result = { name: wanted[position]?.name ?? '', ...errorFields(outcome) };
      if (!outcome.ok) return result;
      const replicationFactor = outcome.isLedger ? 1 : (outcome.assignment[0]?.length ?? 0);
      return {
        ...result,
        topicId: validateOnly ? ZERO_UUID : outcome.id,
        numPartitions: outcome.assignment.length,
        replicationFactor,
        configs: describeTopic(context, outcome, replicationFactor).map(toConfigEntry),
      };
    });
    return { topics: [...topics, ...[...repeated].map((name) => ({ name, ...errorFields(NAMED_TWICE) }))] };
  });
}
