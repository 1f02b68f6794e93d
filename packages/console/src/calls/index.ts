import type { CallTable } from '../call.ts';
import type { CallName } from '../contract.ts';
import { clusterCalls } from './cluster.ts';
import { groupCalls } from './groups.ts';
import { resetCalls } from './offset-resets.ts';
import { recordCalls } from './records.ts';
import { topicChanges } from './topic-changes.ts';
import { topicCalls } from './topics.ts';
import { transactionCalls } from './transactions.ts';

/** Those that reach the cluster. The rest are about the session. */
export const CALLS: CallTable<Exclude<CallName, 'session' | 'signIn' | 'signOut'>> = {
  ...clusterCalls,
  ...topicCalls,
  ...topicChanges,
  ...recordCalls,
  ...groupCalls,
  ...resetCalls,
  ...transactionCalls,
};
