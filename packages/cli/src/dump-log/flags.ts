import { expected, type Flags, switchFlag, valueFlag } from '../flags.ts';

export const dumpLogFlags = {
  files: valueFlag(
    'files',
    'The .log, .index and .timeindex files, with commas between them. Required',
    (text) => text.split(',').map((path) => path || expected('paths with commas between them')),
  ),
  'deep-iteration': switchFlag('Print each record, and not only each batch'),
  'print-data-log': switchFlag('Print each record with its key and value'),
  json: switchFlag('Print a line of JSON for each batch, record and index entry'),
};

export type DumpLogFlags = Flags<typeof dumpLogFlags>;
