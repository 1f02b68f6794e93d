import type { Handler } from '../../server/handler.ts';
import type { Context } from './calls.ts';
import { decommissionBookie } from './decommission-bookie.ts';
import { describeBookies } from './describe-bookies.ts';
import { describeLedgers } from './describe-ledgers.ts';
import { movePartition } from './move-partition.ts';
import { sealLedgers } from './seal-ledgers.ts';

export const ledgerApis: readonly ((context: Context) => Handler)[] = [
  describeBookies,
  describeLedgers,
  decommissionBookie,
  sealLedgers,
  movePartition,
];
