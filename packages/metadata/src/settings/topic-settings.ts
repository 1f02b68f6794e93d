import { honoured, refused, type Setting, withoutEffect } from './setting.ts';
import { followerThrottle, leaderThrottle } from './throttles.ts';
import {
  boolean,
  double,
  int,
  listOf,
  long,
  MAX_LONG,
  oneOf,
  shaped,
  type ValueType,
} from './value-types.ts';

/** A node's setting that stands in for a topic's own. */
interface Twin {
  readonly setting: Setting;
  /** What to multiply its value by, to get the unit of the topic's setting. */
  readonly scale: number;
}

export interface TopicSetting<Value = unknown, Default extends string | null = string | null> extends Setting<
  Value,
  Default
> {
  /** The first one that is set wins. */
  readonly twins: readonly Twin[];
}

interface CoarserTwin {
  readonly name: string;
  readonly scale: number;
  readonly type: ValueType<number>;
}

const hours = (name: string, min: number): CoarserTwin => ({ name, scale: 3_600_000, type: int(min) });
const minutes = (name: string, min: number): CoarserTwin => ({ name, scale: 60_000, type: int(min) });

function topic<Value, Default extends string | null>(
  setting: Setting<Value, Default>,
  ...names: (string | CoarserTwin)[]
): TopicSetting<Value, Default> {
  const twins = names.map((twin, index): Twin => {
    const { name, scale, type } =
      typeof twin === 'string' ? { name: twin, scale: 1, type: setting.type } : twin;
    // As in Kafka, only the last resort has a default.
    const scaled = scale === 1 ? setting.defaultText : String(Number(setting.defaultText) / scale);
    const defaultText = index === names.length - 1 ? scaled : null;
    const documentation = `${setting.documentation} Applies to topics that do not set ${setting.name}.`;
    return { setting: { name, kind: setting.kind, type, defaultText, documentation }, scale };
  });
  return { ...setting, twins };
}

/** Why some of Kafka's settings, of topics and of nodes, have nothing to act on. */
export const MISSING = {
  recompression: 'Lograft stores a batch in the codec that its producer chose.',
  tieredStorage: 'Lograft has no tiered storage.',
  quotas: 'Lograft has no quotas, and its replication throttles have no windows.',
  shareGroups: 'Lograft has no share groups.',
} as const;

const MIB = 1024 * 1024;
const WEEK_MS = '604800000';

