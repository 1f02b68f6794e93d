// What a ledger partition can do with some of the bookies, going by where its entries were meant to be written.
import { countByWriteSet } from '../ledgers/quorums.ts';
import type { LedgerPartitionSnapshot } from './snapshot.ts';

/** An entry is sure to be on only an ack quorum of its write set, so that many absent bookies may hide it. */
export function isReadable(
  { ledgers }: LedgerPartitionSnapshot,
  isUp: (bookieId: number) => boolean,
): boolean {
  return ledgers.every((ledger) =>
    ledger.ensembles.every((ensemble) => {
      const absent = countByWriteSet(ledger, (position) => !isUp(ensemble[position] as number));
      return Math.max(...absent) < ledger.ackQuorum;
    }),
  );
}

/** Whether an ensemble like its newest can be made, with the missing bookies spread as thinly as they can be. */
export function isWritableWith({ ledgers }: LedgerPartitionSnapshot, bookieCount: number): boolean {
  const newest = ledgers.at(-1);
  if (newest === undefined) return bookieCount > 0;
  const { ensembleSize, writeQuorum, ackQuorum } = newest;
  const missingCount = Math.max(0, ensembleSize - bookieCount);
  return writeQuorum - Math.ceil((writeQuorum * missingCount) / ensembleSize) >= ackQuorum;
}

export function bookieIdsOf({ ledgers }: LedgerPartitionSnapshot): number[] {
  return ledgers.flatMap(({ ensembles }) => ensembles.flat());
}
