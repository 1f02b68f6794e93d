/** From what the flags name to the groups and partitions that they mean. */
import type { Admin, GroupListing, TopicPartition } from '@lograft/client/node';
import { OperatorError } from '@lograft/host';
import type { GroupsFlags, TopicChoice } from './flags.ts';

/** Leaves out the groups of Kafka Connect and the like, as Kafka's tool does. */
export async function listConsumerGroups(admin: Admin): Promise<GroupListing[]> {
  return (await admin.listGroups()).filter(
    ({ protocolType }) => protocolType === 'consumer' || protocolType === '',
  );
}

export async function chosenGroups(admin: Admin, { group }: GroupsFlags): Promise<string[]> {
  return group ? [...new Set(group)].sort() : (await listConsumerGroups(admin)).map(({ groupId }) => groupId);
}

/** Each once, and all of them known to exist. */
export async function chosenPartitions(
  admin: Admin,
  choices: readonly TopicChoice[],
): Promise<TopicPartition[]> {
  const topics = await admin.describeTopics([...new Set(choices.map(({ topic }) => topic))].sort());
  return topics.flatMap(({ name, partitions: { length } }) => {
    const all = Array.from({ length }, (_, partition) => partition);
    const chosen = new Set(
      choices.flatMap(({ topic, partitions }) => (topic === name ? (partitions ?? all) : [])),
    );
    const unknown = [...chosen].find((partition) => partition >= length);
    if (unknown !== undefined)
      throw new OperatorError(
        `Topic ${name} has no partition ${unknown}: its partitions are 0 to ${length - 1}.`,
      );
    return all.filter((partition) => chosen.has(partition)).map((partition) => ({ topic: name, partition }));
  });
}
