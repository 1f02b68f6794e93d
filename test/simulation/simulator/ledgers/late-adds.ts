import { AddEntries } from '../../../../packages/ledger/src/internals.fixture.ts';
import type { ClusterNode } from '../../cluster-node.ts';
import type { Actor } from '../workload.ts';
import type { LedgerRecord } from './ledger-record.ts';

/** A former owner seldom lives to see a bookie restart, so this sends its last entry again to one that has fenced it. */
export async function repeatFencedAdds(actor: Actor): Promise<void> {
  const { workload, raw, host } = actor;
  const { cluster, observer } = workload;
  const haunt = async (node: ClusterNode, ledger: LedgerRecord) => {
    const { run } = node;
    const bookie = cluster.image!.ledgers.bookies.get(node.id)!;
    const repeat = async () => {
      const { bytes } = ledger.entries.at(-1) ?? {};
      if (bytes !== undefined)
        await raw.askBookie(bookie, AddEntries, { entries: [{ isRecovery: false, bytes }] });
    };
    while (!workload.isOver && ledger.state.sealed === null && !ledger.isDeleted) {
      await actor.pause(40);
      if (node.run !== undefined && node.run !== run) await repeat();
    }
    // By now the ledger may have been collected.
    if (!actor.dice.oneIn(3)) return;
    await actor.pause(3000);
    await repeat();
  };
  observer.add('late adds', { onFence: (node, ledger) => void haunt(node, ledger).catch(host.fail) });
}
