// One cleaning, disturbed at each of its calls on the disk in turn.
import { expect, test } from 'vitest';
import { type Batch, Digest, DIRECTORY, findInBatch, NEVER, ORDERS, readAll, Rig } from '../rig.fixture.ts';
import { batchesIn, keyed, Owner, recordsOf, textOf } from './cleaning.fixture.ts';

// Three segments of two batches, of which the first two become one, and the active one.
const BATCHES = keyed(['a=1 b=1', 'c=1', '!a=2', 'd=1 b', 'c=2', 'c=3 e=1', 'a=3']);
const CLEANED = '3:a=2 4:d=1 5:b 7:c=3 8:e=1 9:a=3';
const STRIDE = process.env.LOGRAFT_TEST_FULL ? 1 : 13;

/** Checkpoints lie inside the first group and after it, and the last batches are not synced. */
async function start(seed: number) {
  const rig = await Rig.start({
    seed,
    segmentBytes: 160,
    indexIntervalBytes: 0,
    maxOpenFiles: 1 + (seed % 2) * 99,
  });
  await rig.append(BATCHES.slice(0, 3));
  await rig.restart('close');
  await rig.append(BATCHES.slice(3), true);
  rig.log.reconfigure({ ...rig.config, segmentBytes: 300 });
  rig.takeCalls();
  return { rig, owner: new Owner(rig) };
}

type Scene = Awaited<ReturnType<typeof start>> & { pass: Promise<void>; step: number };

async function atEachStep(stride: number, disturb: (scene: Scene) => Promise<void>) {
  let step = 0;
  for (let isOver = false; !isOver; step += stride) {
    const { rig, owner } = await start(step);
    const pass = owner.begin().finally(() => (isOver = true));
    await rig.world.runUntil(() => isOver || rig.calls.length >= step);
    const wasOver = isOver;
    await disturb({ rig, owner, pass, step });
    isOver = wasOver;
  }
  expect(step).toBeGreaterThan(100);
}

/** Only records go, in order, and only those that a later one in the log supersedes. */
function expectThinned(batches: readonly Batch[], startOffset: number, endOffset: number) {
  const inRange = ({ offset }: { offset: number }) => offset >= startOffset && offset < endOffset;
  const left = recordsOf(batches).filter(inRange);
  const wanted = recordsOf(BATCHES).filter(
    ({ offset, key }) =>
      inRange({ offset }) &&
      (left.some((kept) => kept.offset === offset) ||
        !left.some((kept) => kept.offset > offset && kept.key!.equals(key!))),
  );
  expect(left).toEqual(wanted);
}

const leftovers = (rig: Rig) => rig.drive.list(DIRECTORY).filter((name) => /cleaned|swap/.test(name));

async function expectSound({ rig, owner }: Pick<Scene, 'rig' | 'owner'>) {
  const { log } = rig;
  const batches = await owner.batches();
  expectThinned(batches, log.startOffset, log.endOffset);
  const keys = recordsOf(batches).flatMap(({ offset, key }) =>
    offset < log.cleanedOffset ? String(key) : [],
  );
  expect(keys).toEqual([...new Set(keys)]);
  expect(log.endOfEpoch(0).endOffset).toBe(3);
  expect(leftovers(rig)).toEqual([]);
}

test.each(['kill', 'power cut', 'kill, and a power cut in the recovery'])('%s at every step', async (how) => {
  await atEachStep(how === 'power cut' ? Math.min(3, STRIDE) : STRIDE, async ({ rig, owner, step }) => {
    const { cleanedOffset } = rig.log;
    if (how !== 'power cut') rig.machine.kill();
    if (how.startsWith('kill,')) {
      let isUp = false;
      void rig.boot().then(() => (isUp = true));
      const target = rig.calls.length + rig.world.random.below(60);
      await rig.world.runUntil(() => isUp || rig.calls.length >= target);
    }
    if (how !== 'kill') rig.machine.powerCut();
    await rig.run(rig.boot());
    await expectSound({ rig, owner });
    // What was once reported as cleaned never comes back.
    if (cleanedOffset > 0) expect(textOf(await owner.batches())).toBe(CLEANED);

    await rig.append(BATCHES.filter(({ header }) => header.baseOffset >= rig.log.endOffset));
    await rig.run(rig.log.flush());
    if (rig.offsets('.log').at(-1) === 9) expect(await owner.clean(), `step ${step}`).toBe(CLEANED);
    expect(rig.warnings.filter((warning) => !warning.startsWith('Cutting the log'))).toEqual([]);
  });
});

