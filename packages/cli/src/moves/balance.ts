import { counted } from '../progress.ts';
import { withAdmin } from '../with-admin.ts';
import { change } from './change.ts';
import type { ChangeFlags } from './flags.ts';
import { electLeaders } from './mover.ts';
import { survey } from './survey.ts';

export function balance(flags: ChangeFlags, interrupt: AbortSignal): Promise<void> {
  return withAdmin(flags, async (admin) => {
    const layout = await survey(admin);
    const fullIds = layout.brokers.filter(({ roomBytes = Infinity }) => roomBytes <= 0).map(({ id }) => id);
    // As after a restart, or when an earlier run ended between a move and its election.
    const misled = layout.partitions.filter(
      ({ replicas: [preferred = -1], leader, isr, movingFrom }) =>
        movingFrom === undefined &&
        leader !== preferred &&
        isr.includes(preferred) &&
        !fullIds.includes(preferred),
    );
    const returned = (count: number): string =>
      `${counted(count, 'partition')} back to the preferred leader.`;
    await change(
      { admin, flags, interrupt },
      layout,
      { kind: 'balance' },
      {
        intent: misled.length > 0 ? `Would hand ${returned(misled.length)}` : undefined,
        facts: { electionCount: misled.length },
        async run() {
          const count = await electLeaders(admin, misled);
          return count > 0 ? [`Handed ${returned(count)}`] : [];
        },
      },
    );
  });
}
