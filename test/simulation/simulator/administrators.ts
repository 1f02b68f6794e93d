// Clients that change a topic while it is in use. None retries: a request may take effect late, or never.
import { cleanupSettings, type TopicPlan } from './plan.ts';
import type { Actor } from './workload.ts';

const ALL_COMMITTED = -1;

export async function deleteRecords(actor: Actor, topic: TopicPlan): Promise<void> {
  const { dice, workload } = actor;
  // From then on any start is one that was asked for, so only some seeds do it.
  const deletesAll = dice.oneIn(4);
  while (!workload.isOver) {
    await actor.pause(1200);
    const partition = dice.pick(workload.partitions.filter((each) => each.topic === topic.name));
    const { committed, state, deletedOffset } = partition;
    const someOffset = dice.between(Math.min(deletedOffset, committed.length), committed.length + 1);
    const offset = deletesAll && dice.oneIn(2) ? ALL_COMMITTED : someOffset;
    partition.requestedStartOffset = Math.max(partition.requestedStartOffset, offset < 0 ? Infinity : offset);
    const options = { partition: state.index, timeoutMs: 1000 };
    const { error, lowWatermark } = await actor.raw.deleteRecords(
      actor.leaderOf(partition),
      topic.name,
      offset,
      options,
    );
    if (error !== 'NONE') continue;
    partition.deletedOffset = Math.max(partition.deletedOffset, offset, lowWatermark);
    workload.observer.tell('onDeletion', partition);
  }
}

/** Changes its cleanup settings, the policy among them, raises and restores its minimum ISR, and adds a partition. */
export async function alterTopic(actor: Actor, topic: TopicPlan): Promise<void> {
  const { dice, workload, raw } = actor;
  for (await actor.pause(1500); !workload.isOver; await actor.pause(1500)) {
    const broker = dice.pick(workload.cluster.brokers);
    if (dice.oneIn(5)) await raw.addPartitions(broker, topic.name, topic.partitions + 1);
    else if (dice.oneIn(2)) await raw.alterTopic(broker, topic.name, cleanupSettings(dice));
    else
      await raw.alterTopic(broker, topic.name, {
        'min.insync.replicas': workload.plan.minInsyncReplicas + dice.between(0, 1),
      });
  }
}
