import { ErrorCode, Heartbeat } from '@lograft/protocol';
import { screenHeartbeat } from '../../access/screens/groups.ts';
import { defineHandler, type Handler } from '../../server/handler.ts';
import { type Context, requesterOf } from './calls.ts';

/** Heartbeat keeps a classic member's session alive, and is how it learns of a rebalance. */
export function heartbeat({ groups }: Context): Handler {
  return defineHandler(Heartbeat, screenHeartbeat, async (request, call) => ({
    errorCode: ErrorCode[await groups.heartbeat(request, requesterOf(call))],
  }));
}
