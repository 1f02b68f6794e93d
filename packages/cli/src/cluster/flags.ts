import { connectionFlags, type Flags, integerFlag, jsonFlag } from '../flags.ts';

export const describeFlags = { ...connectionFlags, ...jsonFlag };

export const checkFlags = {
  ...connectionFlags,
  wait: integerFlag('wait', 'Keep asking for up to this many seconds, until the answer is yes', 0),
  ...jsonFlag,
};

export type DescribeFlags = Flags<typeof describeFlags>;
export type CheckFlags = Flags<typeof checkFlags>;
