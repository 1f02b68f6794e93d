export { AddEntries, InspectBookie, ReadEntries } from './bookie-apis.ts';
export type { BookieConfig } from './bookie/config.ts';
export { Bookie } from './bookie/bookie.ts';
export { Bookies } from './client/bookies.ts';
export { LedgerPartitions } from './partition/ledger-partitions.ts';
export { type Census, takeCensus } from './inspection/census.ts';
export { Inspection } from './inspection/inspection.ts';
export { SelfRepair } from './bookie/self-repair.ts';
