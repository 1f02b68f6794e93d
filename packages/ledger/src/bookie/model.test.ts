// Any mix of requests and faults, against plain sets of what was acknowledged.
import assert from 'node:assert/strict';
import { expect, test } from 'vitest';
import { entryOf, range, Rig } from './rig.fixture.ts';

const IS_FULL = Boolean(process.env.LOGRAFT_TEST_FULL);
/** With 83, power is cut while a start rewrites a frame that a killed run never synced. */
const SEEDS = IS_FULL ? range(1, 151) : [1, 2, 3, 4, 83];
const STEP_STRIDE = IS_FULL ? 1 : 9;
const OPERATIONS = ['write', 'read', 'open', 'rename', 'remove', 'truncate', 'list', 'freeBytes'] as const;

class Model {
  readonly ledgers = new Map(range(0, 4).map((id) => [id, Model.newLedger()]));
  readonly violations: string[] = [];
  flipCount = 0;

  static newLedger() {
    return { acknowledged: new Set<number>(), nextEntry: 0, isFenced: false };
  }

  constructor(readonly rig: Rig) {}

  /** These three leave their requests in flight. */
  add(ledgerId: number, count: number, isRepeat = false): void {
    const ledger = this.ledgers.get(ledgerId)!;
    const first = isRepeat ? Math.floor(ledger.nextEntry / 2) : ledger.nextEntry;
    const wasFenced = ledger.isFenced && !isRepeat;
    ledger.nextEntry = Math.max(ledger.nextEntry, first + count);
    const entries = range(first, first + count).map((id) => entryOf(ledgerId, id));
    void this.rig.send(entries, isRepeat).then((statuses) => {
      for (const [at, status] of statuses.entries()) if (status === 'OK') ledger.acknowledged.add(first + at);
      if (wasFenced && statuses.includes('OK'))
        this.violations.push(`fenced ledger ${ledgerId} took an entry`);
    });
  }

  read(ledgerId: number, fence = false): void {
    const ledger = this.ledgers.get(ledgerId)!;
    const entryIds = [...ledger.acknowledged].sort((a, b) => a - b);
    void this.rig.ask(ledgerId, entryIds, { fence }).then(({ status, statuses }) => {
      if (fence && status === 'OK') ledger.isFenced = true;
      if (statuses.includes('ABSENT') || statuses.includes('WRONG'))
        this.violations.push(`ledger ${ledgerId} answered ${statuses.join()}`);
    });
  }

  replace(ledgerId: number): void {
    this.rig.deleteLedger(ledgerId);
    this.ledgers.delete(ledgerId);
    this.ledgers.set(this.rig.ledgers.nextId, Model.newLedger());
    this.rig.setLedger(this.rig.ledgers.nextId);
  }

  /** On a sound disk. Only flipped bits may cost anything, and a crash never leaves doubt. */
  async check(): Promise<void> {
    assert.deepEqual(this.violations, []);
    for (const [ledgerId, { acknowledged, nextEntry, isFenced }] of this.ledgers) {
      const promised = new Set(acknowledged);
      const statuses = await this.rig.read(ledgerId, range(0, nextEntry + 1));
      for (const [id, status] of statuses.entries()) {
        const allowed = [
          'OK',
          ...(promised.has(id) ? [] : ['ABSENT']),
          ...(this.flipCount > 0 ? ['UNKNOWN'] : []),
        ];
        assert(allowed.includes(status), `entry ${id} of ledger ${ledgerId} is ${status}`);
      }
      if (isFenced) assert.deepEqual(await this.rig.add(ledgerId, [nextEntry]), ['FENCED']);
    }
  }

  /** With every ledger deleted, nothing is left. */
  async checkReclaimed(): Promise<void> {
    for (const ledgerId of this.ledgers.keys()) this.rig.deleteLedger(ledgerId);
    await this.rig.world.advance(3000);
    expect((await this.rig.inspect()).space).toMatchObject({ liveBytes: 0, markedBytes: 0 });
    await this.rig.stop();
    assert.equal(this.rig.disk.openFiles, 0);
    await this.rig.start();
    assert.deepEqual([this.rig.files(/entries$|index$/), this.rig.bytesIn(/\.journal$/)], [[], 0]);
  }
}

