// Rules of the product, each with the edit that breaks it. The simulator must notice every one.
import { type Break, breaking, edit, needing } from './break.ts';
import { ledgerBreaks } from './ledger-breaks.ts';

const replication = [
  breaking(
    'a new follower cuts its log at its high watermark',
    edit(
      'replication/follower',
      '    fetcher.add(this);',
      `if (copy.highWatermark < copy.log.endOffset)
         this.truncate({ divergingEpoch: copy.log.lastEpoch, divergingEndOffset: copy.highWatermark });
       fetcher.add(this);`,
    ),
  ),
  breaking(
    "a follower cuts once, to the leader's end of an epoch that it may not share",
    edit(
      'replication/follower',
      'Math.min(divergingEndOffset, copy.log.endOfEpoch(divergingEpoch).endOffset)',
      'divergingEndOffset',
    ),
    edit('partition/partition', 'end.epoch < lastFetchedEpoch || ', ''),
  ),
  breaking(
    "a diverged follower's fetch counts as progress",
    edit(
      'replication/fetch-session',
      'if (place.isDiverged) return this.markDue(place);',
      `leader.onFollowerFetch(this.follower.brokerId, this.follower.brokerEpoch, fetchOffset);
       if (place.isDiverged) return this.markDue(place);`,
    ),
  ),
  breaking(
    'the high watermark does not wait for a proposed member of the ISR',
    edit('replication/isr-tracker', 'this.pending?.isr.includes(id) === true || ', ''),
  ),
  breaking(
    'the high watermark moves while the ISR is under its minimum',
    edit('replication/isr-tracker', 'if (this.isUnderMinimum) return -1;', ''),
  ),
  breaking(
    'the controller admits a follower to the ISR whatever its broker epoch',
    edit('controller/partition-decisions', ' && brokerEpoch === image.brokers.get(id)?.epoch', ''),
  ),
  breaking(
    'a new leader gives the latest offset before it knows it',
    edit('partition/find-offset', 'limitOffset < epochStartOffset', 'false'),
  ),
  breaking(
    "a deposed leader's waiting produces are completed by offset",
    edit(
      'replication/leader',
      'this.highWatermark.close(NOT_LEADER);',
      'this.copy.waits = this.highWatermark;',
    ),
    edit(
      'replication/follower',
      'if (answer.records.length === 0) return;',
      'this.copy.waits?.advanceTo(this.copy.highWatermark); if (answer.records.length === 0) return;',
    ),
  ),
  breaking(
    'consumers read past the high watermark',
    edit('replication/leader', 'this.readBelow(this.highWatermark.offset,', 'this.readBelow(this.endOffset,'),
  ),
  breaking(
    'a broker that crashed stays eligible to lead',
    edit('controller/broker-decisions', 'isClean ? undefined : registration.id', 'undefined'),
  ),
  breaking(
    'after all replicas crashed, any of them is elected, not the longest',
    edit(
      'controller/election',
      'logs.sort((a, b) => b.lastEpoch - a.lastEpoch || b.endOffset - a.endOffset);',
      '',
    ),
    edit('controller/election', '= longer ?? best;', '= best;'),
  ),
  breaking(
    'an election after all replicas crashed forgets the ones that did not win',
    edit('controller/election', 'without(lastKnownEligible, [id])', '[]'),
  ),
];

const moves = [
  breaking(
    'a move drops the old replicas before the new ones are in the ISR',
    edit('controller/reassignment', 'if (!awaited.every((id) => isr.includes(id))) return state;', ''),
  ),
  breaking(
    'a move ends though the replicas that stay are too few to commit',
    edit('controller/reassignment', ' || isr.length < minInsyncReplicas(target.length)', ''),
  ),
  breaking(
    'a replica that a move brings joins the ISR before it has synced',
    edit('replication/follower', ' || this.mustSyncToArrive()', ''),
  ),
  breaking(
    'a replica that a move brings back takes up its old log',
    edit('storage/topic-id-file', ' && (a.arrivalEpoch ?? 0) === (b.arrivalEpoch ?? 0)', ''),
  ),
  breaking(
    'a broker that was down during a move keeps its log',
    edit('replication/replicas', 'state?.replicas.includes(config.nodeId) === false', 'false'),
  ),
];

const raft = [
  breaking(
    'Raft does not sync its log before it makes promises',
    edit('raft/log-file', 'await tail.file.sync();', ''),
  ),
  breaking(
    "a Raft leader commits an earlier term's entry by counting copies",
    edit('raft/core/leadership', 'if (index >= this.openingIndex) log.commit(index);', 'log.commit(index);'),
  ),
  breaking(
    'a Raft leader counts its own copy before it is synced',
    edit('raft/core/leadership', '?.matchIndex ?? log.durableIndex', '?.matchIndex ?? log.lastIndex'),
  ),
];

const disk = [
  breaking(
    'a follower does not sync under flush.messages',
    edit('replication/follower', 'needsSync(this.copy) || ', ''),
  ),
  breaking(
    'a failed sync is taken for a good one',
    edit('storage/log-disk', 'await sync();', 'await sync().catch(() => {});'),
  ),
  breaking(
    'a truncation is not made durable',
    edit(
      'storage/segment',
      'await file.truncate(sizeBytes);\n      await file.sync();',
      'await file.truncate(sizeBytes);',
    ),
    edit(
      'storage/log-syncer',
      'this.countReplayed(recovered);\n      await this.sync();',
      'this.countReplayed(recovered);',
    ),
  ),
];

