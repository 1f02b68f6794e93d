import { Admin, ClientError, type TopicDescription } from '@lograft/client';
import { OperatorError } from '@lograft/host';
import { clientOptions, withHost } from '../client-host.ts';
import { required } from '../flags.ts';
import { print, printLines } from '../output.ts';
import { createTopic } from './create.ts';
import { describeLines } from './describe.ts';
import { actionOf, type TopicsFlags } from './flags.ts';
import { inTopicOrder } from './java-order.ts';
import { topicPattern } from './pattern.ts';

const TIMEOUT_MS = 30_000;
/** Kafka's way to write "no id". */
const ZERO_ID = 'A'.repeat(22);

export async function topics(flags: TopicsFlags): Promise<void> {
  const action = actionOf(flags);
  await withHost((host) => {
    const admin = new Admin(host, { ...clientOptions(flags), timeoutMs: TIMEOUT_MS });
    return { create: createTopic, describe, list, delete: deleteTopics }[action](admin, flags);
  });
}

async function list(admin: Admin, flags: TopicsFlags): Promise<void> {
  const found = await findTopics(admin, flags, { mustExist: false });
  await print(`${found.map(({ name }) => name).join('\n')}\n`);
}

async function describe(admin: Admin, flags: TopicsFlags): Promise<void> {
  for (const topic of inTopicOrder(await findTopics(admin, flags, { mustExist: !flags['if-exists'] }))) {
    const [settings, positions] = await Promise.all([
      admin.describeTopicConfigs(topic.name),
      flags.replicas ? admin.describeReplicas(topic.name) : undefined,
    ]);
    await printLines(describeLines({ topic, settings, positions }, flags));
  }
}

async function deleteTopics(admin: Admin, flags: TopicsFlags): Promise<void> {
  required('topic', flags.topic);
  for (const { name } of await findTopics(admin, flags, { mustExist: !flags['if-exists'] })) {
    await admin.deleteTopic(name).catch((error: unknown) => {
      const isGone = error instanceof ClientError && error.code === 'UNKNOWN_TOPIC_OR_PARTITION';
      if (!(isGone && flags['if-exists'])) throw error;
    });
  }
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
