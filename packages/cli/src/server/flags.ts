import { type Flags, pairsFlag } from '../flags.ts';

export const serverFlags = {
  override: pairsFlag(
    'override',
    'A setting, as key=value, over the file and the environment. May be repeated',
  ),
};

export type ServerFlags = Flags<typeof serverFlags>;
