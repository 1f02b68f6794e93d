// What is asked of a bookie. A request names the store that it means, and any other store answers UNKNOWN.
import {
  array,
  bookieSpace,
  bool,
  bytes,
  defineApi,
  int8,
  int32,
  int64,
  structs,
  uuid,
  ZERO_UUID,
} from '@lograft/protocol';

export const Status = {
  /** The entry or the fence is synced. A read gives no entry that is not. */
  OK: 0,
  /** The store has never acknowledged the entry. Recovery may end a ledger on this word, so a doubt is never that. */
  ABSENT: 1,
  /** The bookie cannot say, or cannot write: a bad checksum, a failed read, a full disk, another store. */
  UNKNOWN: 2,
  /** The ledger is fenced, sealed or deleted, and takes no entry from its writer. */
  FENCED: 3,
} as const;

const privateApi = { versions: { min: 0, max: 0 }, flexibleFrom: 0 };

/** Safe to repeat. An entry written back by recovery passes a fence. */
export const AddEntries = defineApi({
  name: 'AddEntries',
  key: 1060,
  ...privateApi,
  request: {
    storeId: uuid,
    entries: structs({
      isRecovery: bool,
      /** A read-only bookie takes it too, as it does recovery's. It passes no fence. */
      usesReserve: bool.default(false),
      bytes,
    }),
  },
  response: {
    /** Whether this store takes entries now. A request with none asks only that. */
    isWritable: bool,
    statuses: array(int8),
  },
});

export const ReadEntries = defineApi({
  name: 'ReadEntries',
  key: 1061,
  ...privateApi,
  request: {
    storeId: uuid,
    ledgerId: int64,
    /** First fences the ledger, durably, even one that the bookie has never seen. Adds begun before are then visible. */
    fence: bool,
    /** Ascending, and at most `MAX_READ_ENTRIES`. */
    entryIds: array(int64),
    maxBytes: int32,
  },
  response: {
    /** OK, or UNKNOWN with no entries. */
    status: int8,
    /** Under `fence`: the greatest `lastConfirmed` of the ledger's entries here, or anything lower down to -1. */
    lastConfirmed: int64,
    /** For the first of the ids, and as many of the next as `maxBytes` allows. Empty bytes unless OK. */
    entries: structs({ status: int8, bytes }),
  },
});

export const MAX_READ_ENTRIES = 4096;

/** For the tools. Whatever store the bookie has answers. */
export const InspectBookie = defineApi({
  name: 'InspectBookie',
  key: 1062,
  ...privateApi,
  request: {
    /** At most `MAX_INSPECTED_RANGES`. `toEntry` is exclusive. */
    ledgers: structs({ ledgerId: int64, fromEntry: int64, toEntry: int64 }),
  },
  response: {
    /** OK, or UNKNOWN with nothing else. */
    status: int8,
    storeId: uuid.default(ZERO_UUID),
    space: bookieSpace.nullable().default(null),
    /** One for each range. */
    ledgers: structs({
      /** Held, and not known to be damaged. */
      entryCount: int64,
      /** Of a ledger that is not sealed, the last intact entry here and its summary. Otherwise all are -1. */
      lastEntry: int64,
      endOffset: int64,
      sizeBytes: int64,
    }),
  },
});

export const MAX_INSPECTED_RANGES = 1000;
