import type { ErrorName, Refusal, RequestOf, TxnOffsetCommit } from '@lograft/protocol';
import type { Groups } from '../groups.ts';
import { NOT_COMMITTING } from '../runtime/log-writer.ts';
import type { Shard } from '../runtime/shard.ts';
import { commitOffsets, type PartitionOutcomes } from './offset-requests.ts';

/** The marker of the producer's last transaction may cross the first check, and a copy of it the second. */
const MAX_CHECKS = 3;

export interface TransactionalCommit {
  readonly request: RequestOf<typeof TxnOffsetCommit>;
  readonly version: number;
  readonly bumpsEpoch: boolean;
  /** Asks the transaction coordinator whether this partition of the offsets topic is in the transaction. */
  enlist(partition: { index: number; coordinatorEpoch: number }): Promise<Refusal | undefined>;
}

/** Stores offsets that take effect if the producer's transaction commits. An error name refuses them all. */
export async function commitInTransaction(
  shard: Shard<Groups>,
  index: number,
  commit: TransactionalCommit,
): Promise<PartitionOutcomes | ErrorName> {
  const { request, version, bumpsEpoch } = commit;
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
