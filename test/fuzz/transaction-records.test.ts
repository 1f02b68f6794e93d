// A transaction coordinator that loads damaged records. Each is skipped or taken at its word, and it goes on serving.
import { expect, test } from 'vitest';
import {
  ORDERS,
  TIMEOUT_MS,
  TransactionRig,
} from '../../packages/coordinator/src/transactions/rig.fixture.ts';
import { fuzz, mutate, overwrite, pick } from './mutate.ts';

/** Records of every state, as a live coordinator writes them. */
async function soundRecords() {
  const rig = new TransactionRig();
  for (const [id, isCommit] of Object.entries({ a: true, b: false }))
    await rig.run(rig.transactions.end(await rig.begin(id), isCommit, isCommit));
  await rig.advance(10);
  return rig.stateLog.batches.flatMap(({ records }) => records);
}

test('no record stops a transaction coordinator from loading and serving', async () => {
  const sound = await soundRecords();
  let skippedCount = 0;
  await fuzz(60, async (random) => {
    // An unknown type or version is no damage, but a later release's work, at which the node stops.
    const damage = (bytes: Buffer) =>
      Buffer.concat([bytes.subarray(0, 2), pick(random, [mutate, overwrite])(random, bytes.subarray(2))]);
    const rig = new TransactionRig();
    rig.stateLog.add(
      sound.slice(0, 1 + random.below(sound.length)).map(({ key, value }) => ({
        key: random.oneIn(12) ? damage(key) : key,
        value: damage(value!),
      })),
    );
    await rig.restart();
    const listed = await rig.run(rig.transactions.list());
    if ('ok' in listed) throw new Error(listed.error);
    for (const [transactionalId, { producerId, producerEpoch }] of listed) {
      const producer = { transactionalId, producerId, producerEpoch };
      await rig.run(rig.transactions.enlist(producer, ORDERS, true));
      if (random.oneIn(2)) await rig.run(rig.transactions.end(producer, true, true));
    }
    await rig.advance(2 * TIMEOUT_MS);
    await rig.skipDays(8);
    for (const id of ['a', 'b']) expect((await rig.init(id)).producerId).toBeGreaterThanOrEqual(0n);
    skippedCount += rig.world.trace.lines.filter(({ message }) => message.startsWith('Skipping')).length;
  });
  expect(skippedCount).toBeGreaterThan(0);
});
