// What a run got done, and how often it took the paths that a healthy cluster never takes.
import type { RaftCore } from '../../../packages/raft/src/internals.fixture.ts';
import { GROUP_PATHS, watchGroupPaths } from './group-paths.ts';
import { LEDGER_PATHS, watchLedgerPaths } from './ledgers/ledger-paths.ts';
import { MOVE_PATHS, watchMovePaths } from './move-paths.ts';
import { isUncleanElection, type Observer } from './observer.ts';
import { TRANSACTION_PATHS, watchTransactionPaths } from './transaction-paths.ts';

const LOGGED_PATHS = {
  truncation: /^(?:Dropping|Losing committed records: dropping) offsets/,
  'torn log cut': /^Cutting the log where/,
  'torn Raft log cut': /^Cut a torn write/,
  'damaged log repaired': /^Cutting the damaged log/,
  'damaged Raft log replaced': /will fetch the cluster's metadata again/,
  'index rebuilt': /^Rebuilding an index/,
  'segments expired': /^Retention has deleted/,
  "follower restarted at its leader's start": /^Starting \S+ anew/,
  'log compacted': /^Compacted (?!entry logs)/,
  'transaction timed out': /^Aborting the transaction of/,
  'change of voters': /^The voters changed/,
  'journal replayed': /^Replayed the bookie's journal/,
  'entry logs compacted': /^Compacted entry logs/,
  'bookie read-only': /^This bookie is read-only/,
  'damaged entry found': /^An entry is damaged on this bookie/,
};
const OBSERVED_PATHS = [
  'snapshot install',
  'election from the eligible replicas',
  'election after all crashed',
  'unclean election',
  'DeleteRecords acknowledged',
  'log start inside a batch',
  'records compacted away',
  'last tombstone of a key removed',
  ...MOVE_PATHS,
  ...GROUP_PATHS,
  ...TRANSACTION_PATHS,
  ...LEDGER_PATHS,
] as const;

export const RARE_PATHS = [...Object.keys(LOGGED_PATHS), ...OBSERVED_PATHS];

export class Figures {
  /** Those sent with acks=all. */
  acknowledgedBatches = 0;
  leaderChanges = 0;
  private readonly observed: (typeof OBSERVED_PATHS)[number][] = [];

  constructor(private readonly observer: Observer) {
    const snapshotIndexes = new Map<RaftCore, number>();
    observer.add(
      'group figures',
      watchGroupPaths((path) => void this.observed.push(path)),
    );
    observer.add(
      'ledger figures',
      watchLedgerPaths((path) => void this.observed.push(path)),
    );
    observer.add(
      'transaction figures',
      watchTransactionPaths(observer, (path) => void this.observed.push(path)),
    );
    observer.add(
      'move figures',
      watchMovePaths(observer, (path) => void this.observed.push(path)),
    );
    observer.add('figures', {
      onAcknowledgement: ({ partition: name, offset = -1, mayBeLost }) => {
        const partition = observer.partitions.findLast((each) => each.name === name);
        if (!mayBeLost && partition?.committed[offset]?.opensBatch) this.acknowledgedBatches++;
      },
      onRaft: (_node, raft) => {
        const { lastIndex } = raft.log.snapshot;
        // After a snapshot of its own, a log keeps the entries since the one before.
        const isInstalled =
          lastIndex > (snapshotIndexes.get(raft) ?? Infinity) && raft.log['base'].index === lastIndex;
        if (isInstalled) this.observed.push('snapshot install');
        snapshotIndexes.set(raft, lastIndex);
      },
      onDeletion: () => void this.observed.push('DeleteRecords acknowledged'),
      onNewStart: ({ partition, startOffset }) => {
        if (partition.committed[startOffset]?.opensBatch === false)
          this.observed.push('log start inside a batch');
      },
      onGaps: ({ partition: { committed, newest } }, offsets) => {
        this.observed.push('records compacted away');
        if (offsets.some((offset) => newest.get(committed[offset]?.key ?? '') === offset))
          this.observed.push('last tombstone of a key removed');
      },
      onState: ({ state, isLedger }, before) => {
        if (state.leader < 0 || state.leader === before.leader) return;
        this.leaderChanges++;
        if (isLedger) return;
        if (before.eligible.includes(state.leader)) this.observed.push('election from the eligible replicas');
        if (!isUncleanElection(before, state)) return;
        const isRecovery = before.eligible.length === 0 && before.lastKnownEligible.includes(state.leader);
        this.observed.push(isRecovery ? 'election after all crashed' : 'unclean election');
      },
    });
  }

  get rarePaths(): Record<string, number> {
    const { cluster } = this.observer;
    return Object.fromEntries([
      ...Object.entries(LOGGED_PATHS).map(([path, pattern]) => [path, cluster.logged(pattern).length]),
      ...OBSERVED_PATHS.map((path) => [path, this.observed.filter((each) => each === path).length]),
    ]);
  }
}
