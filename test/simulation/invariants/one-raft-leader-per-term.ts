import type { RaftCore } from '../../../packages/raft/src/internals.fixture.ts';
import type { Invariant } from '../simulator/watcher.ts';

/** A node that restarts and leads the same term again counts as a second leader. */
export const oneRaftLeaderPerTerm: Invariant = {
  name: 'a Raft term has one leader',
  watch() {
    const leaders = new Map<number, { id: number; raft: RaftCore }>();
    return {
      onRaft({ id }, raft) {
        if (raft.leadership === undefined) return;
        const first = leaders.get(raft.term) ?? { id, raft };
        leaders.set(raft.term, first);
        if (first.raft !== raft) return `node ${first.id} and then node ${id} led term ${raft.term}`;
      },
    };
  },
};
