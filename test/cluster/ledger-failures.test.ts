// Ledger storage on real nodes that die, freeze, lose their disks, come and go.
import { readdirSync, statSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { Produce } from '@lograft/protocol';
import { expect, test } from 'vitest';
import { createTopic, describeTopic, only } from '../support/admin.ts';
import { type Cluster, type ClusterNode, waitFor } from '../support/index.ts';
import { waitForEveryCopy } from '../support/ledgers.ts';
import {
  adminOf,
  commandsOf,
  producerOf,
  quorums,
  startThreeOfFour,
  valuesOf,
  Writers,
} from './ledgers.fixture.ts';
import { batchOf, connect, produce, produceRequest, produceResult } from './requests.fixture.ts';

const TOPIC = 'events';

async function spaceOf(cluster: Cluster, name: 'addedBytes' | 'liveBytes' | 'reclaimedBytes') {
  return (await adminOf(cluster).describeBookies()).map(({ space }) => space![name]);
}

function diskBytes({ dataDirectory }: ClusterNode): number {
  return readdirSync(dataDirectory, { recursive: true, encoding: 'utf8' })
    .map((path) => statSync(join(dataDirectory, path)).size)
    .reduce((sum, size) => sum + size);
}

async function fill(cluster: Cluster, megabytes: number): Promise<void> {
  const producer = producerOf(cluster);
  const records = Array.from({ length: 10 }, () => ({ topic: TOPIC, value: Buffer.alloc(100_000) }));
  for (let sent = 0; sent < megabytes; sent++) await producer.sendMany(records);
}

test('at 3/3/2 any of three nodes may be killed under load, and then gets every entry', async () => {
  const cluster = await startThreeOfFour();
  const admin = adminOf(cluster);
  await createTopic(cluster, TOPIC, { assignment: [[1]] });
  const writers = new Writers(cluster, TOPIC);
  for (const node of cluster.brokers) {
    await writers.progress();
    await node.kill();
    await writers.progress();
    const lacking = await admin.describeLedgers({ onlyUnderReplicated: true });
    expect(lacking.at(-1)!.copies.find(({ bookieId }) => bookieId === node.id)!.heldEntries).toBeUndefined();
    await node.start();
  }
  await writers.finish();
  for (const { entryCount, copies } of await waitForEveryCopy(cluster))
    expect(copies.map(({ heldEntries }) => heldEntries)).toEqual([entryCount, entryCount, entryCount]);
  expect(await commandsOf(cluster).text('ledgers list --under-replicated')).toBe('');
});

test('at 3/2/2 on four bookies, one that is wiped is repaired with no command', async () => {
  const cluster = await startThreeOfFour();
  const wiped = cluster.node(4);
  await wiped.start();
  await createTopic(cluster, TOPIC, {
    partitions: 1,
    configs: { ...quorums(3, 2, 2), 'ledger.max.entries': 50 },
  });
  const writers = new Writers(cluster, TOPIC);
  await waitFor(
    'it to be in several ledgers',
    () => adminOf(cluster).describeLedgers({ bookieId: wiped.id }),
    {
      until: ({ length }) => length > 3,
    },
  );
  await wiped.kill();
  await rm(wiped.dataDirectory, { recursive: true });
  await writers.progress();
  await wiped.start();
  await writers.finish();
  await waitForEveryCopy(cluster);

  // Only the repair's copies are left of the entries that these two shared.
  await cluster.node(3).kill();
  await writers.expectNothingLost();
});

test('whatever a frozen owner acknowledges on waking is in the recovered ledger', async () => {
  const cluster = await startThreeOfFour({ 'auto.leader.rebalance.enable': false });
  const [former, witness] = [cluster.node(1), cluster.node(2)];
  await createTopic(cluster, TOPIC, { assignment: [[former.id]] });
  const connection = await connect(former.port);
  const values = Array.from({ length: 400 }, (_, index) => `former ${index}`);
  const send = (some: string[]) =>
    some.map((value) => connection.send(Produce, 11, produceRequest(TOPIC, batchOf([value]))));
  const receive = async () => produceResult(await connection.receive(Produce, 11));

  // It freezes with some writes answered, some on their way to the bookies, and some yet to be read.
  send(values.slice(0, 300));
  const answers = [await receive()];
  former.pause();
  send(values.slice(300));
  const { leaderId } = await waitFor(
    'a new owner',
    async () => only((await describeTopic(witness, TOPIC)).partitions),
    {
      until: (partition) => ![-1, former.id].includes(partition.leaderId),
    },
  );
  const { baseOffset } = await waitFor(
    'it to serve',
    () => produce(cluster.node(leaderId), TOPIC, batchOf(['new'])),
    {
      until: ({ error }) => error === 'NONE',
    },
  );
  former.resume();
  while (answers.length < values.length) answers.push(await receive());

  expect(await valuesOf(cluster, TOPIC, baseOffset + 1)).toEqual([...values.slice(0, baseOffset), 'new']);
  expect(answers[0]!.error).toBe('NONE');
  for (const [index, answer] of answers.entries())
    if (answer.error === 'NONE') expect(answer.baseOffset).toBe(index);
  expect(answers.slice(baseOffset).filter(({ error }) => error === 'NONE')).toEqual([]);
  expect(baseOffset).toBeLessThanOrEqual(300);
});

test('a partition moves with no entry copied, and gives its space back after retention', async () => {
  const cluster = await startThreeOfFour({
    'bookie.entry.log.bytes': 4_000_000,
    'bookie.write.cache.bytes': 2_000_000,
    // How long recovery waits to hear of a second copy before it makes one.
    'ledger.read.speculative.ms': 10_000,
    'log.retention.check.interval.ms': 500,
  });
  const admin = adminOf(cluster);
  await createTopic(cluster, TOPIC, { assignment: [[1]] });
  // A bookie that fell 32 MiB behind would have the ledger sealed.
  for (let step = 0; step < 5; step++) {
    await fill(cluster, 20);
    await waitForEveryCopy(cluster);
  }
  expect(await waitForEveryCopy(cluster)).toMatchObject([{ state: 'OPEN', endOffset: 1000 }]);
  const before = await spaceOf(cluster, 'addedBytes');
  await admin.movePartition({ topic: TOPIC, partition: 0 }, 2);
  expect(await producerOf(cluster).send({ topic: TOPIC, value: 'moved' })).toMatchObject({ offset: 1000 });
  await waitForEveryCopy(cluster);
  // The new ledger has a snapshot and one small batch, and nothing was copied.
  for (const [index, after] of (await spaceOf(cluster, 'addedBytes')).entries())
    expect(after - before[index]!).toBeLessThan(2000);

  expect(Math.min(...cluster.brokers.map(diskBytes))).toBeGreaterThan(100e6);
  await admin.alterConfigs({ topic: TOPIC }, { 'retention.ms': 1 });
  await waitFor('the disks to be given back', () => cluster.brokers.map(diskBytes), {
    until: (sizes) => Math.max(...sizes) < 30e6,
  });
  expect(Math.max(...(await spaceOf(cluster, 'liveBytes')))).toBeLessThan(10_000);
  expect(Math.min(...(await spaceOf(cluster, 'reclaimedBytes')))).toBeGreaterThan(90e6);
});

test('a bookie added under load takes writes from the next ledger on, and another can then leave', async () => {
  const cluster = await startThreeOfFour();
  const [admin, cli] = [adminOf(cluster), commandsOf(cluster)];
  await createTopic(cluster, TOPIC, { partitions: 1 });
  const writers = new Writers(cluster, TOPIC);
  await writers.progress();
  expect(await cli.outcome('bookies decommission 1')).toMatchObject({ exitCode: 1, stdout: '' });

  await cluster.node(4).start();
  await writers.progress();
  expect(await admin.describeLedgers({ bookieId: 4 })).toEqual([]);
  // Each new ledger draws three of the four.
  await waitFor('it to take writes', async () => {
    await admin.sealLedgers(TOPIC);
    await writers.progress();
    return (await admin.describeLedgers({ bookieId: 4 })).some(
      ({ copies }) => copies.at(-1)!.heldEntries! > 0,
    );
  });

  expect(await cli.outcome('bookies decommission 1')).toEqual({
    exitCode: 0,
    stdout: 'Bookie 1 is decommissioned: no ledger needs it.\n',
    stderr: expect.stringMatching(/^(Bookie 1 has \d+ ledgers? left to hand over\.\n)*$/),
  });
  expect(await cli.text('bookies list')).toMatch(/^1 .* decommissioned +RO +0 /m);
  await writers.finish();
  for (const { copies } of await waitForEveryCopy(cluster))
    expect(copies.map(({ bookieId }) => bookieId)).toEqual([2, 3, 4]);
  await cli.text('bookies decommission 1 --cancel');
  expect(await cli.text('bookies list')).toMatch(/^1 .* up +RW +0 /m);
});
