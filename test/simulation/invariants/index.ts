import { acknowledgedCommitsSurvive } from './acknowledged-commits-survive.ts';
import { acknowledgedRecordsSurvive } from './acknowledged-records-survive.ts';
import { bookiesKeepTheirWord } from './bookies-keep-their-word.ts';
import { candidatesAreComplete } from './candidates-are-complete.ts';
import { chainsAreContiguous } from './chains-are-contiguous.ts';
import { committedMetadataNeverChanges } from './committed-metadata-never-changes.ts';
import { confirmedEntriesHaveAQuorum } from './confirmed-entries-have-a-quorum.ts';
import { consumersSeeOnlyCommitted } from './consumers-see-only-committed.ts';
import { deletedKeysStayDeleted } from './deleted-keys-stay-deleted.ts';
import { deletedRecordsNeverReturn } from './deleted-records-never-return.ts';
import { deposedCoordinatorsWriteNoMarker } from './deposed-coordinators-write-no-marker.ts';
import { electableVotersAreComplete } from './electable-voters-are-complete.ts';
import { enoughReplicasAreRemembered } from './enough-replicas-are-remembered.ts';
import { fencesAreNeverForgotten } from './fences-are-never-forgotten.ts';
import { groupsCatchUp } from './groups-catch-up.ts';
import { groupsSkipNoRecord } from './groups-skip-no-record.ts';
import { historyIsSound } from './history-is-sound.ts';
import { imagesAgree } from './images-agree.ts';
import { latestOffsetNeverGoesBack } from './latest-offset-never-goes-back.ts';
import { ledgersHeal } from './ledgers-heal.ts';
import { logsRecoverWhatTheyHeld } from './logs-recover-what-they-held.ts';
import { lossIsReported } from './loss-is-reported.ts';
import { movedLogsAreDeleted } from './moved-logs-are-deleted.ts';
import { movesGrowFirst } from './moves-grow-first.ts';
import { newestValuesSurvive } from './newest-values-survive.ts';
import { noDuplicatesOrReordering } from './no-duplicates-or-reordering.ts';
import { noTransactionHangs } from './no-transaction-hangs.ts';
import { nodesFailOnlyForTheirDisks } from './nodes-fail-only-for-their-disks.ts';
import { nothingIsDeletedEarly } from './nothing-is-deleted-early.ts';
import { nothingLiveIsCollected } from './nothing-live-is-collected.ts';
import { oneOutputPerInput } from './one-output-per-input.ts';
import { oneOwnerPerGeneration } from './one-owner-per-generation.ts';
import { oneRaftLeaderPerTerm } from './one-raft-leader-per-term.ts';
import { onlyCommittedTransactionsAreRead } from './only-committed-transactions-are-read.ts';
import { progressAfterHealing } from './progress-after-healing.ts';
import { recoveryShutsTheWriterOut } from './recovery-shuts-the-writer-out.ts';
import { replicasAgree } from './replicas-agree.ts';
import { replicasConverge } from './replicas-converge.ts';
import { returningReplicasStartEmpty } from './returning-replicas-start-empty.ts';
import { sealsCoverWhatWasConfirmed } from './seals-cover-what-was-confirmed.ts';
import { replicasKnowOpenTransactions } from './replicas-know-open-transactions.ts';
import { transactionsAreAtomic } from './transactions-are-atomic.ts';
import { transactionsReadInNoCircle } from './transactions-read-in-no-circle.ts';
import { zombiesCannotCommit } from './zombies-cannot-commit.ts';

export const ledgerInvariants = [
  confirmedEntriesHaveAQuorum,
  sealsCoverWhatWasConfirmed,
  recoveryShutsTheWriterOut,
  chainsAreContiguous,
  fencesAreNeverForgotten,
  bookiesKeepTheirWord,
  nothingLiveIsCollected,
  ledgersHeal,
];

export const invariants = [
  oneRaftLeaderPerTerm,
  committedMetadataNeverChanges,
  electableVotersAreComplete,
  imagesAgree,
  ...ledgerInvariants,
  acknowledgedRecordsSurvive,
  candidatesAreComplete,
  enoughReplicasAreRemembered,
  movesGrowFirst,
  returningReplicasStartEmpty,
  movedLogsAreDeleted,
  replicasAgree,
  logsRecoverWhatTheyHeld,
  nothingIsDeletedEarly,
  deletedRecordsNeverReturn,
  newestValuesSurvive,
  deletedKeysStayDeleted,
  consumersSeeOnlyCommitted,
  latestOffsetNeverGoesBack,
  noDuplicatesOrReordering,
  nodesFailOnlyForTheirDisks,
  progressAfterHealing,
  replicasConverge,
  lossIsReported,
  replicasKnowOpenTransactions,
  onlyCommittedTransactionsAreRead,
  deposedCoordinatorsWriteNoMarker,
  transactionsAreAtomic,
  transactionsReadInNoCircle,
  oneOutputPerInput,
  noTransactionHangs,
  historyIsSound,
  acknowledgedCommitsSurvive,
  zombiesCannotCommit,
  oneOwnerPerGeneration,
  groupsSkipNoRecord,
  groupsCatchUp,
];
