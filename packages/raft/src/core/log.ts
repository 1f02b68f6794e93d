import { invariant } from '@lograft/host';
import { isVacant, type Member } from './member.ts';

/** An entry with neither a command nor voters opens a leader's term. */
export interface Entry {
  readonly term: number;
  readonly command: Buffer | null;
  /** In force from the moment the entry is appended, and undone if it is truncated. Some may be vacant. */
  readonly voters: readonly Member[] | null;
}

/** Stands for every entry up to `lastIndex`. At index 0 it holds only the founding voters. */
export interface Snapshot {
  readonly lastIndex: number;
  readonly lastTerm: number;
  readonly voters: readonly Member[];
  readonly state: Buffer;
}

export interface EntryRun {
  readonly firstIndex: number;
  readonly entries: readonly Entry[];
}

/** With a snapshot, it replaces the whole log. Without, it replaces the entries from `firstIndex` on. */
export interface LogChange extends EntryRun {
  readonly snapshot: Snapshot | null;
}

const ENTRY_OVERHEAD_BYTES = 32;

export function sizeOf(entry: Entry): number {
  return ENTRY_OVERHEAD_BYTES + (entry.command?.length ?? 0);
}

/** The log in memory, and how far it is durable, committed and applied. */
export class Log {
  commitIndex: number;
  appliedIndex: number;
  durableIndex: number;
  /** The entry before the first one held. It trails the snapshot, so a follower just behind needs none. */
  private base: { readonly index: number; readonly term: number };
  private entries: Entry[] = [];
  private voterChanges: { readonly index: number; readonly voters: readonly Member[] }[] = [];
  /** The entries up to here have been given to the disk, and not replaced since. */
  private writtenIndex: number;
  private isSnapshotWritten = true;
  /** The voters in the snapshot have not changed since this index. */
  private snapshotVotersIndex: number;

  constructor(
    public snapshot: Snapshot,
    entries: readonly Entry[],
  ) {
    this.base = { index: snapshot.lastIndex, term: snapshot.lastTerm };
    this.snapshotVotersIndex = snapshot.lastIndex;
    for (const entry of entries) this.append(entry);
    this.commitIndex = this.appliedIndex = snapshot.lastIndex;
    this.durableIndex = this.writtenIndex = this.lastIndex;
  }

  get lastIndex(): number {
    return this.base.index + this.entries.length;
  }

  get lastTerm(): number {
    return this.entries.at(-1)?.term ?? this.base.term;
  }

  /** The voters, and the vacant places among them, which count for nothing. */
  get seats(): readonly Member[] {
    return (this.voterChanges.at(-1) ?? this.snapshot).voters;
  }

  get voters(): readonly Member[] {
    const { seats } = this;
    return seats.some(isVacant) ? seats.filter((seat) => !isVacant(seat)) : seats;
  }

  /** The voters have not changed since this index. */
  get votersIndex(): number {
    return this.voterChanges.at(-1)?.index ?? this.snapshotVotersIndex;
  }

  get areVotersCommitted(): boolean {
    return this.votersIndex <= this.commitIndex;
  }

  /** Undefined past the end, and for an entry that was compacted away. */
  termAt(index: number): number | undefined {
    return index === this.base.index ? this.base.term : this.entryAt(index)?.term;
  }

  /** The last index up to `index` that is not known to be of a later term than `term`. */
  lastIndexWithin(index: number, term: number): number {
    let found = Math.min(index, this.lastIndex);
    while (found > 0 && (this.termAt(found) ?? 0) > term) found -= 1;
    return found;
  }

  /** Stops once it has `maxBytes`, so the last entry may go over. */
  read(firstIndex: number, maxBytes: number): Entry[] {
    const run: Entry[] = [];
    for (let sizeBytes = 0; sizeBytes < maxBytes;) {
      const entry = this.entryAt(firstIndex + run.length);
      if (entry === undefined) break;
      run.push(entry);
      sizeBytes += sizeOf(entry);
    }
    return run;
  }

