import { expect, test } from 'vitest';
import type { Client } from '../client.ts';
import { measureLags, totalLag } from './lags.ts';

const END_OFFSET = 7;
const READ_MS = 1;

/** One leader, which takes time for each age. Its answers stop coming when the asker's patience is spent. */
function clientOf(partitionCount: number): Client {
  const partitions = Array.from({ length: partitionCount }, (_, partitionIndex) => ({
    partitionIndex,
    leaderId: 1,
  }));
  const metadata = async () => ({ topics: [{ name: 'wide', partitions }] });
  async function askLeader(
    _leader: number,
    ask: (broker: unknown) => Promise<void>,
    patienceMs: number,
  ): Promise<void> {
    let spentMs = 0;
    const request = async (_api: unknown, { positions }: { positions: { offset: number }[] }) => {
      spentMs += READ_MS * positions.filter(({ offset }) => offset < END_OFFSET).length;
      if (spentMs > patienceMs) throw new Error('too late');
      const ages = positions.map(({ offset }) => (offset < END_OFFSET ? 5000 : 0));
      return { backlogs: ages.map((ageMs) => ({ highWatermark: END_OFFSET, ageMs })) };
    };
    await ask({ request }).catch(() => {});
  }
  return { cluster: { metadata }, askLeader } as unknown as Client;
}

const positionsAt = (offsets: number[]) =>
  offsets.map((committedOffset, partition) => ({ topic: 'wide', partition, committedOffset }));

test('10,000 lagging partitions all have a lag in records, and the first have one in time', async () => {
  const positions = positionsAt(Array<number>(10_000).fill(4));
  const measured = await measureLags(clientOf(positions.length), positions);
  expect(totalLag(positions, measured)).toEqual({ lagRecords: 30_000, lagSeconds: undefined });
  expect(totalLag(positions.slice(0, 500), measured)).toEqual({ lagRecords: 1500, lagSeconds: 5 });
});

test('partitions that have caught up take no age from one that has not', async () => {
  const positions = positionsAt([...Array<number>(9999).fill(END_OFFSET), 4]);
  const measured = await measureLags(clientOf(positions.length), positions);
  expect(totalLag(positions, measured)).toEqual({ lagRecords: 3, lagSeconds: 5 });
});
