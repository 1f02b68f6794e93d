// Finds where another owner's open ledger ends, in such a way that its writer can never confirm an entry beyond that.
//
// An entry is absent once so many bookies of its write set deny it that the rest cannot make an ack quorum. Each of
// them was fenced by the very request that it answered, so it cannot take the entry afterwards. Silence, an error
// and a bad checksum deny nothing. Whatever is found without an ack quorum of copies is written back.
import { Condition } from '@lograft/host';
import {
  countByWriteSet,
  type Fragment,
  type LedgerState,
  type LedgerSummary,
  type Member,
  withFragment,
  writeSet,
} from '@lograft/metadata';
import { Status } from '../bookie-apis.ts';
import { emptySummary, type Entry } from '../entry.ts';
import type { Bookies, ReadReply } from './bookies.ts';
import { LedgerWriter } from './ledger-writer.ts';
import { intactEntries, readEntries } from './read-entries.ts';

const WINDOW_ENTRIES = 512;
const WINDOW_BYTES = 4 * 1024 * 1024;

export type Recovered =
  | {
      readonly ok: true;
      readonly summary: LedgerSummary;
      readonly fragments: Fragment[];
      readonly writtenBack: number;
    }
  | { readonly ok: false; readonly obstacle: string };

/** An entry, and the bookies that are known to have synced it. */
interface Found {
  readonly entry: Entry;
  readonly holders: Member[];
}

/** One attempt. It publishes nothing, so any number may run or fail: only the seal that follows counts. */
export class LedgerRecovery {
  private readonly progress: Condition;
  /** Reads go to these alone. A spare that an earlier attempt wrote to would deny what it was never sent. */
  private readonly lastFragment: Fragment;
  private fragments: Fragment[];
  private writtenBack = 0;

  constructor(
    private readonly bookies: Bookies,
    private readonly ledger: LedgerState,
  ) {
    this.progress = new Condition(bookies.host.clock);
    this.fragments = ledger.fragments;
    this.lastFragment = ledger.fragments.at(-1) as Fragment;
  }

  async run(): Promise<Recovered> {
    const lastConfirmed = await this.fence();
    if (lastConfirmed === undefined) return this.stuck('too few of its bookies answer to fence it');
    // All before the last fragment were confirmed, and its bookies never had them.
    const firstEntry = Math.max(lastConfirmed + 1, this.lastFragment.firstEntry);
    const writer = new LedgerWriter(this.bookies, {
      quorums: this.ledger,
      ensemble: this.lastFragment.ensemble,
      firstEntry,
      isRecovery: true,
      onConfirmed: () => this.progress.notify(),
      onTrouble: () => this.progress.notify(),
    });
    try {
      return await this.copyTail(writer, firstEntry);
    } finally {
      writer.close();
    }
  }

  private async fence(): Promise<number | undefined> {
    const fenced = new Set<number>();
    let lastConfirmed = -1;
    const isFenced = (): boolean =>
      Math.max(...countByWriteSet(this.ledger, (position) => !fenced.has(position))) < this.ledger.ackQuorum;
    await this.askAll(
      () => [],
      (reply, position) => {
        fenced.add(position);
        lastConfirmed = Math.max(lastConfirmed, reply.lastConfirmed);
      },
      isFenced,
    );
    return isFenced() ? lastConfirmed : undefined;
  }

  private async copyTail(writer: LedgerWriter, firstEntry: number): Promise<Recovered> {
    let last: Entry | undefined;
    for (let next = firstEntry, isEnd = false; !isEnd;) {
      const window = await this.readWindow(next);
      isEnd = window.isEnd;
      if (window.entries.length === 0 && !isEnd)
        return this.stuck(`too few of its bookies can say whether entry ${next} exists`);
      if (!(await this.writeBack(writer, window.entries)))
        return this.stuck('too few bookies take the entries at its end');
      last = window.entries.at(-1)?.entry ?? last;
      next += window.entries.length;
    }
    if (last === undefined && firstEntry > 0) {
      [last] = await readEntries(this.bookies, this.ledger, [firstEntry - 1], WINDOW_BYTES);
      if (last === undefined) return this.stuck(`no bookie gives its last entry, ${firstEntry - 1}`);
    }
    const summary = last?.summary ?? emptySummary(this.ledger.baseOffset);
    return { ok: true, summary, fragments: this.fragments, writtenBack: this.writtenBack };
  }

