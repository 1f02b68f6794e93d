// A bookie never calls an acknowledged entry absent and never forgets a fence, and doubts no more than it must.
import { beforeAll, describe, expect, test } from 'vitest';
import { RECORD_HEADER_BYTES } from './record.ts';
import { entryOf, range, Rig } from './rig.fixture.ts';

const FLIP_STRIDE = process.env.LOGRAFT_TEST_FULL ? 1 : 37;
const IDS = range(0, 10);
const SOUND = [...IDS.map(() => 'OK'), 'ABSENT'];

/** Entries 0 to 5 of ledger 0 and the fence of 1 are flushed. In the journal are 6 and 7, and then 8, 9 and the fence of 2. */
let crashed: Rig;

beforeAll(async () => {
  crashed = await Rig.started({ writeCacheBytes: 8192 });
  await crashed.add(0, range(0, 6));
  await crashed.fence(1);
  await crashed.world.advance(2000);
  await crashed.add(0, [6, 7]);
  await crashed.world.run(
    Promise.all([crashed.send([entryOf(0, 8), entryOf(0, 9)]), crashed.ask(2, [], { fence: true })]),
  );
  crashed.machine.powerCut('lose-unsynced');
});

/** The newest: a power cut brings back files whose removal was not synced. */
const fileOf = (rig: Rig, pattern: RegExp) => rig.files(pattern).at(-1)!;
const readAll = (rig: Rig) => rig.read(0, [...IDS, 10]);
const addToEach = (rig: Rig) => rig.world.run(rig.send([1, 2, 3].map((id) => entryOf(id, 0))));

function overwrite(rig: Rig, path: string, start: number, end: number, byte: number) {
  rig.disk.write(path, rig.disk.read(path).fill(byte, start, end));
}

function spoilHeaders(rig: Rig, entryId: number) {
  const { path, position } = rig.find(0, entryId);
  overwrite(rig, path, position - RECORD_HEADER_BYTES, position, 0x55);
}

test.each([
  ['the journal', /\.journal$/, 1],
  ['an entry log', /\.entries$/, 1],
  ['an index', /\.index$/, 0],
  ['the checkpoint', /checkpoint$/, 0],
  ['an identity', /store$/, 0],
])(
  'a flipped bit anywhere in %s costs at most its own entry',
  { timeout: 120_000 },
  async (_, pattern, mostLost) => {
    const path = fileOf(crashed, pattern);
    let lostCount = 0;
    for (let position = 0; position < crashed.disk.read(path).length; position += FLIP_STRIDE) {
      const rig = crashed.clone();
      rig.disk.flip(path, position, 1 << (position % 8));
      await rig.start();
      const statuses = await readAll(rig);
      const lost = IDS.filter((id) => statuses[id] === 'UNKNOWN');
      expect(statuses, `at ${position}`).toEqual(
        SOUND.map((each, id) => (id === lost[0] ? 'UNKNOWN' : each)),
      );
      expect(await rig.held(0)).toEqual(IDS.filter((id) => id !== lost[0]));
      expect(await addToEach(rig)).toEqual(['FENCED', 'FENCED', 'OK']);
      lostCount = Math.max(lostCount, lost.length);
    }
    expect(lostCount).toBe(mostLost);
  },
);

describe('a torn last frame is dropped without doubt', () => {
  const WITHOUT_LAST = SOUND.map((each, id) => (id >= 8 ? 'ABSENT' : each));

  test.each<[string, (rig: Rig, path: string, frameAt: number) => void]>([
    ['cut within its head', (rig, path, at) => rig.disk.cut(path, at + 7)],
    ['cut within an entry', (rig, path, at) => rig.disk.cut(path, at + 700)],
    ['without its first sector', (rig, path, at) => overwrite(rig, path, at, at + 512, 0)],
    ['without a later sector', (rig, path, at) => overwrite(rig, path, at + 1536, at + 2048, 0)],
  ])('%s', async (_, tear) => {
    const rig = crashed.clone();
    const path = fileOf(rig, /\.journal$/);
    tear(rig, path, rig.disk.read(path).lastIndexOf('LGJF') - 30);
    await rig.start();
    expect(await readAll(rig)).toEqual(WITHOUT_LAST);
    expect(await addToEach(rig)).toEqual(['FENCED', 'OK', 'OK']);
    await rig.start();
    expect(await readAll(rig)).toEqual(WITHOUT_LAST);
  });
});

