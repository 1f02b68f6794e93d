import { checkInactive, planReset, type ResetTarget } from '@lograft/client';
import type { Admin, PartitionOffset } from '@lograft/client/node';
import { OperatorError } from '@lograft/host';
import { tell } from '../output.ts';
import { report, table } from '../report.ts';
import type { GroupsFlags } from './flags.ts';
import { planLine, readPlan } from './reset-plan.ts';
import { chosenGroups } from './selection.ts';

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
    const from = listed ?? (await admin.listGroupOffsets(groupId));
    const offsets = await planReset(admin, { groupId, to: targetOf(flags), from, choices: flags.topic });
    groups.push({ groupId, offsets });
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

/** The offsets of `--from-file` are shifted by nothing, which keeps them within their logs. */
function targetOf(flags: GroupsFlags): ResetTarget {
  if (flags['to-earliest']) return 'earliest';
  if (flags['to-latest']) return 'latest';
  if (flags['to-current']) return 'current';
  if (flags['by-duration'] !== undefined)
    return { timestamp: Math.max(0, Date.now() - flags['by-duration']) };
  if (flags['to-datetime'] !== undefined) return { timestamp: flags['to-datetime'] };
  if (flags['to-offset'] !== undefined) return { offset: flags['to-offset'] };
  return { shiftBy: flags['shift-by'] ?? 0 };
}
