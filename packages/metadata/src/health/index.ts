export * from './controller-apis.ts';
export { isReadable, isWritableWith } from './ledger-margins.ts';
export { findProblems } from './problems.ts';
export {
  type ClusterSnapshot,
  snapshotLedgerPartition,
  snapshotPartition,
  takeSnapshot,
} from './snapshot.ts';
export { findStopBlockers } from './stop-blockers.ts';
export { judgeVoterChange, type VoterCandidate } from './voter-change.ts';
