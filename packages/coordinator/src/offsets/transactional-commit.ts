import type { Image } from '@lograft/metadata';
import {
  ErrorCode,
  type ErrorName,
  type Refusal,
  type RequestOf,
  type TxnOffsetCommit,
} from '@lograft/protocol';
import type { Groups } from '../groups.ts';
import { NOT_COMMITTING } from '../runtime/log-writer.ts';
import { Shard } from '../runtime/shard.ts';
import type { Shards } from '../runtime/shards.ts';
import { commitOffsets, judgePartitions, type PartitionOutcomes } from './offset-requests.ts';

/** The marker of the producer's last transaction may cross the first check, and a copy of it the second. */
const MAX_CHECKS = 3;

export interface TransactionalCommit {
  readonly request: RequestOf<typeof TxnOffsetCommit>;
  readonly version: number;
  readonly bumpsEpoch: boolean;
  /** Asks the transaction coordinator whether this partition of the offsets topic is in the transaction. */
  enlist(partition: { index: number; coordinatorEpoch: number }): Promise<Refusal | undefined>;
}

/** Stores offsets that take effect if the producer's transaction commits. */
export async function commitInTransaction(
  shards: Shards<Groups>,
  image: Image,
  commit: TransactionalCommit,
): Promise<PartitionOutcomes> {
  const { groupId, topics } = commit.request;
  const judged = judgePartitions(image, topics, () => 'NONE');
  // With nothing to store, no transaction must begin.
  if (judged.every(({ partitions }) => partitions.every(({ errorCode }) => errorCode !== ErrorCode.NONE)))
    return judged;
  const outcome = groupId === '' ? 'INVALID_GROUP_ID' : await checkAndStore(shards, commit);
  return typeof outcome === 'string' ? judgePartitions(image, topics, () => outcome) : outcome;
}

async function checkAndStore(
  shards: Shards<Groups>,
  commit: TransactionalCommit,
): Promise<PartitionOutcomes | ErrorName> {
  const { request, version, bumpsEpoch } = commit;
  const shard = await shards.find(request.groupId);
  if (!(shard instanceof Shard)) return shard.error;
  const index = shards.indexFor(request.groupId);
  const producer = { producerId: request.producerId, producerEpoch: request.producerEpoch, bumpsEpoch };
  for (let count = 0; count < MAX_CHECKS; count++) {
    const guard = shard.guardWrite(producer);
    if (!guard.ok) return guard.error;
    const endWatch = shard.markers.watch(producer.producerId);
    const failure = await commit.enlist({ index, coordinatorEpoch: guard.coordinatorEpoch });
    const holds = endWatch();
    if (failure !== undefined) return failure.error;
    if (!holds) continue;
    // From the end of the watch to the decision there is no wait.
    if (!shard.canCommit) return NOT_COMMITTING.error;
    const outcome = await shard.request<PartitionOutcomes>((reply) => {
      const plain = { ...request, retentionTimeMs: -1 };
      reply(commitOffsets(shard.machine, plain, version, producer));
    });
    return 'ok' in outcome ? outcome.error : outcome;
  }
  return 'COORDINATOR_NOT_AVAILABLE';
}
