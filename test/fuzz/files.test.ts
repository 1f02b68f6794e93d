// A node is started on its own files, one of which is damaged. It serves, or refuses with an error of its own.
import { OperatorError } from '@lograft/host';
import { ListOffsets, OffsetQuery, ProtocolError, RecordError } from '@lograft/protocol';
import { CorruptLogError, inspectOffsetIndex, inspectSegment, inspectTimeIndex } from '@lograft/storage';
import { beforeAll, expect, test } from 'vitest';
import { Cluster } from '../simulation/cluster.ts';
import { mutateUnderChecksum } from './checksums.ts';
import { fuzz, mutate, pick, type Random, rethrowUnless } from './mutate.ts';

const VALUES = Array.from({ length: 12 }, (_, index) => `value ${index}`);
const START_WITHIN_MS = 10_000;

/** With a reserve, most damage to the Raft log would fall on its spare room. */
const SETTINGS = { 'metadata.log.max.record.bytes.between.snapshots': 300, 'log.disk.reserve.bytes': 0 };

const files = new Map<string, Buffer>();
const newCluster = (seed: number) => new Cluster({ brokers: 1, seed, settings: SETTINGS });

// Three runs, so that there are several segments, epochs, checkpoints and producers, and a Raft snapshot.
beforeAll(async () => {
  const cluster = newCluster(0);
  const node = cluster.node(1);
  for (let run = 0; run < 3; run++) {
    await cluster.start();
    const settings = { 'internal.segment.bytes': 400, 'index.interval.bytes': 50 };
    if (run === 0) await cluster.topic('t', { settings });
    await cluster.settle();
    const producer = await cluster.run(cluster.client.newProducer(node));
    for (const [baseSequence, value] of VALUES.slice(4 * run, 4 * run + 4).entries()) {
      const options = { ...producer, baseSequence };
      expect(await cluster.produce('t', value, options)).toMatchObject({ error: 'NONE' });
    }
    await cluster.stop(node);
  }
  const { disk } = node.machine;
  for (const directory of ['/data', '/data/t-0', '/data/__cluster_metadata']) {
    for (const name of disk.list(directory).filter((each) => !/^(t-0|__|\.lock)/.test(each))) {
      files.set(`${directory}/${name}`, disk.read(`${directory}/${name}`));
    }
  }
});

function withDamage(random: Random, seed: number, pattern: RegExp, isChecksumRenewed: boolean) {
  const cluster = newCluster(seed);
  const { disk } = cluster.node(1).machine;
  const path = pick(
    random,
    [...files.keys()].filter((each) => pattern.test(each)),
  );
  // Without checkpoints, recovery reads every segment.
  const dropsCheckpoints = !path.endsWith('.checkpoint') && random.oneIn(3);
  // An older checkpoint is read only when the newer are gone.
  const isDropped = (each: string) =>
    each.endsWith('.checkpoint') && (dropsCheckpoints || (path.endsWith('.checkpoint') && each > path));
  for (const [each, bytes] of files) if (!isDropped(each)) disk.write(each, bytes);
  const sound = files.get(path)!;
  disk.write(path, isChecksumRenewed ? mutateUnderChecksum(random, path, sound) : mutate(random, sound));
  return { cluster, path };
}

/** The values that the node serves, or undefined if it does not start. */
async function startAndUse(cluster: Cluster): Promise<string[] | undefined> {
  const node = cluster.node(1);
  let failure: unknown;
  void node.machine.expectFailure().then((error) => (failure = error));
  node.start();
  await cluster.until(() => node.isReady || failure !== undefined || cluster.world.nowMs > START_WITHIN_MS);
  const values = node.isReady ? await use(cluster) : undefined;
  if (node.isReady) await cluster.stop(node);
  if (failure !== undefined) rethrowUnless(failure, OperatorError, ProtocolError, CorruptLogError);
  return values;
}

async function use(cluster: Cluster): Promise<string[]> {
  const node = cluster.node(1);
  const values: string[] = [];
  // After an unclean stop the partition gets its leader a moment after the node is ready.
  const deadlineMs = cluster.world.nowMs + 1000;
  await cluster.until(
    () =>
      node.image?.topicNamed('t')?.partitions[0]?.leader === node.id ||
      cluster.world.nowMs > deadlineMs ||
      !node.isReady,
  );
  for (const offset of [0, 3, 5, 8, 10]) {
    // The client here decodes the records, which nobody vouches for once their CRC is forged.
    const fetched = await cluster
      .fetch('t', { from: node, offset })
      .catch((error) => rethrowUnless(error, RecordError));
    for (const record of fetched?.records ?? []) values[record.offset] = record.value;
  }
  for (const timestamp of [0, cluster.client.host.clock.wallMs(), OffsetQuery.MAX_TIMESTAMP]) {
    const topics = [{ name: 't', partitions: [{ partitionIndex: 0, timestamp }] }];
    await cluster.run(cluster.client.ask(node, ListOffsets, 7, { replicaId: -1, topics }));
  }
  await cluster.produce('t', 'more', { to: node, timeoutMs: 100 });
  return values;
}

test('with no damage, the files serve every value', async () => {
  const cluster = newCluster(0);
  for (const [path, bytes] of files) cluster.node(1).machine.disk.write(path, bytes);
  expect(await startAndUse(cluster)).toEqual(VALUES);
});

test.each([
  ['an offset index', /\.index$/],
  ['a time index', /\.timeindex$/],
  ['a checkpoint', /\.checkpoint$/],
  ['high-watermarks', /high-watermarks$/],
  ['clean-shutdown', /clean-shutdown$/],
])('damage to %s costs no record', (_, pattern) =>
  fuzz(8, async (random, seed) => {
    expect(await startAndUse(withDamage(random, seed, pattern, false).cluster)).toEqual(VALUES);
  }),
);

test.each([
  ['a segment', /\d\.log$/],
  ['topic-id', /topic-id$/],
  ['identity', /identity$/],
  ['raft.log', /raft\.log$/],
])('damage to %s is never served as a record', (_, pattern) =>
  fuzz(12, async (random, seed) => {
    const values = await startAndUse(withDamage(random, seed, pattern, false).cluster);
    expect(VALUES).toEqual(expect.arrayContaining(Object.values(values ?? [])));
  }),
);

test.each([
  ['a segment', /\d\.log$/, 15],
  ['a checkpoint, with its producer state', /\.checkpoint$/, 40],
  ['topic-id', /topic-id$/, 5],
  ['high-watermarks', /high-watermarks$/, 10],
  ['identity', /identity$/, 10],
  ['clean-shutdown', /clean-shutdown$/, 5],
  ['raft.log', /raft\.log$/, 40],
])("damage to %s under a good checksum raises only the parser's own error", (_, pattern, count) =>
  fuzz(count, (random, seed) => startAndUse(withDamage(random, seed, pattern, true).cluster)),
);

test.each([
  ['segment', /\d\.log$/, inspectSegment],
  ['offset index', /\.index$/, inspectOffsetIndex],
  ['time index', /\.timeindex$/, inspectTimeIndex],
])('inspecting a damaged %s comes to an end', (_, pattern, inspect) =>
  fuzz(30, async (random, seed) => {
    const { cluster, path } = withDamage(random, seed, pattern, false);
    const { machine } = cluster.node(1);
    const countItems = async () => {
      let count = 0;
      for await (const _item of inspect(machine.start().disk, path)) count++;
      return count;
    };
    expect(await cluster.run(countItems())).toBeLessThanOrEqual(machine.disk.read(path).length);
  }),
);
