import { resolve } from 'node:path';
import type { BookieConfig } from '@lograft/ledger';
import { double, honoured, int, listOf, long, type Setting, string } from '@lograft/metadata/settings';
import type { GivenSettings } from './given-settings.ts';

const MIB = 1024 * 1024;

export const bookie = {
  journalDir: honoured(
    'bookie.journal.dir',
    string,
    null,
    'Where entries are synced before they are acknowledged. When unset: bookie-journal under log.dirs.',
  ),
  ledgerDirs: honoured(
    'bookie.ledger.dirs',
    listOf(string),
    null,
    'Where entries are kept. More may be added; a bookie that misses one starts anew, as if wiped. ' +
      'When unset: bookie-ledgers under log.dirs.',
  ),
  writeCacheBytes: honoured(
    'bookie.write.cache.bytes',
    int(1, 512 * MIB),
    String(16 * MIB),
    'With this much in the journal, and so in memory, entries are moved to an entry log. With twice this, writers wait.',
  ),
  flushIntervalMs: honoured(
    'bookie.flush.interval.ms',
    int(1),
    '30000',
    'Entries are also moved to an entry log once they have been in the journal for this long.',
  ),
  entryLogBytes: honoured(
    'bookie.entry.log.bytes',
    int(1),
    String(256 * MIB),
    'The size at which a new entry log is begun.',
  ),
  indexCacheBytes: honoured(
    'bookie.index.cache.bytes',
    long(1),
    String(16 * MIB),
    'Memory for the indexes of entry logs, which take 20 bytes for each entry.',
  ),
  upkeepIntervalMs: honoured(
    'bookie.upkeep.interval.ms',
    int(1),
    '1000',
    'How often a bookie looks for deleted ledgers and for entry logs to compact, and measures its free space.',
  ),
  compactionLiveRatio: honoured(
    'bookie.compaction.live.ratio',
    double(0, 1),
    '0.5',
    'An entry log is rewritten once less than this share of it is of ledgers that are still kept. ' +
      'A read-only bookie takes at least 0.9.',
  ),
  compactionBytesPerSecond: honoured(
    'bookie.compaction.bytes.per.second',
    long(1),
    String(64 * MIB),
    'How fast entry logs are rewritten.',
  ),
  scrubIntervalMs: honoured(
    'bookie.scrub.interval.ms',
    long(1),
    String(6 * 3_600_000),
    'Every entry is read and its checksum checked this often, and after each start.',
  ),
  scrubBytesPerSecond: honoured(
    'bookie.scrub.bytes.per.second',
    long(1),
    String(8 * MIB),
    'How fast entries are read to be checked.',
  ),
  auditIntervalMs: honoured(
    'bookie.audit.interval.ms',
    int(1),
    '1000',
    'How often a bookie looks for sealed ledgers of which it may lack entries. It costs nothing while none has changed.',
  ),
  repairBytesPerSecond: honoured(
    'bookie.repair.bytes.per.second',
    long(1),
    String(64 * MIB),
    'How fast a bookie copies the entries that it lacks from the others.',
  ),
  repairGraceMs: honoured(
    'bookie.repair.grace.ms',
    int(1),
    '30000',
    'On a controller: how long a bookie may be down before others take its place in its ledgers.',
  ),
  diskReserveBytes: honoured(
    'bookie.disk.reserve.bytes',
    long(0),
    String(256 * MIB),
    'A bookie is read-only from when its journal directory, or every ledger directory, has less than this free, ' +
      'until there is a quarter more.',
  ),
};

export function resolveBookieConfig(given: GivenSettings, nodeId: number, logDir: string): BookieConfig {
  const taken = new Set([resolve(logDir)]);
  const directory = (setting: Setting, path: string): string => {
    const refuse = (fault: string): Error => given.contradiction([setting], `${setting.name} ${fault}.`);
    if (path === '') throw refuse('needs a directory');
    if (taken.has(resolve(path)))
      throw refuse(`needs a directory of its own, and ${JSON.stringify(path)} has another use`);
    taken.add(resolve(path));
    return given.path([setting], path);
  };
  const ledgerDirs = given.optional(bookie.ledgerDirs) ?? [`${logDir}/bookie-ledgers`];
  return {
    nodeId,
    journalDirectory: directory(
      bookie.journalDir,
      given.optional(bookie.journalDir) ?? `${logDir}/bookie-journal`,
    ),
    ledgerDirectories: (ledgerDirs.length > 0 ? ledgerDirs : ['']).map((path) =>
      directory(bookie.ledgerDirs, path),
    ),
    writeCacheBytes: given.value(bookie.writeCacheBytes),
    flushIntervalMs: given.value(bookie.flushIntervalMs),
    entryLogBytes: given.value(bookie.entryLogBytes),
    indexCacheBytes: given.value(bookie.indexCacheBytes),
    upkeepIntervalMs: given.value(bookie.upkeepIntervalMs),
    compactionLiveRatio: given.value(bookie.compactionLiveRatio),
    compactionBytesPerSecond: given.value(bookie.compactionBytesPerSecond),
    scrubIntervalMs: given.value(bookie.scrubIntervalMs),
    scrubBytesPerSecond: given.value(bookie.scrubBytesPerSecond),
    diskReserveBytes: given.value(bookie.diskReserveBytes),
  };
}
