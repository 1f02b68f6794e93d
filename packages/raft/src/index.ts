export { NotLeaderError, type QuorumStatus, type RaftOptions } from './contract.ts';
export { RaftNode } from './raft-node.ts';
