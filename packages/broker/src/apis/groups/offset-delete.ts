import { ErrorCode, OffsetDelete } from '@lograft/protocol';
import { screenOffsetDelete } from '../../access/screens/offsets.ts';
import { limitPartitions } from '../../locate.ts';
import { defineHandler, type Handler } from '../../server/handler.ts';
import type { Context } from './calls.ts';

/** OffsetDelete forgets a group's offsets in topics that it no longer reads. */
export function offsetDelete(context: Context): Handler {
  return defineHandler(OffsetDelete, screenOffsetDelete, async (request) => {
    limitPartitions(
      context,
      request.topics.map(({ partitions }) => partitions),
    );
    const outcome = await context.groups.deleteOffsets(request);
    return 'ok' in outcome
      ? { errorCode: ErrorCode[outcome.error], topics: [] }
      : { errorCode: ErrorCode.NONE, topics: outcome };
  });
}
