import { Admin, ClientError } from '@lograft/client';
import { asText } from '../cluster.ts';
import type { TopicPlan } from './plan.ts';
import { produceOnce } from './producers.ts';
import type { Actor } from './workload.ts';

export async function createTopics(actor: Actor): Promise<void> {
  const admin = new Admin(actor.host, actor.clientOptions);
  const { topics, cleanedTopic } = actor.workload.plan;
  for (const topic of topics.concat(cleanedTopic ?? [])) await create(actor, admin, topic);
  await admin.close();
}

/** Creates a topic, writes to it and deletes it, again and again under one name. */
export async function churnTopic(actor: Actor, topic: TopicPlan): Promise<void> {
  const { dice, workload } = actor;
  const admin = new Admin(actor.host, actor.clientOptions);
  while (!workload.isOver) {
    await create(actor, admin, topic);
    const partitions = workload.observer.partitions.filter((each) => each.topic === topic.name);
    for (let count = dice.between(0, 10); count > 0 && !workload.isOver; count--) {
      await produceOnce(actor, dice.pick(partitions.slice(-topic.partitions)));
      await actor.pause(300);
    }
    await admin
      .deleteTopic(topic.name)
      .catch((error: unknown) => expect(error, 'UNKNOWN_TOPIC_OR_PARTITION'));
    await actor.pause(500);
  }
  await admin.close();
}

async function create(actor: Actor, admin: Admin, topic: TopicPlan): Promise<void> {
  const { name, partitions, replicationFactor, isLedger, settings } = topic;
  for (;;) {
    try {
      await admin.createTopic({
        name,
        partitions,
        ...(!isLedger && { replicationFactor }),
        configs: asText(settings),
      });
      return;
    } catch (error) {
      // Either an answer was lost, or not all brokers have registered yet.
      if (expect(error, 'TOPIC_ALREADY_EXISTS', 'INVALID_REPLICATION_FACTOR') === 'TOPIC_ALREADY_EXISTS')
        return;
      await actor.pause(200);
    }
  }
}

function expect(error: unknown, ...codes: ClientError['code'][]): ClientError['code'] {
  if (error instanceof ClientError && codes.includes(error.code)) return error.code;
  throw error;
}
