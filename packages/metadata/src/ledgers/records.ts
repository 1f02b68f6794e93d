// What the cluster records of bookies and ledgers.
import {
  bool,
  int32,
  int64,
  type ReadStruct,
  string,
  struct,
  structs,
  uint16,
  uuid,
} from '@lograft/protocol';

/** What a bookie says of itself when it starts. */
export const bookieRegistrationFields = {
  id: int32,
  /** New for each run of the process. */
  incarnationId: uuid,
  /** New whenever the bookie has lost its files, so that it is not taken for the one that held entries and fences. */
  storeId: uuid,
  rack: string.nullable(),
  endpoint: struct({ host: string, port: uint16 }),
};

export const bookieFields = {
  ...bookieRegistrationFields,
  /** Rises with each registration. */
  epoch: int64,
  isLive: bool,
  isReadOnly: bool,
  /** It gets no new ledger, and those that it has are moved to others. */
  isDecommissioned: bool,
  /** Rough: it is recorded again only when it has changed by much. */
  freeBytes: int64,
};

/** A place in an ensemble is held by one store of one bookie. */
export const memberFields = { bookieId: int32, storeId: uuid };

export const quorumFields = { ensembleSize: int32, writeQuorum: int32, ackQuorum: int32 };

/** The entries from `firstEntry` up to the next fragment's are striped over this ensemble. */
export const fragmentFields = { firstEntry: int64, ensemble: structs(memberFields) };

/** A ledger as far as one of its entries. Every entry carries this, so a ledger is sealed without being scanned. */
export const summaryFields = {
  entryCount: int64,
  endOffset: int64,
  /** Of its record batches alone. */
  sizeBytes: int64,
  /** -1 if it has no batch. */
  maxTimestamp: int64,
  /** The entry with the newest snapshot of the partition's producers. A ledger's first entry is always one. */
  snapshotEntry: int64,
};

export const ledgerFields = {
  /** Rises through the cluster's life, and is never used again. */
  id: int64,
  /** Rises with every change. */
  version: int32,
  topicId: uuid,
  index: int32,
  /** Only the owner of this epoch writes to it. An open ledger of a past epoch awaits recovery. */
  leaderEpoch: int32,
  ...quorumFields,
  baseOffset: int64,
  openedWallMs: int64,
  /** In order, the first from entry 0. */
  fragments: structs(fragmentFields),
  /** Null while it is open. */
  sealed: struct(summaryFields).nullable(),
  /** Asks the owner to roll. Only sealed ledgers are repaired, so that no copier races a writer. */
  isSealWanted: bool,
  /** A successor takes its place in a sealed fragment only once it has copied every entry of that place. */
  successions: structs({ firstEntry: int64, position: int32, successor: struct(memberFields) }),
};

export type BookieRegistration = Readonly<ReadStruct<typeof bookieRegistrationFields>>;
export type BookieState = Readonly<ReadStruct<typeof bookieFields>>;
export type Member = Readonly<ReadStruct<typeof memberFields>>;
export type Quorums = Readonly<ReadStruct<typeof quorumFields>>;
export type Fragment = Readonly<ReadStruct<typeof fragmentFields>>;
export type LedgerSummary = Readonly<ReadStruct<typeof summaryFields>>;
export type LedgerState = Readonly<ReadStruct<typeof ledgerFields>>;

export function isSameMember(a: Member, b: Member): boolean {
  return a.bookieId === b.bookieId && a.storeId === b.storeId;
}

export function memberOf({ id, storeId }: BookieState): Member {
  return { bookieId: id, storeId };
}

/** A second change at the same entry overwrites the first, under which no entry was confirmed. */
export function withFragment(fragments: readonly Fragment[], next: Fragment): Fragment[] {
  return [...fragments.filter(({ firstEntry }) => firstEntry < next.firstEntry), next];
}
