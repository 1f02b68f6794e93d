import { OffsetCommit } from '@lograft/protocol';
import { screenOffsetCommit } from '../../access/screens/offsets.ts';
import { limitPartitions } from '../../locate.ts';
import { defineHandler, type Handler } from '../../server/handler.ts';
import { type Context, requesterOf } from './calls.ts';

/** OffsetCommit stores how far a group has read, and answers once that is committed. */
export function offsetCommit(context: Context): Handler {
  return defineHandler(OffsetCommit, screenOffsetCommit, async (request, call) => {
    limitPartitions(
      context,
      request.topics.map(({ partitions }) => partitions),
    );
    return { topics: await context.groups.commitOffsets(request, requesterOf(call)) };
  });
}
