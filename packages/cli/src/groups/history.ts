import type { Rebalance, RebalanceCause } from '@lograft/client/node';
import { printable } from '../output.ts';

export function historyLines(groupId: string, rebalances: readonly Rebalance[]): string[] {
  const name = `'${printable(groupId)}'`;
  if (rebalances.length === 0) return [`The coordinator of group ${name} has seen no rebalance.`];
  return [
    `Rebalances of group ${name}, oldest first:`,
    ...rebalances.flatMap(({ startedAtMs, durationMs, generation, causes }) => [
      `${new Date(startedAtMs).toJSON()}  ${durationMs === undefined ? 'under way' : `generation ${generation}, after ${durationMs} ms`}`,
      ...causes.map((cause) => printable(`  ${causeText(cause)}`)),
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
  const what = detail || kind;
  if (memberId === '') return what;
  const instance = groupInstanceId === undefined ? '' : `instance ${groupInstanceId}, `;
  return `${memberId} (${instance}client ${clientId} at ${clientHost.replace(/^\//, '')}): ${what}`;
}
