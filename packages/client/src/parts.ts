// For the console, which also asks brokers what no public call does.
export { Calls } from './admin/calls.ts';
export { comparePartitions } from './admin/order.ts';
export { accepted, ignoreClientError, isRetriable, refusalIn } from './client-error.ts';
export { Broker } from './cluster/broker.ts';
export { Cluster } from './cluster/cluster.ts';
export { Dialer } from './cluster/dialer.ts';
export { listOffsets } from './cluster/list-offsets.ts';
export { Answers, chunksOf, groupBy, partitionLabel, topicLabel } from './cluster/topic.ts';
export { clientSettings } from './options.ts';
