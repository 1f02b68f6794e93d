import { ErrorCode, type RequestOf, type ResponseInput, WriteTxnMarkers } from '@lograft/protocol';
import type { TopicFilter } from '../../access/screen.ts';
import { refuseMarkers } from '../../access/screens/transactions.ts';
import type { BrokerContext } from '../../context.ts';
import { limitPartitions } from '../../locate.ts';
import { type Handler, privilegedHandler } from '../../server/handler.ts';
import { type Appending, commitMarker } from '../../transactions/append-marker.ts';

type Wanted = RequestOf<typeof WriteTxnMarkers>['markers'][number];
type Written = ResponseInput<typeof WriteTxnMarkers>['markers'][number];

const EPOCH_BUMPING_VERSION = 2;

/** WriteTxnMarkers lets an operator end a hanging transaction in one partition. Brokers use an API of their own. */
export function writeTxnMarkers(context: Appending & Pick<BrokerContext, 'config'>): Handler {
  return privilegedHandler(WriteTxnMarkers, refuseMarkers, async ({ markers }, _, isVisible) => {
    limitPartitions(
      context,
      markers.flatMap(({ topics }) =>
        topics.length === 0 ? [[]] : topics.map((topic) => topic.partitionIndexes),
      ),
    );
    return { markers: await Promise.all(markers.map((wanted) => write(context, wanted, isVisible))) };
  });
}

async function write(context: Appending, wanted: Wanted, isVisible: TopicFilter): Promise<Written> {
  const { producerId, producerEpoch, coordinatorEpoch, transactionResult: isCommit } = wanted;
  const bumpsEpoch = wanted.transactionVersion >= EPOCH_BUMPING_VERSION;
  const marker = { producerId, producerEpoch, coordinatorEpoch, isCommit, bumpsEpoch };
  const writeTo = async (
    topic: string,
    index: number,
  ): Promise<{ partitionIndex: number; errorCode: number }> => {
    if (!isVisible(topic)) return { partitionIndex: index, errorCode: ErrorCode.INVALID_TOPIC_EXCEPTION };
    const error =
      producerId < 0n || producerEpoch < 0
        ? 'INVALID_REQUEST'
        : await commitMarker(context, { topic, index, leaderEpoch: -1, marker });
    return { partitionIndex: index, errorCode: ErrorCode[error] };
  };
  const topics = wanted.topics.map(async ({ name, partitionIndexes }) => ({
    name,
    partitions: await Promise.all([...new Set(partitionIndexes)].map((index) => writeTo(name, index))),
  }));
  return { producerId, topics: await Promise.all(topics) };
}
