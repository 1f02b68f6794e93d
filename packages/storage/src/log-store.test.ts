import { describe, expect, test } from 'vitest';
import { LogClosedError } from './errors.ts';
import {
  append,
  batchAt,
  batchesFrom,
  bytesOf,
  Digest,
  DIRECTORY,
  ORDERS,
  read,
  readAll,
  Rig,
} from './rig.fixture.ts';
import { DamagedFileError } from './sealed-file.ts';

const NAMESAKE = { ...ORDERS, topicId: 'B'.repeat(22) };

test('lists its partitions, and leaves everything else alone', async () => {
  const rig = new Rig();
  const others = [
    '__cluster_metadata/log',
    '.lock',
    'meta.properties',
    'notes-1',
    'lost+found/a',
    'backup-2/a',
  ];
  for (const name of others) rig.drive.write(`/data/${name}`, Buffer.from(name));
  await rig.run(rig.boot());
  const dashed = { topic: 'a.deleted-7', topicId: 'C'.repeat(22), partition: 12 };
  await rig.run(rig.store.openLog(dashed, rig.config, new Digest()));
  await rig.restart('kill');
  await rig.world.advance(1000);
  expect(rig.store.stored()).toEqual([dashed, ORDERS]);
  for (const name of others) expect(rig.drive.read(`/data/${name}`).toString()).toBe(name);
});

test('creates and closes empty partitions without a sync', async () => {
  const rig = await Rig.start();
  await rig.openPartitions(100);
  await rig.run(rig.store.close());
  expect(rig.takeCalls(/^sync/)).toEqual([]);
  expect(rig.drive.openFiles).toBe(0);
  await expect(rig.openPartitions(1)).rejects.toThrow(LogClosedError);
});

describe('a topic id', () => {
  test("keeps a deleted topic's records out of its namesake", async () => {
    const rig = await Rig.start({}, batchesFrom(0, 3));
    await rig.restart('close');
    const log = await rig.run(rig.store.openLog(NAMESAKE, rig.config, new Digest()));
    expect(log.endOffset).toBe(0);
    await expect(rig.append([batchAt(3)])).rejects.toThrow(LogClosedError);
    await rig.run(rig.store.removeLog(ORDERS));
    await rig.run(append(log, [batchAt(0)]));
    await rig.world.advance(1000);
    expect(rig.store.stored()).toEqual([NAMESAKE]);
    expect(rig.drive.list('/data')).toEqual(['orders-0']);
  });

  test.each([15, 47])('survives a flipped bit at byte %i', async (position) => {
    const rig = await Rig.start({}, batchesFrom(0, 3));
    const { endOffset } = rig.log;
    await rig.restart('close', () => rig.drive.flip(`${DIRECTORY}/topic-id`, position));
    expect(rig.log.endOffset).toBe(endOffset);
  });

  test('that is destroyed after a checkpoint is refused, and nothing is deleted', async () => {
    const rig = await Rig.start({}, batchesFrom(0, 3));
    const restart = rig.restart('close', () => {
      for (const position of [15, 47]) rig.drive.flip(`${DIRECTORY}/topic-id`, position);
    });
    await expect(restart).rejects.toThrow(DamagedFileError);
    expect(rig.offsets('.log')).toEqual([0]);
  });

  test('that a crash lost has the records set aside', async () => {
    const rig = await Rig.start({}, batchesFrom(0, 3));
    await rig.restart('kill', () => rig.drive.cut(`${DIRECTORY}/topic-id`, 0));
    expect(rig.log.endOffset).toBe(0);
    const stray = rig.drive.list('/data').find((name) => name.endsWith('.stray'));
    expect(rig.drive.read(`/data/${stray}/${'0'.repeat(20)}.log`)).toEqual(bytesOf(batchesFrom(0, 3)));
  });

  test('that a crash lost has them set aside even if the log is never opened again', async () => {
    const rig = new Rig();
    rig.drive.write(`/data/moved-0/${'0'.repeat(20)}.log`, bytesOf(batchesFrom(0, 3)));
    await rig.run(rig.boot());
    expect(rig.drive.list('/data').filter((name) => name !== 'orders-0')).toEqual([
      expect.stringMatching(/\.stray$/),
    ]);
  });
});

test('changes to one directory happen in the order asked', async () => {
  const rig = await Rig.start({}, batchesFrom(0, 3));
  const [reopened, , fresh] = await rig.run(
    Promise.all([
      rig.store.openLog(ORDERS, rig.config, new Digest()),
      rig.store.removeLog(ORDERS),
      rig.store.openLog(ORDERS, rig.config, new Digest()),
    ]),
  );
  expect([reopened.endOffset, fresh.endOffset]).toEqual([3, 0]);
});

test('a removal is durable before its files are gone, and the next start deletes them', async () => {
  const rig = await Rig.start({}, batchesFrom(0, 3));
  await rig.restart('close');
  rig.drive.stall('remove');
  await rig.run(rig.store.removeLog(ORDERS));
  expect(rig.store.stored()).toEqual([]);
  await rig.restart('power cut', () => {
    expect(rig.drive.list('/data')).toEqual([expect.stringMatching(/\.deleted$/)]);
    rig.drive.heal();
  });
  await rig.world.advance(1000);
  expect(rig.log.endOffset).toBe(0);
  expect(rig.drive.list('/data')).toEqual(['orders-0']);
});

describe('open files', () => {
  test.each([1, 3])('stay within %d while many logs write, roll, flush and read', async (maxOpenFiles) => {
    const rig = await Rig.start({ maxOpenFiles, segmentBytes: 500 });
    let peak = 0;
    rig.world.afterEachEvent(() => void (peak = Math.max(peak, rig.drive.openFiles)));
    const logs = await rig.openPartitions(12);
    const work = logs.map(async (log, index) => {
      const batches = Array.from({ length: 12 }, (_, offset) => batchAt(offset, { fill: String(index) }));
      for (const batch of batches) await Promise.all([append(log, [batch]), log.flush(), read(log, 0)]);
      return (await readAll(log)).equals(bytesOf(batches));
    });
    expect(await rig.run(Promise.all(work))).not.toContain(false);
    await rig.run(rig.store.close());
    expect(peak).toBe(maxOpenFiles);
  });

  test('are not kept for ever by readers that overlap', async () => {
    const rig = await Rig.start({ maxOpenFiles: 1 }, batchesFrom(0, 3));
    const state = { isDone: false };
    const readers = Array.from({ length: 8 }, async () => {
      while (!state.isDone) await read(rig.log, 0);
    });
    const opening = rig.store.openLog({ ...ORDERS, partition: 1 }, rig.config, new Digest());
    const log = await rig.world.run(opening, 500);
    await rig.world.run(append(log, [batchAt(0)]), 500);
    state.isDone = true;
    await rig.run(Promise.all(readers));
    expect(log.endOffset).toBe(1);
  });
});
