import { expect, test } from 'vitest';
import { Cluster } from '../cluster.ts';

const DISK_BYTES_PER_MS = 2000;
const BATCH_BYTES = 8192;
const BATCHES_IN_FLIGHT = 32;
const BATCH_COUNT = 256;

/** In bytes a simulated millisecond, of one partition over as many bookies as its ensemble has. */
async function throughput(quorums: [number, number, number]): Promise<number> {
  // Entries go on to the entry logs while the load lasts, on the same disk as the journal.
  const settings = { 'bookie.write.cache.bytes': 256 * 1024 };
  const cluster = new Cluster({ brokers: 1, bookies: quorums[0], settings });
  await cluster.start();
  const { name, owner } = await cluster.ledgerTopic('orders', { quorums });
  for (const { machine } of cluster.bookies) machine.disk.bytesPerMs = DISK_BYTES_PER_MS;

  const startMs = cluster.world.nowMs;
  const produceInTurn = async () => {
    for (let count = 0; count < BATCH_COUNT / BATCHES_IN_FLIGHT; count++)
      expect((await cluster.client.produce(owner, name, ['x'.repeat(BATCH_BYTES)])).error).toBe('NONE');
  };
  await cluster.run(Promise.all(Array.from({ length: BATCHES_IN_FLIGHT }, produceInTurn)));
  return (BATCH_COUNT * BATCH_BYTES) / (cluster.world.nowMs - startMs);
}

test('on disks of equal speed, 4/2/2 takes at least 1.6 times the throughput of 2/2/2', async ({
  annotate,
}) => {
  const [narrow, wide] = [await throughput([2, 2, 2]), await throughput([4, 2, 2])];
  await annotate(
    `2/2/2: ${narrow.toFixed(0)} kB/s, 4/2/2: ${wide.toFixed(0)} kB/s, ratio ${(wide / narrow).toFixed(2)}`,
  );
  expect(narrow).toBeLessThan(DISK_BYTES_PER_MS);
  expect(wide / narrow).toBeGreaterThanOrEqual(1.6);
});
