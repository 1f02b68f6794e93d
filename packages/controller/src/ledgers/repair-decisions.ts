// Replacing the members that ledgers have lost. The controller only names a successor and later swaps it in: the
// successor copies for itself. Being named first keeps it from collecting its copies before the swap.
import {
  chooseSpare,
  type CompleteSuccession,
  type Fragment,
  isSameMember,
  isWritable,
  type LedgerImage,
  type LedgerState,
  type Member,
  type MetadataRecord,
  type Placing,
} from '@lograft/metadata';
import type { RequestOf } from '@lograft/protocol';
import { decided, type Decision } from '../decision.ts';

const MAX_LEDGERS_PER_PLAN = 1000;

type Succession = LedgerState['successions'][number];

export interface Outlook extends Pick<Placing, 'ledgers' | 'random'> {
  /** The bookies that this controller has seen down for the whole grace period. */
  readonly overdueIds: ReadonlySet<number>;
  /** Whether a ledger has been open for that long. */
  readonly isOld: (ledger: LedgerState) => boolean;
}

export function planRepairs(outlook: Outlook): Decision {
  const records: MetadataRecord[] = [];
  for (const ledger of outlook.ledgers.byId.values()) {
    if (records.length === MAX_LEDGERS_PER_PLAN) break;
    if (ledger.sealed !== null) records.push(...reassign(outlook, ledger));
    else if (wouldGainBySeal(outlook, ledger)) records.push(...askForSeal(ledger));
  }
  return decided(records);
}

/** For the ledgers that a bookie cannot mend alone: an open one is to be sealed, and a full bookie gives up its place. */
export function helpBookie(
  placing: Pick<Outlook, 'ledgers' | 'random'>,
  bookieId: number,
  ledgerIds: readonly number[],
): Decision {
  const { ledgers } = placing;
  const fullId = ledgers.bookies.get(bookieId)?.isReadOnly ? bookieId : undefined;
  const outlook = { ...placing, overdueIds: new Set<number>(), isOld: () => false };
  return decided(
    among(ledgers, ledgerIds).flatMap((ledger) =>
      ledger.sealed === null ? askForSeal(ledger) : reassign(outlook, ledger, fullId),
    ),
  );
}

export function wantSealed(ledgers: LedgerImage, ledgerIds: readonly number[]): Decision {
  return decided(among(ledgers, ledgerIds).flatMap(askForSeal));
}

/** At any other version the successor may have been dropped for a while, and have collected what it had copied. */
export function completeSuccession(
  ledgers: LedgerImage,
  { successor, ledgerId, version }: RequestOf<typeof CompleteSuccession>,
): Decision {
  const ledger = ledgers.byId.get(ledgerId);
  if (ledger?.version !== version || ledgers.bookieOf(successor) === undefined) return decided([]);
  const done = ledger.successions.filter((each) => isSameMember(each.successor, successor));
  if (done.length === 0) return decided([]);
  const fragments = ledger.fragments.map(({ firstEntry, ensemble }) => {
    const position = done.find((each) => each.firstEntry === firstEntry)?.position;
    return { firstEntry, ensemble: position === undefined ? ensemble : ensemble.with(position, successor) };
  });
  const successions = ledger.successions.filter((each) => !done.includes(each));
  return decided([changed(ledger, { fragments, successions })]);
}

function among(ledgers: LedgerImage, ids: readonly number[]): LedgerState[] {
  return [...new Set(ids)].flatMap((id) => ledgers.byId.get(id) ?? []);
}

function askForSeal(ledger: LedgerState): MetadataRecord[] {
  return ledger.sealed === null && !ledger.isSealWanted ? [changed(ledger, { isSealWanted: true })] : [];
}

/** `fullId` is a member to be replaced although it is not lost. */
function reassign(outlook: Outlook, ledger: LedgerState, fullId?: number): MetadataRecord[] {
  const successions = ledger.fragments.flatMap((fragment) =>
    successionsOf(outlook, ledger, fragment, fullId),
  );
  const isSame =
    successions.length === ledger.successions.length &&
    successions.every((each) => ledger.successions.includes(each));
  return isSame ? [] : [changed(ledger, { successions })];
}

function changed(ledger: LedgerState, changes: Partial<LedgerState>): MetadataRecord {
  return { kind: 'ledger', value: { ...ledger, ...changes, version: ledger.version + 1 } };
}

/** Wiped, leaving, or down for too long. */
function isLost({ ledgers, overdueIds }: Outlook, member: Member): boolean {
  const bookie = ledgers.bookieOf(member);
  return bookie === undefined || bookie.isDecommissioned || (!bookie.isLive && overdueIds.has(bookie.id));
}

/** A wiped bookie's new store may succeed its old one, so the place's own member is not among the others. */
function spareFor(
  { ledgers, random }: Outlook,
  { ensemble }: Fragment,
  position: number,
  successions: readonly Succession[],
): Member | undefined {
  const others = [...ensemble.toSpliced(position, 1), ...successions.map(({ successor }) => successor)];
  return chooseSpare({ ledgers, random, isReachable: () => true }, others);
}

function wouldGainBySeal(outlook: Outlook, ledger: LedgerState): boolean {
  return ledger.fragments.some((fragment) =>
    fragment.ensemble.some((member, position) => {
      if (!isLost(outlook, member)) return false;
      // An owner that cannot reach the spare opens its next ledger on the same bookie that is down.
      const couldRecur = outlook.ledgers.bookieOf(member)?.isDecommissioned === false;
      if (couldRecur && !outlook.isOld(ledger)) return false;
      return spareFor(outlook, fragment, position, []) !== undefined;
    }),
  );
}

function successionsOf(
  outlook: Outlook,
  ledger: LedgerState,
  fragment: Fragment,
  fullId: number | undefined,
): Succession[] {
  const { ledgers } = outlook;
  const { firstEntry, ensemble } = fragment;
  let successions = ledger.successions.filter((each) => each.firstEntry === firstEntry);
  for (const [position, member] of ensemble.entries()) {
    const present = successions.find((each) => each.position === position);
    const bookie = ledgers.bookieOf(member);
    // A successor stays until the member is well again, so that a new controller's fresh grace period undoes no work.
    const isWell = bookie !== undefined && isWritable(bookie);
    const isWanted = present === undefined ? isLost(outlook, member) || member.bookieId === fullId : !isWell;
    if (!isWanted && present === undefined) continue;
    const kept =
      isWanted && present !== undefined && !isLost(outlook, present.successor) ? present : undefined;
    if (kept !== undefined && !ledgers.bookieOf(kept.successor)?.isReadOnly) continue;
    const others = successions.filter((each) => each !== present);
    const successor = isWanted ? spareFor(outlook, fragment, position, others) : undefined;
    const next = successor === undefined ? kept : { firstEntry, position, successor };
    successions = next === undefined ? others : [...others, next];
  }
  return successions;
}
