import { DiskError, type Host } from '@lograft/host';
import type { TopicConfig } from '@lograft/metadata';
import type { ProducerState } from '@lograft/partition';
import { CorruptLogError, type Log, LogClosedError, type LogHistory } from '@lograft/storage';

export type ReplicationHost = Pick<
  Host,
  'clock' | 'random' | 'disk' | 'network' | 'work' | 'logger' | 'fail'
>;

/** This broker's copy of a partition. It outlives the roles that the broker plays for it. */
export interface LocalCopy {
  /** As in `orders-3`. */
  readonly name: string;
  config: TopicConfig;
  readonly log: Log;
  readonly producers: ProducerState;
  /** The highest that this broker knows of, never above the log's end. */
  highWatermark: number;
  /** A leader's, which unlike `highWatermark` may be above the log's end. */
  heardHighWatermark: number;
  /**
   * Every assigned replica has been seen compacted this far, so none holds a value that a tombstone below it
   * deleted, and none can get one from another. Only such tombstones may go. A restart forgets it.
   */
  cleanedByAllOffset: number;
  damage: Damage | undefined;
}

/** Either the log is unreadable from an offset, or it has already lost batches that it was trusted with. */
type Damage = { readonly isCut: false; readonly offset: number } | { readonly isCut: true };

/** Under `flush.messages`, a copy counts towards a commit only once it is synced. */
export function needsSync({ log, config }: LocalCopy): boolean {
  return log.endOffset - log.syncedOffset >= config.flushMessages;
}

/** Brings the copy's transactions up to date with its marks, and gives the last stable offset. */
export function settleTransactions({ log, producers, highWatermark }: LocalCopy): number {
  const { startOffset, cleanedOffset } = log;
  return producers.transactions.settle({ highWatermark, startOffset, cleanedOffset });
}

/** A failure that costs one operation on one log. The node carries on. */
export function isStorageError(error: unknown): error is Error {
  return error instanceof DiskError || error instanceof CorruptLogError || error instanceof LogClosedError;
}

/** Durably cuts the log. Cutting rereads it, so it may meet damage and end lower than was asked. */
export async function cut(copy: LocalCopy, offset: number): Promise<void> {
  lowerMarks(copy, offset);
  const { hasLostBatches } = await copy.log.truncateTo(offset);
  lowerMarks(copy, copy.log.endOffset);
  if (hasLostBatches) copy.damage = { isCut: true };
}

/** Durably empties the log, to go on from an offset below which all is committed and deleted. */
export async function restart(copy: LocalCopy, offset: number, history: LogHistory): Promise<void> {
  lowerMarks(copy, offset);
  await copy.log.restartAt(offset, history);
  copy.highWatermark = offset;
}

/** Gives the lowest offset at which the log is known to be unreadable. */
export function noteDamage(copy: LocalCopy, { offset }: CorruptLogError): number {
  const known = copy.damage?.isCut === false ? copy.damage.offset : Infinity;
  copy.damage = { isCut: false, offset: Math.min(known, offset) };
  return copy.damage.offset;
}

function lowerMarks(copy: LocalCopy, offset: number): void {
  copy.highWatermark = Math.min(copy.highWatermark, offset);
  copy.cleanedByAllOffset = Math.min(copy.cleanedByAllOffset, offset);
}
