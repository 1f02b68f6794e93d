// How many copies ledgers have, by the bookies' own word. The metadata knows only where entries were meant to go.
import { sleep } from '@lograft/host';
import { type LedgerState, type Member, type Quorums, writeSet } from '@lograft/metadata';
import type { BookieReport, EntryRange, Inspection } from './inspection.ts';

/** An entry that one bookie has may still be on its way to the others, so a shortfall is counted again after this. */
const RECOUNT_AFTER_MS = 250;

interface Extent {
  readonly entryCount: number;
  readonly endOffset: number;
  readonly sizeBytes: number;
}

interface Copy {
  readonly bookieId: number;
  readonly expectedEntries: number;
  /** Undefined if the bookie did not answer. */
  readonly heldEntries: number | undefined;
}

export interface Census {
  readonly ledger: LedgerState;
  /** Of an open ledger, as far as any bookie has it. */
  readonly extent: Extent;
  /** By bookie id. */
  readonly copies: readonly Copy[];
  readonly isUnderReplicated: boolean;
}

/** One position of one fragment. */
interface Place extends EntryRange, Member {
  readonly expectedEntries: number;
}

export async function takeCensus(inspection: Inspection, ledgers: readonly LedgerState[]): Promise<Census[]> {
  const extents = await findExtents(inspection, ledgers);
  const first = await countCopies(inspection, extents);
  const doubtful = first.filter(({ copies }) =>
    copies.some(({ heldEntries = Infinity, expectedEntries }) => heldEntries < expectedEntries),
  );
  if (doubtful.length === 0) return first;
  await sleep(inspection.host.clock, RECOUNT_AFTER_MS);
  const second = await countCopies(inspection, doubtful);
  return first.map((census) => second[doubtful.indexOf(census)] ?? census);
}

/** How many of the entries from `fromEntry` up to `toEntry` are written to a position of the ensemble. */
export function shareOf(quorums: Quorums, position: number, fromEntry: number, toEntry: number): number {
  const rounds = Math.floor((toEntry - fromEntry) / quorums.ensembleSize);
  let share = rounds * quorums.writeQuorum;
  for (let entryId = fromEntry + rounds * quorums.ensembleSize; entryId < toEntry; entryId += 1)
    if (writeSet(quorums, entryId).includes(position)) share += 1;
  return share;
}

function placesOf(ledger: LedgerState, entryCount: number): Place[] {
  return ledger.fragments.flatMap(({ firstEntry, ensemble }, index) => {
    const fromEntry = Math.min(firstEntry, entryCount);
    const toEntry = Math.min(ledger.fragments[index + 1]?.firstEntry ?? entryCount, entryCount);
    return ensemble.map((member, position) => ({
      ...member,
      ledgerId: ledger.id,
      fromEntry,
      toEntry,
      expectedEntries: shareOf(ledger, position, fromEntry, toEntry),
    }));
  });
}

type Measured = Pick<Census, 'ledger' | 'extent'>;

async function findExtents(inspection: Inspection, ledgers: readonly LedgerState[]): Promise<Measured[]> {
  const places = ledgers.map((ledger) => (ledger.sealed === null ? placesOf(ledger, 0) : []));
  const answers = await askAbout(inspection, places.flat());
  return ledgers.map((ledger, index) => {
    let extent: Extent = ledger.sealed ?? { entryCount: 0, endOffset: ledger.baseOffset, sizeBytes: 0 };
    for (const place of places[index] ?? []) {
      const answer = answers.get(place);
      if (answer === undefined || answer.lastEntry < extent.entryCount) continue;
      extent = { entryCount: answer.lastEntry + 1, endOffset: answer.endOffset, sizeBytes: answer.sizeBytes };
    }
    return { ledger, extent };
  });
}

async function countCopies(inspection: Inspection, measured: readonly Measured[]): Promise<Census[]> {
  const places = measured.map(({ ledger, extent }) => placesOf(ledger, extent.entryCount));
  const answers = await askAbout(inspection, places.flat());
  return measured.map(({ ledger, extent }, index) => {
    const copies = Array.from(byBookie(places[index] ?? []), ([bookieId, own]): Copy => {
      let [expectedEntries, heldEntries] = [0, 0];
      for (const place of own) {
        expectedEntries += place.expectedEntries;
        // A surplus in one fragment must not hide a gap in another.
        heldEntries += Math.min(place.expectedEntries, answers.get(place)?.entryCount ?? 0);
      }
      const hasAnswered = own.every((place) => answers.has(place));
      return { bookieId, expectedEntries, heldEntries: hasAnswered ? heldEntries : undefined };
    }).sort((a, b) => a.bookieId - b.bookieId);
    const isUnderReplicated = copies.some(
      ({ heldEntries = 0, expectedEntries }) => heldEntries < expectedEntries,
    );
    return { ledger, extent, copies, isUnderReplicated };
  });
}

type Answer = BookieReport['ledgers'][number];

/** What a bookie's new store holds does not count until the metadata names it. */
const WIPED: Answer = { entryCount: 0, lastEntry: -1, endOffset: -1, sizeBytes: -1 };

async function askAbout(inspection: Inspection, places: readonly Place[]): Promise<Map<Place, Answer>> {
  const answers = new Map<Place, Answer>();
  await Promise.all(
    Array.from(byBookie(places), async ([bookieId, own]) => {
      const report = await inspection.ask(bookieId, own);
      for (const [index, place] of own.entries()) {
        const answer = report?.ledgers[index];
        if (answer !== undefined) answers.set(place, report?.storeId === place.storeId ? answer : WIPED);
      }
    }),
  );
  return answers;
}

function byBookie(places: readonly Place[]): Map<number, Place[]> {
  const grouped = new Map<number, Place[]>();
  for (const place of places) {
    const own = grouped.get(place.bookieId) ?? [];
    own.push(place);
    grouped.set(place.bookieId, own);
  }
  return grouped;
}