/** The settings that a `TopicConfig` is made from. */
export const used = {
  segmentBytes: topic(
    honoured('segment.bytes', int(MIB), '1073741824', 'A segment rolls before it would pass this size.'),
    'log.segment.bytes',
  ),
  internalSegmentBytes: topic(
    honoured(
      'internal.segment.bytes',
      int(1),
      null,
      'For tests: overrides segment.bytes, and may be under 1 MiB.',
    ),
  ),
  segmentMs: topic(
    honoured('segment.ms', long(1), WEEK_MS, 'A segment rolls once it spans this much time.'),
    'log.roll.ms',
    hours('log.roll.hours', 1),
  ),
  segmentJitterMs: topic(
    honoured('segment.jitter.ms', long(0), '0', 'Each segment rolls early by a random time up to this.'),
    'log.roll.jitter.ms',
    hours('log.roll.jitter.hours', 0),
  ),
  indexIntervalBytes: topic(
    honoured('index.interval.bytes', int(0), '4096', 'The bytes of log between two index entries.'),
    'log.index.interval.bytes',
  ),
  segmentIndexBytes: topic(
    honoured('segment.index.bytes', int(4), '10485760', 'A segment rolls when an index reaches this size.'),
    'log.index.size.max.bytes',
  ),
  flushMs: topic(
    honoured(
      'flush.ms',
      long(0),
      MAX_LONG,
      'The longest that an appended record waits to be synced to disk.',
    ),
    'log.flush.interval.ms',
    'log.flush.scheduler.interval.ms',
  ),
  flushMessages: topic(
    honoured(
      'flush.messages',
      long(1),
      MAX_LONG,
      'The log is synced to disk after this many records. With 1, every copy is synced before it counts.',
    ),
    'log.flush.interval.messages',
  ),
  maxMessageBytes: topic(
    honoured('max.message.bytes', int(0), '1048588', 'The largest record batch, as its producer sent it.'),
    'message.max.bytes',
  ),
  maxDecompressedBytes: topic(
    honoured(
      'max.decompressed.message.bytes',
      int(1, 2_147_483_639),
      String(128 * MIB),
      'The most that a compressed batch may inflate to. Kafka sets no limit by default.',
    ),
    'max.decompressed.message.bytes',
  ),
  timestampType: topic(
    honoured(
      'message.timestamp.type',
      oneOf('CreateTime', 'LogAppendTime'),
      'CreateTime',
      "Whether a record keeps its producer's timestamp or gets the leader's.",
    ),
    'log.message.timestamp.type',
  ),
  timestampBeforeMaxMs: topic(
    honoured(
      'message.timestamp.before.max.ms',
      long(0),
      MAX_LONG,
      "With CreateTime, how far a timestamp may lie behind the leader's clock.",
    ),
    'log.message.timestamp.before.max.ms',
  ),
  timestampAfterMaxMs: topic(
    honoured(
      'message.timestamp.after.max.ms',
      long(0),
      '3600000',
      "With CreateTime, how far a timestamp may lie ahead of the leader's clock.",
    ),
    'log.message.timestamp.after.max.ms',
  ),
  minInsyncReplicas: topic(
    honoured(
      'min.insync.replicas',
      int(1),
      null,
      'The fewest in-sync replicas with which acks=all succeeds; never more than the partition has. ' +
        'When unset: 2 with three or more replicas, else 1.',
    ),
    'min.insync.replicas',
  ),
  uncleanLeaderElection: topic(
    honoured(
      'unclean.leader.election.enable',
      boolean,
      'false',
      'Lets a replica that is out of sync lead when no other can, which loses acknowledged records.',
    ),
    'unclean.leader.election.enable',
  ),
  cleanupPolicy: topic(
    honoured(
      'cleanup.policy',
      listOf(oneOf('compact', 'delete')),
      'delete',
      'With delete, old segments expire. With compact, only the newest value of each key stays, ' +
        'and every record must have a key. With neither, records stay for ever.',
    ),
    'log.cleanup.policy',
  ),
  retentionMs: topic(
    honoured(
      'retention.ms',
      long(-1),
      WEEK_MS,
      'With delete, a segment goes once its newest record is this old. -1 sets no limit.',
    ),
    'log.retention.ms',
    minutes('log.retention.minutes', -1),
    hours('log.retention.hours', -1),
  ),
  retentionBytes: topic(
    honoured(
      'retention.bytes',
      long(),
      '-1',
      "With delete, a partition's oldest segment goes if this many bytes would remain. -1 sets no limit.",
    ),
    'log.retention.bytes',
  ),
  deleteRetentionMs: topic(
    honoured(
      'delete.retention.ms',
      long(0),
      '86400000',
      'With compact, how long a tombstone stays once it has been compacted.',
    ),
    'log.cleaner.delete.retention.ms',
  ),
  minCleanableDirtyRatio: topic(
    honoured(
      'min.cleanable.dirty.ratio',
      double(0, 1),
      '0.5',
      'With compact, the share of a log that must be uncompacted before it is compacted again.',
    ),
    'log.cleaner.min.cleanable.ratio',
  ),
  minCompactionLagMs: topic(
    honoured('min.compaction.lag.ms', long(0), '0', 'With compact, a record younger than this always stays.'),
    'log.cleaner.min.compaction.lag.ms',
  ),
  maxCompactionLagMs: topic(
    honoured(
      'max.compaction.lag.ms',
      long(1),
      MAX_LONG,
      'With compact, a log with an uncompacted record this old is compacted whatever its dirty ratio.',
    ),
    'log.cleaner.max.compaction.lag.ms',
  ),
  storageMode: topic(
    honoured(
      'storage.mode',
      oneOf('isr', 'ledger'),
      'isr',
      'With isr, brokers keep replicas of a partition. With ledger, it is a chain of ledgers on bookies. ' +
        'Fixed when a topic is created; internal and compacted topics are always isr.',
    ),
    'log.storage.mode',
  ),
  ledgerEnsembleSize: topic(
    honoured(
      'ledger.ensemble.size',
      int(1),
      null,
      'How many bookies a ledger is striped over. Unset: 3, or all if the cluster has fewer.',
    ),
    'log.ledger.ensemble.size',
  ),
  ledgerWriteQuorum: topic(
    honoured(
      'ledger.write.quorum',
      int(1),
      null,
      'How many bookies get each entry. Unset: 3, or the ensemble size if that is less.',
    ),
    'log.ledger.write.quorum',
  ),
  ledgerAckQuorum: topic(
    honoured(
      'ledger.ack.quorum',
      int(1),
      null,
      'How many bookies must have synced an entry before it is acknowledged. Unset: 2, or the write quorum if that is less.',
    ),
    'log.ledger.ack.quorum',
  ),
  ledgerMaxEntries: topic(
    honoured('ledger.max.entries', int(2), '1000000', 'A ledger is sealed once it has this many entries.'),
    'log.ledger.max.entries',
  ),
  ledgerMaxBytes: topic(
    honoured(
      'ledger.max.bytes',
      long(1),
      '1073741824',
      'A ledger is sealed once its batches reach this size.',
    ),
    'log.ledger.max.bytes',
  ),
  ledgerRollMs: topic(
    honoured(
      'ledger.roll.ms',
      long(1),
      '86400000',
      'A ledger is sealed this long after its first batch was written.',
    ),
    'log.ledger.roll.ms',
  ),
};

