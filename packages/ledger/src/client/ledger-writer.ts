// An entry is confirmed once an ack quorum of the bookies that the metadata names for it have synced it, and every
// entry before it is confirmed. Recovery asks only those bookies, and stops at the first entry that they lack.
import {
  chooseSpare,
  countByWriteSet,
  type Fragment,
  isSameMember,
  type Member,
  type Quorums,
  writeSet,
} from '@lograft/metadata';
import { Status } from '../bookie-apis.ts';
import type { Entry } from '../entry.ts';
import type { Bookies } from './bookies.ts';

/** One bookie's tenure of one position in the ensemble. Its acknowledgements end with it. */
interface Seat {
  readonly member: Member;
  /** False while the change that would seat it is undecided. */
  isNamed: boolean;
  /** Nothing is sent to it until it is found reachable again. */
  hasFailed: boolean;
}

interface Pending {
  readonly entry: Entry;
  /** Those that have it, or may yet. */
  asked: Seat[];
  readonly holders: Seat[];
}

interface WriterOptions {
  readonly quorums: Quorums;
  readonly ensemble: readonly Member[];
  readonly firstEntry: number;
  readonly isRecovery: boolean;
  /** Each entry is in one call, in order. */
  onConfirmed(entries: readonly Entry[]): void;
  /** A bookie has failed, or says that the ledger is fenced. */
  onTrouble(): void;
}

/** Writes consecutive entries of one ledger. It never gives an entry up: the caller bounds how many it holds. */
export class LedgerWriter {
  isFenced = false;
  unconfirmedBytes = 0;
  private readonly seats: Seat[];
  /** Oldest first. */
  private readonly pending: Pending[] = [];
  private readonly laggards = new Set<Seat>();
  private firstUnconfirmed: number;
  private change: { readonly position: number; readonly outgoing: Seat } | undefined;
  private isClosed = false;

  constructor(
    private readonly bookies: Bookies,
    private readonly options: WriterOptions,
  ) {
    this.firstUnconfirmed = options.firstEntry;
    // A read-only bookie still takes what recovery writes back.
    this.seats = options.ensemble.map((member) => ({
      member,
      isNamed: true,
      hasFailed: options.isRecovery ? bookies.isSilent(member) : !bookies.isReachable(member),
    }));
  }

  get isDrained(): boolean {
    return this.pending.length === 0;
  }

  /** Whether every write set has an ack quorum that has not failed. */
  get canConfirm(): boolean {
    if (this.seats.every(({ hasFailed }) => !hasFailed)) return true;
    const { quorums } = this.options;
    const counts = countByWriteSet(quorums, (position) => this.seats[position]?.hasFailed === false);
    return Math.min(...counts) >= quorums.ackQuorum;
  }

  /** Whether the next entry to confirm has failed at too many of its bookies. */
  get isStuck(): boolean {
    const [next] = this.pending;
    if (next === undefined) return false;
    return (
      this.seatsOf(next).filter((seat) => next.asked.includes(seat)).length < this.options.quorums.ackQuorum
    );
  }

  /** Whether a bookie that has missed confirmed entries could now be given them. */
  get hasLaggardBack(): boolean {
    return (
      this.laggards.size > 0 && [...this.laggards].some(({ member }) => this.bookies.isReachable(member))
    );
  }

  add(entry: Entry): void {
    this.send(this.enqueue(entry, []));
  }

  /** For an entry that some bookies have already. Says whether they were too few, so that it was sent to the others. */
  restore(entry: Entry, members: readonly Member[]): boolean {
    const holders = this.seats.filter((seat) => members.some((member) => isSameMember(member, seat.member)));
    const pending = this.enqueue(entry, holders);
    const isShort = holders.length < this.options.quorums.ackQuorum;
    if (isShort) this.send(pending);
    else this.confirm();
    return isShort;
  }

  /** Gives the failed bookies that have come back another try. */
  retry(): void {
    const returned = this.seats.filter((seat) => seat.hasFailed && this.bookies.isReachable(seat.member));
    for (const seat of returned) seat.hasFailed = false;
    if (returned.length > 0) this.resend();
  }

