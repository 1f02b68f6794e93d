import { CODECS } from '@lograft/protocol';
import { expect, test } from 'vitest';
import { bytesOf, DIRECTORY, findInBatch, NEVER, pathOf, Rig } from '../rig.fixture.ts';
import { batchesIn, keyed, Owner, textOf } from './cleaning.fixture.ts';

/** Each list of batches is a segment, and the last is the active one. */
async function start(segments: string[][], options: Parameters<typeof keyed>[1] = {}, config = {}) {
  const rig = await Rig.start();
  const batches = keyed(segments.flat(), options);
  const rest = [...batches];
  for (const { length } of segments) {
    await rig.run(rig.log.rollIfOlderThan(0));
    await rig.append(rest.splice(0, length), true);
  }
  return { rig, batches, owner: new Owner(rig, config) };
}

const shapeOf = async (owner: Owner) =>
  (await owner.batches())
    .map(({ header }) => `${header.baseOffset}-${header.lastOffset}:${header.recordCount}`)
    .join(' ');

test.each(CODECS)('%s: the newest value of each key stays at its offset', async (codec) => {
  const { rig, owner, batches } = await start([['a=1 b=1 =x', 'c=1'], ['d=1 e=1', 'a=2 c=2 a=3'], ['b=2']], {
    codec,
  });
  const expected = '1:b=1 4:d=1 5:e=1 7:c=2 8:a=3 9:b=2';
  expect(await owner.clean()).toBe(expected);
  expect((await owner.batches())[1]).toEqual(batches[2]);
  expect([rig.offsets('.log'), rig.offsets('.index'), owner.reports]).toEqual([[0, 9], [0, 9], [9]]);

  await rig.restart('power cut');
  expect([textOf(await owner.batches()), rig.log.cleanedOffset, rig.digest.applied]).toEqual([
    expected,
    9,
    0,
  ]);
  expect(rig.warnings).toEqual([]);
});

test('a record that is not committed supersedes nothing', async () => {
  const { owner } = await start([['a=1 b=1 b=2'], ['a=2', 'c=1'], ['d=1']]);
  owner.limitOffset = 4;
  expect(await owner.clean()).toBe('0:a=1 2:b=2 3:a=2 4:c=1 5:d=1');
});

test('one batch with more keys than the map holds is cleaned in several rounds', async () => {
  const entries = Array.from({ length: 12 }, (_, index) => `${'abcd'[index % 4]}=${index}`);
  const { owner } = await start([[entries.join(' ')], ['z=1']], { codec: 'gzip' });
  expect(await owner.clean({ dedupeBufferBytes: 80 })).toBe('8:a=8 9:b=9 10:c=10 11:d=11 12:z=1');
  expect(owner.reports).toEqual([3, 6, 9, 12]);
});

test('a segment that loses nothing is not written again', async () => {
  const { rig, owner } = await start([['a=1 b=1'], ['a=2']]);
  rig.takeCalls();
  await owner.clean();
  expect([rig.takeCalls(/cleaned|swap/), rig.log.cleanedOffset]).toEqual([[], 2]);
});

test('a tombstone, however old, stays for delete.retention.ms after its first cleaning', async () => {
  const { rig, owner } = await start([['a=1 b=1', 'a c=1'], ['z=1']]);
  expect(await owner.clean()).toBe('1:b=1 2:a 3:c=1 4:z=1');
  await rig.restart('close');
  await rig.world.advance(58_000);
  expect(await owner.clean()).toBe('1:b=1 2:a 3:c=1 4:z=1');
  await rig.world.advance(2000);
  expect(await owner.clean()).toBe('1:b=1 3:c=1 4:z=1');
  rig.takeCalls();
  await rig.run(owner.begin());
  expect(rig.takeCalls()).toEqual([]);
});

test('a tombstone stays until every replica has cleaned past it', async () => {
  const { owner } = await start([['a=1 b=1', 'a', 'b'], ['z=1']], {}, { deleteRetentionMs: 0 });
  owner.cleanedByAllOffset = 2;
  await owner.clean();
  expect(await owner.clean()).toBe('2:a 3:b 4:z=1');
  owner.cleanedByAllOffset = 3;
  expect(await owner.clean()).toBe('3:b 4:z=1');
});

