import { connectionFlags, type Flags, integerFlag, jsonFlag, switchFlag } from '../flags.ts';

export const executionFlags = {
  execute: switchFlag('Move the replicas, and do not only show the plan'),
  throttle: integerFlag(
    'throttle',
    'The bytes a second that each broker may send, and take, for the moves',
    1,
    Number.MAX_SAFE_INTEGER,
  ),
};

export const changeFlags = { ...connectionFlags, ...executionFlags, ...jsonFlag };

export const movesFlags = {
  ...connectionFlags,
  cancel: switchFlag('Call off every move that is under way, and remove the throttle'),
  ...jsonFlag,
};

export const unregisterFlags = { ...connectionFlags, ...jsonFlag };

export type ChangeFlags = Flags<typeof changeFlags>;
export type MovesFlags = Flags<typeof movesFlags>;
export type UnregisterFlags = Flags<typeof unregisterFlags>;
