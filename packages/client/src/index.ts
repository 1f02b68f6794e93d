// The classes that take a host, as the simulator needs them. `node/index.ts` binds them to this machine.
export { aclCreations } from './admin/acls.ts';
export { Admin } from './admin/admin.ts';
export {
  checkInactive,
  chosenPartitions,
  planReset,
  type ResetTarget,
  type TopicChoice,
} from './admin/offset-reset.ts';
export { causeText } from './admin/rebalance-causes.ts';
export { AbortedTransactions } from './consumer/aborted-transactions.ts';
export { Consumer } from './consumer/consumer.ts';
export type { ClientHost } from './options.ts';
export { murmur2 } from './producer/partitioner.ts';
export { Producer } from './producer/producer.ts';
export * from './public.ts';
