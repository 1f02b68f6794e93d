import { chosenPartitions } from '@lograft/client';
import { type Admin, ClientError } from '@lograft/client/node';
import { OperatorError } from '@lograft/host';
import { printable } from '../output.ts';
import { report, table } from '../report.ts';
import { withAdmin } from '../with-admin.ts';
import { describeGroups } from './describe.ts';
import { actionOf, type GroupsFlags } from './flags.ts';
import { resetOffsets } from './reset-offsets.ts';
import { chosenGroups, listConsumerGroups } from './selection.ts';

export async function groups(flags: GroupsFlags): Promise<void> {
  const act = {
    list,
    describe: describeGroups,
    delete: deleteGroups,
    'delete-offsets': deleteOffsets,
    'reset-offsets': resetOffsets,
  }[actionOf(flags)];
  await withAdmin(flags, (admin) => act(admin, flags));
}

async function list(admin: Admin, flags: GroupsFlags): Promise<void> {
  const passes = (filter: readonly string[] | undefined, word: string): boolean =>
    !filter?.length || filter.includes(word);
  const found = (await listConsumerGroups(admin)).filter(
    ({ state, type }) => passes(flags.state, state) && passes(flags.type, type),
  );
  const columns = (group: string, type: string, state: string): string[] => [
    group,
    ...(flags.type ? [type] : []),
    ...(flags.state ? [state] : []),
  ];
  await report(flags, { groups: found }, () => {
    const rows = found.map(({ groupId, type, state }) =>
      columns(groupId, type.charAt(0).toUpperCase() + type.slice(1), state),
    );
    return table(flags.type || flags.state ? [columns('GROUP', 'TYPE', 'STATE'), ...rows] : rows);
  });
}

/** A group that is refused does not keep the others from being deleted. */
async function deleteGroups(admin: Admin, flags: GroupsFlags): Promise<void> {
  const deleted: string[] = [];
  const refusals: string[] = [];
  for (const groupId of await chosenGroups(admin, flags)) {
    try {
      await admin.deleteGroup(groupId);
      deleted.push(groupId);
    } catch (error) {
      if (!(error instanceof ClientError) || error.isRetriable || error.isOutcomeUnknown) throw error;
      refusals.push(error.message);
    }
  }
  const names = deleted.map((groupId) => `'${printable(groupId)}'`).join(', ');
  await report(flags, { deleted }, () => {
    if (refusals.length === 0) return [`Deletion of requested consumer groups (${names}) was successful.`];
    return deleted.length === 0 ? [] : [`These consumer groups were deleted successfully: ${names}`];
  });
  if (refusals.length > 0) throw new OperatorError(refusals.join(' '));
}

async function deleteOffsets(admin: Admin, flags: GroupsFlags): Promise<void> {
  const [groupId = ''] = flags.group ?? [];
  const deleted = await chosenPartitions(admin, flags.topic ?? []);
  await admin.deleteGroupOffsets(groupId, deleted);
  await report(flags, { groupId, deleted }, () => [
    `Request succeeded for deleting offsets from group ${printable(groupId)}.`,
    '',
    ...table([
      ['TOPIC', 'PARTITION', 'STATUS'],
      ...deleted.map(({ topic, partition }) => [topic, partition, 'Successful']),
    ]),
  ]);
}