test("a tombstone that arrives with its leader's horizon long past deletes the values here, and gets its time anew", async () => {
  const leader = await start([['a=1', 'a', 'b=1'], ['z=1']], {}, { deleteRetentionMs: 0 });
  await leader.owner.clean();
  const { rig, owner } = await start([['a=1']]);
  await rig.append((await leader.owner.batches()).slice(1));
  await rig.world.advance(10_000);
  await rig.run(rig.log.rollIfOlderThan(0));
  expect([await owner.clean(), await owner.clean()]).toEqual(['1:a 2:b=1 3:z=1', '1:a 2:b=1 3:z=1']);
  await rig.world.advance(60_000);
  expect(await owner.clean()).toBe('2:b=1 3:z=1');
});

test("the headers of an epoch's first batch, a remembered one and a segment's last stay, and a replay agrees", async () => {
  const first = ['a=1', 'a=2', '!a=3 a=4', 'a=5', 'a=6 a=7', 'a=8', 'a=9', 'a'];
  const { rig, owner } = await start([first, ['!z=1']], {}, { deleteRetentionMs: 0 });
  owner.rememberedOffsets.add(5);
  await owner.clean();
  await owner.clean();
  expect(await shapeOf(owner)).toBe('0-0:0 2-3:0 5-6:0 9-9:0 10-10:1');

  await rig.restart('close', () =>
    rig.offsets('.checkpoint').forEach((at) => rig.drive.remove(pathOf(at, '.checkpoint'))),
  );
  expect(await shapeOf(owner)).toBe('0-0:0 2-3:0 5-6:0 9-9:0 10-10:1');
  expect([0, 1, 2].map((epoch) => rig.log.endOfEpoch(epoch).endOffset)).toEqual([2, 10, 11]);
  expect([rig.log.wasOpenedShort, rig.warnings]).toEqual([false, []]);
});

test('segments that are more than 32 bits of offsets apart stay apart, and are found again', async () => {
  const { rig, owner } = await start([['a=1', 'b=1']]);
  await rig.append(keyed(['a=2', 'a=3', 'a=4'], { offset: 2 ** 40 }));
  await rig.run(rig.log.rollIfOlderThan(0));
  const expected = `1:b=1 ${2 ** 40 + 2}:a=4`;
  expect(await owner.clean()).toBe(expected);
  await rig.restart('close', () =>
    rig.offsets('.checkpoint').forEach((at) => rig.drive.remove(pathOf(at, '.checkpoint'))),
  );
  expect([textOf(await owner.batches()), rig.offsets('.log')]).toEqual([expected, [0, 2 ** 40, 2 ** 40 + 3]]);
});

test('a read in a gap goes on to the next records, past a segment with none, and so does a search by time', async () => {
  const { rig, owner } = await start([['b=1', 'a=1', 'a=2'], ['a=3', 'a=4'], ['a=5', 'c=1 a=6'], ['z=1']]);
  rig.log.reconfigure({ ...rig.config, segmentBytes: 100 });
  await owner.clean();
  expect(await shapeOf(owner)).toBe('0-0:1 2-2:0 4-4:0 6-7:2 8-8:1');
  for (const offset of [1, 2, 3, 5]) expect(textOf(batchesIn(await rig.read(offset)))).toBe('6:c=1 7:a=6');
  expect((await rig.read(1, { limitOffset: 5 })).length).toBe(2 * 61);
  expect(await rig.run(rig.log.offsetForTimestamp(1001, NEVER, findInBatch))).toMatchObject({
    offset: 6,
    timestamp: 1006,
  });
});

test('the maximum lag rolls an idle log, so that its last records are cleaned too', async () => {
  const { rig, owner } = await start([['a=1', 'a=2']]);
  owner.config = {
    ...owner.config,
    minCleanableDirtyRatio: 1,
    maxCompactionLagMs: rig.host.clock.wallMs() + 4000,
  };
  owner.cleaner({ backoffMs: 1000 });
  await rig.world.advance(4000);
  expect(textOf(await owner.batches())).toBe('0:a=1 1:a=2');
  await rig.world.advance(4000);
  expect(textOf(await owner.batches())).toBe('1:a=2');
});

test('a truncation lowers the cleaned offset for good', async () => {
  const { rig, owner } = await start([['a=1', 'b=1', 'c=1', 'c=2'], ['z=1']]);
  await owner.clean();
  await rig.run(rig.log.truncateTo(3));
  expect([rig.log.endOffset, rig.log.cleanedOffset]).toEqual([2, 2]);
  await rig.append(keyed(['a=2', 'b=2', 'c=3'], { offset: 2 }));
  await rig.run(rig.log.rollIfOlderThan(0));
  await rig.restart('kill');
  expect(await owner.clean()).toBe('2:a=2 3:b=2 4:c=3');
});

