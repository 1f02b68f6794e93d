import { describe, expect, test } from 'vitest';
import { append, batchAt, batchesFrom, bytesOf, Rig } from './rig.fixture.ts';

describe('a flush', () => {
  test('makes a new log durable, with the names of its directory and segments', async () => {
    const rig = await Rig.start({ segmentBytes: 200 });
    for (const offset of [0, 1, 2, 3, 4]) {
      await rig.append(batchesFrom(offset, 1));
      await rig.run(rig.log.flush());
      expect(rig.log.syncedOffset).toBe(offset + 1);
      await rig.restart('power cut');
      expect(await rig.readAll()).toEqual(bytesOf(batchesFrom(0, offset + 1)));
    }
  });

  test('does not claim what was appended while it ran, and is shared by those who wait', async () => {
    const rig = await Rig.start({}, [batchAt(0)]);
    rig.drive.stall('sync');
    const first = rig.log.flush().then(() => rig.log.syncedOffset);
    await rig.world.advance(100);
    const later = [];
    for (const batch of batchesFrom(1, 10)) {
      await append(rig.log, [batch]);
      later.push(rig.log.flush());
    }
    rig.drive.heal();
    expect(await rig.run(first)).toBe(1);
    await rig.run(Promise.all(later));
    expect(rig.log.syncedOffset).toBe(11);
    expect(rig.takeCalls(/^sync .*\.log$/)).toHaveLength(2);
  });

  test('follows by itself within the flush interval', async () => {
    const rig = await Rig.start({ flushMs: 500 });
    for (const offset of [0, 1]) {
      await rig.append([batchAt(offset)]);
      await rig.world.advance(499);
      expect(rig.log.syncedOffset).toBe(offset);
      await rig.world.advance(100);
      expect(rig.log.syncedOffset).toBe(offset + 1);
    }
  });
});

describe('a failed sync', () => {
  test.each([
    { operation: 'sync', pathSuffix: '0.log' },
    { operation: 'sync', pathSuffix: '.index' },
    { operation: 'sync', pathSuffix: '.checkpoint.tmp' },
    { operation: 'syncDirectory', pathSuffix: 'orders-0' },
  ] as const)('of $pathSuffix stops the store and is never retried', async ({ operation, pathSuffix }) => {
    const rig = await Rig.start({ segmentBytes: 500 }, batchesFrom(0, 1));
    await rig.run(rig.log.flush());
    rig.toleratesFailure = true;
    rig.drive.failNext(operation, { pathSuffix });
    await rig.append(batchesFrom(1, 5));
    await rig.world.advance(5000);
    expect(rig.failures).toMatchObject([{ code: 'EIO' }]);

    rig.takeCalls();
    await expect(rig.run(rig.log.flush())).rejects.toBe(rig.failures[0]);
    await expect(rig.append(batchesFrom(6, 1))).rejects.toBe(rig.failures[0]);
    await expect(rig.run(rig.store.close())).rejects.toBe(rig.failures[0]);
    expect(rig.takeCalls(/^sync/)).toEqual([]);
    expect(rig.offsets('.checkpoint')).toEqual([]);
    expect(rig.drive.openFiles).toBe(0);
  });

  test('at close makes it reject', async () => {
    const rig = await Rig.start({}, [batchAt(0)]);
    rig.toleratesFailure = true;
    rig.drive.failNext('sync');
    await expect(rig.run(rig.store.close())).rejects.toMatchObject({ code: 'EIO' });
    expect(rig.log.syncedOffset).toBe(0);
  });

  test('is not what running out of file descriptors is', async () => {
    const rig = await Rig.start({ flushMs: 10 }, [batchAt(0)]);
    rig.drive.failNext('open', { code: 'EMFILE' });
    rig.drive.failNext('syncDirectory', { code: 'EMFILE' });
    await rig.world.advance(5000);
    expect(rig.warnings).toHaveLength(2);
    expect(rig.log.syncedOffset).toBe(1);
  });
});

describe("a node's unsynced bytes", () => {
  test('are synced from half the limit, the biggest log first', async () => {
    const rig = await Rig.start({ maxUnsyncedBytes: 2000 });
    const logs = await rig.openPartitions(3);
    for (const [index, count] of [1, 6, 2].entries()) await append(logs[index]!, batchesFrom(0, count));
    await rig.world.advance(1000);
    expect(rig.takeCalls(/^sync/)).toEqual([]);
    await append(logs[2]!, batchesFrom(2, 1));
    await rig.world.advance(1000);
    expect(logs.map((log) => log.syncedOffset)).toEqual([0, 6, 3]);
  });

  test('hold writers at the limit, with two syncs at a time and room for each in turn', async () => {
    const rig = await Rig.start({ maxUnsyncedBytes: 1000 });
    const logs = await rig.openPartitions(8);
    const total = (count: (log: (typeof logs)[0]) => number) =>
      logs.reduce((sum, log) => sum + count(log), 0);
    rig.world.afterEachEvent(() => {
      expect(total((log) => log.endOffset - log.syncedOffset)).toBeLessThanOrEqual(10);
    });
    const held: string[] = [];
    const holds = rig.drive.holds.bind(rig.drive);
    rig.drive.holds = (operation, retry) => holds(operation, retry) && held.push(operation) > 0;

    rig.drive.stall('sync');
    for (const log of logs) await append(log, batchesFrom(0, 1));
    const writers = logs.map((log) => append(log, batchesFrom(1, 20)));
    await rig.world.advance(1000);
    expect(total((log) => log.endOffset)).toBe(10);
    expect(held).toEqual(['sync', 'sync']);
    rig.drive.heal();
    await rig.run(Promise.race(writers));
    expect(Math.min(...logs.map((log) => log.endOffset))).toBeGreaterThan(10);
    await rig.run(Promise.all(writers));
  });

  test('leave a checkpoint behind once they are worth one', async () => {
    const batches = [0, 1].map((offset) => batchAt(offset, { valueBytes: 600_000 }));
    const rig = await Rig.start({ maxUnsyncedBytes: 2_000_000 }, batches);
    await rig.world.advance(1000);
    expect(rig.offsets('.checkpoint')).toEqual([2]);
  });
});
