// What only the broker that holds a log can say of it.
import {
  DescribeBacklogs,
  DescribeLoad,
  DescribeSegments,
  ErrorCode,
  errorFields,
  refusal,
  ZERO_UUID,
} from '@lograft/protocol';
import {
  screenDescribeBacklogs,
  screenDescribeLoad,
  screenDescribeSegments,
} from '../access/screens/console.ts';
import type { BrokerContext } from '../context.ts';
import { type Backlog, measureBacklogs } from '../lag/measure-backlogs.ts';
import { UNKNOWN_TOPIC } from '../locate.ts';
import { defineHandler, type Handler } from '../server/handler.ts';

type Context = Pick<BrokerContext, 'host' | 'cluster' | 'partitions' | 'traffic'>;

const NO_COPY = refusal('REPLICA_NOT_AVAILABLE', 'This broker has no copy of the partition.');

export function describeLoad({ host, partitions, traffic: { total } }: Context): Handler {
  return defineHandler(DescribeLoad, screenDescribeLoad, () => ({
    errorCode: ErrorCode.NONE,
    logBytes: partitions.localLogs().reduce((sum, { sizeBytes }) => sum + sizeBytes, 0),
    traffic: {
      atMs: Math.round(host.clock.wallMs()),
      recordsIn: total.producedRecords,
      bytesIn: total.producedBytes,
      bytesOut: total.fetchedBytes,
    },
  }));
}

export function describeSegments({ cluster, partitions }: Context): Handler {
  return defineHandler(
    DescribeSegments,
    screenDescribeSegments,
    ({ topic: name, partition, skip, limit }) => {
      const topic = cluster.image.topicNamed(name);
      if (topic?.partitions[partition] === undefined) return errorFields(UNKNOWN_TOPIC);
      const all = partitions.localSegments(topic.id, partition);
      if (all === undefined) return errorFields(NO_COPY);
      return {
        errorCode: ErrorCode.NONE,
        total: all.length,
        segments: all.toReversed().slice(skip, skip + limit),
      };
    },
  );
}

export function describeBacklogs(context: Context): Handler {
  const { host, cluster } = context;
  const ageOf = ({ firstUnread }: Backlog): number => {
    if (firstUnread === null) return -1;
    if (firstUnread.offset < 0) return 0;
    // A record without a time has no age.
    return firstUnread.timestamp < 0
      ? -1
      : Math.max(0, Math.round(host.clock.wallMs() - firstUnread.timestamp));
  };
  return defineHandler(DescribeBacklogs, screenDescribeBacklogs, async (request, _call, isVisible) => {
    const positions = request.positions.map(({ topic, partition, offset }) => ({
      topicId: (isVisible(topic) ? cluster.image.topicNamed(topic)?.id : undefined) ?? ZERO_UUID,
      index: partition,
      committedOffset: offset,
      knownOffset: -1,
      knownTimestamp: -1,
    }));
    const backlogs = await measureBacklogs(context, positions);
    return { backlogs: backlogs.map((each) => ({ highWatermark: each.highWatermark, ageMs: ageOf(each) })) };
  });
}
