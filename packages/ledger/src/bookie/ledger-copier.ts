import { isSameMember, type LedgerImage, type LedgerState, type Member, writeSet } from '@lograft/metadata';
import type { Pacer } from '@lograft/storage';
import { MAX_READ_ENTRIES } from '../bookie-apis.ts';
import type { Entry } from '../entry.ts';

/** How many entries are looked up in the index at a time. */
const PAGE_ENTRIES = 16_384;
/** What looking at an entry counts against the rate, so that a long audit is paced too. About its size in the index. */
const LOOKUP_BYTES = 20;

export interface CopierParts {
  readonly ledgers: LedgerImage;
  readonly self: Member;
  readonly store: {
    readonly space: { readonly isReadOnly: boolean };
    heldEntries(ledgerId: number, from: number, to: number): Promise<number[]>;
    storeCopies(entries: Entry[]): Promise<boolean>;
  };
}

export type ReadFromOthers = (ledger: LedgerState, entryIds: number[]) => Promise<(Entry | undefined)[]>;

/** Counts of entries. The bookie holds its whole share of the ledger if `delayed` and `lost` are both 0. */
export interface Tally {
  copied: number;
  /** A bookie that may have them is down, or this one cannot write. */
  delayed: number;
  /** Every bookie that should have them is wiped, or is up and did not give them. */
  lost: number;
}

/** The entries from `firstEntry` up to `endEntry` whose write sets have this position of the ensemble. */
interface Share {
  readonly firstEntry: number;
  readonly endEntry: number;
  readonly ensemble: readonly Member[];
  readonly position: number;
}

/** What a store should hold of a sealed ledger, as a member or as a successor. Of an open one, nothing is certain. */
export function sharesOf({ fragments, successions, sealed }: LedgerState, store: Member): Share[] {
  if (sealed === null) return [];
  return fragments.flatMap(({ firstEntry, ensemble }, place) => {
    const succession = successions.find(
      (each) => each.firstEntry === firstEntry && isSameMember(each.successor, store),
    );
    const position = succession?.position ?? ensemble.findIndex((member) => isSameMember(member, store));
    const endEntry = fragments[place + 1]?.firstEntry ?? sealed.entryCount;
    return position < 0 ? [] : { firstEntry, endEntry, ensemble, position };
  });
}

/** Compares one bookie's index with what it should hold of a ledger, and fetches the difference. */
export class LedgerCopier {
  constructor(
    private readonly parts: CopierParts,
    private readonly read: ReadFromOthers,
    private readonly pacer: Pacer,
  ) {}

  /** Goes on past an entry that cannot be had. Throws an `Interruption` if the pacer does. */
  async complete(ledger: LedgerState): Promise<Tally> {
    const { ledgers, self, store } = this.parts;
    const tally = { copied: 0, delayed: 0, lost: 0 };
    for (const share of sharesOf(ledger, self)) {
      for (
        let from = share.firstEntry;
        from < share.endEntry && ledgers.byId.has(ledger.id);
        from += PAGE_ENTRIES
      ) {
        const to = Math.min(from + PAGE_ENTRIES, share.endEntry);
        const held = new Set(await store.heldEntries(ledger.id, from, to));
        const missing = Array.from({ length: to - from }, (_, place) => from + place).filter(
          (id) => !held.has(id) && writeSet(ledger, id).includes(share.position),
        );
        await this.pacer.throttle((to - from) * LOOKUP_BYTES);
        await this.copy(ledger, share, missing, tally);
      }
    }
    return tally;
  }

  private async copy(ledger: LedgerState, share: Share, missing: number[], tally: Tally): Promise<void> {
    const { ledgers, store } = this.parts;
    const giveUp = (id: number): void => {
      tally[this.sourcesAreLive(ledger, share, id).includes(false) ? 'delayed' : 'lost'] += 1;
    };
    for (let next = 0; next < missing.length;) {
      if (store.space.isReadOnly || !ledgers.byId.has(ledger.id)) {
        tally.delayed += missing.length - next;
        return;
      }
      const wanted: number[] = [];
      for (const id of missing.slice(next, next + MAX_READ_ENTRIES)) {
        if (this.sourcesAreLive(ledger, share, id).includes(true)) wanted.push(id);
        else if (wanted.length > 0) break;
        else {
          giveUp(id);
          next += 1;
        }
      }
      if (wanted.length === 0) continue;
      const answers = await this.read(ledger, wanted);
      this.pacer.throwIfInterrupted();
      next += answers.length;
      wanted.filter((_, place) => place < answers.length && answers[place] === undefined).forEach(giveUp);
      const entries = answers.filter((entry) => entry !== undefined);
      if (entries.length > 0)
        tally[(await store.storeCopies(entries)) ? 'copied' : 'delayed'] += entries.length;
      await this.pacer.throttle(entries.reduce((sum, { bytes }) => sum + bytes.length, 0));
    }
  }

  /** For each other store that should have the entry and is not wiped, whether it is up. */
  private sourcesAreLive(ledger: LedgerState, { ensemble }: Share, entryId: number): boolean[] {
    const { ledgers, self } = this.parts;
    return writeSet(ledger, entryId).flatMap((position) => {
      const member = ensemble[position];
      return member === undefined || isSameMember(member, self)
        ? []
        : (ledgers.bookieOf(member)?.isLive ?? []);
    });
  }
}
