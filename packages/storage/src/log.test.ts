import { DiskError, InvariantError } from '@lograft/host';
import { describe, expect, test } from 'vitest';
import { LogClosedError } from './errors.ts';
import {
  append,
  appendRuns,
  batchAt,
  batchesFrom,
  bytesOf,
  Digest,
  ORDERS,
  pathOf,
  Rig,
} from './rig.fixture.ts';

const timed = (timestamps: number[]) =>
  timestamps.map((time, offset) => batchAt(offset, { timestamps: [time] }));

describe('a segment rolls', () => {
  test('before it would outgrow its size, but never while empty', async () => {
    const batches = [...batchesFrom(0, 4), batchAt(4, { valueBytes: 900 }), batchAt(5)];
    const rig = await Rig.start({ segmentBytes: 300 }, batches);
    expect(rig.offsets('.log')).toEqual([0, 3, 4, 5]);
    expect(rig.offsets('.index')).toEqual([0, 3, 4, 5]);
    expect(rig.offsets('.timeindex')).toEqual([0, 3, 4, 5]);
    expect(await rig.readAll()).toEqual(bytesOf(batches));
  });

  test("by its records' timestamps and not by the clock, also after a restart", async () => {
    const batches = timed([1000, 1500, 900, 1501, 2001, 2002]);
    const rig = await Rig.start({ segmentMs: 500 }, batches.slice(0, 1));
    await rig.world.advance(10_000);
    await rig.append(batches.slice(1, 4));
    await rig.restart('close');
    await rig.append(batches.slice(4));
    expect(rig.offsets('.log')).toEqual([0, 3, 5]);
  });

  test('by the clock when its first batch has no timestamp', async () => {
    const batches = timed([-1, -1, -1]);
    const rig = await Rig.start({ segmentMs: 500 }, batches.slice(0, 2));
    rig.machine.jumpWallClock(501);
    await rig.append(batches.slice(2));
    expect(rig.offsets('.log')).toEqual([0, 2]);
  });

  test('early by a jitter that is drawn for each segment', async () => {
    const rig = await Rig.start({ segmentMs: 20, segmentJitterMs: 10 }, batchesFrom(0, 200));
    const bases = rig.offsets('.log');
    const lengths = bases.slice(1).map((base, index) => base - bases[index]!);
    expect(new Set(lengths).size).toBeGreaterThan(3);
    expect(lengths.filter((length) => length < 12 || length > 21)).toEqual([]);
  });

  test.each([
    { index: '.index', timestamps: Array.from({ length: 9 }, () => 1000), bases: [0, 4, 8] },
    { index: '.timeindex', timestamps: [1, 2, 3, 4, 5, 6, 7], bases: [0, 3, 6] },
  ])('when its $index is full', async ({ index, timestamps, bases }) => {
    const rig = await Rig.start({ indexIntervalBytes: 0, segmentIndexBytes: 24 }, timed(timestamps));
    await rig.restart('close');
    expect(rig.offsets('.log')).toEqual(bases);
    expect(rig.drive.read(pathOf(0, index))).toHaveLength(24);
  });

  test('before a relative offset would overflow', async () => {
    const batches = [batchAt(0), batchAt(2 ** 31 - 2), batchAt(2 ** 31 - 1), batchAt(2 ** 31)];
    const rig = await Rig.start({ indexIntervalBytes: 0 }, batches);
    expect(rig.offsets('.log')).toEqual([0, 2 ** 31]);
    expect(await rig.read(2 ** 31 - 1)).toEqual(batches[2]!.bytes);
  });

  test('at the same places for a follower, which writes each run at once', async () => {
    const batches = batchesFrom(0, 8);
    const rig = await Rig.start({ indexIntervalBytes: 0, segmentIndexBytes: 24 });
    expect(await rig.run(appendRuns(rig.log, batches))).toEqual([3, 3, 2]);
    expect(rig.takeCalls(/^write .*\.log$/)).toHaveLength(3);
    expect(await rig.readAll()).toEqual(bytesOf(batches));
    expect(rig.digest.value).toBe(Digest.of(batches));
  });
});

