import { connectionFlags, type Flags, integerFlag, jsonFlag, switchFlag } from '../flags.ts';

export const describeFlags = { ...connectionFlags, ...jsonFlag };

export const checkFlags = {
  ...connectionFlags,
  wait: integerFlag('wait', 'Keep asking for up to this many seconds, until the answer is yes', 0),
  ...jsonFlag,
};

export const voterFlags = {
  ...connectionFlags,
  execute: switchFlag('Change the voters, and do not only show the plan'),
  wait: integerFlag('wait', 'How many seconds --execute waits for a node to catch up; 60 by default', 0),
  ...jsonFlag,
};

export const replaceVoterFlags = {
  with: integerFlag('with', 'The id of the node that takes the vote', 0),
  ...voterFlags,
};

export type VoterFlags = Flags<typeof voterFlags>;
export type ReplaceVoterFlags = Flags<typeof replaceVoterFlags>;
export type DescribeFlags = Flags<typeof describeFlags>;
export type CheckFlags = Flags<typeof checkFlags>;
