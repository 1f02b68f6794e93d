// What the simulator looks at, beyond the package's exports.
export { AddEntries, ReadEntries, Status } from './bookie-apis.ts';
export { type Entry, ENTRY_HEADER_BYTES, isSnapshot, parseEntry, payloadOf } from './entry.ts';
