// Lograft's own APIs for the operators of ledger storage. Any broker answers them.
import {
  array,
  bool,
  defineApi,
  FIRST_OWN_KEY,
  int16,
  int32,
  int64,
  string,
  struct,
  structs,
} from '../schema/index.ts';

const firstVersion = { versions: { min: 0, max: 0 }, flexibleFrom: 0 };
const outcome = { errorCode: int16, errorMessage: string.nullable().default(null) };

/** What a bookie says of its disks, which a broker passes on as it is. */
export const bookieSpace = struct({
  /** This and `freeBytes` are summed over the ledger directories. */
  capacityBytes: int64,
  freeBytes: int64,
  liveBytes: int64,
  /** No longer needed, and still on the disk. */
  markedBytes: int64,
  /** Since the store was made. */
  reclaimedBytes: int64,
  /** Of the entries that it has taken since the process started, repairs among them. */
  addedBytes: int64,
});

export const DescribeBookies = defineApi({
  name: 'DescribeBookies',
  key: FIRST_OWN_KEY + 1,
  ...firstVersion,
  request: {},
  response: {
    ...outcome,
    /** In order of id. */
    bookies: structs({
      id: int32,
      host: string,
      port: int32,
      rack: string.nullable(),
      isLive: bool,
      isReadOnly: bool,
      isDecommissioned: bool,
      /** How many ledgers name it. */
      ledgerCount: int32,
      /** Null if the bookie gave no prompt answer. */
      space: bookieSpace.nullable(),
    }),
  },
});

/** One page of the ledgers that pass every filter, in order of id. */
export const DescribeLedgers = defineApi({
  name: 'DescribeLedgers',
  key: FIRST_OWN_KEY + 2,
  ...firstVersion,
  request: {
    topic: string.nullable().default(null),
    partition: int32.default(-1),
    bookieId: int32.default(-1),
    ledgerId: int64.default(-1),
    onlyUnderReplicated: bool.default(false),
    /** Where the page begins. */
    firstId: int64.default(0),
  },
  response: {
    ...outcome,
    /** Where the next page begins, or -1 after the last. A page before the last may be empty. */
    nextId: int64.default(-1),
    ledgers: structs({
      id: int64,
      topic: string,
      partition: int32,
      /** `OPEN`, `IN_RECOVERY` or `SEALED`. */
      state: string,
      ensembleSize: int32,
      writeQuorum: int32,
      ackQuorum: int32,
      openedAtMs: int64,
      baseOffset: int64,
      /** Until it is sealed, these three are as far as any bookie that answered has it. */
      endOffset: int64,
      entryCount: int64,
      sizeBytes: int64,
      ensembles: structs({ firstEntry: int64, bookieIds: array(int32) }),
      /** `heldEntries` is -1 for a bookie that gave no prompt answer. */
      copies: structs({ bookieId: int32, expectedEntries: int64, heldEntries: int64 }),
      isUnderReplicated: bool,
    }),
  },
});

/** Begins to move a bookie's ledgers to others, or with `isCancelled`, takes the bookie back. */
export const DecommissionBookie = defineApi({
  name: 'DecommissionBookie',
  key: FIRST_OWN_KEY + 3,
  ...firstVersion,
  request: { bookieId: int32, isCancelled: bool, validateOnly: bool.default(false), timeoutMs: int32 },
  response: outcome,
});

/** Answers once the topic's open ledgers are sealed. */
export const SealLedgers = defineApi({
  name: 'SealLedgers',
  key: FIRST_OWN_KEY + 4,
  ...firstVersion,
  request: { topic: string, timeoutMs: int32 },
  response: { ...outcome, ledgerIds: array(int64) },
});

/** Gives a partition that is stored in ledgers another owner. */
export const MovePartition = defineApi({
  name: 'MovePartition',
  key: FIRST_OWN_KEY + 5,
  ...firstVersion,
  request: { topic: string, partition: int32, brokerId: int32, timeoutMs: int32 },
  response: outcome,
});
