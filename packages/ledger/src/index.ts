export { AddEntries, ReadEntries } from './bookie-apis.ts';
