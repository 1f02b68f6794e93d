// How a group's leader shares out partitions. Only the leader's assignor runs, so members need to agree on its
// name and not on its details; `range` and `roundrobin` give Java's results all the same.
import type { TopicPartition } from '../../cluster/topic.ts';
import type { PartitionCounts } from '../subscription.ts';
import { assignCooperatively } from './cooperative-sticky.ts';
import type { Assignor, Subscriber } from './subscriber.ts';

export const ASSIGNORS = {
  range: assignRanges,
  roundrobin: assignRoundRobin,
  'cooperative-sticky': assignCooperatively,
} as const satisfies Record<string, Assignor>;

/** Each topic by itself, so that a member gets the same partition numbers of topics that are alike. */
function assignRanges(
  members: readonly Subscriber[],
  counts: PartitionCounts,
): Map<Subscriber, TopicPartition[]> {
  const shares = new Map(members.map((member): [Subscriber, TopicPartition[]] => [member, []]));
  for (const [topic, count] of counts) {
    const takers = members.filter(({ topics }) => topics.has(topic));
    let partition = 0;
    takers.forEach((member, index) => {
      const size = Math.floor(count / takers.length) + (index < count % takers.length ? 1 : 0);
      for (const end = partition + size; partition < end; partition++)
        shares.get(member)?.push({ topic, partition });
    });
  }
  return shares;
}

function assignRoundRobin(
  members: readonly Subscriber[],
  counts: PartitionCounts,
): Map<Subscriber, TopicPartition[]> {
  const shares = new Map(members.map((member): [Subscriber, TopicPartition[]] => [member, []]));
  let turn = 0;
  for (const topic of [...counts.keys()].sort()) {
    if (!members.some(({ topics }) => topics.has(topic))) continue;
    for (let partition = 0; partition < (counts.get(topic) ?? 0);) {
      const member = members[turn++ % members.length] as Subscriber;
      if (member.topics.has(topic)) shares.get(member)?.push({ topic, partition: partition++ });
    }
  }
  return shares;
}
