import type { Consumer } from '../../consumer/consumer.ts';
import type { ConsumedBatch, ConsumedRecord } from '../../consumer/types.ts';
import type { Data } from '../producer-options.ts';
import type { ProducerRecord, RecordMetadata } from '../producer-record.ts';

/**
 * Sends like the producer, until the callback that was given it has settled. A send need not be awaited: the commit
 * waits for it, and if it fails, the transaction is aborted whether or not the failure is caught.
 */
export interface Transaction<Key = Data, Value = Data> {
  send(record: ProducerRecord<Key, Value>): Promise<RecordMetadata>;
  sendMany(records: readonly ProducerRecord<Key, Value>[]): Promise<RecordMetadata[]>;
}

/** What a transaction is made from. Its offset is committed with the transaction, and after an abort it comes again. */
export interface TransactionInput {
  /** It needs a `groupId`, and `autoCommit: false`. */
  readonly consumer: Consumer<unknown, unknown>;
  /** The record or the batch that the consumer's loop has in hand. */
  readonly consumed: ConsumedRecord<unknown, unknown> | ConsumedBatch<unknown, unknown>;
}
