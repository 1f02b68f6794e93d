import { connectionFlags, type Flags, integerFlag, jsonFlag, switchFlag, textFlag } from '../flags.ts';

export const bookiesFlags = {
  ...connectionFlags,
  cancel: switchFlag('With decommission, take the bookie back into service'),
  ...jsonFlag,
};

export const ledgersFlags = {
  ...connectionFlags,
  topic: textFlag('topic', "List or seal this topic's ledgers"),
  bookie: integerFlag('bookie', 'List only the ledgers that name this bookie', 0),
  'under-replicated': switchFlag('List only the ledgers in which some entry has too few copies'),
  ...jsonFlag,
};

export type BookiesFlags = Flags<typeof bookiesFlags>;
export type LedgersFlags = Flags<typeof ledgersFlags>;
