import { Consumer } from '@lograft/client';
import type { Actor } from './workload.ts';

/** Our own client, following every partition from its start. */
export async function consumeWithClient(actor: Actor): Promise<void> {
  const { workload } = actor;
  const topics = workload.plan.topics.map(({ name }) => name);
  const consumer = new Consumer(actor.host, {
    ...actor.clientOptions,
    topics,
    autoOffsetReset: 'earliest',
    isolationLevel: workload.isolationLevel,
  });
  const closeInTheEnd = async () => {
    while (!workload.isOver) await actor.pause(500);
    await consumer.close();
  };
  closeInTheEnd().catch(actor.host.fail);
  for await (const { topic, partition, offset, value } of consumer) {
    actor.noteRead({
      partition: `${topic}-${partition}`,
      consumer: actor.name,
      offset,
      value: String(value),
    });
    if (actor.dice.oneIn(10)) await actor.pause(100);
  }
}