  /** The entries from `firstEntry` on that are known to exist, and whether the next is known not to. */
  private async readWindow(firstEntry: number): Promise<{ entries: Found[]; isEnd: boolean }> {
    const { ledger } = this;
    const entryIds = Array.from({ length: WINDOW_ENTRIES }, (_, place) => firstEntry + place);
    const found = new Map<number, Found>();
    const denials = new Map<number, number>();
    const isAbsent = (entryId: number): boolean =>
      (denials.get(entryId) ?? 0) > ledger.writeQuorum - ledger.ackQuorum;
    const hasEveryReply = await this.askAll(
      (position) => entryIds.filter((entryId) => writeSet(ledger, entryId).includes(position)),
      (reply, position, asked) => {
        for (const entry of intactEntries(reply, ledger.id, asked)) {
          const holders = found.get(entry.entryId)?.holders ?? [];
          found.set(entry.entryId, {
            entry,
            holders: [...holders, this.lastFragment.ensemble[position] as Member],
          });
        }
        for (const [place, entryId] of asked.entries()) {
          if (reply.entries[place]?.status === Status.ABSENT)
            denials.set(entryId, (denials.get(entryId) ?? 0) + 1);
        }
      },
      () => found.has(firstEntry) || isAbsent(firstEntry),
    );
    // The other replies are worth a moment, since they usually show that nothing needs copying.
    const isSafe = (entryId: number): boolean =>
      (found.get(entryId)?.holders.length ?? 0) >= ledger.ackQuorum;
    const isKnown = (): boolean =>
      hasEveryReply() || !found.has(firstEntry) || isSafe(firstEntry) || denials.has(firstEntry);
    await this.progress.until(isKnown, this.bookies.config.ledgerSpeculativeReadMs);
    const entries: Found[] = [];
    for (let each = found.get(firstEntry); each !== undefined; each = found.get(each.entry.entryId + 1)) {
      if (isSafe(firstEntry) && !isSafe(each.entry.entryId)) break;
      entries.push(each);
    }
    return { entries, isEnd: isAbsent(firstEntry + entries.length) };
  }

  private async writeBack(writer: LedgerWriter, entries: readonly Found[]): Promise<boolean> {
    for (const { entry, holders } of entries) if (writer.restore(entry, holders)) this.writtenBack += 1;
    // Each turn spends a spare, or ends.
    for (let changeCount = 0; changeCount <= this.ledger.ensembleSize; changeCount += 1) {
      const isOver = (): boolean => writer.isDrained || writer.isStuck;
      await this.progress.until(isOver, Infinity);
      if (writer.isDrained) return true;
      const fragment = writer.beginChange();
      if (fragment === undefined) break;
      this.fragments = withFragment(this.fragments, fragment);
      writer.decideChange(fragment.ensemble);
    }
    return false;
  }

  /** Sends a fencing read to the whole ensemble, and waits for enough replies or all. Gives a test for all. */
  private async askAll(
    entryIdsOf: (position: number) => number[],
    onReply: (reply: ReadReply, position: number, entryIds: number[]) => void,
    isEnough: () => boolean,
  ): Promise<() => boolean> {
    const { ensemble } = this.lastFragment;
    let waitingCount = ensemble.length;
    const ask = async (member: Member, position: number): Promise<void> => {
      const entryIds = entryIdsOf(position);
      const request = { ledgerId: this.ledger.id, fence: true, entryIds, maxBytes: WINDOW_BYTES };
      const reply = await this.bookies.read(member, request);
      if (reply !== undefined) onReply(reply, position, entryIds);
      waitingCount -= 1;
      this.progress.notify();
    };
    for (const [position, member] of ensemble.entries()) ask(member, position).catch(this.bookies.host.fail);
    await this.progress.until(() => waitingCount === 0 || isEnough(), Infinity);
    return () => waitingCount === 0;
  }

  private stuck(reason: string): Recovered {
    return { ok: false, obstacle: `ledger ${this.ledger.id} cannot be recovered, because ${reason}` };
  }
}