  append(entry: Entry): number {
    this.entries.push(entry);
    if (entry.voters !== null) this.voterChanges.push({ index: this.lastIndex, voters: entry.voters });
    return this.lastIndex;
  }

  /** Takes a leader's entries. Only a conflict of terms truncates: a late append must erase nothing. */
  merge({ firstIndex, entries }: EntryRun): void {
    entries.forEach((entry, position) => {
      const index = firstIndex + position;
      if (index <= this.base.index || this.termAt(index) === entry.term) return;
      if (index <= this.lastIndex) this.truncateFrom(index);
      this.append(entry);
    });
  }

  commit(index: number): void {
    invariant(index <= this.lastIndex, 'only an entry in the log is committed');
    this.commitIndex = Math.max(this.commitIndex, index);
  }

  /** Replaces everything with a leader's snapshot. */
  install(snapshot: Snapshot): void {
    invariant(snapshot.lastIndex > this.commitIndex, 'a snapshot never rolls the state back');
    this.truncateFrom(this.commitIndex + 1);
    this.entries = [];
    this.base = { index: snapshot.lastIndex, term: snapshot.lastTerm };
    this.commitIndex = this.snapshotVotersIndex = snapshot.lastIndex;
    this.replaceSnapshot(snapshot);
  }

  /** `state` is the state machine's at the applied index. */
  compact(state: Buffer): void {
    const lastIndex = this.appliedIndex;
    const lastTerm = this.termAt(lastIndex);
    invariant(lastTerm !== undefined, 'the applied entry is in the log');
    const previous = this.snapshot;
    const change = this.voterChanges.findLast(({ index }) => index <= lastIndex);
    const { voters } = change ?? previous;
    this.snapshotVotersIndex = change?.index ?? this.snapshotVotersIndex;
    this.entries = this.entries.slice(previous.lastIndex - this.base.index);
    this.base = { index: previous.lastIndex, term: previous.lastTerm };
    this.replaceSnapshot({ lastIndex, lastTerm, voters, state });
  }

  /** What the state machine has yet to see: first the snapshot, if any, and then the entries. */
  takeCommitted(): LogChange {
    const snapshot = this.appliedIndex < this.snapshot.lastIndex ? this.snapshot : null;
    const run = this.between(snapshot?.lastIndex ?? this.appliedIndex, this.commitIndex);
    this.appliedIndex = this.commitIndex;
    return { snapshot, ...run };
  }

  get hasUnwritten(): boolean {
    return !this.isSnapshotWritten || this.writtenIndex < this.lastIndex;
  }

  takeUnwritten(): LogChange {
    const snapshot = this.isSnapshotWritten ? null : this.snapshot;
    const run = this.between(snapshot?.lastIndex ?? this.writtenIndex, this.lastIndex);
    this.isSnapshotWritten = true;
    this.writtenIndex = this.lastIndex;
    return { snapshot, ...run };
  }

  /** The last change taken is durable. Entries that were replaced meanwhile no longer count as part of it. */
  markDurable(): void {
    this.durableIndex = this.writtenIndex;
  }

  private entryAt(index: number): Entry | undefined {
    return index > this.base.index ? this.entries[index - this.base.index - 1] : undefined;
  }

  private between(afterIndex: number, lastIndex: number): EntryRun {
    const entries = this.entries.slice(afterIndex - this.base.index, lastIndex - this.base.index);
    return { firstIndex: afterIndex + 1, entries };
  }

  private truncateFrom(index: number): void {
    invariant(index > this.commitIndex, 'a committed entry is never replaced');
    this.entries.length = index - this.base.index - 1;
    this.voterChanges = this.voterChanges.filter((change) => change.index < index);
    this.writtenIndex = Math.min(this.writtenIndex, index - 1);
    this.durableIndex = Math.min(this.durableIndex, index - 1);
  }

  private replaceSnapshot(snapshot: Snapshot): void {
    this.snapshot = snapshot;
    this.isSnapshotWritten = false;
    this.voterChanges = this.voterChanges.filter(({ index }) => index > snapshot.lastIndex);
  }
}
