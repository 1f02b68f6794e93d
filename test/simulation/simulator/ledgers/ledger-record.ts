// The simulator's own account of a ledger: what was sent to its bookies, and what each of them has promised.
import { type LedgerState, type Member, writeSet } from '@lograft/metadata';
import type { Entry } from '../../../../packages/ledger/src/internals.fixture.ts';
import type { LoggedRecord, PartitionRecord } from '../partition-record.ts';

export interface EntryRecord extends Entry {
  /** None in a snapshot. */
  readonly records: readonly LoggedRecord[];
  /** The ids of the stores that have acknowledged it to anyone, or shown it to a recovery. */
  readonly acknowledgedBy: Set<string>;
  /** Those of them that told its writer so. */
  readonly acknowledgedToWriterBy: Set<string>;
}

export class LedgerRecord {
  /** By id, every entry that has reached a bookie. */
  readonly entries: EntryRecord[] = [];
  /** The ids of the stores that have answered a fencing read. */
  readonly fencedBy = new Set<string>();
  /** Stores that the ledger named nowhere at some time since it was sealed, and that may so have collected it. */
  readonly released = new Set<string>();
  /** How many entries have been below an owner's high watermark, or within the seal. */
  confirmedCount = 0;
  isDeleted = false;
  wasRemovedAsEmpty = false;

  /** `state` is the newest that any node has applied. */
  constructor(
    readonly partition: PartitionRecord,
    public state: LedgerState,
  ) {}

  get name(): string {
    return `ledger ${this.state.id} of ${this.partition.name}`;
  }

  get confirmed(): EntryRecord[] {
    return this.entries.slice(0, this.confirmedCount);
  }

  get confirmedEndOffset(): number {
    return this.entries[this.confirmedCount - 1]?.summary.endOffset ?? this.state.baseOffset;
  }

  /** Whether what the store has said of this ledger still binds it. */
  binds(storeId: string): boolean {
    return !this.isDeleted && !this.released.has(storeId);
  }
}

export function membersFor(state: LedgerState, entryId: number): Member[] {
  const { ensemble } = state.fragments.findLast(({ firstEntry }) => firstEntry <= entryId)!;
  return writeSet(state, entryId).map((position) => ensemble[position]!);
}

/** Successors too. */
export function namedBy({ fragments, successions }: LedgerState): Member[] {
  return [...fragments.flatMap(({ ensemble }) => ensemble), ...successions.map(({ successor }) => successor)];
}