test.each([
  ['a value', 69],
  ['a base offset', 7],
  ['a leader epoch', 15],
  ['a length', 11],
])(
  'damage to %s stops the cleaning and is reported, even where the record would have gone',
  async (_, at) => {
    const { rig, owner, batches } = await start([['a=1', 'a=2', 'a=3'], ['z=1']]);
    const position = batches[0]!.bytes.length;
    await rig.restart('close', () => rig.drive.flip(pathOf(0, '.log'), position + at - 1 + Number(at < 61)));
    const damaged = rig.drive.read(pathOf(0, '.log'));
    const cleaner = owner.cleaner();
    for (let pass = 0; pass < 3; pass++) await rig.run(cleaner.runDue());
    expect(owner.damage).toMatchObject([{ position, offset: 1 }]);
    expect([rig.drive.read(pathOf(0, '.log')), rig.log.cleanedOffset]).toEqual([damaged, 0]);
  },
);

test('damage in the part that was clean is not copied either', async () => {
  const { rig, owner } = await start([['a=1', 'b=1'], ['a=2']]);
  await owner.clean();
  rig.drive.flip(pathOf(0, '.log'), rig.drive.read(pathOf(0, '.log')).length - 2);
  await rig.run(rig.log.rollIfOlderThan(0));
  await rig.run(owner.begin());
  expect(owner.damage).toMatchObject([{ offset: 1 }]);
  expect([rig.offsets('.log'), rig.offsets('.cleaned'), rig.log.cleanedOffset]).toEqual([[0, 2, 3], [], 2]);
});

test('the cleaner keeps to its rate, and stops at once when told, leaving no files', async () => {
  const value = 'v'.repeat(5000);
  const { rig, owner, batches } = await start([[`a=${value}`, `a=${value}`], ['z=1']]);
  const cleaner = owner.cleaner({ backoffMs: 1, maxBytesPerSecond: 1000 });
  await rig.world.runUntil(() => rig.offsets('.cleaned').length > 0);
  expect(rig.world.nowMs).toBeGreaterThan(19_000);
  await rig.run(cleaner.stop(), 1000);
  expect(rig.drive.list(DIRECTORY).filter((name) => name.includes('cleaned'))).toEqual([]);
  expect(await rig.readAll()).toEqual(bytesOf(batches));
});

test('nothing more goes once the topic stops being compacted', async () => {
  const { rig, owner, batches } = await start([['a=1', 'a=2'], ['z=1']]);
  const pass = owner.begin();
  await rig.world.runUntil(() => rig.offsets('.cleaned').length > 0);
  owner.config = { ...owner.config, compact: false };
  await rig.run(pass);
  expect(await rig.readAll()).toEqual(bytesOf(batches));
});

test('the cleaner gives way in the middle of a large batch', async () => {
  const entries = Array.from({ length: 400 }, (_, index) => `${index % 2}=${index}`);
  const { rig, owner } = await start([[entries.join(' ')], ['z=1']]);
  const { clock } = rig.host;
  let readings = 0;
  const slowClock = Object.assign(Object.create(clock), { monotonicMs: () => ++readings });
  for (const method of ['after', 'wallMs', 'endOfTurn'] as const)
    slowClock[method] = clock[method].bind(clock);
  rig.host = { ...rig.host, clock: slowClock };
  const readingsAtEvents = new Set();
  rig.world.afterEachEvent(() => readingsAtEvents.add(readings));
  expect(await owner.clean()).toBe('398:0=398 399:1=399 400:z=1');
  expect(readingsAtEvents.size).toBeGreaterThan(200);
});

test.each([
  [6000, '1:a=2 2:z=1'],
  [4000, '0:a=1 1:a=2 2:z=1'],
])('the cleaner may use half of the reserve: with %i of 10,000 bytes free', async (freeBytes, expected) => {
  const rig = await Rig.start({ diskReserveBytes: 10_000, segmentBytes: 140 }, keyed(['a=1', 'a=2', 'z=1']));
  await rig.restart('close', () => rig.drive.limitSpace(freeBytes));
  expect(await new Owner(rig).clean()).toBe(expected);
});

test('a base offset that is out of order among gaps puts its whole segment in doubt', async () => {
  const { rig, owner } = await start([['a=1', 'c=1', 'b=1', 'b=2', 'd=1'], ['z=1']]);
  await owner.clean();
  // Offset 1 becomes 3, which only the batch after it shows to be wrong.
  await rig.restart('close', () => rig.drive.flip(pathOf(0, '.log'), 70 + 7, 0x02));
  await rig.run(rig.log.rollIfOlderThan(0));
  await rig.run(owner.begin());
  expect(owner.damage).toMatchObject([{ position: 140, offset: 0 }]);
});
