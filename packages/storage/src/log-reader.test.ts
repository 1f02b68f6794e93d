import { describe, expect, test } from 'vitest';
import { CorruptLogError, LogClosedError } from './errors.ts';
import {
  append,
  type Batch,
  batchAt,
  batchesFrom,
  bytesOf,
  findInBatch,
  NEVER,
  ORDERS,
  pathOf,
  read,
  Rig,
  scanForTimestamp,
} from './rig.fixture.ts';

function unorderedBatches(rig: Rig, count: number) {
  const { random } = rig.world;
  const batches: Batch[] = [];
  for (let index = 0, offset = 0; index < count; index++) {
    const timestamps = Array.from({ length: 1 + random.below(3) }, () => index * 2 + random.below(60));
    batches.push(
      batchAt(offset, { timestamps, epoch: Math.floor(index / 25), valueBytes: random.below(60) }),
    );
    offset += timestamps.length + (random.oneIn(20) ? 3 : 0);
  }
  return batches;
}

describe.each([
  { source: 'the disk', cacheTail: false },
  { source: 'the tail cache', cacheTail: true },
])('a read from $source', ({ cacheTail }) => {
  test('gives whole batches within its limits', async () => {
    const batches = [batchAt(0), batchAt(1, { timestamps: [1, 2, 3] }), batchAt(4), batchAt(5)];
    const [first, second, third] = batches as [Batch, Batch, Batch];
    const rig = await Rig.start();
    await rig.append(batches, cacheTail);
    expect(await rig.read(2)).toEqual(bytesOf(batches.slice(1)));
    expect(await rig.read(0, { limitOffset: 3 })).toEqual(first.bytes);
    expect(await rig.read(1, { limitOffset: 3 })).toHaveLength(0);
    expect(await rig.read(1, { maxBytes: 0 })).toEqual(second.bytes);
    expect(await rig.read(4, { maxBytes: 99, atLeastOne: false })).toHaveLength(0);
    expect(await rig.read(4, { maxBytes: 199, atLeastOne: false })).toEqual(third.bytes);
    // The third batch would fit, but not without the second.
    expect(await rig.read(0, { maxBytes: 200 })).toEqual(first.bytes);
    expect(await rig.read(6)).toHaveLength(0);
    expect(rig.takeCalls(/^read .*\.log$/).length === 0).toBe(cacheTail);
  });

  test('agrees with a linear scan at every offset', async () => {
    const rig = await Rig.start({ segmentBytes: 3000, indexIntervalBytes: 300 });
    const batches = unorderedBatches(rig, 100);
    await rig.append(batches, cacheTail);
    for (let offset = 0; offset < rig.log.endOffset; offset++) {
      const holder = batches.find(({ header }) => header.lastOffset >= offset)!;
      expect((await rig.read(offset, { maxBytes: 1 })).equals(holder.bytes)).toBe(true);
    }
  });
});

test('lookups by time agree with a linear scan, however the timestamps are ordered', async () => {
  const rig = await Rig.start({ segmentBytes: 3000, indexIntervalBytes: 300 });
  const batches = unorderedBatches(rig, 100);
  await rig.append(batches.slice(0, 90));
  await rig.restart('close');
  await rig.append(batches.slice(90));
  for (let timestamp = 0; timestamp <= rig.log.maxTimestamp + 1; timestamp++) {
    for (const limitOffset of [NEVER, rig.world.random.below(rig.log.endOffset)]) {
      expect(await rig.run(rig.log.offsetForTimestamp(timestamp, limitOffset, findInBatch))).toEqual(
        scanForTimestamp(batches, timestamp, limitOffset),
      );
    }
  }
});

test('lookups skip by the indexes, and a reader of large batches needs one read', async () => {
  const batches = Array.from({ length: 200 }, (_, offset) =>
    batchAt(offset, { timestamps: [offset === 190 ? 2000 : 1000], valueBytes: 10_000 }),
  );
  const rig = await Rig.start({ indexIntervalBytes: 4096 }, batches);
  await rig.restart('close');
  rig.takeCalls();
  expect(await rig.run(rig.log.offsetForTimestamp(1001, NEVER, findInBatch))).toMatchObject({ offset: 190 });
  expect(rig.takeCalls(/^read .*\.log$/)).toHaveLength(1);
  await rig.read(150, { maxBytes: 15_000 });
  expect(rig.takeCalls()).toHaveLength(1);
  expect((await rig.read(151, { maxBytes: 15_000 })).equals(batches[151]!.bytes)).toBe(true);
  expect(rig.takeCalls()).toHaveLength(1);
});

test.each([0, 1])('a read finds its batch among small and large ones, with gaps of %i', async (gap) => {
  const rig = await Rig.start({ indexIntervalBytes: 4096 });
  const { random } = rig.world;
  const batches = Array.from({ length: 60 }, (_, index) =>
    batchAt(index * (1 + gap), { valueBytes: random.oneIn(2) ? 10 : 10_000 }),
  );
  await rig.append(batches);
  // Backwards, so that no read carries on from the last.
  for (let offset = rig.log.endOffset - 1; offset >= 0; offset--) {
    const holder = batches.find(({ header }) => header.lastOffset >= offset)!;
    expect((await rig.read(offset, { maxBytes: 1 })).equals(holder.bytes)).toBe(true);
  }
  expect(rig.pool.leasedBytes).toBe(0);
});

