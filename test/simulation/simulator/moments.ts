// The instants at which a fault does most harm. They are brief, so a fault at a random time would seldom meet one.
import { TRANSACTIONS_TOPIC } from '@lograft/coordinator';
import type { ClusterNode } from '../cluster-node.ts';
import type { Cluster } from '../cluster.ts';
import type { LEDGER_MOMENTS } from './ledgers/ledger-moments.ts';
import type { Watcher } from './watcher.ts';

/** These come only where there is a topic that is cleaned. */
export const CLEANUP_MOMENTS = ['a new log start', 'a deletion of records', 'a compaction'] as const;

/** These come only where there are transactions. The coordinator plays the one part. */
export const TRANSACTION_MOMENTS = ['a change of a transaction', 'markers held up'] as const;

/** These come only where partitions are reassigned. */
export const MOVE_MOMENTS = ['a new replica', 'a dropped replica', 'the end of a move'] as const;

export const MOMENTS = [
  'a Raft election',
  'a new Raft leader',
  'uncommitted metadata',
  'a change of voters',
  'a new partition leader',
  'a proposal to grow the ISR',
  'a proposal to shrink the ISR',
  'an ISR under its minimum',
  'an election from outside the ISR',
  'uncommitted records',
  'a commit',
  'the start of a truncation',
  'the end of a truncation',
  'a reopened log',
] as const;

export type Moment = (
  | typeof MOMENTS
  | typeof CLEANUP_MOMENTS
  | typeof LEDGER_MOMENTS
  | typeof MOVE_MOMENTS
  | typeof TRANSACTION_MOMENTS
)[number];

/** `onMoment` gets the nodes that play a part, the chief one first. */
export function watchForMoments(
  cluster: Cluster,
  minInsyncReplicas: number,
  onMoment: (moment: Moment, nodes: ClusterNode[]) => void,
): Watcher {
  const nodesOf = (ids: readonly number[]) => [...new Set(ids)].map((id) => cluster.node(id));
  let newestTerm = 0;
  let newestLedTerm = 0;
  return {
    onRaft(node, { term, leadership, log }) {
      if (term > newestTerm) onMoment('a Raft election', [node]);
      newestTerm = Math.max(newestTerm, term);
      if (leadership === undefined) return;
      if (term > newestLedTerm) onMoment('a new Raft leader', [node]);
      else if (!log.areVotersCommitted) onMoment('a change of voters', [node]);
      else if (log.lastIndex > log.commitIndex) onMoment('uncommitted metadata', [node]);
      newestLedTerm = Math.max(newestLedTerm, term);
    },
    onState({ state: { replicas, isr, eligible, leader, reassignment }, isLedger }, before) {
      if (isLedger) {
        if (leader >= 0 && leader !== before.leader) onMoment('a new partition leader', nodesOf([leader]));
        return;
      }
      const added = replicas.filter((id) => !before.replicas.includes(id));
      const dropped = before.replicas.filter((id) => !replicas.includes(id));
      if (added.length > 0) onMoment('a new replica', nodesOf([...added, ...isr]));
      if (dropped.length > 0) onMoment('a dropped replica', nodesOf([...dropped, ...isr]));
      if (leader >= 0 && before.reassignment && !reassignment)
        onMoment('the end of a move', nodesOf([leader, ...isr]));
      if (leader >= 0 && !before.isr.includes(leader))
        onMoment('an election from outside the ISR', nodesOf([leader]));
      if (isr.length > 0 && isr.length < minInsyncReplicas)
        onMoment('an ISR under its minimum', nodesOf([...isr, ...eligible]));
    },
    onRole(node, replica) {
      const { leader, state } = replica;
      const role = replica['role'];
      const joiners = leader?.proposal?.joiners.map(({ brokerId }) => brokerId);
      if (joiners?.length === 0) onMoment('a proposal to shrink the ISR', [node]);
      else if (joiners !== undefined) onMoment('a proposal to grow the ISR', nodesOf([node.id, ...joiners]));
      else if (leader?.['isr']['tickCount'] === 0)
        onMoment('a new partition leader', nodesOf([node.id, ...state.isr]));
      else if (role !== undefined && 'truncation' in role && role.truncation !== undefined)
        onMoment('the start of a truncation', [node]);
    },
    onCopy({ partition, node, endOffset, highWatermark }) {
      if (partition.state.leader === node.id && endOffset > highWatermark)
        onMoment('uncommitted records', [node]);
    },
    onNewStart: ({ node }) => onMoment('a new log start', [node]),
    onGaps: ({ node }) => onMoment('a compaction', [node]),
    onDeletion({ state }) {
      if (state.leader >= 0) onMoment('a deletion of records', nodesOf([state.leader, ...state.isr]));
    },
    onCommit({ topic, state }) {
      if (state.leader >= 0 && topic === TRANSACTIONS_TOPIC)
        onMoment('a change of a transaction', nodesOf([state.leader]));
      if (state.leader >= 0) onMoment('a commit', nodesOf([state.leader, ...state.isr]));
    },
    onMarkersHeld() {
      const { leader = -1 } = cluster.image?.topicNamed(TRANSACTIONS_TOPIC)?.partitions[0] ?? {};
      if (leader >= 0) onMoment('markers held up', nodesOf([leader]));
    },
    onRecovery({ node, run }, before) {
      onMoment(run === before.run ? 'the end of a truncation' : 'a reopened log', [node]);
    },
  };
}
