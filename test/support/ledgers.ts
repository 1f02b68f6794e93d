import { Admin, type LedgerDescription } from '@lograft/client/node';
import { tlsOptions } from './access.ts';
import type { Cluster } from './cluster.ts';
import { waitFor } from './wait.ts';

/** Waits until each bookie says that it holds every entry that it should, and gives the ledgers. */
export async function waitForEveryCopy(cluster: Cluster, topic?: string): Promise<LedgerDescription[]> {
  const { access } = cluster.node(1);
  const admin = new Admin({ bootstrapServers: cluster.bootstrapServers, tls: access && tlsOptions(access) });
  const isWhole = ({ copies }: LedgerDescription): boolean =>
    copies.every(({ expectedEntries, heldEntries }) => heldEntries === expectedEntries);
  try {
    await waitFor(
      'every entry to have all its copies',
      async () => (await admin.describeLedgers({ topic })).filter((ledger) => !isWhole(ledger)),
      { until: ({ length }) => length === 0 },
    );
    return await admin.describeLedgers({ topic });
  } finally {
    await admin.close();
  }
}
