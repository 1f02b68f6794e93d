import { DiskError, type Host } from '@lograft/host';
import type { TopicConfig } from '@lograft/metadata';
import type { ProducerState } from '@lograft/partition';
import { CorruptLogError, type Log, LogClosedError } from '@lograft/storage';

export type ReplicationHost = Pick<Host, 'clock' | 'disk' | 'network' | 'work' | 'logger' | 'fail'>;

/** This broker's copy of a partition. It outlives the roles that the broker plays for it. */
export interface LocalCopy {
  /** As in `orders-3`. */
  readonly name: string;
  readonly config: TopicConfig;
  readonly log: Log;
  readonly producers: ProducerState;
  /** The highest that this broker knows of, never above the log's end. */
  highWatermark: number;
  damage: Damage | undefined;
}

/** Either the log is unreadable from an offset, or it has already lost batches that it was trusted with. */
type Damage = { readonly isCut: false; readonly offset: number } | { readonly isCut: true };

/** Under `flush.messages`, a copy counts towards a commit only once it is synced. */
export function needsSync({ log, config }: LocalCopy): boolean {
  return log.endOffset - log.syncedOffset >= config.flushMessages;
}

/** A failure that costs one operation on one log. The node carries on. */
export function isStorageError(error: unknown): error is Error {
  return error instanceof DiskError || error instanceof CorruptLogError || error instanceof LogClosedError;
}

/** Durably cuts the log. Cutting rereads it, so it may meet damage and end lower than was asked. */
export async function cut(copy: LocalCopy, offset: number): Promise<void> {
  copy.highWatermark = Math.min(copy.highWatermark, offset);
  await copy.log.truncateTo(offset);
  copy.highWatermark = Math.min(copy.highWatermark, copy.log.endOffset);
}
