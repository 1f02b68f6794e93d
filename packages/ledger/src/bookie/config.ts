/** The `bookie.*` settings say what each means. */
export interface BookieConfig {
  readonly nodeId: number;
  readonly journalDirectory: string;
  readonly ledgerDirectories: readonly string[];
  readonly writeCacheBytes: number;
  readonly flushIntervalMs: number;
  readonly entryLogBytes: number;
  readonly indexCacheBytes: number;
  readonly upkeepIntervalMs: number;
  readonly compactionLiveRatio: number;
  readonly compactionBytesPerSecond: number;
  readonly scrubIntervalMs: number;
  readonly scrubBytesPerSecond: number;
  readonly diskReserveBytes: number;
}
