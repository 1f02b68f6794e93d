export interface BookieSpace {
  /** Of the disks that hold its entries, whoever else uses them. */
  readonly capacityBytes: number;
  readonly freeBytes: number;
  /** The entries of ledgers that exist. */
  readonly liveBytes: number;
  /** The entries of deleted ledgers that are still on disk. */
  readonly markedBytes: number;
  /** Given back to the disk in all. */
  readonly reclaimedBytes: number;
  /** Taken in since the bookie started, from owners and by repair. */
  readonly addedBytes: number;
}

export interface BookieDescription {
  readonly id: number;
  /** Where other nodes reach it. */
  readonly host: string;
  readonly port: number;
  readonly rack: string | undefined;
  readonly isLive: boolean;
  /** Its disk is nearly full. */
  readonly isReadOnly: boolean;
  /** It may be removed once its `ledgerCount` is 0. */
  readonly isDecommissioned: boolean;
  readonly ledgerCount: number;
  /** Undefined if the bookie gave no prompt answer. */
  readonly space: BookieSpace | undefined;
}

/** A ledger must pass all that are given. */
export interface LedgerFilter {
  readonly topic?: string | undefined;
  readonly partition?: number | undefined;
  readonly bookieId?: number | undefined;
  readonly ledgerId?: number | undefined;
  readonly onlyUnderReplicated?: boolean | undefined;
}

export interface LedgerDescription {
  readonly id: number;
  readonly topic: string;
  readonly partition: number;
  /** `OPEN`, `SEALED`, or `IN_RECOVERY` from the loss of its owner until the next has sealed it. */
  readonly state: string;
  readonly ensembleSize: number;
  readonly writeQuorum: number;
  readonly ackQuorum: number;
  /** In milliseconds since 1970. */
  readonly openedAtMs: number;
  readonly baseOffset: number;
  /** Exclusive. Until the ledger is sealed, this and the next two count what any bookie has, acknowledged or not. */
  readonly endOffset: number;
  /** An entry is a record batch, or a snapshot of the partition's producers. The first is always a snapshot. */
  readonly entryCount: number;
  /** Of one copy of its batches. */
  readonly sizeBytes: number;
  /** Each holds the entries from its first up to the next one's. */
  readonly ensembles: readonly { readonly firstEntry: number; readonly bookieIds: readonly number[] }[];
  /** By bookie id. `heldEntries` is the bookie's own word, and undefined if it gave no prompt answer. */
  readonly copies: readonly {
    readonly bookieId: number;
    readonly expectedEntries: number;
    readonly heldEntries: number | undefined;
  }[];
  /** Some entry has fewer copies in reach than the write quorum. */
  readonly isUnderReplicated: boolean;
}
