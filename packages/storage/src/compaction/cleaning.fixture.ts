import { buildBatch, type Codec, readBatchHeader, readRecords, stampPosition } from '@lograft/protocol';
import type { CorruptLogError } from '../errors.ts';
import { type Batch, NEVER, readAll, type Rig } from '../rig.fixture.ts';
import type { AbortedTransaction } from '../types.ts';
import type { Cleanable, CompactionConfig } from './cleanable.ts';
import { type CleanerOptions, LogCleaner } from './log-cleaner.ts';

export const COMPACTED: CompactionConfig = {
  compact: true,
  deletes: false,
  retentionMs: NEVER,
  deleteRetentionMs: 60_000,
  minCleanableDirtyRatio: 0,
  minCompactionLagMs: 0,
  maxCompactionLagMs: NEVER,
};

/**
 * Batches in a row, each a list of `key=value`, where a key alone is a tombstone and `=value` has no key. A text
 * that starts with `!` starts an epoch. A record's timestamp is 1000 more than its offset.
 */
export function keyed(texts: readonly string[], { offset = 0, codec = 'none' as Codec } = {}): Batch[] {
  let epoch = 0;
  return texts.map((text) => {
    if (text.startsWith('!')) epoch += 1;
    const baseOffset = offset;
    const records = text
      .replace('!', '')
      .split(' ')
      .map((entry) => {
        const [key, value] = entry.split('=');
        return {
          key: key ? Buffer.from(key) : null,
          value: value === undefined ? null : Buffer.from(value),
          timestamp: 1000 + offset++,
        };
      });
    const bytes = buildBatch(records, { codec });
    stampPosition(bytes, baseOffset, epoch);
    return { bytes, header: readBatchHeader(bytes) };
  });
}

export function batchesIn(bytes: Buffer): Batch[] {
  const batches = [];
  for (let at = 0; at < bytes.length; at += batches.at(-1)!.header.sizeBytes) {
    const header = readBatchHeader(bytes, at);
    batches.push({ bytes: bytes.subarray(at, at + header.sizeBytes), header });
  }
  return batches;
}

export const recordsOf = (batches: readonly Batch[]) =>
  batches.flatMap(({ bytes }) => [...readRecords(bytes)]);

/** Each record as `offset:key=value`. */
export const textOf = (batches: readonly Batch[]) =>
  recordsOf(batches)
    .map(
      ({ offset, key, value }) =>
        `${offset}:${String(key ?? '')}${value === null ? '' : `=${String(value)}`}`,
    )
    .join(' ');

/** Stands in for the replica that owns the rig's log, whichever process has it open. */
export class Owner implements Cleanable {
  readonly name = 'orders-0';
  config: CompactionConfig;
  limitOffset = NEVER;
  cleanedByAllOffset = NEVER;
  readonly rememberedOffsets = new Set<number>();
  aborted: AbortedTransaction[] = [];
  readonly reports: number[] = [];
  readonly damage: CorruptLogError[] = [];

  constructor(
    private readonly rig: Rig,
    config: Partial<CompactionConfig> = {},
  ) {
    this.config = { ...COMPACTED, ...config };
  }

  get log() {
    return this.rig.log;
  }

  remembers({ baseOffset }: { baseOffset: number }) {
    return this.rememberedOffsets.has(baseOffset);
  }

  abortedBetween() {
    return this.aborted;
  }

  onCleaned() {
    this.reports.push(this.log.cleanedOffset);
  }

  onDamage(error: CorruptLogError) {
    this.damage.push(error);
  }

  cleaner(options: Partial<CleanerOptions> = {}) {
    const defaults = { backoffMs: 1e9, dedupeBufferBytes: 1e6, maxBytesPerSecond: Infinity };
    return new LogCleaner(this.rig.host, { ...defaults, ...options }, () => [this]);
  }

  /** One pass, which goes on as the world runs. */
  async begin(options: Partial<CleanerOptions> = {}) {
    const cleaner = this.cleaner(options);
    await cleaner.runDue();
    await cleaner.stop();
  }

  async clean(options: Partial<CleanerOptions> = {}) {
    await this.rig.run(this.begin(options));
    return textOf(await this.batches());
  }

  async batches() {
    return batchesIn(await this.rig.run(readAll(this.log)));
  }
}
