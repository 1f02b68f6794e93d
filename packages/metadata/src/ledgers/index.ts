export * from './controller-apis.ts';
export type { Chain, LedgerImage } from './ledger-image.ts';
export { chooseEnsemble, chooseSpare, isWritable, type Placing } from './placement.ts';
export { countByWriteSet, expectedBookieCount, faultInQuorums, resolveQuorums, writeSet } from './quorums.ts';
export {
  type BookieRegistration,
  type BookieState,
  type Fragment,
  isSameMember,
  type LedgerState,
  type LedgerSummary,
  type Member,
  memberOf,
  type Quorums,
  withFragment,
} from './records.ts';
export {
  checkLedgerTopic,
  checkMode,
  faultInDefaultQuorums,
  isLedgerAtCreation,
  quorumsOfTopic,
} from './topic-rules.ts';
