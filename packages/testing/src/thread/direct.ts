// The cluster's own requests. They go straight to a handler, past the network, the ACLs and every fault.
import { invariant } from '@lograft/host';
import { type BrokerRole, CLIENT_LISTENER, LOOPBACK } from '@lograft/node';
import type { Api, Caller, RequestOf, ResponseInput } from '@lograft/protocol';

/** A super user while ACLs are on, since the controller checks what is forwarded to it. */
export const OWN_PRINCIPAL = 'User:lograft/testing';

export const OWN_CALLER: Caller = {
  listenerName: CLIENT_LISTENER,
  principal: OWN_PRINCIPAL,
  isPeerOnly: false,
  address: LOOPBACK,
  onClose: () => () => {},
};

/** Only for an API that always replies, and lends its reply no memory. */
export async function serve<A extends Api>(
  role: BrokerRole,
  api: A,
  request: RequestOf<A>,
): Promise<ResponseInput<A>> {
  const handler = role.handlers.find((each) => each.api === api);
  const call = {
    version: api.versions.max,
    caller: OWN_CALLER,
    clientId: '',
    letNextStart() {},
    afterReply() {},
  };
  const reply = await handler?.handle(request, call, () => true);
  invariant(reply !== undefined, `a broker answers ${api.name}`);
  return reply as ResponseInput<A>;
}
