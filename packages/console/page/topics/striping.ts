import type { Ledger } from '../../src/contract.ts';

/** The bookies that an entry is written to: a run of its ensemble that starts one further on for each entry. */
export function writeSetOf({ ensembles, ensembleSize, writeQuorum }: Ledger, entry: number): number[] {
  const bookieIds = ensembles.findLast(({ firstEntry }) => firstEntry <= entry)?.bookieIds ?? [];
  return Array.from(
    { length: writeQuorum },
    (_, step) => bookieIds[(entry + step) % ensembleSize] ?? [],
  ).flat();
}
