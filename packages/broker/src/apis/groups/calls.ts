// What the handlers of the group APIs share.
import type { Requester } from '@lograft/coordinator';
import { type Call, ProtocolError } from '@lograft/protocol';
import type { BrokerContext } from '../../context.ts';

export type Context = Pick<BrokerContext, 'config' | 'groups'>;

/** Each group in a request is a decision of its own. */
const MAX_GROUPS_PER_REQUEST = 100_000;

export function requesterOf(call: Call): Requester {
  return {
    clientId: call.clientId,
    clientHost: `/${call.caller.address}`,
    version: call.version,
    connection: call.caller,
    onDecided: () => call.letNextStart(),
  };
}

/** A group that is named twice is answered once, or a small request could ask for a reply of any size. */
export function forEachGroup<Named extends string | { readonly groupId: string }, Reply>(
  named: readonly Named[],
  answer: (group: Named) => Promise<Reply>,
): Promise<Reply[]> {
  const distinct = [
    ...new Map(named.map((each) => [typeof each === 'string' ? each : each.groupId, each])).values(),
  ];
  if (distinct.length > MAX_GROUPS_PER_REQUEST)
    throw new ProtocolError(
      `a request names ${distinct.length} groups, and the limit is ${MAX_GROUPS_PER_REQUEST}`,
    );
  return Promise.all(distinct.map((group) => answer(group)));
}
