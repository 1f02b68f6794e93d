import { isReservedTopic } from '@lograft/metadata';
import { type Target, waitForAll } from '@lograft/partition';
import { DeleteRecords, errorFields, type Refusal, refusal } from '@lograft/protocol';
import { screenDeleteRecords } from '../access/screens/records.ts';
import { adminTimeoutMs } from '../admin-timeout.ts';
import type { BrokerContext } from '../context.ts';
import { limitPartitions, locate } from '../locate.ts';
import { defineHandler, type Handler } from '../server/handler.ts';

type Context = Pick<BrokerContext, 'host' | 'config' | 'cluster' | 'partitions'>;
type Begun = Target & { readonly ok: true };

/** DeleteRecords moves partitions' starts, and answers once no replica that could lead would serve the records again. */
export function deleteRecords(context: Context): Handler {
  return defineHandler(DeleteRecords, screenDeleteRecords, async (request, { caller }) => {
    limitPartitions(
      context,
      request.topics.map(({ partitions }) => partitions),
    );
    // Of a partition that is named twice the last offset counts, as in Kafka.
    const wanted = new Map<string, Map<number, number>>();
    for (const { name, partitions } of request.topics) {
      const offsets = wanted.get(name) ?? new Map<number, number>();
      for (const { partitionIndex, offset } of partitions)
        wanted.set(name, offsets.set(partitionIndex, offset));
    }
    const begun = await Promise.all(
      Array.from(wanted, async ([name, offsets]) => ({
        name,
        partitions: await Promise.all(
          Array.from(offsets, async ([partitionIndex, offset]) => ({
            partitionIndex,
            outcome: await begin(context, name, partitionIndex, offset),
          })),
        ),
      })),
    );
    const targets = begun.flatMap(({ partitions }) =>
      partitions.flatMap(({ outcome }) => (outcome.ok ? outcome : [])),
    );
    const failures = await waitForAll(targets, {
      clock: context.host.clock,
      timeoutMs: adminTimeoutMs(request.timeoutMs),
      caller,
    });
    let position = 0;
    const topics = begun.map(({ name, partitions }) => ({
      name,
      partitions: partitions.map(({ partitionIndex, outcome }) => {
        const result = (outcome.ok && failures[position++]) || outcome;
        return {
          partitionIndex,
          errorCode: errorFields(result).errorCode,
          lowWatermark: result.ok ? result.watermark.offset : -1,
        };
      }),
    }));
    return { topics };
  });
}

async function begin(
  context: Context,
  name: string,
  index: number,
  offset: number,
): Promise<Begun | Refusal> {
  const topic = context.cluster.image.topicNamed(name);
  if (topic?.partitions[index] !== undefined && isReservedTopic(name))
    return refusal('INVALID_TOPIC_EXCEPTION', "An internal topic's records cannot be deleted.");
  const located = await locate(context, topic, index);
  if (!located.ok) return located;
  const { partition } = located;
  if (partition.config.compact && !partition.config.deletes)
    return refusal('POLICY_VIOLATION', "The topic's cleanup.policy is compact alone.");
  const moved = await partition.deleteRecordsBefore(offset);
  return moved.ok ? { ...moved, watermark: partition.lowWatermark } : moved;
}
