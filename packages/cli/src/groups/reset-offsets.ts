import type { Admin, OffsetSpec, PartitionOffset, TopicPartition } from '@lograft/client/node';
import { OperatorError } from '@lograft/host';
import { tell } from '../output.ts';
import { report, table } from '../report.ts';
import { hasCode } from '../with-admin.ts';
import type { GroupsFlags } from './flags.ts';
import { planLine, type PlannedOffset, readPlan } from './reset-plan.ts';
import { chosenGroups, chosenPartitions } from './selection.ts';

/** By `keyOf`. */
type Offsets = ReadonlyMap<string, number>;

const keyOf = ({ topic, partition }: TopicPartition): string => `${topic}-${partition}`;
const indexed = (offsets: readonly PartitionOffset[]): Offsets =>
  new Map(offsets.map((each) => [keyOf(each), each.offset]));

/** Every group's reset is worked out before any is made, so a mistake in one changes nothing. */
export async function resetOffsets(admin: Admin, flags: GroupsFlags): Promise<void> {
  const file = flags['from-file'] === undefined ? undefined : await readPlan(flags['from-file']);
  const groupIds = await chosenGroups(admin, flags);
  if (flags.group?.length !== 1 && file?.some(({ groupId }) => groupId === undefined))
    throw new OperatorError(`${flags['from-file']} names no groups, so it needs exactly one --group.`);
  const groups: { groupId: string; offsets: PartitionOffset[] }[] = [];
  for (const groupId of groupIds) {
    await checkInactive(admin, groupId);
    const listed = file?.filter((line) => (line.groupId ?? groupId) === groupId);
    if (flags.group && listed?.length === 0)
      throw new OperatorError(`${flags['from-file']} has no offsets for group ${JSON.stringify(groupId)}.`);
    groups.push({ groupId, offsets: await plan(admin, groupId, flags, listed) });
  }

  const isExecuted = flags.execute ?? false;
  if (isExecuted) for (const { groupId, offsets } of groups) await admin.alterGroupOffsets(groupId, offsets);
  const rows = groups.flatMap(({ groupId, offsets }) => offsets.map((offset) => ({ groupId, ...offset })));
  await report(flags, { isExecuted, groups }, () =>
    flags.export
      ? rows.map((row) => planLine(flags.group?.length === 1 ? { ...row, groupId: undefined } : row))
      : table([
          ['GROUP', 'TOPIC', 'PARTITION', 'NEW-OFFSET'],
          ...rows.map((row) => [row.groupId, row.topic, row.partition, row.offset]),
        ]),
  );
  if (!isExecuted && !flags['dry-run']) await tell('Nothing has changed. Add --execute to make this reset.');
}

async function checkInactive(admin: Admin, groupId: string): Promise<void> {
  const group = await admin.describeGroup(groupId).catch((error: unknown) => {
    if (!hasCode(error, 'GROUP_ID_NOT_FOUND')) throw error;
  });
  if (!group || group.state === 'Empty') return;
  throw new OperatorError(
    `The offsets of group ${JSON.stringify(groupId)} can be reset only while it has no members, but it is ${group.state}.`,
  );
}

async function plan(
  admin: Admin,
  groupId: string,
  flags: GroupsFlags,
  listed: readonly PlannedOffset[] | undefined,
): Promise<PartitionOffset[]> {
  const committed = await admin.listGroupOffsets(groupId);
  const choices =
    flags.topic ?? (listed ?? committed).map(({ topic, partition }) => ({ topic, partitions: [partition] }));
  const places = await chosenPartitions(admin, choices);
  const topics = [...new Set(places.map(({ topic }) => topic))];
  const lookUp = async (at: OffsetSpec): Promise<Offsets> =>
    indexed((await Promise.all(topics.map((topic) => admin.listOffsets(topic, at)))).flat());
  const valueIn = (offsets: Offsets, place: TopicPartition): number => offsets.get(keyOf(place)) ?? 0;
  const resetTo = (offsetOf: (place: TopicPartition) => number): PartitionOffset[] =>
    places.map((place) => ({ ...place, offset: offsetOf(place) }));

  const spec = specOf(flags);
  if (spec !== undefined) {
    const found = await lookUp(spec);
    return resetTo((place) => valueIn(found, place));
  }
  const known = indexed(listed ?? committed);
  const [starts, ends] = [await lookUp('earliest'), await lookUp('latest')];
  if (flags['to-current']) return resetTo((place) => known.get(keyOf(place)) ?? valueIn(ends, place));
  return resetTo((place) => {
    const base = flags['to-offset'] ?? known.get(keyOf(place));
    if (base === undefined)
      throw new OperatorError(
        `The group ${JSON.stringify(groupId)} has no offset for ${keyOf(place)} to shift from.`,
      );
    // As in Kafka, an offset outside the log becomes its nearer end.
    return Math.max(valueIn(starts, place), Math.min(valueIn(ends, place), base + (flags['shift-by'] ?? 0)));
  });
}

/** Undefined for the strategies that start from a given or a committed offset. */
function specOf(flags: GroupsFlags): OffsetSpec | undefined {
  if (flags['to-earliest']) return 'earliest';
  if (flags['to-latest']) return 'latest';
  if (flags['by-duration'] !== undefined)
    return { timestamp: Math.max(0, Date.now() - flags['by-duration']) };
  return flags['to-datetime'] === undefined ? undefined : { timestamp: flags['to-datetime'] };
}
