// Observes transactions by raw requests, so that it works on Apache Kafka too.
import { errorName, ListOffsets, OffsetQuery } from '@lograft/protocol';
import { anyBroker, describeTopic, only } from './admin.ts';
import type { Cluster } from './cluster.ts';
import { ask } from './raw-connection.ts';
import { waitFor } from './wait.ts';

interface Ends {
  readonly lastStableOffset: number;
  readonly highWatermark: number;
}

/** Waits until the ends of the topic's only partition fit. Markers are written after a commit is answered. */
export function waitForEnds(
  cluster: Cluster,
  topic: string,
  fit: Ends | ((ends: Ends) => boolean),
): Promise<Ends> {
  const until = (ends: Ends): boolean =>
    typeof fit === 'function'
      ? fit(ends)
      : ends.lastStableOffset === fit.lastStableOffset && ends.highWatermark === fit.highWatermark;
  return waitFor(`the ends of ${topic}`, () => endsOf(cluster, topic), { until });
}

async function endsOf(cluster: Cluster, name: string): Promise<Ends> {
  const { leaderId } = only((await describeTopic(anyBroker(cluster), name)).partitions);
  const latest = async (isolationLevel: number): Promise<number> => {
    const topics = [{ name, partitions: [{ partitionIndex: 0, timestamp: OffsetQuery.LATEST }] }];
    const reply = await ask(cluster.node(leaderId), ListOffsets, 7, {
      replicaId: -1,
      isolationLevel,
      topics,
    });
    const { errorCode, offset } = only(only(reply.topics).partitions);
    if (errorCode !== 0) throw new Error(errorName(errorCode));
    return offset;
  };
  // In this order, a gap between the two is an open transaction, and never a write between the requests.
  return { highWatermark: await latest(0), lastStableOffset: await latest(1) };
}