test.each<[string, (rig: Rig) => void]>([
  ['a blank sector below the last frame', (rig) => overwrite(rig, fileOf(rig, /\.journal$/), 0, 512, 0)],
  ['both headers of a record in the last frame', (rig) => spoilHeaders(rig, 8)],
  ['the journal', (rig) => rig.disk.remove(fileOf(rig, /\.journal$/))],
  ['the checkpoint', (rig) => rig.disk.remove('/journal/checkpoint')],
  [
    'an entry log and its index',
    (rig) => rig.files(/entries$|index$/).forEach((path) => rig.disk.remove(path)),
  ],
  [
    'an index and both headers of a record',
    (rig) => [rig.disk.remove(fileOf(rig, /index$/)), spoilHeaders(rig, 3)],
  ],
])('losing %s puts the ledgers of that time in doubt for good, and no later one', async (_, spoil) => {
  const rig = crashed.clone();
  spoil(rig);
  await rig.start();
  rig.setLedger(4);
  expect(rig.bookie.damagedLedgerIds).toEqual([0, 1, 2, 3]);
  for (let run = 0; run < 2; run++) {
    expect((await readAll(rig)).filter((status) => status !== 'OK' && status !== 'UNKNOWN')).toEqual([]);
    expect(await addToEach(rig)).toEqual(['FENCED', 'FENCED', 'FENCED']);
    expect([await rig.add(4, [0]), await rig.read(4, [0, 1])]).toEqual([['OK'], ['OK', 'ABSENT']]);
    await rig.world.advance(3000);
    await rig.start();
  }
});

test('a loss is not forgotten by a power cut at any step of the start that finds it', async () => {
  for (let steps = 0, isUp = false; !isUp; steps++) {
    const rig = crashed.clone(steps);
    const path = fileOf(rig, /\.journal$/);
    const frameAt = rig.disk.read(path).lastIndexOf('LGJF') - 30;
    overwrite(rig, path, frameAt, frameAt + 60, 0x55);
    void rig.boot().then(() => (isUp = true));
    await rig.step(steps);
    rig.machine.powerCut();
    await rig.start();
    expect([await rig.read(0, [7, 8]), await rig.add(2, [0])]).toEqual([['OK', 'UNKNOWN'], ['FENCED']]);
  }
});

test('a lost index is rebuilt and written anew, and a lost entry log is damage that can be named', async () => {
  const rig = crashed.clone();
  rig.disk.remove(fileOf(rig, /index$/));
  await rig.start();
  await rig.world.advance(500);
  expect(await readAll(rig)).toEqual(SOUND);
  rig.machine.kill();
  rig.disk.remove(fileOf(rig, /entries$/));
  await rig.start();
  expect([await rig.held(0), rig.bookie.damagedLedgerIds]).toEqual([range(6, 10), [0]]);
  expect(await rig.read(0, [0, 10])).toEqual(['UNKNOWN', 'ABSENT']);
});

test('entries that a rebuild cannot find in a running bookie are in doubt, and their ledger is reported', async () => {
  const rig = crashed.clone();
  await rig.start();
  rig.setLedger(0, { isSealed: true });
  const path = fileOf(rig, /index$/);
  rig.disk.flip(path, rig.disk.read(path).length - 1);
  spoilHeaders(rig, 3);
  expect(await rig.held(0)).toEqual([0, 1, 2, 6, 7, 8, 9]);
  expect([rig.bookie.damagedLedgerIds, await rig.add(3, [0])]).toEqual([[0], ['OK']]);
  rig.setLedger(0);
  expect(await rig.read(0, [2, 3])).toEqual(['OK', 'UNKNOWN']);
});

test('the scrub finds a bad entry with no reader, compaction keeps it known, and a good copy replaces it', async () => {
  const rig = await Rig.started({ scrubIntervalMs: 5000 });
  await rig.world.run(rig.send(IDS.flatMap((id) => [entryOf(0, id), entryOf(1, id)])));
  await rig.world.advance(2000);
  const { path, position } = rig.find(0, 3);
  rig.disk.flip(path, position + 70);
  await rig.world.advance(5000);
  expect([rig.bookie.damagedLedgerIds, rig.bookie.damageCount]).toEqual([[0], 1]);
  expect(await rig.held(0)).not.toContain(3);

  rig.deleteLedger(1);
  await rig.world.advance(1000);
  await rig.start();
  expect([rig.disk.exists(path), await rig.read(0, [2, 3])]).toEqual([false, ['OK', 'UNKNOWN']]);

  expect(await rig.world.run(rig.bookie.storeCopies([entryOf(0, 3)]))).toBe(true);
  expect(rig.bookie.damagedLedgerIds).toEqual([]);
  await rig.stop();
  await rig.start();
  await rig.world.advance(1000);
  expect([await readAll(rig), rig.bookie.damagedLedgerIds]).toEqual([SOUND, []]);
});

test('a failed sync stops the node, and what the next run serves of that frame is durable', async () => {
  const rig = await Rig.started();
  await rig.add(0, [0]);
  rig.disk.failNext('sync');
  const failure = rig.machine.expectFailure();
  void rig.send([entryOf(0, 1)]);
  expect(await rig.world.run(failure)).toMatchObject({ code: 'EIO' });
  await rig.start();
  await rig.add(0, [2]);
  rig.machine.powerCut('lose-unsynced');
  await rig.start();
  expect(await rig.read(0, [0, 1, 2, 3])).toEqual(['OK', 'OK', 'OK', 'ABSENT']);
});