const producers = [
  breaking(
    'a retried batch is appended again',
    edit(
      'partition/producer',
      'return { ok: true, baseOffset, endOffset, logAppendTimeMs };',
      'return undefined;',
    ),
  ),
  breaking(
    'a retried batch is acknowledged before its first copy is committed',
    edit(
      'replication/leader',
      'if (repeatOrRefusal !== undefined) return repeatOrRefusal;',
      'if (repeatOrRefusal !== undefined) return { ...repeatOrRefusal, endOffset: 0 };',
    ),
  ),
];

const cleanup = [
  breaking(
    'retention passes the high watermark',
    edit('replication/cleanup', 'copy.config, copy.highWatermark', 'copy.config, Infinity'),
  ),
  breaking(
    "retention goes by a segment's first timestamp",
    edit('storage/retention', 'segment.lastWallMs', 'segment.firstWallMs'),
  ),
  breaking(
    "a log's new start is not made durable",
    edit('storage/log-trimmer', 'await writeBounds(this.home, bounds);', ''),
  ),
  breaking(
    'DeleteRecords does not wait for the followers',
    edit('replication/leader', 'this.isr.deletedOffset(startOffset)', 'startOffset'),
  ),
  breaking(
    'a follower joins the ISR with records that were deleted',
    edit('replication/isr-tracker', ' && startOffset >= deletedOffset', ''),
  ),
  breaking(
    'a tombstone goes before every replica has compacted past it',
    edit('storage/compaction/plan', 'Math.min(cleanedByAllOffset, cleanedOffset)', 'cleanedOffset'),
  ),
  breaking(
    'compaction passes the high watermark',
    edit('storage/compaction/plan', 'if (extent.endOffset > limitOffset) break;', ''),
  ),
  breaking(
    'a compacted segment is swapped in before it is synced',
    edit('storage/compaction/cleaned-segment', 'await this.segment.file.use((file) => file.sync());', ''),
  ),
];

const groups = [
  breaking(
    'a coordinator replies before its records are replicated',
    edit('coordinator/runtime/shard', 'this.writer.whenCommitted(reply)', 'reply(undefined)'),
  ),
  breaking(
    'a new coordinator serves before it has loaded its log',
    edit(
      'coordinator/runtime/shard',
      'let unreadableCount = 0;',
      `let unreadableCount = 0; this.phase = 'active';`,
    ),
  ),
  breaking(
    'a new coordinator loads only up to its high watermark',
    edit(
      'coordinator/runtime/load',
      'const { endOffset } = partition;',
      'const endOffset = partition.highWatermark.offset;',
    ),
  ),
  breaking(
    'a commit is accepted from a stale generation',
    edit(
      'coordinator/classic/classic-group',
      'this.identify(memberId, instanceId, epoch)',
      'this.identify(memberId, instanceId, this.live.generation)',
    ),
  ),
  breaking(
    'a cooperative leader gives a partition away while its owner still reads it',
    edit('client/consumer/group/cooperative-sticky', '!owners.has(key) || owners.get(key) === share', 'true'),
  ),
  breaking(
    'a consumer whose handler has failed commits the record in hand',
    edit('client/consumer/hand', 'this.turn.claim.isAbandoned = true', 'this.turn.claim.isAbandoned = false'),
  ),
];

const transactions = [
  breaking(
    "a deposed transaction coordinator's marker is accepted",
    edit('partition/producer-state', 'coordinatorEpoch >= producer.coordinatorEpoch', 'true'),
  ),
  breaking(
    "a transaction's first write to a partition is not checked with the coordinator",
    edit('partition/write-guards', 'needsCoordinator: true', 'needsCoordinator: false'),
  ),
  breaking(
    'the check of a write stands though a marker has come since',
    edit('partition/producer-state', 'guard !== undefined && guard === this.guards.of(producerId)', 'true'),
  ),
  breaking(
    'read_committed reads up to the high watermark',
    edit(
      'replication/leader',
      'this.readBelow(this.lastStableOffset.offset,',
      'this.readBelow(this.highWatermark.offset,',
    ),
  ),
  breaking(
    'a transaction is stable before its marker is committed',
    edit('partition/transactions', 'this.ending.push(ending);', ''),
  ),
  breaking(
    'a fetch lists only the aborted transactions whose markers it holds',
    edit(
      'partition/aborted-index',
      'if (firstOffset < endOffset) {',
      'if (this.field(index, MARKER_OFFSET_AT) < endOffset) {',
    ),
  ),
  breaking(
    'a snapshot leaves out the open transactions',
    edit('partition/transactions', '...this.open.values(),', ''),
  ),
  breaking(
    'compaction keeps aborted records',
    edit(
      'storage/compaction/aborted-batches',
      'next !== undefined && next.firstOffset <= baseOffset',
      'false',
    ),
  ),
  breaking(
    'compaction passes the last stable offset',
    edit('replication/cleanup', 'return settleTransactions(copy);', 'return copy.highWatermark;'),
  ),
];

export const breaks: readonly Break[] = [
  ...replication,
  ...needing('moves', moves),
  ...raft,
  ...disk,
  ...producers,
  ...needing('cleanedTopic', cleanup),
  ...needing('group', groups),
  ...needing('transactions', transactions),
  ...needing('ledgers', ledgerBreaks),
];
