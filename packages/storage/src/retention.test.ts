import { describe, expect, test } from 'vitest';
import {
  batchAt,
  batchesFrom,
  bytesOf,
  Digest,
  DIRECTORY,
  findInBatch,
  historyOf,
  NEVER,
  pathOf,
  read,
  Rig,
} from './rig.fixture.ts';

const NO_LIMITS = { retentionMs: NEVER, retentionBytes: NEVER };
/** Segments of three batches, at 0, 3, 6 and 9. */
const tenBatches = () => Rig.start({ segmentBytes: 300 }, batchesFrom(0, 10));
const nowOf = (rig: Rig) => rig.log['home'].clock.wallMs();

describe('retention', () => {
  test.each([
    [1000, 0],
    [701, 0],
    [700, 3],
    [100, 9],
    [1, 9],
    [0, 10],
  ])(
    'by a size of %d keeps the log from %d, so that the rest still reaches it',
    async (retentionBytes, offset) => {
      const { log } = await tenBatches();
      expect(log.retainedOffset({ ...NO_LIMITS, retentionBytes }, NEVER)).toBe(offset);
    },
  );

  test("goes by a segment's newest record, and stops at the first segment that stays", async () => {
    const rig = await Rig.start({ segmentBytes: 200 });
    const ages = [9000, 8000, 9000, -60_000, 9000, 9000];
    await rig.append(ages.map((age, offset) => batchAt(offset, { timestamps: [nowOf(rig) - age] })));
    const retained = (retentionMs: number) => rig.log.retainedOffset({ ...NO_LIMITS, retentionMs }, NEVER);
    expect([retained(8500), retained(7000)]).toEqual([0, 2]);
    await rig.world.advance(70_000);
    expect(retained(7000)).toBe(6);
  });

  test('goes by the time of writing where records have none, also after a restart', async () => {
    const rig = await Rig.start({}, [batchAt(0, { timestamps: [-1] })]);
    const retained = () => rig.log.retainedOffset({ ...NO_LIMITS, retentionMs: 10_000 }, NEVER);
    await rig.world.advance(8000);
    expect(retained()).toBe(0);
    await rig.restart('close');
    await rig.world.advance(3000);
    expect(retained()).toBe(1);
  });

  test('spares a segment that reaches past the limit', async () => {
    const { log } = await tenBatches();
    const limits = { retentionMs: 0, retentionBytes: 0 };
    expect([2, 8, 9, 10].map((limit) => log.retainedOffset(limits, limit))).toEqual([0, 6, 9, 10]);
  });
});

