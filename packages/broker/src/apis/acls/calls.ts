// What the handlers of the ACL APIs share.
import { refusal } from '@lograft/protocol';
import type { BrokerContext } from '../../context.ts';

export type Context = Pick<BrokerContext, 'host' | 'config' | 'cluster' | 'controller'>;

/** These requests name no timeout. This one is under the 30 s after which clients give up on theirs. */
export const TIMEOUT_MS = 20_000;

export const ACLS_ARE_OFF = refusal(
  'SECURITY_DISABLED',
  'No Authorizer is configured on the broker: authorizer.class.name is not set.',
);
