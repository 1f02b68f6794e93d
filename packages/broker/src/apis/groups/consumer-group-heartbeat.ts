import { ConsumerGroupHeartbeat, errorFields } from '@lograft/protocol';
import { screenConsumerGroupHeartbeat } from '../../access/screens/groups.ts';
import { defineHandler, type Handler } from '../../server/handler.ts';
import { type Context, requesterOf } from './calls.ts';

/** ConsumerGroupHeartbeat is all of the newer protocol: it joins, leaves, and carries assignments both ways. */
export function consumerGroupHeartbeat({ groups }: Context): Handler {
  return defineHandler(
    ConsumerGroupHeartbeat,
    screenConsumerGroupHeartbeat,
    async (request, call, isVisible) => {
      const outcome = await groups.consumerHeartbeat(request, { ...requesterOf(call), isVisible });
      return 'ok' in outcome ? { ...errorFields(outcome), memberEpoch: 0, heartbeatIntervalMs: 0 } : outcome;
    },
  );
}
