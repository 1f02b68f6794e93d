export { compilePattern } from './consumer/pattern.ts';
export { GroupCoordinator, OFFSETS_TOPIC, type Requester } from './group-coordinator.ts';
export type { GroupSettings } from './group-settings.ts';
export { occasionalWarning } from './runtime/occasional-warning.ts';
export { partitionFor } from './runtime/shards.ts';
export {
  isEnding,
  type TopicPartition,
  type Transaction,
  TRANSACTION_STATES,
} from './transactions/transaction.ts';
export {
  checkTransactionalId,
  TransactionCoordinator,
  TRANSACTIONS_TOPIC,
} from './transactions/transaction-coordinator.ts';
export type { TransactionSettings } from './transactions/transaction-settings.ts';
export type { MarkerCourier } from './transactions/transactions.ts';
