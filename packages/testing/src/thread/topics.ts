import { quote } from '@lograft/metadata';
import { CreateTopics, ErrorCode } from '@lograft/protocol';
import type { TopicOptions } from '../types.ts';
import { type Call, expectThat } from './call.ts';
import { serve } from './direct.ts';
import { anyMember, expectSpread } from './members.ts';
import { leadOf, topicNamed } from './partitions.ts';

const CREATE_TIMEOUT_MS = 30_000;

/** Resolves once every partition is served. What is left out is as the brokers' settings have it. */
export async function createTopics(call: Call, wanted: readonly TopicOptions[]): Promise<void> {
  if (wanted.length === 0) return;
  const topics = wanted.map(({ name, partitions = -1, replicationFactor = -1, configs = {} }) => ({
    name,
    numPartitions: partitions,
    replicationFactor,
    assignments: [],
    configs: Object.entries(configs).map(([key, value]) => ({ name: key, value: String(value) })),
  }));
  const { image } = call.fleet;
  const taken = new Set(
    wanted.map(({ name }) => name).filter((name) => image.topicNamed(name) !== undefined),
  );
  let tries = 0;
  const reply = await call.until(() => {
    for (const { id, name } of call.fleet.members)
      expectThat(image.isLive(id), `the controller has not noticed that ${name} is back`);
    const member = anyMember(call);
    tries += 1;
    return call.ask(member, (role) =>
      serve(role, CreateTopics, { topics, timeoutMs: CREATE_TIMEOUT_MS, validateOnly: false }),
    );
  });
  // A try whose broker was taken out before it could answer may have worked.
  const isOwnWork = (name: string, errorCode: number): boolean =>
    errorCode === ErrorCode.TOPIC_ALREADY_EXISTS && tries > 1 && !taken.has(name);
  const refused = reply.topics.find(
    ({ name, errorCode }) => errorCode !== ErrorCode.NONE && !isOwnWork(name, errorCode),
  );
  if (refused !== undefined)
    throw new Error(`The topic ${quote(refused.name)} cannot be created: ${refused.errorMessage}`);

  for (const { name } of wanted) {
    const topic = topicNamed(call, name);
    for (const index of topic.partitions.keys()) await call.until(() => leadOf(call, topic, index));
  }
  await call.until(() => expectSpread(call.fleet));
}