describe('offsets', () => {
  test.each([2 ** 31 - 5, 2 ** 32 - 5, 2 ** 53 - 12])('from %d are stored, found and cut', async (first) => {
    const batches = Array.from({ length: 10 }, (_, index) => batchAt(first + index));
    const rig = await Rig.start({ segmentBytes: 400 }, batches);
    for (const how of ['kill', 'close'] as const) {
      await rig.restart(how);
      expect([rig.log.startOffset, rig.log.endOffset]).toEqual([0, first + 10]);
      for (const { header, bytes } of batches) {
        expect(await rig.read(header.baseOffset, { maxBytes: 1 })).toEqual(bytes);
      }
    }
    await rig.run(rig.log.truncateTo(first + 1));
    expect(await rig.readAll()).toEqual(batches[0]!.bytes);
  });

  test('may stay low after the log was made ready for a jump', async () => {
    const rig = await Rig.start({}, [batchAt(0)]);
    await rig.run(rig.log.whenWritable(batchAt(2 ** 40).header)!);
    await rig.append([batchAt(1)]);
    await rig.restart('kill');
    expect(await rig.readAll()).toEqual(bytesOf([batchAt(0), batchAt(1)]));
    expect(rig.offsets('.log')).toEqual([0]);
  });

  test('and epochs that go backwards never reach the file', async () => {
    const first = batchAt(0, { epoch: 3 });
    const rig = await Rig.start({}, [first]);
    await expect(rig.append([first])).rejects.toThrow(InvariantError);
    await expect(rig.append([batchAt(1, { epoch: 2 })])).rejects.toThrow(InvariantError);
    const run = [batchAt(1, { epoch: 5 }), batchAt(2, { epoch: 4 })];
    await expect(rig.run(appendRuns(rig.log, run))).rejects.toThrow(InvariantError);
    expect(rig.drive.read(pathOf(0, '.log'))).toEqual(first.bytes);
  });
});

test('an append is one write, and its index entries reach the files a moment later', async () => {
  const rig = await Rig.start({ indexIntervalBytes: 0 });
  rig.takeCalls();
  for (const { bytes, header } of batchesFrom(0, 50)) {
    expect(rig.log.whenWritable(header)).toBeUndefined();
    rig.log.append(bytes, header, true);
  }
  expect(rig.takeCalls()).toEqual(Array.from({ length: 50 }, () => `write ${pathOf(0, '.log')}`));
  await rig.world.advance(2000);
  expect(rig.drive.read(pathOf(0, '.index'))).toHaveLength(49 * 8);
  expect(rig.drive.read(pathOf(0, '.timeindex'))).toHaveLength(49 * 12);
});

test('leader epochs follow the batches through a restart and a truncation', async () => {
  const rig = await Rig.start();
  expect([rig.log.lastEpoch, rig.log.epochAt(0), rig.log.maxTimestamp]).toEqual([-1, -1, -1]);
  expect(rig.log.endOfEpoch(7)).toEqual({ epoch: -1, endOffset: 0 });
  await rig.append([2, 2, 5, 5, 5, 6].map((epoch, offset) => batchAt(offset, { epoch })));
  await rig.restart('close');
  expect([-1, 0, 1, 2, 4, 5, 6].map((offset) => rig.log.epochAt(offset))).toEqual([-1, 2, 2, 5, 5, 6, -1]);
  expect([1, 2, 4, 5, 9].map((epoch) => rig.log.endOfEpoch(epoch))).toEqual([
    { epoch: -1, endOffset: 0 },
    { epoch: 2, endOffset: 2 },
    { epoch: 2, endOffset: 2 },
    { epoch: 5, endOffset: 5 },
    { epoch: 6, endOffset: 6 },
  ]);
  await rig.run(rig.log.truncateTo(2));
  expect(rig.log.lastEpoch).toBe(2);
  expect(rig.log.endOfEpoch(9)).toEqual({ epoch: 2, endOffset: 2 });
});

