import { type RaftCore, type Log, keyOf } from '../../../packages/raft/src/internals.fixture.ts';
import type { Invariant } from '../simulator/watcher.ts';

/** Asks at each commit who could win an election, were the power to fail everywhere at that moment. */
export const electableVotersAreComplete: Invariant = {
  name: 'no voter that lacks committed metadata could be elected',
  watch() {
    /** By voter and directory. A dead node's log stays as it was. */
    const logs = new Map<string, Log>();
    let commitIndex = 0;
    return {
      onRaft(_node, raft: RaftCore) {
        logs.set(keyOf(raft['settings'].self), raft.log);
        if (raft.leadership === undefined || raft.log.commitIndex <= commitIndex) return;
        commitIndex = raft.log.commitIndex;
        const { voters } = raft.log;
        const known = voters.flatMap((voter) => logs.get(keyOf(voter)) ?? []);
        for (const voter of voters) {
          const log = logs.get(keyOf(voter));
          if (log === undefined || log.commitIndex >= commitIndex) continue;
          if (log.termAt(commitIndex) === raft.log.termAt(commitIndex)) continue;
          const votes = known.filter((other) => other === log || wouldVoteFor(log, other)).length;
          if (2 * votes > voters.length)
            return `node ${voter.nodeId} lacks entry ${commitIndex}, and could get ${votes} votes`;
        }
      },
    };
  },
};

function wouldVoteFor(candidate: Log, voter: Log): boolean {
  const durableTerm = voter.termAt(voter.durableIndex) ?? Infinity;
  return (candidate.lastTerm - durableTerm || candidate.lastIndex - voter.durableIndex) >= 0;
}
