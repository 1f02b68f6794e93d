// What tests outside this package look into.
export { GROUP_RECORD_TYPES } from './groups.ts';
export { TRANSACTION_RECORD_TYPES } from './transactions/transaction.ts';
