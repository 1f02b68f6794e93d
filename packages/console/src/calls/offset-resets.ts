import { checkInactive, planReset } from '@lograft/client';
import { Answers } from '@lograft/client/parts';
import * as z from 'zod/mini';
import { type CallTable, defineCall, integer, name, offset, place } from '../call.ts';
import { badInput } from '../failure.ts';

const target = z.union(
  [
    z.enum(['earliest', 'latest']),
    z.strictObject({ timestamp: offset }),
    z.strictObject({ offset }),
    z.strictObject({ shiftBy: z.int() }),
  ],
  'It must be earliest, latest, or a whole number as a timestamp, an offset or a shift',
);

export const resetCalls: CallTable<'previewReset' | 'resetOffsets'> = {
  previewReset: defineCall(
    'previewReset',
    z.strictObject({
      groupId: name,
      topic: z.optional(name),
      partitions: z.optional(z.array(integer(0))),
      to: target,
    }),
    async ({ groupId, topic, partitions, to }, { admin }) => {
      if (topic === undefined && partitions !== undefined) throw badInput('Partitions need a topic.');
      const from = await admin.listGroupOffsets(groupId);
      const choices = topic === undefined ? undefined : [{ topic, partitions }];
      const committed = new Answers<number>();
      for (const each of from) committed.add(each.topic, each.partition, each.offset);
      const planned = await planReset(admin, { groupId, to, from, choices });
      return planned.map((each) => ({ ...each, committedOffset: committed.for(each) }));
    },
  ),

  resetOffsets: defineCall(
    'resetOffsets',
    z.strictObject({ groupId: name, offsets: z.array(z.object({ ...place, offset })) }),
    async ({ groupId, offsets }, { admin }) => {
      await checkInactive(admin, groupId);
      await admin.alterGroupOffsets(groupId, offsets);
      return {};
    },
    { isChange: true, isLarge: true },
  ),
};
