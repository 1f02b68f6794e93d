import { describe, expect, test } from 'vitest';
import { AddEntries, MAX_READ_ENTRIES, ReadEntries, Status } from '../bookie-apis.ts';
import { Bookie } from './bookie.ts';
import { entriesOnDisk } from './on-disk.fixture.ts';
import { entryOf, NO_STORE, range, Rig } from './rig.fixture.ts';

const all = (status, count) => Array.from({ length: count }, () => status);

describe('entries', () => {
  test('are served from the journal, from entry logs and after a restart, and no others are', async () => {
    const rig = await Rig.started();
    const even = range(0, 40).map((half) => 2 * half);
    for (const id of even) expect([await rig.add(0, [id]), await rig.add(1, [id])]).toEqual([['OK'], ['OK']]);
    const expected = range(0, 82).map((id) => (even.includes(id) ? 'OK' : 'ABSENT'));
    expect(rig.files(/entries$/).length).toBeGreaterThan(2);
    expect(await rig.read(0, range(0, 82))).toEqual(expected);
    rig.machine.powerCut('lose-unsynced');
    expect([...entriesOnDisk(rig.disk, rig.config).get(1)!].sort((a, b) => a - b)).toEqual(even);
    await rig.start();
    expect(await rig.read(1, range(0, 82))).toEqual(expected);
    expect(await rig.held(1)).toEqual(even);
  });

  test('are neither acknowledged nor shown before their sync, and those that wait share the next', async () => {
    const rig = await Rig.started({ writeCacheBytes: 1e6 });
    await rig.add(0, [0]);
    rig.disk.stall('sync');
    let acknowledged = 0;
    for (const id of range(1, 21)) {
      void rig.send([entryOf(0, id)]).then(() => (acknowledged += 1));
      await rig.world.advance(5);
    }
    expect([acknowledged, await rig.held(0)]).toEqual([0, [0]]);
    rig.disk.heal();
    await rig.world.runUntil(() => acknowledged === 20);
    expect(
      rig.disk
        .read(rig.files(/\.journal$/)[0]!)
        .toString('latin1')
        .match(/LGJF/g),
    ).toHaveLength(2 * 3);
  });

  test('may come twice and out of order, and count once', async () => {
    const rig = await Rig.started();
    for (const ids of [range(10, 30), range(0, 15).reverse(), [29, 29]]) await rig.add(0, ids);
    expect(await rig.held(0)).toEqual(range(0, 30));
    expect((await rig.inspect(0, 1)).ledgers).toEqual([
      { entryCount: 30, lastEntry: 29, endOffset: 29, sizeBytes: 0 },
      { entryCount: 0, lastEntry: -1, endOffset: -1, sizeBytes: -1 },
    ]);
  });

  test('with a bad checksum are refused one by one', async () => {
    const rig = await Rig.started();
    const entries = range(0, 3).map((id) => entryOf(0, id));
    entries[1]!.bytes[70]! ^= 1;
    expect(await rig.world.run(rig.send(entries))).toEqual(['OK', 'UNKNOWN', 'OK']);
  });

  test('are read up to maxBytes, and the first whatever its size', async () => {
    const rig = await Rig.started();
    await rig.add(0, range(0, 10));
    const count = async (maxBytes) =>
      (await rig.world.run(rig.ask(0, range(4, 10), { maxBytes }))).statuses.length;
    const two = entryOf(0, 4).bytes.length + entryOf(0, 5).bytes.length;
    expect([await count(0), await count(two - 1), await count(two), await count(1e6)]).toEqual([1, 1, 2, 6]);
  });

  test('wait while flushes are behind, and are refused once one has stalled', async () => {
    const rig = await Rig.started();
    rig.disk.stall('rename');
    const statuses: string[] = [];
    for (const id of range(0, 40)) statuses.push(...(await rig.add(0, [id])));
    expect(statuses.at(-1)).toBe('UNKNOWN');
    expect(rig.bytesIn(/\.journal$/)).toBeLessThan(4 * rig.config.writeCacheBytes);
    rig.disk.heal();
    await rig.world.advance(500);
    expect(await rig.add(0, [40])).toEqual(['OK']);
  });

  test('that neighbour one another in a ledger take one read, and a start reads only the head', async () => {
    const rig = await Rig.started({ writeCacheBytes: 1e7, entryLogBytes: 1e7, upkeepIntervalMs: 1e6 });
    await rig.world.run(rig.send(range(0, 3000).map((index) => entryOf(index % 3, Math.floor(index / 3)))));
    await rig.stop();
    for (let count = 0; count < 2; count++) rig.disk.failNext('read', { pathSuffix: '.entries' });
    await rig.start();
    expect(await rig.read(1, range(0, 1000))).toEqual(all('UNKNOWN', 1000));
    expect(await rig.read(1, range(0, 1000))).toEqual(all('OK', 1000));
    expect(rig.bookie.damagedLedgerIds).toEqual([]);
  });

  test('of many ledgers in many logs keep few files open', async () => {
    const rig = await Rig.started({ entryLogBytes: 1, writeCacheBytes: 1 });
    for (const ledgerId of range(10, 80)) await rig.add(ledgerId, [0]);
    await rig.start();
    for (const ledgerId of range(10, 80)) expect(await rig.read(ledgerId, [0])).toEqual(['OK']);
    expect(rig.files(/entries$|index$/).length).toBeGreaterThan(64);
    expect(rig.disk.openFiles).toBeLessThanOrEqual(64);
    await rig.stop();
    expect(rig.disk.openFiles).toBe(0);
  });
});

