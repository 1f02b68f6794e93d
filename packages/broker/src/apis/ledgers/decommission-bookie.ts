import { SetDecommissioned } from '@lograft/metadata';
import { DecommissionBookie, errorFields } from '@lograft/protocol';
import { caughtUp } from '../../access/screen.ts';
import { screenDecommissionBookie } from '../../access/screens/cluster.ts';
import { adminTimeoutMs } from '../../admin-timeout.ts';
import { defineHandler, type Handler } from '../../server/handler.ts';
import type { Context } from './calls.ts';

/** DecommissionBookie answers once the decision is committed. The bookies then move the entries by themselves. */
export function decommissionBookie({ controller }: Context): Handler {
  return defineHandler(
    DecommissionBookie,
    caughtUp({ controller }, screenDecommissionBookie),
    async ({ bookieId, isCancelled, validateOnly, timeoutMs }, { caller }) => {
      const change = { origin: caller, bookieId, isDecommissioned: !isCancelled, validateOnly };
      return errorFields(await controller.call(SetDecommissioned, change, adminTimeoutMs(timeoutMs)));
    },
  );
}
