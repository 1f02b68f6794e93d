import { OFFSETS_TOPIC } from '@lograft/coordinator';
import { isReservedTopic } from '@lograft/metadata';
import { appendMarker, waitForAll } from '@lograft/partition';
import type { ErrorName } from '@lograft/protocol';
import type { BrokerContext } from '../context.ts';
import { locate } from '../locate.ts';
import type { MarkerOrder } from './peer-apis.ts';

export type Appending = Pick<BrokerContext, 'host' | 'cluster' | 'partitions' | 'groups'>;

/** The replies to other markers wait behind this one's. A marker that is sent again does no harm. */
const COMMIT_WAIT_MS = 2000;
const NOBODY = { onClose: () => () => {} };

/** Appends a marker to a partition that this broker leads, and answers once it is committed. */
export async function commitMarker(
  context: Appending,
  { topic, index, leaderEpoch, marker }: MarkerOrder,
): Promise<ErrorName> {
  const { clock } = context.host;
  const located = await locate(context, context.cluster.image.topicNamed(topic), index, leaderEpoch);
  if (!located.ok) return located.error;
  if (topic === OFFSETS_TOPIC) {
    const error = (await context.groups.appendMarker(index, marker))?.error ?? 'NONE';
    return error === 'NOT_COORDINATOR' || error.startsWith('COORDINATOR_') ? 'NOT_LEADER_OR_FOLLOWER' : error;
  }
  if (isReservedTopic(topic)) return 'INVALID_TOPIC_EXCEPTION';
  const appended = await appendMarker(located.partition, marker, clock.wallMs());
  if (!appended.ok) return appended.error;
  const target = { watermark: located.partition.highWatermark, offset: appended.endOffset };
  const [failure] = await waitForAll([target], { clock, timeoutMs: COMMIT_WAIT_MS, caller: NOBODY });
  return failure?.error ?? 'NONE';
}
