import { describe, expect, test } from 'vitest';
import { CorruptLogError } from './errors.ts';
import {
  batchAt,
  batchesFrom,
  bytesOf,
  Digest,
  DIRECTORY,
  findInBatch,
  NEVER,
  pathOf,
  Rig,
} from './rig.fixture.ts';

const REBUILT = 'Rebuilding an index that is missing or damaged';

function filesOf(rig: Rig) {
  return new Map(rig.drive.list(DIRECTORY).map((name) => [name, rig.drive.read(`${DIRECTORY}/${name}`)]));
}

function putBack(rig: Rig, files: Map<string, Buffer>) {
  rig.drive.remove(DIRECTORY);
  for (const [name, bytes] of files) rig.drive.write(`${DIRECTORY}/${name}`, bytes);
}

test('a log that was closed opens without reading a batch', async () => {
  const batches = batchesFrom(0, 20);
  const rig = await Rig.start({ segmentBytes: 700 }, batches);
  await rig.restart('close', () => rig.takeCalls());
  expect(rig.takeCalls(/^(sync|write)|^read .*(log|index)$/)).toEqual([]);
  expect([rig.log.endOffset, rig.log.syncedOffset, rig.log.maxTimestamp]).toEqual([20, 20, 1019]);
  expect(rig.digest).toMatchObject({ value: Digest.of(batches), applied: 0 });
});

test('recovery does not move the recovery point', async () => {
  const rig = await Rig.start({}, batchesFrom(0, 3));
  await rig.restart('close');
  await rig.append(batchesFrom(3, 4));
  await rig.restart('kill');
  expect([rig.log.endOffset, rig.log.syncedOffset, rig.digest.applied]).toEqual([7, 3, 4]);
  expect(rig.offsets('.checkpoint')).toEqual([3]);
  await rig.run(rig.log.flush());
  await rig.restart('power cut');
  expect(rig.log.endOffset).toBe(7);
});

test.each([
  { damage: 'cut', spoil: (bytes: Buffer, at: number) => bytes.subarray(0, at) },
  { damage: 'zeroed', spoil: (bytes: Buffer, at: number) => Buffer.from(bytes).fill(0, at) },
  {
    damage: 'scrambled',
    spoil: (bytes: Buffer, at: number) =>
      Buffer.from(bytes.map((byte, index) => (index < at ? byte : byte ^ 0x5a))),
  },
])('a tail that is $damage from any byte is cut, with the segments after it', async ({ spoil }) => {
  const batches = batchesFrom(0, 6);
  const rig = await Rig.start({ segmentBytes: 400, indexIntervalBytes: 0 }, batches.slice(0, 2));
  await rig.restart('close');
  await rig.append(batches.slice(2));
  await rig.restart('close');
  const files = filesOf(rig);
  const whole = bytesOf(batches.slice(0, 4));

  for (let position = process.env.LOGRAFT_TEST_FULL ? 200 : 299; position < 400; position++) {
    const spoilt = spoil(whole, position);
    await rig.restart('kill', () => {
      putBack(rig, files);
      for (const offset of rig.offsets('.checkpoint').slice(1))
        rig.drive.remove(pathOf(offset, '.checkpoint'));
      rig.drive.write(pathOf(0, '.log'), spoilt);
    });
    const firstChanged = whole.findIndex((byte, index) => byte !== spoilt[index]);
    const kept = firstChanged < 0 ? batches : batches.slice(0, Math.floor(firstChanged / 100));
    expect(rig.log.endOffset).toBe(kept.length);
    expect(rig.digest.value).toBe(Digest.of(kept));
    const segments = rig.offsets('.log').map((offset) => rig.drive.read(pathOf(offset, '.log')));
    expect(Buffer.concat(segments).equals(bytesOf(kept))).toBe(true);
    expect(rig.drive.read(pathOf(0, '.index'))).toHaveLength(8 * (Math.min(kept.length, 4) - 1));
  }
});

test.each([
  { field: 'base offset', position: 207, mask: 0x02 },
  { field: 'high base offset', position: 202, mask: 0x01 },
  { field: 'leader epoch', position: 215, mask: 0x04 },
])('a $field that is out of order is damage, though the CRC holds', async ({ position, mask }) => {
  const rig = await Rig.start(
    {},
    [0, 1, 2, 3].map((offset) => batchAt(offset, { epoch: 5 })),
  );
  await rig.restart('kill', () => rig.drive.flip(pathOf(0, '.log'), position, mask));
  expect(rig.log.endOffset).toBe(2);
});

test('a segment that lost its tail is not mistaken for a jump in offsets', async () => {
  const rig = await Rig.start({ segmentBytes: 200 }, [batchAt(0)]);
  await rig.run(rig.log.flush());
  await rig.append([batchAt(2 ** 31 - 1)]);
  rig.drive.stall('sync');
  void rig.log.whenWritable(batchAt(2 ** 31 + 1).header);
  await rig.world.advance(1000);
  expect(rig.offsets('.log')).toEqual([0]);
});

