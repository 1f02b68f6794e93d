import type { RaftCore, Entry } from '../../../packages/raft/src/internals.fixture.ts';
import type { Invariant } from '../simulator/watcher.ts';

export const committedMetadataNeverChanges: Invariant = {
  name: 'committed metadata never changes',
  watch() {
    const committed = new Map<number, Entry>();
    const checkedIndexes = new Map<RaftCore, number>();
    return {
      onRaft({ id }, raft) {
        const { log } = raft;
        for (let index = (checkedIndexes.get(raft) ?? 0) + 1; index <= log.commitIndex; index++) {
          const [entry] = log.read(index, 1);
          if (entry === undefined) continue;
          const first = committed.get(index) ?? entry;
          committed.set(index, first);
          if (first.term !== entry.term || commandOf(first) !== commandOf(entry)) {
            return `node ${id} committed an entry of term ${entry.term} at ${index}, over one of term ${first.term}`;
          }
        }
        checkedIndexes.set(raft, log.commitIndex);
      },
    };
  },
};

function commandOf({ command }: Entry): string | undefined {
  return command?.toString('latin1');
}
