// Ledger storage as its users and operators see it, on three real nodes.
import { expect, test } from 'vitest';
import { createTopic, only } from '../support/admin.ts';
import { waitForEveryCopy } from '../support/ledgers.ts';
import { useCluster } from '../support/use-cluster.ts';
import { adminOf, commandsOf, producerOf, quorums, valuesOf } from './ledgers.fixture.ts';

const cluster = await useCluster({ nodes: 3, storage: 'ledger' });
const cli = commandsOf(cluster);

test.for([
  [1, 1, 4],
  [2, 2, 8],
] as const)(
  'at 3/%i/%i entries go round the bookies, and each holds %i of 12',
  async ([write, ack, share]) => {
    const [topic, producer] = [`striped-${write}`, producerOf(cluster)];
    await createTopic(cluster, topic, { partitions: 1, configs: quorums(3, write, ack) });
    const heldByPosition = async () => {
      const { ensembles, copies } = only(await adminOf(cluster).describeLedgers({ topic }));
      return only(ensembles).bookieIds.map(
        (id) => copies.find(({ bookieId }) => bookieId === id)!.heldEntries!,
      );
    };
    // Entry 0 is the snapshot that comes with the first batch.
    await producer.send({ topic, value: '1' });
    let held = await heldByPosition();
    for (let entry = 2; entry < 12; entry++) {
      await producer.send({ topic, value: `${entry}` });
      const writeSet = [entry % 3, (entry + 1) % 3].slice(0, write);
      held = held.map((count, position) => count + Number(writeSet.includes(position)));
      expect(await heldByPosition()).toEqual(held);
    }
    expect(held).toEqual([share, share, share]);
  },
);

test('the commands create, move, seal and describe', async () => {
  const topic = 'events';
  expect(await cli.text(`topics --create --topic ${topic} --replica-assignment 1`)).toBe(
    'Created topic events.\n' +
      'Topic events is stored in ledgers (ensemble size 3, write quorum 3, ack quorum 2), and survives the loss of 1 bookie.\n',
  );
  const producer = producerOf(cluster);
  for (const value of ['a', 'b']) await producer.send({ topic, value });
  expect(await cli.text(`topics --move --topic ${topic} --partition 0 --to 3`)).toBe(
    'Moved events-0 to broker 3.\n',
  );
  await producer.send({ topic, value: 'c' });
  const { sealed } = await cli.json(`ledgers seal --topic ${topic}`);
  expect(await valuesOf(cluster, topic, 3)).toEqual(['a', 'b', 'c']);
  await waitForEveryCopy(cluster, topic);

  const [listed, info, described, bookies] = await Promise.all([
    cli.json(`ledgers list --topic ${topic} --bookie 2`),
    cli.text(`ledgers info ${only<number>(sealed)}`),
    cli.json(`topics --describe --topic ${topic}`),
    cli.text('bookies list'),
  ]);
  expect(listed.ledgers.slice(0, 2)).toMatchObject([
    { state: 'SEALED', baseOffset: 0, endOffset: 2, entryCount: 3, isUnderReplicated: false },
    { state: 'SEALED', baseOffset: 2, endOffset: 3, entryCount: 2, id: only(sealed) },
  ]);
  expect(info).toMatch(
    /^Write quorum +3\nAck quorum +2\nEntries +2\nOffsets +2-2\n[^]*^1 +2 +2\n2 +2 +2\n3 +2 +2\n$/m,
  );
  expect(described.topics).toMatchObject([
    { ledgerStorage: { survivesBookieLosses: 1 }, partitions: [{ leader: 3, replicas: [3], isr: [3] }] },
  ]);
  expect(bookies.match(/^\d +127\.0\.0\.1:\d+ +- +up +RW /gm)).toHaveLength(3);
});
