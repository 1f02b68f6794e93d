// What self-repair and collection have yet to do.
import type { ClusterNode } from '../../cluster-node.ts';
import type { Watched } from '../watcher.ts';
import { membersFor } from './ledger-record.ts';
import { entriesIn } from './stored-entries.ts';

/** The first confirmed entry that this bookie should have and has not, in its present store. */
export function missingFrom({ ledgers }: Pick<Watched, 'ledgers'>, node: ClusterNode): string | undefined {
  const held = ledgers.durableOn(node);
  for (const { name, state, confirmed } of ledgers.live) {
    for (const entry of confirmed) {
      const member = membersFor(state, entry.entryId).find(({ bookieId }) => bookieId === node.id);
      if (member === undefined) continue;
      if (member.storeId !== ledgers.storeIdOf(node))
        return `${name} names a lost store of bookie ${node.id}`;
      if (!held.has(entry)) return `bookie ${node.id} lacks entry ${entry.entryId} of ${name}`;
    }
  }
  return undefined;
}

export function unrepaired(watched: Pick<Watched, 'ledgers' | 'cluster'>): string | undefined {
  const { cluster, ledgers } = watched;
  for (const node of cluster.bookies) {
    const isRetired = cluster.image?.ledgers.bookies.get(node.id)?.isDecommissioned;
    const kept = ledgers.live.find(({ state }) =>
      state.fragments.some(({ ensemble }) => ensemble.some(({ bookieId }) => bookieId === node.id)),
    );
    if (isRetired && kept !== undefined)
      return `${kept.name} is still on the decommissioned bookie ${node.id}`;
    const fault = missingFrom(watched, node) ?? unreclaimed(watched, node);
    if (fault !== undefined) return fault;
  }
  return undefined;
}

/** An entry log that is mostly alive need not be compacted, and one that is nearly all dead must be. */
function unreclaimed({ ledgers }: Pick<Watched, 'ledgers'>, node: ClusterNode): string | undefined {
  for (const path of node.files('bookie-ledgers', '.entries')) {
    const { bytes, size } = node.file(path)!;
    const dead = entriesIn(bytes, ledgers.byId).filter(
      ({ ledgerId }) => ledgers.byId.get(ledgerId)!.isDeleted,
    );
    const deadBytes = dead.reduce((sum, entry) => sum + entry.bytes.length, 0);
    if (deadBytes > 0.75 * size)
      return `${deadBytes} of the ${size} bytes of ${path} on bookie ${node.id} are deleted`;
  }
  return undefined;
}