describe('a fence', () => {
  test('stops the writer, passes recovery, and outlives a power cut and the journal, even for an unknown ledger', async () => {
    const rig = await Rig.started();
    await rig.add(0, range(0, 3));
    expect(await rig.fence(0)).toMatchObject({ status: 'OK', lastConfirmed: 1 });
    expect(await rig.fence(99)).toMatchObject({ status: 'OK', lastConfirmed: -1 });
    for (let run = 0; run < 2; run++) {
      rig.machine.powerCut('lose-unsynced');
      await rig.start();
      expect([await rig.add(0, [3]), await rig.add(99, [0])]).toEqual([['FENCED'], ['FENCED']]);
      expect(await rig.add(0, [3], { isRecovery: true })).toEqual(['OK']);
      await rig.world.advance(2000);
      expect(rig.bytesIn(/\.journal$/)).toBe(0);
    }
  });

  test('is in force at once, shows the adds before it, and answers nobody until it is synced', async () => {
    const rig = await Rig.started();
    rig.disk.stall('sync');
    void rig.send([entryOf(0, 0)]);
    const replies: string[][] = [];
    for (let count = 0; count < 2; count++)
      void rig.ask(0, [0, 1], { fence: true }).then(({ statuses }) => replies.push(statuses));
    expect(await rig.add(0, [1])).toEqual(['FENCED']);
    await rig.world.advance(50);
    expect(replies).toEqual([]);
    rig.disk.heal();
    await rig.world.advance(50);
    expect(replies).toEqual(all(['OK', 'ABSENT'], 2));
  });

  test('that could not be written is not claimed', async () => {
    const rig = await Rig.started();
    rig.disk.failNext('write');
    expect((await rig.fence(0)).status).toBe('UNKNOWN');
    expect((await rig.fence(0)).status).toBe('OK');
    rig.machine.powerCut('lose-unsynced');
    await rig.start();
    expect(await rig.add(0, [0])).toEqual(['FENCED']);
  });

  test('is not needed for a sealed or deleted ledger, whose missing entries are not called absent', async () => {
    const rig = await Rig.started();
    rig.setLedger(0, { isSealed: true });
    rig.deleteLedger(1);
    expect([
      await rig.add(0, [0]),
      await rig.add(1, [0]),
      await rig.add(1, [0], { isRecovery: true }),
    ]).toEqual(all(['FENCED'], 3));
    expect([await rig.read(0, [0]), await rig.read(1, [0])]).toEqual(all(['UNKNOWN'], 2));
  });
});

describe('a request', () => {
  test('for another store, or before the start, or after the close, is answered UNKNOWN', async () => {
    const rig = new Rig();
    rig.bookie = await rig.world.run(Bookie.open(rig.machine.start(), rig.config, rig.ledgers));
    const storeId = await rig.world.run(rig.bookie.join('cluster'));
    const answers = async () => [...(await rig.add(0, [0])), (await rig.fence(1)).status];
    rig.storeId = storeId;
    expect([...(await answers()), (await rig.inspect()).status]).toEqual([
      'UNKNOWN',
      'UNKNOWN',
      Status.UNKNOWN,
    ]);
    rig.bookie.start();
    expect(await answers()).toEqual(['OK', 'OK']);
    rig.storeId = NO_STORE;
    expect(await answers()).toEqual(['UNKNOWN', 'UNKNOWN']);
    rig.storeId = storeId;
    await rig.stop();
    expect(await answers()).toEqual(['UNKNOWN', 'UNKNOWN']);
  });

  test.each([[[2, 1]], [[1, 1]], [[-1]], [range(0, MAX_READ_ENTRIES + 1)]])(
    'with ill-formed ids is refused (%#)',
    async (entryIds) => {
      const rig = await Rig.started();
      const request = { storeId: rig.storeId, ledgerId: 0, fence: false, entryIds, maxBytes: 1 };
      expect(await rig.call(ReadEntries, request)).toMatchObject({ status: Status.UNKNOWN, entries: [] });
    },
  );
});

