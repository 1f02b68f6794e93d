import { SyncGroup } from '@lograft/protocol';
import { screenSyncGroup } from '../../access/screens/groups.ts';
import { defineHandler, type Handler } from '../../server/handler.ts';
import { type Context, requesterOf } from './calls.ts';

/** SyncGroup brings the leader's assignment, and gives each member its part once that is committed. */
export function syncGroup({ groups }: Context): Handler {
  return defineHandler(SyncGroup, screenSyncGroup, (request, call) =>
    groups.sync(request, requesterOf(call)),
  );
}
