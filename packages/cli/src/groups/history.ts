import { causeText, type Rebalance } from '@lograft/client';
import { printable } from '../output.ts';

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
