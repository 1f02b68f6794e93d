// What owners, bookies and operators ask of the controller about ledgers. Every request is safe to repeat.
import {
  array,
  bool,
  int8,
  int32,
  int64,
  type ReadStruct,
  type RequestOf,
  struct,
  structs,
  uuid,
} from '@lograft/protocol';
import { defineControllerApi, origin } from '../controller-apis.ts';
import {
  bookieRegistrationFields,
  fragmentFields,
  memberFields,
  quorumFields,
  summaryFields,
} from './records.ts';

/** Each part is granted or refused by itself, in this order. */
const chainChangeFields = {
  /** Replaces bookies of the open ledger, from an entry on. */
  fragment: struct(fragmentFields).nullable().default(null),
  /** Ends the open ledger, or removes it if it has no entry. Bookies replaced in recovery are published only here. */
  seal: struct({ summary: struct(summaryFields), fragments: structs(fragmentFields) })
    .nullable()
    .default(null),
  /** Begins a ledger where the chain ends, if every one before it is sealed. */
  open: struct({ ...quorumFields, ensemble: structs(memberFields) })
    .nullable()
    .default(null),
  /** Raises the start offset, and deletes the sealed ledgers with lower ids than the first that is kept. */
  trim: struct({ startOffset: int64, firstKeptId: int64 }).nullable().default(null),
  /** Begins a new leader epoch, for an owner whose ledger has been fenced under it. */
  renew: bool.default(false),
};

/** As with the ISR, an owner learns the answer from the metadata log alone: the partition epoch moves, granted or not. */
export const AlterChains = defineControllerApi(
  'AlterChains',
  1050,
  {
    brokerId: int32,
    proposals: structs({ topicId: uuid, index: int32, partitionEpoch: int32, ...chainChangeFields }),
  },
  {},
);

export type ChainChange = Partial<ReadStruct<typeof chainChangeFields>>;

export const RegisterBookie = defineControllerApi(
  'RegisterBookie',
  1051,
  {
    registration: struct(bookieRegistrationFields),
    /** The epoch being replaced, or -1. It keeps a dead run's late request from displacing the live one. */
    previousEpoch: int64,
  },
  { epoch: int64.default(-1) },
);

export const BookieHeartbeat = defineControllerApi(
  'BookieHeartbeat',
  1052,
  {
    bookieId: int32,
    bookieEpoch: int64,
    /** A `BrokerPhase`. */
    phase: int8,
    isReadOnly: bool,
    freeBytes: int64,
    /** Those that it cannot mend alone: open ones with a damaged entry, and sealed ones that it has no room to complete. */
    stuckLedgerIds: array(int64),
  },
  {},
);

export type BookieReport = Pick<
  RequestOf<typeof BookieHeartbeat>,
  'isReadOnly' | 'freeBytes' | 'stuckLedgerIds'
>;

/** A successor has every entry of its places in the ledger. That counts only for the version that it checked. */
export const CompleteSuccession = defineControllerApi(
  'CompleteSuccession',
  1053,
  { successor: struct(memberFields), ledgerId: int64, version: int32 },
  {},
);

/** Asks the owners to roll, which they do in their own time. A ledger that is sealed or gone is passed over. */
export const WantLedgersSealed = defineControllerApi(
  'WantLedgersSealed',
  1054,
  { origin, ledgerIds: array(int64) },
  {},
);

/** Makes a live broker the owner of a ledger partition, and the one that it goes back to; or a member of an ISR its leader. */
export const ChangeOwner = defineControllerApi(
  'ChangeOwner',
  1055,
  { origin, topicId: uuid, index: int32, brokerId: int32 },
  {},
);

/** Starts to move a bookie's ledgers to others, or with `isDecommissioned` false, takes the bookie back. */
export const SetDecommissioned = defineControllerApi(
  'SetDecommissioned',
  1056,
  { origin, bookieId: int32, isDecommissioned: bool, validateOnly: bool.default(false) },
  {},
);
