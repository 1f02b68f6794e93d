import { DiskError } from '@lograft/host';
import { DescribeLogDirs, ErrorCode, type ResponseInput } from '@lograft/protocol';
import { screenDescribeLogDirs } from '../access/screens/cluster.ts';
import type { BrokerContext } from '../context.ts';
import { limitPartitions } from '../locate.ts';
import { defineHandler, type Handler } from '../server/handler.ts';

type Context = Pick<BrokerContext, 'host' | 'config' | 'partitions'>;
type PartitionResponse = ResponseInput<
  typeof DescribeLogDirs
>['results'][number]['topics'][number]['partitions'][number];

/** DescribeLogDirs gives the size of each of this broker's logs, and the room on the one disk that holds them. */
export function describeLogDirs(context: Context): Handler {
  return defineHandler(DescribeLogDirs, screenDescribeLogDirs, async (request) => {
    const { host, config } = context;
    limitPartitions(context, request.topics?.map(({ partitions }) => partitions) ?? []);
    const wanted =
      request.topics &&
      new Set(
        request.topics.flatMap(({ topic, partitions }) => partitions.map((index) => `${index} ${topic}`)),
      );
    const byTopic = new Map<string, PartitionResponse[]>();
    for (const { topic, index, sizeBytes, offsetLag } of context.partitions.localLogs()) {
      if (wanted?.has(`${index} ${topic}`) === false) continue;
      const partitions = byTopic.get(topic) ?? [];
      partitions.push({ partitionIndex: index, partitionSize: sizeBytes, offsetLag, isFutureKey: false });
      byTopic.set(topic, partitions);
    }
    const topics = Array.from(byTopic, ([name, partitions]) => ({ name, partitions }));
    const logDir = config.absoluteDirectory;
    try {
      const totalBytes = await host.disk.capacityBytes(config.directory);
      const usableBytes = await host.disk.freeBytes(config.directory);
      return { results: [{ errorCode: ErrorCode.NONE, logDir, topics, totalBytes, usableBytes }] };
    } catch (error) {
      if (!(error instanceof DiskError)) throw error;
      return { results: [{ errorCode: ErrorCode.KAFKA_STORAGE_ERROR, logDir, topics: [] }] };
    }
  });
}
