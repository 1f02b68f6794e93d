import {
  type Api,
  ConsumerGroupDescribe,
  CreatePartitions,
  CreateTopics,
  DeleteTopics,
  DescribeConfigs,
  DescribeGroupHistory,
  DescribeGroups,
  DescribeHealth,
  DescribeLedgers,
  DescribeTopicPartitions,
  DescribeTransactions,
  Fetch,
  FindCoordinator,
  IncrementalAlterConfigs,
  ListGroups,
  ListOffsets,
  ListTransactions,
  Metadata,
  OffsetCommit,
  OffsetFetch,
  Produce,
} from '@lograft/protocol';
import type { BrokerContext } from '../context.ts';
import type { Handler } from '../server/handler.ts';
import { describeBacklogs, describeLoad, describeSegments } from './local-figures.ts';
import { surveyCluster, surveyPartitions, surveyTopics } from './surveys.ts';

/** Those of the clients' APIs that the console uses. No user and no ACL can be changed through it. */
const RELAYED: ReadonlySet<Api> = new Set([
  ConsumerGroupDescribe,
  CreatePartitions,
  CreateTopics,
  DeleteTopics,
  DescribeConfigs,
  DescribeGroupHistory,
  DescribeGroups,
  DescribeHealth,
  DescribeLedgers,
  DescribeTopicPartitions,
  DescribeTransactions,
  Fetch,
  FindCoordinator,
  IncrementalAlterConfigs,
  ListGroups,
  ListOffsets,
  ListTransactions,
  Metadata,
  OffsetCommit,
  OffsetFetch,
  Produce,
]);

/** All that is served inside a `Relay`. */
export function consoleHandlers(context: BrokerContext, handlers: readonly Handler[]): Handler[] {
  const own = [
    surveyCluster,
    surveyTopics,
    surveyPartitions,
    describeLoad,
    describeSegments,
    describeBacklogs,
  ];
  return [...handlers.filter(({ api }) => RELAYED.has(api)), ...own.map((create) => create(context))];
}