describe('a truncation', () => {
  test('takes the whole batch that it falls in, and is durable', async () => {
    const kept = batchesFrom(0, 4);
    const batches = [...kept, batchAt(4, { timestamps: [9000, 9000] }), ...batchesFrom(6, 6)];
    const rig = await Rig.start({ segmentBytes: 350 }, batches);
    await rig.restart('close');
    await rig.run(rig.log.truncateTo(5));
    for (let round = 0; round < 2; round++) {
      expect([rig.log.endOffset, rig.log.maxTimestamp]).toEqual([4, 1003]);
      expect(await rig.readAll()).toEqual(bytesOf(kept));
      expect(rig.digest.value).toBe(Digest.of(kept));
      expect(rig.offsets('.log')).toEqual([0, 3]);
      expect(rig.offsets('.index')).toEqual([0, 3]);
      expect(rig.offsets('.checkpoint').filter((offset) => offset > 4)).toEqual([]);
      await rig.restart('power cut');
    }
  });

  test('leaves no later segment for a power cut to bring back', async () => {
    const rig = await Rig.start({ segmentBytes: 200 }, batchesFrom(0, 5));
    await rig.restart('close');
    await rig.run(rig.log.truncateTo(0));
    rig.machine.powerCut('lose-unsynced');
    expect(rig.offsets('.log')).toEqual([0]);
  });

  test('holds appends back until it is durable', async () => {
    const rig = await Rig.start({}, batchesFrom(0, 3));
    rig.drive.stall('sync');
    const replacement = batchAt(1, { epoch: 1 });
    const done = Promise.all([rig.log.truncateTo(1), append(rig.log, [replacement])]);
    rig.takeCalls();
    await rig.world.advance(1000);
    expect(rig.takeCalls(/^write .*\.log$/)).toEqual([]);
    rig.drive.heal();
    await rig.run(done);
    expect(await rig.readAll()).toEqual(bytesOf([batchAt(0), replacement]));
  });

  test('spoils no checkpoint if the process dies before removing it', async () => {
    const rig = await Rig.start({}, batchesFrom(0, 5));
    await rig.restart('close');
    rig.drive.stall('remove');
    void rig.log.truncateTo(1);
    await rig.world.advance(1000);
    await rig.restart('kill', () => rig.drive.heal());
    expect(rig.log.endOffset).toBe(5);
    expect(rig.warnings).toEqual([]);
  });

  test('that a killed process left unsynced is finished by the next', async () => {
    const batches = batchesFrom(0, 3);
    const rig = await Rig.start({}, batches);
    await rig.run(rig.log.flush());
    rig.drive.stall('sync');
    void rig.log.truncateTo(1);
    await rig.world.advance(1000);
    await rig.restart('kill', () => rig.drive.heal());
    expect(rig.log.endOffset).toBe(1);
    await rig.restart('power cut');
    expect(rig.log.endOffset).toBe(1);
  });
});

describe('on a full disk', () => {
  test('a write that stops at any byte changes nothing, and nothing lands after its fragment', async () => {
    const rig = await Rig.start({ segmentBytes: 1000 });
    const stored = [];
    for (let roomBytes = 0; roomBytes < 200; roomBytes++) {
      const refused = batchAt(stored.length, { valueBytes: 131 });
      await rig.run(rig.log.whenWritable(refused.header) ?? Promise.resolve());
      rig.drive.limitSpace(roomBytes);
      expect(() => rig.log.append(refused.bytes, refused.header, true)).toThrow(DiskError);
      expect(rig.log.endOffset).toBe(stored.length);
      rig.drive.heal();
      stored.push(batchAt(stored.length));
      await rig.append(stored.slice(-1), true);
    }
    const files = rig.offsets('.log').map((offset) => rig.drive.read(pathOf(offset, '.log')));
    expect(Buffer.concat(files).equals(bytesOf(stored))).toBe(true);
    expect(rig.digest.value).toBe(Digest.of(stored));
  });

  test.each(['.index', '.timeindex', '.log'])(
    'a roll that cannot make its %s works later',
    async (suffix) => {
      const batches = batchesFrom(0, 3);
      const rig = await Rig.start({ segmentBytes: 200 }, batches.slice(0, 2));
      rig.drive.failNext('open', { code: 'ENOSPC', pathSuffix: `2${suffix}` });
      await expect(rig.append(batches.slice(2))).rejects.toMatchObject({ code: 'ENOSPC' });
      await rig.append(batches.slice(2));
      await rig.restart('close');
      expect(await rig.readAll()).toEqual(bytesOf(batches));
    },
  );

  test('a log still closes, opens, truncates and is removed', async () => {
    const batches = batchesFrom(0, 10);
    const rig = await Rig.start({}, batches);
    rig.drive.limitSpace(0);
    await expect(rig.append([batchAt(10)])).rejects.toThrow(DiskError);
    await rig.restart('close');
    expect(rig.warnings).toContain('Could not write a checkpoint');
    expect(await rig.read(7)).toEqual(bytesOf(batches.slice(7)));
    await rig.run(rig.log.truncateTo(8));
    await rig.run(rig.store.removeLog(ORDERS));
    await rig.world.advance(1000);
    expect(rig.drive.list('/data')).toEqual([]);
    await expect(rig.append([batchAt(8)])).rejects.toThrow(LogClosedError);
  });
});
