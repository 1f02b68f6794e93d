import { ErrorCode, OffsetFetch, type RequestOf, type ResponseInput } from '@lograft/protocol';
import { screenOffsetFetch } from '../../access/screens/offsets.ts';
import { limitPartitions } from '../../locate.ts';
import { defineHandler, type Handler } from '../../server/handler.ts';
import { type Context, forEachGroup } from './calls.ts';

type Wanted = RequestOf<typeof OffsetFetch>['groups'][number];
type Fetched = NonNullable<ResponseInput<typeof OffsetFetch>['groups']>[number];

const FIRST_GROUP_ERROR_VERSION = 2;
const FIRST_BATCHED_VERSION = 8;

/** OffsetFetch gives a group's committed offsets, with -1 where it has none. */
export function offsetFetch(context: Context): Handler {
  return defineHandler(OffsetFetch, screenOffsetFetch, async (request, { version }) => {
    const { groupId, topics } = request;
    const isBatched = version >= FIRST_BATCHED_VERSION;
    const wanted = isBatched ? request.groups : [{ groupId, topics, memberId: null, memberEpoch: -1 }];
    limitPartitions(
      context,
      wanted.flatMap((group) => group.topics?.map(({ partitionIndexes }) => partitionIndexes) ?? []),
    );
    const groups = await forEachGroup(wanted, (group) =>
      fetchGroup(context, group, version, request.requireStable),
    );
    return isBatched ? { groups } : { ...groups[0] };
  });
}

async function fetchGroup(
  { groups }: Context,
  wanted: Wanted,
  version: number,
  requireStable: boolean,
): Promise<Fetched> {
  const { groupId } = wanted;
  const outcome = await groups.fetchOffsets(wanted, version, requireStable);
  if (!('ok' in outcome)) return { groupId, topics: outcome, errorCode: ErrorCode.NONE };
  const errorCode = ErrorCode[outcome.error];
  const refused = version >= FIRST_GROUP_ERROR_VERSION ? [] : (wanted.topics ?? []);
  const topics = refused.map(({ name, partitionIndexes }) => ({
    name,
    partitions: partitionIndexes.map((partitionIndex) => ({
      partitionIndex,
      committedOffset: -1,
      metadata: '',
      errorCode,
    })),
  }));
  return { groupId, topics, errorCode };
}
