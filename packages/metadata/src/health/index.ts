export * from './controller-apis.ts';
export { findProblems } from './problems.ts';
export { type ClusterSnapshot, takeSnapshot } from './snapshot.ts';
export { findStopBlockers } from './stop-blockers.ts';
