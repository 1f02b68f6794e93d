import type { Admin } from '@lograft/client/node';
import { waitFor } from '../test/support/index.ts';

/** A trial that left a copy unmade did less work than it claims. */
export async function checkLedgerCopies(admin: Admin, topic: string): Promise<void> {
  const [lacking] = await admin.describeLedgers({ topic, onlyUnderReplicated: true });
  if (lacking !== undefined) throw new Error(`A ledger lacks copies: ${JSON.stringify(lacking)}`);
}

export async function waitForEmptyBookies(admin: Admin): Promise<void> {
  await waitFor('the bookies to let go of the deleted topic', async () =>
    (await admin.describeBookies()).every(({ space }) => space?.liveBytes === 0),
  );
}
