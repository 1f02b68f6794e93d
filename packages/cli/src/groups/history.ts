import type { Rebalance, RebalanceCause } from '@lograft/client/node';
import { printable } from '../output.ts';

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

export function historyLines(groupId: string, rebalances: readonly Rebalance[]): string[] {
  const name = `'${printable(groupId)}'`;
  if (rebalances.length === 0) return [`The coordinator of group ${name} has seen no rebalance.`];
  return [
    `Rebalances of group ${name}, oldest first:`,
    ...rebalances.flatMap(({ startedAtMs, durationMs, generation, causes, omittedCauseCount }) => [
      `${new Date(startedAtMs).toJSON()}  ${durationMs === undefined ? 'under way' : `led to generation ${generation} in ${durationMs} ms`}`,
      ...causes.map((cause) => printable(`  ${causeText(cause)}`)),
      ...(omittedCauseCount > 0 ? [`  and ${omittedCauseCount} more`] : []),
    ]),
  ];
}

function causeText({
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
