import { type Flags, pairsFlag } from '../flags.ts';

export const serverFlags = {
  override: pairsFlag('override', "A setting, as key=value, in place of the file's. May be repeated"),
};

export type ServerFlags = Flags<typeof serverFlags>;