test('an indexed batch whose base offset is damaged is not taken for the one before it', async () => {
  const batches = [10_000, 10, 10_000, 10, 10].map((valueBytes, offset) => batchAt(offset, { valueBytes }));
  const rig = await Rig.start({ indexIntervalBytes: 4096 }, batches);
  await rig.restart('close');
  rig.drive.flip(pathOf(0, '.log'), bytesOf(batches.slice(0, 3)).length + 7);
  expect((await rig.read(2)).equals(batches[2]!.bytes)).toBe(true);
  await expect(rig.read(3)).rejects.toThrow(CorruptLogError);
});

test('a read leaves out what is appended while it waits', async () => {
  const rig = await Rig.start({}, [batchAt(0)]);
  const reading = read(rig.log, 0);
  await append(rig.log, [batchAt(1)]);
  expect(await rig.run(reading)).toEqual(batchAt(0).bytes);
});

test('a flipped bit in any byte of a synced batch is reported with its place, after the good batches', async () => {
  const batches = batchesFrom(0, 5);
  const rig = await Rig.start({}, batches);
  await rig.restart('close');
  const path = pathOf(0, '.log');
  for (let position = 300; position < 400; position++) {
    rig.drive.flip(path, position);
    expect(await rig.read(0)).toEqual(bytesOf(batches.slice(0, 3)));
    for (let attempt = 0; attempt < 2; attempt++) {
      const error = await rig.read(3).catch((thrown: unknown) => thrown);
      expect(error).toBeInstanceOf(CorruptLogError);
      expect(error).toMatchObject({ path, position: 300 });
    }
    await expect(rig.run(rig.log.offsetForTimestamp(1003, NEVER, findInBatch))).rejects.toThrow(path);
    rig.drive.flip(path, position);
  }
  expect(rig.pool.leasedBytes).toBe(0);
});

describe('a race with', () => {
  test('a truncation gives the old batches or none, and a lookup by time starts again', async () => {
    const outcomes = new Set<number>();
    for (let seed = 0; seed < 20; seed++) {
      const batches = batchesFrom(0, 12);
      const rig = await Rig.start({ seed, segmentBytes: 500 }, batches);
      await rig.restart('close');
      const racing = Promise.all([read(rig.log, 8), rig.log.offsetForTimestamp(1008, NEVER, findInBatch)]);
      await rig.world.advance(seed / 2);
      await rig.run(rig.log.truncateTo(2));
      const [bytes, match] = await rig.run(racing);
      expect([Buffer.alloc(0), bytesOf(batches.slice(8, 10))]).toContainEqual(bytes);
      expect([undefined, 8]).toContain(match?.offset);
      expect(rig.offsets('.index')).toEqual([0]);
      expect(rig.pool.leasedBytes).toBe(0);
      outcomes.add(bytes.length);
    }
    expect(outcomes.size).toBe(2);
  });

  test('a removal gives no batches', async () => {
    const rig = await Rig.start({}, batchesFrom(0, 12));
    rig.drive.stall('read');
    const reading = read(rig.log, 8);
    const lookup = rig.log.offsetForTimestamp(1008, NEVER, findInBatch).catch((error: unknown) => error);
    const removal = rig.store.removeLog(ORDERS);
    await rig.world.advance(100);
    rig.drive.heal();
    await rig.run(removal);
    expect(await reading).toHaveLength(0);
    expect(await lookup).toBeInstanceOf(LogClosedError);
  });
});

test('a reader that goes through the log finds each next read already made', async () => {
  const batches = batchesFrom(0, 8);
  const rig = await Rig.start({ tailCacheBytes: 1024 * 1024 }, batches);
  const maxBytes = batches[0]!.bytes.length;
  for (const offset of [0, 1]) await rig.read(offset, { maxBytes });
  for (const offset of [2, 3, 4]) {
    await rig.world.advance(100);
    rig.drive.stall('read');
    expect(await rig.read(offset, { maxBytes })).toEqual(batches[offset]!.bytes);
    rig.drive.heal();
  }
});

test('a read that has no room for the next batch leaves the disk alone, and keeps its place', async () => {
  const batches = Array.from({ length: 3 }, (_, offset) => batchAt(offset, { valueBytes: 10_000 }));
  const rig = await Rig.start();
  await rig.append(batches);
  const countReads = () => rig.takeCalls(/^read .*\.log$/).length;
  expect(await rig.read(2, { maxBytes: 0, atLeastOne: false })).toHaveLength(0);
  expect(countReads()).toBe(0);
  expect(await rig.read(0, { maxBytes: 15_000 })).toEqual(batches[0].bytes);
  expect(countReads()).toBe(1);
  expect(await rig.read(1, { maxBytes: 5000, atLeastOne: false })).toHaveLength(0);
  expect(await rig.read(1, { maxBytes: 15_000 })).toEqual(batches[1].bytes);
  expect(countReads()).toBe(1);
});
