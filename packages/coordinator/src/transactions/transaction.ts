// What the coordinator knows of one transactional id, and the record that keeps it.
import { array, id64, int8, int16, int32, int64, ProtocolError, string, structs } from '@lograft/protocol';
import { RecordType, type StateRecord } from '../runtime/record-type.ts';

/** In the order of their numbers in the log, and spelt as the APIs spell them. */
export const TRANSACTION_STATES = [
  'Empty',
  'Ongoing',
  'PrepareCommit',
  'PrepareAbort',
  'CompleteCommit',
  'CompleteAbort',
] as const;

/** Far above Kafka's own tags, so that its tools pass over the field. */
const OWN_TAG = 900;
const EPOCH_BUMPING_VERSION = 2;

export interface Producer {
  readonly producerId: bigint;
  readonly producerEpoch: number;
}

export const NO_PRODUCER: Producer = { producerId: -1n, producerEpoch: -1 };

export interface TopicPartition {
  readonly topic: string;
  readonly index: number;
}

export interface Transaction extends Producer {
  readonly state: (typeof TRANSACTION_STATES)[number];
  /** Who the same producer was before the last bump. A request in that name is a retry, not a zombie's. */
  readonly previous: Producer;
  /** Takes over once the markers are written, if they used up the last epoch. Otherwise -1. */
  readonly nextProducerId: bigint;
  /** Whether it runs under `transaction.version=2`, in which its markers carry the next epoch. */
  readonly bumpsEpoch: boolean;
  readonly timeoutMs: number;
  /** Indexes by topic name. */
  readonly partitions: ReadonlyMap<string, ReadonlySet<number>>;
  /** Both are wall times. The start is -1 until the producer's first transaction. */
  readonly startMs: number;
  readonly updateMs: number;
}

/** Its outcome is decided, and its markers are on their way. */
export function isEnding({ state }: Transaction): boolean {
  return state === 'PrepareCommit' || state === 'PrepareAbort';
}

/** Kafka's TransactionLog record. */
export const TransactionRecord = new RecordType({
  id: 0,
  key: { transactionalId: string },
  value: {
    producerId: id64,
    producerEpoch: int16,
    timeoutMs: int32,
    status: int8,
    partitions: structs({ topic: string, indexes: array(int32) }).nullable(),
    updateMs: int64,
    startMs: int64,
    previousProducerId: id64.since(1).tag(0).default(-1n),
    nextProducerId: id64.since(1).tag(1).default(-1n),
    transactionVersion: int16.since(1).tag(2),
    /** Kafka holds this in memory only, so there a retry that crosses a failover is fenced. */
    previousEpoch: int16.since(1).tag(OWN_TAG).default(-1),
  },
  version: 1,
  flexibleFrom: 1,
});

export const TRANSACTION_RECORD_TYPES: ReadonlyMap<number, RecordType> = new Map([
  [TransactionRecord.id, TransactionRecord],
]);

/** Without a transaction, the id's tombstone. */
export function recordOf(transactionalId: string, transaction: Transaction | undefined): StateRecord {
  if (transaction === undefined) return TransactionRecord.record({ transactionalId }, null);
  const { producerId, producerEpoch, previous, nextProducerId, timeoutMs, startMs, updateMs } = transaction;
  const partitions = Array.from(transaction.partitions, ([topic, indexes]) => ({
    topic,
    indexes: [...indexes],
  }));
  return TransactionRecord.record(
    { transactionalId },
    {
      producerId,
      producerEpoch,
      timeoutMs,
      status: TRANSACTION_STATES.indexOf(transaction.state),
      partitions: transaction.state === 'Empty' ? null : partitions,
      updateMs,
      startMs,
      previousProducerId: previous.producerId,
      nextProducerId,
      transactionVersion: transaction.bumpsEpoch ? EPOCH_BUMPING_VERSION : 0,
      previousEpoch: previous.producerEpoch,
    },
  );
}

/** Undefined for a tombstone. Throws a ProtocolError for a record that no coordinator would write. */
export function transactionOf(record: StateRecord): Transaction | undefined {
  if (!TransactionRecord.is(record) || record.value === null) return undefined;
  const { producerId, producerEpoch, nextProducerId, timeoutMs, startMs, updateMs, ...rest } = record.value;
  const state = TRANSACTION_STATES[rest.status];
  if (state === undefined || producerId < 0n || producerEpoch < 0 || nextProducerId < -1n)
    throw new ProtocolError("a transaction's state or producer is impossible");
  return {
    state,
    producerId,
    producerEpoch,
    previous: { producerId: rest.previousProducerId, producerEpoch: rest.previousEpoch },
    nextProducerId,
    bumpsEpoch: rest.transactionVersion >= EPOCH_BUMPING_VERSION,
    timeoutMs,
    partitions: new Map(rest.partitions?.map(({ topic, indexes }) => [topic, new Set(indexes)])),
    startMs,
    updateMs,
  };
}
