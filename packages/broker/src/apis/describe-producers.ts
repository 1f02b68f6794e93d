import { checkTopicName } from '@lograft/metadata';
import { DescribeProducers, errorFields, refusal } from '@lograft/protocol';
import { screenDescribeProducers } from '../access/screens/records.ts';
import type { BrokerContext } from '../context.ts';
import { limitPartitions, locate } from '../locate.ts';
import { defineHandler, type Handler } from '../server/handler.ts';

const NAMED_TWICE = refusal('INVALID_REQUEST', 'The request names this partition twice.');

/** DescribeProducers lists the producers that a partition's leader remembers, and their open transactions. */
export function describeProducers(
  context: Pick<BrokerContext, 'config' | 'cluster' | 'partitions'>,
): Handler {
  return defineHandler(DescribeProducers, screenDescribeProducers, async (request) => {
    limitPartitions(
      context,
      request.topics.map(({ partitionIndexes }) => partitionIndexes),
    );
    // Each partition once, or a small request could ask for a reply of any size.
    const seen = new Set<string>();
    const topics = [];
    for (const { name, partitionIndexes } of request.topics) {
      const topic = context.cluster.image.topicNamed(name);
      const badName = checkTopicName(name);
      const partitions = [];
      for (const partitionIndex of partitionIndexes) {
        const key = `${partitionIndex} ${name}`;
        const located =
          badName ?? (seen.has(key) ? NAMED_TWICE : await locate(context, topic, partitionIndex));
        if (located.ok) seen.add(key);
        const activeProducers = located.ok ? located.partition.producers() : [];
        partitions.push({ partitionIndex, ...errorFields(located), activeProducers });
      }
      topics.push({ name, partitions });
    }
    return { topics };
  });
}