function flipSomewhere(model: Model): void {
  const { disk, world } = model.rig;
  // Both halves of an identity may not go: that alone stops a start.
  const paths = model.rig.files(/[^e]$/).filter((path) => disk.read(path).length > 0);
  const path = paths[world.random.below(paths.length)]!;
  disk.flip(path, world.random.below(disk.read(path).length), 1 << world.random.below(8));
  model.flipCount += 1;
}

/** The start that follows may be cut short too. */
async function crash(model: Model): Promise<void> {
  const { rig } = model;
  const { random } = rig.world;
  const { storeId } = rig;
  for (;;) {
    if (random.oneIn(3)) rig.machine.kill();
    else rig.machine.powerCut();
    rig.disk.heal();
    if (random.oneIn(2)) break;
    void rig.boot();
    await rig.step(random.below(70));
  }
  await rig.start();
  assert.equal(rig.storeId, storeId);
  await model.check();
}

test.each(SEEDS)('nothing acknowledged is lost or denied (seed %i)', async (seed) => {
  const sizes = [600, 4096, 20_000];
  const config = {
    writeCacheBytes: sizes[seed % 3]!,
    entryLogBytes: sizes[(seed >> 2) % 3]!,
    scrubIntervalMs: 500,
  };
  const rig = await Rig.started(config, seed);
  const { random } = rig.world;
  const model = new Model(rig);
  for (let round = 0; round < 150; round++) {
    const ledgerId = [...model.ledgers.keys()][random.below(4)]!;
    const draw = random.below(100);
    if (draw < 50) model.add(ledgerId, 1 + random.below(4), random.oneIn(6));
    else if (draw < 68) model.read(ledgerId, random.oneIn(5));
    else if (draw < 76) model.replace(ledgerId);
    else if (draw < 80) rig.disk.limitSpace(random.below(6000));
    else if (draw < 85) rig.disk.failNext(OPERATIONS[random.below(OPERATIONS.length)]!);
    else if (draw < 90) rig.disk.heal();
    else if (draw < 94 && seed % 2 === 0) flipSomewhere(model);
    else await crash(model);
    await rig.step(random.below(random.oneIn(4) ? 120 : 12));
  }
  rig.disk.heal();
  await rig.world.advance(1000);
  await model.check();
  await model.checkReclaimed();
});

test.each<[string, (model: Model) => unknown]>([
  ['a kill', ({ rig }) => rig.machine.kill()],
  ['a power cut', ({ rig }) => rig.machine.powerCut()],
  ['the loss of all that is unsynced', ({ rig }) => rig.machine.powerCut('lose-unsynced')],
  ['a full disk', ({ rig }) => rig.disk.limitSpace(0)],
  ['a flipped bit', flipSomewhere],
])(
  '%s at any step of a flush, a removal or a compaction loses nothing',
  { timeout: 120_000 },
  async (_, strike) => {
    let stepCount = 0;
    for (let steps = 0, isOver = false; !isOver; steps += STEP_STRIDE) {
      const rig = await Rig.started({ flushIntervalMs: 100 }, steps);
      const model = new Model(rig);
      model.add(2, 10);
      await rig.world.advance(200);
      for (const ledgerId of [0, 1]) model.add(ledgerId, 10);
      model.read(0, true);
      let left = steps;
      await rig.world.runUntil(() => {
        if (model.ledgers.has(1) && rig.files(/index$/).length === 2)
          for (const id of [1, 2]) model.replace(id);
        isOver = rig.files(/0[01](\.entries|-\d+\.index)$/).length === 0;
        return isOver || left-- === 0;
      });
      strike(model);
      await rig.world.advance(300);
      rig.disk.heal();
      await rig.start();
      await model.check();
      stepCount = steps;
    }
    expect(stepCount).toBeGreaterThan(50);
  },
);