/** Whether a topic's setting acts only with `storage.mode=ledger`. */
export function isLedgerSetting(name: string): boolean {
  return name.startsWith('ledger.');
}

/** Whether a topic's setting belongs to the other storage mode. */
export function isIdleInMode(name: string, isLedger: boolean): boolean {
  return isLedger
    ? /^(segment|index|flush|min\.insync|unclean|leader|follower)\./.test(name)
    : isLedgerSetting(name);
}

/** A node and a topic use the same name for it. */
export const minInsyncReplicas: Setting<number> = used.minInsyncReplicas;

const { recompression, tieredStorage, shareGroups } = MISSING;
const codecs = oneOf('producer', 'uncompressed', 'gzip', 'snappy', 'lz4', 'zstd');
const gzipLevel: ValueType<number> = {
  ...shaped('a whole number from 1 to 9, or -1', (text) =>
    /^(?:[1-9]|-1)$/.test(text) ? Number(text) : undefined,
  ),
  name: 'int',
};

export const topicSettings: readonly TopicSetting[] = [
  ...Object.values(used),
  topic(leaderThrottle.replicas),
  topic(followerThrottle.replicas),
  topic(
    withoutEffect(
      'file.delete.delay.ms',
      long(0),
      '60000',
      "A segment's files go as soon as nothing reads them.",
    ),
    'log.segment.delete.delay.ms',
  ),
  topic(withoutEffect('compression.type', codecs, 'producer', recompression), 'compression.type'),
  topic(withoutEffect('compression.gzip.level', gzipLevel, '-1', recompression), 'compression.gzip.level'),
  topic(withoutEffect('compression.lz4.level', int(1, 17), '9', recompression), 'compression.lz4.level'),
  topic(
    withoutEffect('compression.zstd.level', int(-131_072, 22), '3', recompression),
    'compression.zstd.level',
  ),
  topic(
    withoutEffect('preallocate', boolean, 'false', 'Lograft grows a segment as it is written.'),
    'log.preallocate',
  ),
  topic(withoutEffect('errors.deadletterqueue.group.enable', boolean, 'false', shareGroups)),
  topic(withoutEffect('local.retention.ms', long(-2), '-2', tieredStorage), 'log.local.retention.ms'),
  topic(withoutEffect('local.retention.bytes', long(-2), '-2', tieredStorage), 'log.local.retention.bytes'),
  topic(withoutEffect('remote.copy.lag.ms', long(-1), '0', tieredStorage), 'log.remote.copy.lag.ms'),
  topic(withoutEffect('remote.copy.lag.bytes', long(-1), '-1', tieredStorage), 'log.remote.copy.lag.bytes'),
  topic(withoutEffect('remote.log.copy.disable', boolean, 'false', tieredStorage)),
  topic(withoutEffect('remote.log.delete.on.disable', boolean, 'false', tieredStorage)),
  topic(refused('remote.storage.enable', boolean, 'false', tieredStorage)),
];
