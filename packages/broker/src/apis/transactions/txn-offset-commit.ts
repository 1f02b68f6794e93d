import { OFFSETS_TOPIC } from '@lograft/coordinator';
import { ErrorCode, TxnOffsetCommit } from '@lograft/protocol';
import { screenTxnOffsetCommit } from '../../access/screens/offsets.ts';
import type { BrokerContext } from '../../context.ts';
import { limitPartitions } from '../../locate.ts';
import { defineHandler, type Handler } from '../../server/handler.ts';

const FIRST_LOADING_VERSION = 2;
const FIRST_ABORTABLE_VERSION = 4;
const FIRST_ADDING_VERSION = 5;

/** TxnOffsetCommit stores a group's offsets, to take effect if the producer's transaction commits. */
export function txnOffsetCommit(
  context: Pick<BrokerContext, 'config' | 'groups' | 'transactionPeers'>,
): Handler {
  return defineHandler(TxnOffsetCommit, screenTxnOffsetCommit, async (request, { version }) => {
    limitPartitions(
      context,
      request.topics.map(({ partitions }) => partitions),
    );
    const { transactionalId, producerId, producerEpoch } = request;
    const dialect = {
      mayAdd: version >= FIRST_ADDING_VERSION,
      knowsAbortable: version >= FIRST_ABORTABLE_VERSION,
      retryError: 'COORDINATOR_LOAD_IN_PROGRESS' as const,
    };
    const topics = await context.groups.commitInTransaction({
      request,
      version,
      bumpsEpoch: dialect.mayAdd,
      enlist: (partition) =>
        context.transactionPeers.ask(
          { transactionalId, producerId, producerEpoch, topic: OFFSETS_TOPIC, ...partition },
          dialect,
        ),
    });
    if (version >= FIRST_LOADING_VERSION) return { topics };
    // The oldest producers take this error for a fatal one.
    const soften = (errorCode: number): number =>
      errorCode === ErrorCode.COORDINATOR_LOAD_IN_PROGRESS ? ErrorCode.COORDINATOR_NOT_AVAILABLE : errorCode;
    return {
      topics: topics.map(({ name, partitions }) => ({
        name,
        partitions: partitions.map((each) => ({ ...each, errorCode: soften(each.errorCode) })),
      })),
    };
  });
}
