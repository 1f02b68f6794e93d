import { expect, test } from 'vitest';
import {
  append,
  appendRuns,
  batchAt,
  batchesFrom,
  bytesOf,
  NEVER,
  read,
  readAll,
  Rig,
} from './rig.fixture.ts';

const everything = { offset: 0, limitOffset: NEVER, maxBytes: NEVER, atLeastOne: true };

test('adjacent batches come as one chunk, which outlives its eviction until it is released', async () => {
  const rig = await Rig.start({ tailCacheBytes: 16_000 });
  expect(rig.pool.leasedBytes).toBe(0);
  await rig.append(batchesFrom(0, 10), true);
  const held = await rig.log.read(everything);
  await rig.append(batchesFrom(10, 500), true);
  await rig.run(rig.store.close());
  expect(held.chunks).toEqual([bytesOf(batchesFrom(0, 10))]);
  held.release();
  expect(rig.pool.leasedBytes).toBe(0);
});

test('logs share one budget, and the oldest batches go first', async () => {
  const rig = await Rig.start({ tailCacheBytes: 16_000 });
  const logs = await rig.openPartitions(3);
  const batchOf = (index: number, offset: number) =>
    batchAt(offset, { fill: String(index), valueBytes: offset % 7 === index ? 1500 : 20 });
  for (let offset = 0; offset < 100; offset++) {
    for (const [index, log] of logs.entries()) await append(log, [batchOf(index, offset)], true);
    expect(rig.pool.leasedBytes).toBeLessThanOrEqual(16_000);
  }
  for (const [index, log] of logs.entries()) {
    const batches = Array.from({ length: 100 }, (_, offset) => batchOf(index, offset));
    rig.takeCalls();
    expect(await read(log, 97)).toEqual(bytesOf(batches.slice(97)));
    expect(rig.takeCalls()).toEqual([]);
    expect((await rig.run(readAll(log, 500))).equals(bytesOf(batches))).toBe(true);
    expect(rig.takeCalls(/^read/)).not.toEqual([]);
  }
});

test('a truncation takes its batches out of the cache', async () => {
  const rig = await Rig.start();
  await rig.append(batchesFrom(0, 3), true);
  await rig.run(rig.log.truncateTo(1));
  const replacement = batchAt(1, { epoch: 1 });
  await rig.append([replacement], true);
  expect(await rig.read(0)).toEqual(bytesOf([...batchesFrom(0, 1), replacement]));
});

test('a batch that is not cached leaves no hole in a read', async () => {
  const batches = [batchAt(0), batchAt(1), batchAt(2), batchAt(3, { valueBytes: 9000 }), batchAt(4)];
  const rig = await Rig.start({ tailCacheBytes: 16_000 });
  await rig.append(batches.slice(0, 1), true);
  await rig.run(appendRuns(rig.log, batches.slice(1, 2)));
  await rig.append(batches.slice(2, 3), true);
  expect(await rig.read(0)).toEqual(bytesOf(batches.slice(0, 3)));
  await rig.append(batches.slice(3), true);
  expect((await rig.read(2)).equals(bytesOf(batches.slice(2)))).toBe(true);
});

test('busy logs that take turns are each read in a few pieces, through evictions too', async () => {
  const rig = await Rig.start({ tailCacheBytes: 600_000 });
  const logs = await rig.openPartitions(2);
  const batchOf = (index: number, offset: number) =>
    batchAt(offset, { fill: String(index), valueBytes: 400 });
  for (let offset = 0; offset < 1000; offset++) {
    for (const [index, log] of logs.entries()) await append(log, [batchOf(index, offset)], true);
    expect(rig.pool.leasedBytes).toBeLessThanOrEqual(600_000);
  }
  for (const [index, log] of logs.entries()) {
    rig.takeCalls();
    const slice = await log.read({ ...everything, offset: 700 });
    expect(rig.takeCalls()).toEqual([]);
    const batches = Array.from({ length: 300 }, (_, at) => batchOf(index, 700 + at));
    expect(Buffer.concat(slice.chunks).equals(bytesOf(batches))).toBe(true);
    expect(slice.chunks.length).toBeLessThan(20);
    slice.release();
  }
});
