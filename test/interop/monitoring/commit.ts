import { OffsetCommit } from '@lograft/protocol';
import { only } from '../../support/admin.ts';
import { coordinatorOf } from '../../support/groups.ts';
import { type Cluster, waitFor } from '../../support/index.ts';
import { ask } from '../../support/raw-connection.ts';

/** Commits one offset in each of a topic's first partitions, for a group without members. */
export async function commitOffset(
  cluster: Cluster,
  groupId: string,
  name: string,
  committedOffset: number,
  partitionCount = 1,
): Promise<void> {
  const partitions = Array.from({ length: partitionCount }, (_, partitionIndex) => ({
    partitionIndex,
    committedOffset,
    committedMetadata: '',
  }));
  const request = { groupId, generationIdOrMemberEpoch: -1, memberId: '', topics: [{ name, partitions }] };
  await waitFor(
    `a commit of ${groupId}`,
    async () => ask(await coordinatorOf(cluster, groupId), OffsetCommit, 8, request),
    {
      until: ({ topics }) => only(topics).partitions.every(({ errorCode }) => errorCode === 0),
    },
  );
}
