import type { RebalanceCause } from './types.ts';

/** Each completes a member's name, or stands alone if the cause is no member's. */
const CAUSES = new Map([
  ['joined', 'joined'],
  ['rejoined', 'joined again'],
  ['left', 'left'],
  ['subscription-changed', 'changed its subscription'],
  ['disconnected', 'closed all its connections'],
  ['session-timeout', 'stopped sending heartbeats'],
  ['rebalance-timeout', 'was too slow for a rebalance'],
  ['topics-changed', 'the subscribed topics or their partitions changed'],
  ['protocol-changed', 'the group changed its protocol'],
]);

/** In plain words. The member's names are as it gave them, so they may hold anything. */
export function causeText({
  kind,
  detail,
  memberId,
  groupInstanceId,
  clientId,
  clientHost,
}: RebalanceCause): string {
  const what = (CAUSES.get(kind) ?? kind) + (detail && `: ${detail}`);
  if (memberId === '') return what;
  const instance = groupInstanceId === undefined ? '' : `instance ${groupInstanceId}, `;
  return `${memberId} (${instance}client ${clientId} at ${clientHost.replace(/^\//, '')}) ${what}`;
}
