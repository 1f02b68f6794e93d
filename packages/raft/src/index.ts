export {
  NotLeaderError,
  type QuorumStatus,
  type RaftOptions,
  type ReplicaStatus,
  type StateMachine,
} from './contract.ts';
export { RaftNode } from './raft-node.ts';