describe("a log's start", () => {
  test('may lie inside a batch, is durable at once, and hides what is below it', async () => {
    const batches = [0, 3, 6].map((offset) => batchAt(offset, { timestamps: [1, 2, 3] }));
    const rig = await Rig.start();
    await rig.append(batches, true);
    await rig.run(rig.log.advanceStartTo(4));
    expect(await rig.read(2)).toHaveLength(0);
    await rig.restart('power cut');
    expect([rig.log.startOffset, rig.log.endOffset]).toEqual([4, 9]);
    expect(await rig.readAll()).toEqual(bytesOf(batches.slice(1)));
    expect(await rig.run(rig.log.offsetForTimestamp(0, NEVER, findInBatch))).toMatchObject({ offset: 4 });
  });

  test('at the end leaves one empty segment, with the offsets, the epoch and the derived state', async () => {
    const batches = [batchAt(0, { epoch: 2 }), batchAt(1, { epoch: 7 })];
    const rig = await Rig.start({}, batches);
    await rig.run(rig.log.advanceStartTo(2));
    expect([rig.offsets('.log'), rig.offsets('.index'), rig.offsets('.timeindex')]).toEqual([[2], [2], [2]]);
    await rig.restart('power cut', () => {
      for (const offset of rig.offsets('.checkpoint')) rig.drive.remove(pathOf(offset, '.checkpoint'));
    });
    const { startOffset, endOffset, lastEpoch, sizeBytes, wasOpenedShort } = rig.log;
    expect([startOffset, endOffset, lastEpoch, sizeBytes, wasOpenedShort]).toEqual([2, 2, 7, 0, false]);
    expect(rig.digest.value).toBe(Digest.of(batches));
  });

  test('moves while appends go on', async () => {
    const rig = await tenBatches();
    rig.drive.stall('remove');
    void rig.log.advanceStartTo(6);
    await rig.world.advance(1000);
    await rig.append(batchesFrom(10, 1));
    expect([rig.log.startOffset, rig.log.endOffset]).toEqual([6, 11]);
  });

  test('passes readers in flight, who get their batches or nothing', async () => {
    const rig = await tenBatches();
    await rig.restart('close');
    rig.drive.stall('read');
    const reading = read(rig.log, 2);
    const search = rig.log.offsetForTimestamp(0, NEVER, findInBatch);
    const moving = rig.log.advanceStartTo(7);
    await rig.world.advance(1000);
    rig.drive.heal();
    await rig.run(moving);
    expect([Buffer.of(), bytesOf(batchesFrom(2, 1))]).toContainEqual(await rig.run(reading));
    expect(await rig.run(search)).toMatchObject({ offset: 7 });
    expect([rig.offsets('.log'), rig.offsets('.index'), rig.pool.leasedBytes]).toEqual([[6, 9], [6, 9], 0]);
  });

  test.each([4, 10])('moves to %d on a disk that has no byte to spare', async (offset) => {
    const rig = await tenBatches();
    await rig.world.advance(60_000);
    rig.drive.limitSpace(0);
    // The bounds take more room than one segment gives back.
    await rig.run(rig.log.advanceStartTo(offset).catch(() => {}));
    expect(rig.offsets('.log')[0]).toBe(offset === 4 ? 3 : 10);
    const { startOffset } = rig.log;
    await rig.restart('power cut');
    expect([rig.log.startOffset, rig.log.endOffset]).toEqual([startOffset, 10]);
    expect(rig.digest.value).toBe(Digest.of(batchesFrom(0, 10)));
  });

  test('comes down with a cut below it, and nothing deleted shows again', async () => {
    const rig = await tenBatches();
    await rig.run(rig.log.advanceStartTo(5));
    await rig.run(rig.log.truncateTo(4));
    await rig.append(batchesFrom(4, 1));
    await rig.restart('kill');
    expect(await rig.readAll()).toEqual(bytesOf(batchesFrom(4, 1)));
    expect(rig.digest.value).toBe(Digest.of(batchesFrom(0, 5)));
  });

  test('survives damage to one half of its file', async () => {
    const rig = await tenBatches();
    await rig.run(rig.log.advanceStartTo(5));
    await rig.restart('close', () => rig.drive.flip(`${DIRECTORY}/bounds`, 20, 1));
    expect(rig.log.startOffset).toBe(5);
  });
});

test.each([4, 20])('a log restarts empty at %d, with the history that it is given', async (offset) => {
  const rig = await tenBatches();
  const unseen = [batchAt(offset - 1, { epoch: 3 })];
  await rig.run(rig.log.restartAt(offset, historyOf(unseen)));
  expect(rig.log.syncedOffset).toBe(offset);
  await rig.restart('power cut');
  expect([rig.log.startOffset, rig.log.endOffset, rig.log.lastEpoch]).toEqual([offset, offset, 3]);
  expect([rig.offsets('.log'), rig.digest.value]).toEqual([[offset], Digest.of(unseen)]);
});

test('a gap is believed only where one was allowed', async () => {
  const rig = await Rig.start({}, [batchAt(0), batchAt(4), batchAt(5)]);
  await rig.restart('kill', () => rig.drive.flip(pathOf(0, '.log'), 207, 0x02));
  expect([rig.log.endOffset, rig.log.wasOpenedShort]).toEqual([5, true]);
});

test('new settings take effect on an open log', async () => {
  const rig = await Rig.start({}, batchesFrom(0, 3));
  rig.log.reconfigure({ ...rig.config, flushMs: 100 });
  await rig.world.advance(1000);
  expect(rig.log.syncedOffset).toBe(3);
  rig.log.reconfigure({ ...rig.config, segmentBytes: 200 });
  await rig.append(batchesFrom(3, 3));
  expect(rig.offsets('.log')).toEqual([0, 3, 5]);
});