  /** Sends entry 0, if it is unconfirmed, to the failed bookies too. Those that are full take it from their reserve. */
  insistOnFirst(): void {
    const [first] = this.pending;
    if (first?.entry.entryId === 0) this.send(first, true);
  }

  /**
   * Seats a spare in place of a failed bookie, and gives the fragment to record. Until `decideChange` neither of the
   * two counts, so whichever the metadata comes to name, the others can go on confirming.
   */
  beginChange(): Fragment | undefined {
    for (const [position, outgoing] of this.seats.entries()) {
      if (!outgoing.hasFailed) continue;
      const others = this.seats.flatMap((seat) => (seat === outgoing ? [] : seat.member));
      const member = chooseSpare(this.bookies.placing(outgoing.member), others);
      if (member === undefined) continue;
      this.change = { position, outgoing };
      this.seats[position] = { member, isNamed: false, hasFailed: false };
      this.resend();
      return { firstEntry: this.firstUnconfirmed, ensemble: this.seats.map((seat) => seat.member) };
    }
    return undefined;
  }

  /** Takes the ensemble that is now on record, and says whether it is the one that was asked for. */
  decideChange(ensemble: readonly Member[]): boolean {
    if (this.change === undefined) return true;
    const { position, outgoing } = this.change;
    this.change = undefined;
    const [seat, named] = [this.seats[position], ensemble[position]];
    const isGranted = seat !== undefined && named !== undefined && isSameMember(seat.member, named);
    if (isGranted) {
      seat.isNamed = true;
    } else {
      this.seats[position] = outgoing;
      this.laggards.add(outgoing);
    }
    this.confirm();
    return isGranted;
  }

  /** What is in flight may still arrive, but nothing more is confirmed. */
  close(): void {
    this.isClosed = true;
    this.count(-this.unconfirmedBytes);
  }

  private enqueue(entry: Entry, holders: Seat[]): Pending {
    const pending = { entry, asked: [...holders], holders };
    this.pending.push(pending);
    this.count(entry.bytes.length);
    return pending;
  }

  private count(sizeBytes: number): void {
    this.unconfirmedBytes += sizeBytes;
    this.bookies.unconfirmedBytes += sizeBytes;
  }

  private resend(): void {
    for (const pending of this.pending) this.send(pending);
  }

  private send(pending: Pending, usesReserve = false): void {
    const { isRecovery } = this.options;
    for (const seat of this.seatsOf(pending)) {
      if ((seat.hasFailed && !usesReserve) || pending.asked.includes(seat)) continue;
      pending.asked.push(seat);
      const onAnswer = (status: number): void => this.onAnswer(pending, seat, status);
      this.bookies.add(seat.member, { bytes: pending.entry.bytes, isRecovery, usesReserve, onAnswer });
    }
  }

  private onAnswer(pending: Pending, seat: Seat, status: number): void {
    if (this.isClosed) return;
    if (status === Status.OK) {
      pending.holders.push(seat);
      if (pending === this.pending[0]) this.confirm();
      return;
    }
    pending.asked = pending.asked.filter((other) => other !== seat);
    if (pending.entry.entryId < this.firstUnconfirmed) this.laggards.add(seat);
    if (status === Status.FENCED) this.isFenced = true;
    seat.hasFailed = true;
    this.options.onTrouble();
  }

  private confirm(): void {
    const entries: Entry[] = [];
    for (const pending of this.pending) {
      const seats = this.seatsOf(pending);
      const copies = seats.filter((seat) => seat.isNamed && pending.holders.includes(seat));
      if (copies.length < this.options.quorums.ackQuorum) break;
      for (const seat of seats) if (!pending.asked.includes(seat)) this.laggards.add(seat);
      entries.push(pending.entry);
      this.count(-pending.entry.bytes.length);
    }
    if (entries.length === 0) return;
    this.pending.splice(0, entries.length);
    this.firstUnconfirmed += entries.length;
    this.options.onConfirmed(entries);
  }

  private seatsOf({ entry }: Pending): Seat[] {
    return writeSet(this.options.quorums, entry.entryId).map((position) => this.seats[position] as Seat);
  }
}