// A directory's changes may reach the disk in any order, which few seeds would show.
test('each stage of a swap is durable before the next, in a running log and in recovery', async () => {
  const { rig, owner } = await start(1);
  await rig.restart('close');
  rig.log.reconfigure({ ...rig.config, segmentBytes: 300 });
  rig.takeCalls();
  const stages = () =>
    rig
      .takeCalls(/^syncDirectory|^(sync|rename|remove) .*(swap|\.log)/)
      .map((call) => call.replace(/ .*?(\d\..*)?$/, ' $1').trim())
      .join(', ');

  rig.toleratesFailure = true;
  rig.drive.failNext('rename', { pathSuffix: '0.log' });
  await rig.run(owner.begin());
  expect(stages()).toContain(
    'sync 0.log.cleaned, syncDirectory, sync 0.swap.tmp, rename 0.swap, syncDirectory, rename 0.log',
  );
  expect(rig.failures).toHaveLength(1);

  await rig.restart('kill');
  // One sync is for each of the two checkpoints that are amended, and the last is recovery's own.
  expect(stages()).toBe(
    `syncDirectory, rename 0.log, remove 3.log, ${'syncDirectory, '.repeat(3)}remove 0.swap, syncDirectory, syncDirectory`,
  );
  expect(await owner.clean()).toBe(CLEANED);
});

test('a truncation at every step', async () => {
  await atEachStep(STRIDE, async ({ rig, owner, pass }) => {
    await rig.run(Promise.all([rig.log.truncateTo(9), pass]));
    await expectSound({ rig, owner });
    await rig.restart('power cut');
    await expectSound({ rig, owner });
    expect([rig.log.endOffset, rig.warnings]).toEqual([9, []]);
  });
});

test('retention at every step, which the cleaning outlives', async () => {
  await atEachStep(STRIDE, async ({ rig, owner, pass }) => {
    await rig.run(Promise.all([rig.log.advanceStartTo(3), pass]));
    expect([textOf(await owner.batches()), leftovers(rig)]).toEqual([CLEANED, []]);
    await rig.restart('power cut');
    expect([textOf(await owner.batches()), rig.log.startOffset, rig.warnings]).toEqual([CLEANED, 3, []]);
  });
});

test('a namesake that replaces the topic at every step gets none of its files', async () => {
  await atEachStep(STRIDE, async ({ rig, pass }) => {
    await rig.run(rig.store.openLog({ ...ORDERS, topicId: 'B'.repeat(22) }, rig.config, new Digest()));
    const names = rig.drive.list(DIRECTORY);
    await rig.run(pass);
    expect([names.length, rig.drive.list(DIRECTORY), rig.warnings]).toEqual([4, names, []]);
  });
});

test('a shutdown at every step', async () => {
  await atEachStep(STRIDE, async ({ rig, owner }) => {
    await rig.run(rig.store.close());
    expect([rig.drive.openFiles, rig.pool.leasedBytes, leftovers(rig)]).toEqual([0, 0, []]);
    await rig.restart('power cut');
    await expectSound({ rig, owner });
    expect([rig.log.endOffset, rig.digest.applied, rig.warnings]).toEqual([10, 0, []]);
  });
});

test('a disk that fills at every step stops only the cleaning', async () => {
  await atEachStep(STRIDE, async ({ rig, owner, pass, step }) => {
    rig.drive.limitSpace(step % 7);
    await rig.run(pass);
    await expectSound({ rig, owner });
    await rig.restart('kill', () => rig.drive.heal());
    expect(await owner.clean()).toBe(CLEANED);
  });
});

test('a failure at every step either stops the cleaning or the node, and loses nothing', async () => {
  await atEachStep(STRIDE, async ({ rig, owner, pass, step }) => {
    const operations = ['rename', 'remove', 'sync', 'open', 'syncDirectory'] as const;
    rig.toleratesFailure = true;
    rig.drive.failNext(operations[step % operations.length]!);
    await rig.run(pass);
    await rig.restart('kill', () => rig.drive.heal());
    await expectSound({ rig, owner });
    expect(await owner.clean()).toBe(CLEANED);
  });
});

test('reads and searches that begin at every step are answered in full', async () => {
  await atEachStep(STRIDE, async ({ rig, pass }) => {
    const [bytes, match] = await rig.run(
      Promise.all([readAll(rig.log, 1), rig.log.offsetForTimestamp(1007, NEVER, findInBatch), pass]),
    );
    expectThinned(batchesIn(bytes), 0, 10);
    expect(match?.offset).toBe(7);
  });
});
