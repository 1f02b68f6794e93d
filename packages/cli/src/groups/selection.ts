/** From what the flags name to the groups that they mean. */
import type { Admin, GroupListing } from '@lograft/client/node';
import type { GroupsFlags } from './flags.ts';

/** Leaves out the groups of Kafka Connect and the like, as Kafka's tool does. */
export async function listConsumerGroups(admin: Admin): Promise<GroupListing[]> {
  return (await admin.listGroups()).filter(
    ({ protocolType }) => protocolType === 'consumer' || protocolType === '',
  );
}

export async function chosenGroups(admin: Admin, { group }: GroupsFlags): Promise<string[]> {
  return group ? [...new Set(group)].sort() : (await listConsumerGroups(admin)).map(({ groupId }) => groupId);
}
