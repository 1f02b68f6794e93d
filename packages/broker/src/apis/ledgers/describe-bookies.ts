import { DescribeBookies, ErrorCode } from '@lograft/protocol';
import { screenDescribeBookies } from '../../access/screens/cluster.ts';
import { defineHandler, type Handler } from '../../server/handler.ts';
import { bookieIdsOf, catchUp, type Context, inspect } from './calls.ts';

/** DescribeBookies gives each bookie's state as the controller has it, and its space as it tells it now. */
export function describeBookies(context: Context): Handler {
  return defineHandler(DescribeBookies, screenDescribeBookies, async () => {
    await catchUp(context);
    const { ledgers } = context.cluster.image;
    const ledgerCounts = new Map<number, number>();
    for (const ledger of ledgers.byId.values())
      for (const id of bookieIdsOf(ledger)) ledgerCounts.set(id, (ledgerCounts.get(id) ?? 0) + 1);
    // One that has handed everything over and stopped has left the cluster.
    const present = [...ledgers.bookies.values()]
      .filter(({ id, isLive, isDecommissioned }) => isLive || !isDecommissioned || ledgerCounts.has(id))
      .sort((a, b) => a.id - b.id);
    const reports = await inspect(context, (inspection) =>
      Promise.all(present.map(({ id }) => inspection.ask(id, []))),
    );
    const bookies = present.map((bookie, index) => ({
      ...bookie,
      ...bookie.endpoint,
      ledgerCount: ledgerCounts.get(bookie.id) ?? 0,
      space: reports[index]?.space ?? null,
    }));
    return { errorCode: ErrorCode.NONE, bookies };
  });
}