test('a second segment waits until the first is sure to be found', async () => {
  const rig = await Rig.start({ segmentBytes: 100 }, [batchAt(0)]);
  rig.drive.stall('syncDirectory');
  void rig.log.whenWritable(batchAt(1).header);
  await rig.world.advance(1000);
  expect(rig.offsets('.log')).toEqual([0]);
});

describe('an index', () => {
  const batches = batchesFrom(0, 16);

  async function expectLookupsToHold(rig: Rig) {
    for (const offset of [5, 7, 13, 15]) {
      expect((await rig.read(offset, { maxBytes: 1 })).equals(batches[offset]!.bytes)).toBe(true);
      const match = await rig.run(rig.log.offsetForTimestamp(1000 + offset, NEVER, findInBatch));
      expect(match?.offset).toBe(offset);
    }
  }

  describe.each([pathOf(0, '.index'), pathOf(0, '.timeindex'), pathOf(8, '.index'), pathOf(8, '.timeindex')])(
    '%s',
    (path) => {
      test('is put right at the start if it is missing, short or long', async () => {
        const rig = await Rig.start({ segmentBytes: 800 }, batches);
        await rig.restart('close');
        const bytes = rig.drive.read(path);
        rig.config = { ...rig.config, indexIntervalBytes: 1 };
        for (const damage of [
          () => rig.drive.remove(path),
          () => rig.drive.cut(path, 13),
          () => rig.drive.write(path, Buffer.concat([bytes, Buffer.alloc(50, 1)])),
        ]) {
          await rig.restart('close', damage);
          expect(rig.drive.read(path)).toEqual(bytes);
          await expectLookupsToHold(rig);
        }
      });

      test('is rebuilt when first used if any byte is flipped', async () => {
        const rig = await Rig.start({ segmentBytes: 800 }, batches);
        await rig.restart('close');
        const bytes = rig.drive.read(path);
        for (let position = 0; position < bytes.length; position++) {
          await rig.restart('kill', () => rig.drive.flip(path, position));
          await expectLookupsToHold(rig);
          expect(rig.drive.read(path)).toEqual(bytes);
        }
        expect(rig.warnings).toEqual(Array.from(bytes, () => REBUILT));
        expect(rig.warnings).not.toEqual([]);
      });
    },
  );
});

describe('checkpoints', () => {
  async function withCheckpoints() {
    const rig = await Rig.start({ segmentBytes: 300 });
    for (let offset = 0; offset < 10; offset += 2) {
      await rig.append(batchesFrom(offset, 2));
      await rig.restart('close');
    }
    return rig;
  }

  test('are few, and a damaged one gives way to the one before, and the last to the start', async () => {
    const rig = await withCheckpoints();
    const offsets = rig.offsets('.checkpoint');
    expect(offsets).toHaveLength(3);
    const files = filesOf(rig);
    for (const count of [1, 2, 3]) {
      await rig.restart('kill', () => {
        putBack(rig, files);
        for (const offset of offsets.slice(-count)) rig.drive.flip(pathOf(offset, '.checkpoint'), 30);
      });
      const replayed = 10 - (offsets.at(-count - 1) ?? 0);
      expect(rig.digest).toMatchObject({ value: Digest.of(batchesFrom(0, 10)), applied: replayed });
      expect(await rig.readAll()).toEqual(bytesOf(batchesFrom(0, 10)));
    }
  });

  test('that lie past the end are dropped before they can vouch for other batches', async () => {
    const rig = await withCheckpoints();
    await rig.restart('kill', () => rig.drive.cut(pathOf(9, '.log'), 0));
    expect(rig.warnings).toContain('A segment has lost bytes that had been synced');
    const replacement = batchAt(9, { fill: 'y' });
    await rig.append([replacement]);
    await rig.restart('kill');
    expect(rig.digest.value).toBe(Digest.of([...batchesFrom(0, 9), replacement]));
  });

  test('keep damage in an old segment from costing the newer ones', async () => {
    const rig = await withCheckpoints();
    await rig.restart('kill', () => {
      rig.drive.cut(pathOf(3, '.log'), 150);
      rig.drive.remove(pathOf(3, '.timeindex'));
    });
    expect(rig.warnings).toContain('Could not rebuild an index');
    expect(await rig.read(6)).toEqual(bytesOf(batchesFrom(6, 3)));
    expect(await rig.read(3)).toEqual(bytesOf(batchesFrom(3, 1)));
    await expect(rig.read(4)).rejects.toThrow(CorruptLogError);
  });

  test('outlive the deletion of the oldest segment', async () => {
    const rig = await withCheckpoints();
    await rig.restart('kill', () => rig.drive.remove(pathOf(0, '.log')));
    expect([rig.log.startOffset, rig.log.endOffset, rig.digest.applied]).toEqual([3, 10, 0]);
    expect(await rig.readAll()).toEqual(bytesOf(batchesFrom(3, 7)));
  });
});
