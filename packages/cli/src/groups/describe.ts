/** The tables of Kafka's `--describe`, column for column. */
import type { Admin, GroupDescription, PartitionLag, Rebalance, TopicPartition } from '@lograft/client/node';
import { OperatorError } from '@lograft/host';
import { printable, tell } from '../output.ts';
import { report, table } from '../report.ts';
import { hasCode } from '../with-admin.ts';
import type { GroupsFlags } from './flags.ts';
import { historyLines } from './history.ts';
import { chosenGroups } from './selection.ts';

type Described = GroupDescription & { readonly offsets?: PartitionLag[]; readonly rebalances?: Rebalance[] };
type Column<Row> = readonly [
  head: string,
  cell: (row: Row) => string | number | undefined,
  isShown?: boolean,
];

export async function describeGroups(admin: Admin, flags: GroupsFlags): Promise<void> {
  const groups: Described[] = [];
  for (const groupId of await chosenGroups(admin, flags)) {
    try {
      groups.push(await describeGroup(admin, groupId, flags));
    } catch (error) {
      // One that was listed may have been deleted since.
      if (!(flags['all-groups'] && hasCode(error, 'GROUP_ID_NOT_FOUND'))) throw error;
    }
  }
  for (const { groupId, state } of flags.json || flags.history ? [] : groups) {
    if (state === 'Empty') await tell(`Consumer group '${printable(groupId)}' has no active members.`);
    else if (state !== 'Stable')
      await tell(`Warning: Consumer group '${printable(groupId)}' is rebalancing.`);
  }
  await report(flags, { groups }, () =>
    groups
      .map((group) => linesOf(group, flags))
      .filter((lines) => lines.length > 0)
      .flatMap((lines, index) => (index === 0 ? lines : ['', ...lines])),
  );
}

async function describeGroup(admin: Admin, groupId: string, flags: GroupsFlags): Promise<Described> {
  const group = await admin.describeGroup(groupId);
  if (flags.members || flags.state) return group;
  if (!flags.history) return { ...group, offsets: await admin.describeGroupLag(groupId) };
  const rebalances = await admin.describeGroupHistory(groupId).catch((error: unknown) => {
    if (!hasCode(error, 'UNSUPPORTED_VERSION')) throw error;
    throw new OperatorError('This cluster keeps no history of rebalances: only Lograft does.');
  });
  return { ...group, rebalances };
}

function linesOf(group: Described, flags: GroupsFlags): string[] {
  const isVerbose = flags.verbose ?? false;
  if (group.rebalances) return historyLines(group.groupId, group.rebalances);
  if (group.offsets) return group.offsets.length === 0 ? [] : offsetLines(group, group.offsets, isVerbose);
  return flags.members ? memberLines(group, isVerbose) : stateLines(group, isVerbose);
}

function offsetLines(
  group: GroupDescription,
  offsets: readonly PartitionLag[],
  isVerbose: boolean,
): string[] {
  return tableOf(group, offsets, [
    ['TOPIC', (row) => row.topic],
    ['PARTITION', (row) => row.partition],
    ['LEADER-EPOCH', (row) => row.leaderEpoch, isVerbose],
    ['CURRENT-OFFSET', (row) => row.committedOffset],
    ['LOG-END-OFFSET', (row) => row.endOffset],
    ['LAG', (row) => row.lag],
    ['CONSUMER-ID', (row) => row.member?.memberId],
    ['HOST', (row) => row.member?.clientHost],
    ['CLIENT-ID', (row) => row.member?.clientId],
  ]);
}

function memberLines(group: GroupDescription, isVerbose: boolean): string[] {
  const hasStaticMember = group.members.some(({ groupInstanceId }) => groupInstanceId !== undefined);
  return tableOf(group, group.members, [
    ['CONSUMER-ID', (row) => row.memberId],
    ['GROUP-INSTANCE-ID', (row) => row.groupInstanceId, hasStaticMember],
    ['HOST', (row) => row.clientHost],
    ['CLIENT-ID', (row) => row.clientId],
    ['#PARTITIONS', (row) => row.assignment.length],
    ['CURRENT-EPOCH', (row) => row.memberEpoch, isVerbose],
    ['CURRENT-ASSIGNMENT', (row) => assignmentText(row.assignment), isVerbose],
    ['TARGET-EPOCH', () => group.targetAssignmentEpoch, isVerbose],
    ['TARGET-ASSIGNMENT', (row) => assignmentText(row.targetAssignment ?? []), isVerbose],
  ]);
}

function stateLines(group: GroupDescription, isVerbose: boolean): string[] {
  return tableOf(
    group,
    [group],
    [
      ['COORDINATOR (ID)', ({ coordinator: { host, port, id } }) => `${host}:${port} (${id})`],
      ['ASSIGNMENT-STRATEGY', (row) => row.assignor],
      ['STATE', (row) => row.state],
      ['GROUP-EPOCH', (row) => row.groupEpoch, isVerbose],
      ['TARGET-ASSIGNMENT-EPOCH', (row) => row.targetAssignmentEpoch, isVerbose],
      ['#MEMBERS', (row) => row.members.length],
    ],
  );
}

function tableOf<Row>(
  { groupId }: GroupDescription,
  rows: readonly Row[],
  columns: readonly Column<Row>[],
): string[] {
  const shown = columns.filter(([, , isShown = true]) => isShown);
  return table([
    ['GROUP', ...shown.map(([head]) => head)],
    ...rows.map((row) => [groupId, ...shown.map(([, cell]) => cell(row))]),
  ]);
}

/** As `orders:0,1;payments:2`. The partitions come sorted. */
function assignmentText(partitions: readonly TopicPartition[]): string {
  return partitions
    .map(({ topic, partition }, index) =>
      topic === partitions[index - 1]?.topic ? `,${partition}` : `;${topic}:${partition}`,
    )
    .join('')
    .slice(1);
}
