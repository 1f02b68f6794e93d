export { AddEntries, InspectBookie, MAX_INSPECTED_RANGES, ReadEntries } from './bookie-apis.ts';
export type { BookieConfig } from './bookie/config.ts';
export { Bookie } from './bookie/bookie.ts';