describe('space', () => {
  async function filled(config = {}) {
    const rig = await Rig.started(config);
    for (const id of range(0, 30))
      await rig.world.run(rig.send(range(0, 4).map((each) => entryOf(each, id))));
    return rig;
  }

  test('of deleted ledgers is marked, then reclaimed, and the rest is kept', async () => {
    const rig = await filled();
    await rig.world.advance(2000);
    const before = (await rig.inspect()).space!;
    for (const id of [0, 1, 2]) rig.deleteLedger(id);
    const marked = (await rig.inspect()).space!;
    expect(marked.liveBytes + marked.markedBytes).toBe(before.liveBytes);
    expect(marked).toMatchObject({ reclaimedBytes: 0 });
    await rig.world.advance(3000);
    await rig.start();
    const { liveBytes, markedBytes } = marked;
    expect((await rig.inspect()).space).toMatchObject({
      liveBytes,
      markedBytes: 0,
      reclaimedBytes: markedBytes,
    });
    expect(rig.bytesIn(/entries$/)).toBeLessThan(before.liveBytes / 3);
    expect(await rig.read(3, range(0, 30))).toEqual(all('OK', 30));
  });

  test('is kept for a ledger that is unknown, open, or names this bookie as member or successor', async () => {
    const rig = await filled();
    await rig.add(50, [0]);
    rig.setLedger(0, { bookieId: 2 });
    rig.setLedger(1, { isSealed: true });
    rig.setLedger(2, { isSealed: true, bookieId: 2, successorId: 1 });
    rig.setLedger(3, { isSealed: true, bookieId: 2, successorId: 3 });
    await rig.world.advance(3000);
    const { ledgers } = await rig.inspect(0, 1, 2, 3, 50);
    expect(ledgers.map(({ entryCount }) => entryCount)).toEqual([30, 30, 30, 0, 1]);
  });

  test('runs low: the bookie turns read-only, still fences, recovers and reads, and returns once it has reclaimed', async () => {
    const rig = await filled({ diskReserveBytes: 30_000 });
    rig.disk.limitSpace(50_000);
    await rig.world.advance(200);
    let id = 30;
    while ((await rig.add(0, [id]))[0] === 'OK') id += 1;
    const probe = async () => (await rig.call(AddEntries, { storeId: rig.storeId, entries: [] })).isWritable;
    expect([rig.bookie.space.isReadOnly, await probe()]).toEqual([true, false]);
    expect(rig.disk.freeBytes).toBeGreaterThan(20_000);
    expect(await rig.world.run(rig.bookie.storeCopies([entryOf(2, 30)]))).toBe(false);
    expect((await rig.fence(1)).status).toBe('OK');
    expect(await rig.add(1, [30], { isRecovery: true })).toEqual(['OK']);
    expect(await rig.read(0, range(0, id))).toEqual(all('OK', id));
    rig.deleteLedger(0);
    await rig.world.advance(3000);
    expect([rig.bookie.space.isReadOnly, await probe()]).toEqual([false, true]);
  });

  test('is reclaimed even on a disk with none at all', async () => {
    const rig = await filled();
    await rig.world.advance(2000);
    rig.disk.limitSpace(0);
    expect(await rig.add(0, [30])).toEqual(['UNKNOWN']);
    for (const id of range(0, 4)) rig.deleteLedger(id);
    await rig.world.advance(1000);
    expect(rig.files(/entries$|index$/)).toEqual([]);
    expect(await rig.add(9, [0])).toEqual(['OK']);
  });

  test('is not needed to start, replay the journal and serve reads', async () => {
    const rig = await filled({ writeCacheBytes: 20_000 });
    rig.machine.powerCut();
    rig.disk.limitSpace(0);
    await rig.start();
    expect(rig.bookie.space.isReadOnly).toBe(true);
    expect(await rig.read(0, range(0, 31))).toEqual([...all('OK', 30), 'ABSENT']);
  });

  test('and timers are not spent by a bookie with no ledger', async () => {
    const rig = await Rig.started();
    await rig.world.advance(100);
    const { wakeCount } = rig.machine;
    await rig.world.advance(1e6);
    expect([rig.machine.wakeCount, rig.disk.openFiles, rig.files().length]).toEqual([wakeCount, 0, 5]);
  });

  test('in the small logs that restarts leave is merged', async () => {
    const rig = await Rig.started({ entryLogBytes: 1e6 });
    for (const id of range(0, 12)) {
      await rig.add(0, [id]);
      await rig.stop();
      await rig.start();
    }
    await rig.world.advance(1000);
    expect(rig.files(/entries$/).length).toBeLessThan(8);
    expect(await rig.read(0, range(0, 12))).toEqual(all('OK', 12));
  });
});
