import { JoinGroup } from '@lograft/protocol';
import { screenJoinGroup } from '../../access/screens/groups.ts';
import { defineHandler, type Handler } from '../../server/handler.ts';
import { type Context, requesterOf } from './calls.ts';

/** JoinGroup enters a classic group, and is answered once all its members have joined. */
export function joinGroup({ groups }: Context): Handler {
  return defineHandler(JoinGroup, screenJoinGroup, (request, call) =>
    groups.join(request, requesterOf(call)),
  );
}
