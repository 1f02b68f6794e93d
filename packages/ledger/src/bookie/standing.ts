// What a bookie may conclude about a ledger from its image, which may be too old to know the ledger at all.
import type { LedgerImage, LedgerState } from '@lograft/metadata';

/** Sealed or deleted. */
export function hasEnded(ledgers: LedgerImage, ledgerId: number): boolean {
  const ledger = ledgers.byId.get(ledgerId);
  return ledger === undefined ? ledgers.wasDeleted(ledgerId) : ledger.sealed !== null;
}

/** Under any store: what is left of a former one is kept for as long as that one's place is not filled. */
export function namesBookie({ fragments, successions }: LedgerState, nodeId: number): boolean {
  return (
    fragments.some(({ ensemble }) => ensemble.some(({ bookieId }) => bookieId === nodeId)) ||
    successions.some(({ successor }) => successor.bookieId === nodeId)
  );
}

/** An open ledger is kept though it does not name this bookie: the change that does may not have arrived. */
export function isCollectable(ledgers: LedgerImage, ledgerId: number, nodeId: number): boolean {
  const ledger = ledgers.byId.get(ledgerId);
  return ledger === undefined
    ? ledgers.wasDeleted(ledgerId)
    : ledger.sealed !== null && !namesBookie(ledger, nodeId);
}
