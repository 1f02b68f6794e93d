// Any sequence of operations and crashes, against a plain list of batches.
import assert from 'node:assert/strict';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { batchesIn, Owner, recordsOf } from './compaction/cleaning.fixture.ts';
import {
  append,
  appendRuns,
  type Batch,
  batchAt,
  bytesOf,
  findInBatch,
  historyOf,
  NEVER,
  pathOf,
  readAll,
  Rig,
  scanForTimestamp,
} from './rig.fixture.ts';

const shape = fc.record({
  timestamps: fc.array(fc.nat(2000), { minLength: 1, maxLength: 3 }),
  keys: fc.array(fc.constantFrom('a', 'b', 'c', 'd', 'e', 'a-', 'b-'), { minLength: 3, maxLength: 3 }),
  valueBytes: fc.nat(300),
  epochStep: fc.constantFrom(0, 0, 0, 1, 3),
  gap: fc.oneof({ weight: 30, arbitrary: fc.constant(0) }, fc.constantFrom(2, 2 ** 31 - 3, 2 ** 40)),
});

const step = fc.record({
  action: fc.oneof(
    {
      weight: 5,
      arbitrary: fc.record({
        kind: fc.constantFrom('cached' as const, 'uncached' as const, 'run' as const),
        shapes: fc.array(shape, { minLength: 1, maxLength: 6 }),
      }),
    },
    {
      weight: 2,
      arbitrary: fc.record({ kind: fc.constant('truncate' as const), back: fc.nat(8), into: fc.nat(1) }),
    },
    {
      weight: 2,
      arbitrary: fc.record({ kind: fc.constant('trim' as const), back: fc.nat(12), into: fc.nat(3) }),
    },
    {
      weight: 1,
      arbitrary: fc.record({
        kind: fc.constant('restart' as const),
        back: fc.integer({ min: -4, max: 4 }),
        shapes: fc.array(shape, { minLength: 4, maxLength: 4 }),
      }),
    },
    {
      weight: 3,
      arbitrary: fc.record({
        kind: fc.constant('compact' as const),
        back: fc.nat(3),
        dedupeBufferBytes: fc.constantFrom(50, 1000, 1000),
        maxCompactionLagMs: fc.constantFrom(1, NEVER),
        /** A cleaning makes many more calls than the crash alone would wait for. */
        extraEvents: fc.nat(150),
      }),
    },
    {
      weight: 3,
      arbitrary: fc.record({ kind: fc.constantFrom('flush' as const, 'idle' as const, 'reopen' as const) }),
    },
  ),
  /** Each crash but the first interrupts the recovery from the one before. */
  crashes: fc.oneof(
    { weight: 2, arbitrary: fc.constant([]) },
    fc.array(fc.record({ isPowerCut: fc.boolean(), afterEvents: fc.nat(45) }), {
      minLength: 1,
      maxLength: 3,
    }),
  ),
});

const settings = fc.record({
  seed: fc.nat(),
  segmentBytes: fc.constantFrom(300, 1500, NEVER),
  segmentMs: fc.constantFrom(1500, NEVER),
  indexIntervalBytes: fc.constantFrom(0, 400),
  segmentIndexBytes: fc.constantFrom(36, NEVER),
  maxOpenFiles: fc.constantFrom(1, 100),
  maxUnsyncedBytes: fc.constantFrom(1000, NEVER),
  tailCacheBytes: fc.constantFrom(0, 4000, 100_000),
});

type Shape = typeof shape extends fc.Arbitrary<infer Value> ? Value : never;
type Step = typeof step extends fc.Arbitrary<infer Value> ? Value : never;

const endOf = (batches: readonly Batch[]) => (batches.at(-1)?.header.lastOffset ?? -1) + 1;

/** What a consumer that read these records would hold. */
function tableOf(records: ReturnType<typeof recordsOf>) {
  const newest = new Map(
    records.map(({ key, value, offset }) => [String(key), value === null ? -1 : offset]),
  );
  return new Map([...newest].filter(([, offset]) => offset >= 0));
}

class Model {
  /** The most that the log may hold, after all that it has deleted. */
  batches: Batch[] = [];
  /** The least and the most that the start may be. They differ only while it is being moved. */
  starts: [number, number] = [0, 0];
  /** What the log holds instead if a restart that is under way has taken effect. */
  private restarted: Batch[] | undefined;
  /** The offsets below which batches must outlive a kill, and a power cut. */
  writtenOffset = 0;
  syncedOffset = 0;
  /** Below this, the derived state may go by batches as they were before a cleaning. */
  private rewrittenOffset = 0;
  private epoch = 0;
  private serial = 0;

  constructor(private readonly rig: Rig) {}

  async perform(action: Step['action']) {
    const { log, store, machine } = this.rig;
    switch (action.kind) {
      case 'truncate': {
        const offset = (this.batches.at(-1 - action.back)?.header.baseOffset ?? 0) + action.into;
        const isBelowLog = offset < log['contents'].baseOffset;
        const kept = isBelowLog ? [] : this.batches.filter(({ header }) => header.lastOffset < offset);
        this.starts[0] = Math.min(this.starts[0], endOf(kept));
        this.writtenOffset = endOf(kept);
        this.syncedOffset = Math.min(this.syncedOffset, endOf(kept));
        await log.truncateTo(offset);
        if (machine.running) this.batches = kept;
        break;
      }
      case 'trim': {
        const wanted = (this.batches.at(-1 - action.back)?.header.baseOffset ?? 0) + action.into;
        const offset = Math.max(log.startOffset, Math.min(wanted, log.endOffset));
        this.starts[1] = offset;
        await log.advanceStartTo(wanted);
        this.starts[0] = offset;
        expect(this.rig.offsets('.log')[1] ?? Infinity).toBeGreaterThan(offset);
        break;
      }
      case 'restart': {
        // It is given the history of another log, which is shorter or longer.
        const kept = this.batches.slice(0, action.back > 0 ? -action.back : Infinity);
        for (const each of action.shapes.slice(0, Math.max(0, -action.back))) this.extend(kept, each);
        const offset = endOf(kept);
        this.restarted = kept;
        await log.restartAt(offset, historyOf(kept));
        this.adoptRestart(kept);
        break;
      }
      case 'compact': {
        const owner = new Owner(this.rig, {
          deleteRetentionMs: 0,
          maxCompactionLagMs: action.maxCompactionLagMs,
        });
        owner.limitOffset = endOf(this.batches.slice(0, this.batches.length - action.back));
        await owner.begin({ dedupeBufferBytes: action.dedupeBufferBytes });
        const committed = log.segments
          .slice(0, -1)
          .filter(({ extent }) => extent.endOffset <= owner.limitOffset);
        expect(log.cleanedOffset).toBeGreaterThanOrEqual(committed.at(-1)?.extent.endOffset ?? 0);
        break;
      }
      case 'flush':
      case 'reopen':
        await (action.kind === 'flush' ? log.flush() : store.close());
        this.syncedOffset = endOf(this.batches);
        break;
      case 'idle':
        break;
      default: {
        const added = action.shapes.map((each) => this.extend(this.batches, each));
        await (action.kind === 'run' ? appendRuns(log, added) : append(log, added, action.kind === 'cached'));
        this.writtenOffset = endOf(this.batches);
      }
    }
  }

  async take({ action, crashes }: Step) {
    const { rig } = this;
    const first = this.perform(action);
    let work = first;
    if (crashes.length === 0) await rig.run(work);
    if (action.kind === 'idle') await rig.world.advance(1010);
    for (const { isPowerCut, afterEvents } of crashes) {
      await this.runFor(
        work,
        afterEvents + (action.kind === 'compact' && work === first ? action.extraEvents : 0),
      );
      // Whatever the log has claimed to be durable must be.
      if (action.kind !== 'truncate' && action.kind !== 'restart')
        this.syncedOffset = Math.max(this.syncedOffset, rig.log.syncedOffset);
      if (isPowerCut) {
        rig.machine.powerCut();
        this.writtenOffset = this.syncedOffset;
      } else rig.machine.kill();
      work = rig.boot();
    }
    await rig.run(work);
    if (action.kind === 'reopen' && crashes.length === 0) await rig.restart('power cut');

    const { restarted } = this;
    this.restarted = undefined;
    const { baseOffset, sizeBytes } = rig.log['contents'];
    if (restarted && sizeBytes === 0 && baseOffset === endOf(restarted)) this.adoptRestart(restarted);
    expect(rig.log.startOffset).toBeGreaterThanOrEqual(this.starts[0]);
    expect(rig.log.startOffset).toBeLessThanOrEqual(Math.min(this.starts[1], rig.log.endOffset));
    this.starts = [rig.log.startOffset, rig.log.startOffset];

    const survivors = this.batches.filter(({ header }) => header.lastOffset < rig.log.endOffset);
    expect(rig.log.endOffset).toBeGreaterThanOrEqual(this.writtenOffset);
    this.batches = survivors;
    this.writtenOffset = endOf(survivors);
    this.rewrittenOffset = Math.min(this.rewrittenOffset, rig.log.endOffset);
    if (action.kind === 'compact') this.adoptCleaned();
    await rig.run(this.compare());
  }

  /** However far it got, a cleaning has only taken out records, and none that a consumer needs. */
  private adoptCleaned() {
    const { rig } = this;
    const { baseOffset, startOffset, endOffset } = rig.log['contents'];
    const stored = rig.offsets('.log').flatMap((offset) => batchesIn(rig.drive.read(pathOf(offset, '.log'))));
    const served = (batches: Batch[]) => recordsOf(batches).filter(({ offset }) => offset >= startOffset);
    const [before, after] = [served(this.batches), served(stored)];
    assert.deepEqual(
      after,
      before.filter(({ offset }) => after.some((kept) => kept.offset === offset)),
    );
    assert.deepEqual(tableOf(after), tableOf(before));
    this.batches = [...this.batches.filter(({ header }) => header.lastOffset < baseOffset), ...stored];
    this.rewrittenOffset = endOffset;
  }

  private extend(batches: Batch[], { gap, epochStep, ...rest }: Shape) {
    this.epoch += epochStep;
    const batch = batchAt(endOf(batches) + gap, { ...rest, epoch: this.epoch, fill: `${this.serial++},` });
    batches.push(batch);
    return batch;
  }

  private adoptRestart(batches: Batch[]) {
    this.batches = batches;
    this.writtenOffset = this.syncedOffset = endOf(batches);
    this.starts = [endOf(batches), endOf(batches)];
  }

  /** Stops early if the disk falls quiet. */
  private async runFor(work: Promise<void>, events: number) {
    const { world, calls } = this.rig;
    const target = calls.length + events;
    let failure: { error: unknown } | undefined;
    work.catch((error: unknown) => (failure = { error }));
    // What needs no disk is done before the crash, not after it.
    await new Promise((resolve) => setImmediate(resolve));
    for (let quietMs = 0; calls.length < target && quietMs < 12;) {
      const before = calls.length;
      await world.advance(1);
      quietMs = calls.length === before ? quietMs + 1 : 0;
    }
    if (failure !== undefined) throw failure.error;
  }

  private async compare() {
    const { log, digest, world } = this.rig;
    const { batches } = this;
    const from = (offset: number) => batches.filter(({ header }) => header.lastOffset >= offset);
    const [served, stored] = [from(log.startOffset), from(log['contents'].baseOffset)];
    expect([log.endOffset, log.sizeBytes]).toEqual([endOf(batches), bytesOf(stored).length]);
    expect(log.syncedOffset).toBeLessThanOrEqual(log.endOffset);
    expect((await readAll(log, 200 + world.random.below(3000))).equals(bytesOf(served))).toBe(true);
    expect(digest.entries.filter(([lastOffset]) => lastOffset >= this.rewrittenOffset)).toEqual(
      from(this.rewrittenOffset).map(({ header }) => [header.lastOffset, header.crc]),
    );
    const applied = new Set(digest.entries.map(([lastOffset]) => lastOffset));
    expect([applied.size, batches.filter(({ header }) => !applied.has(header.lastOffset))]).toEqual([
      digest.entries.length,
      [],
    ]);
    const cleanedKeys = recordsOf(served).flatMap(({ offset, key }) =>
      offset >= log.startOffset && offset < log.cleanedOffset ? String(key) : [],
    );
    expect(cleanedKeys).toEqual([...new Set(cleanedKeys)]);
    expect(log.cleanedOffset).toBeLessThanOrEqual(log.endOffset);
    expect(log.maxTimestamp).toBe(Math.max(-1, ...stored.map(({ header }) => header.maxTimestamp)));
    expect(log.lastEpoch).toBe(batches.at(-1)?.header.leaderEpoch ?? -1);
    expect(served.map(({ header }) => log.epochAt(header.lastOffset))).toEqual(
      served.map(({ header }) => header.leaderEpoch),
    );
    const greatest = Math.max(
      ...recordsOf(served).map((record) => (record.offset >= log.startOffset ? record.timestamp : -1)),
    );
    expect(await log.offsetOfMaxTimestamp(NEVER, findInBatch)).toEqual(
      scanForTimestamp(batches, greatest, NEVER, log.startOffset),
    );
    const timestamp = 1000 + world.random.below(1000);
    expect(await log.offsetForTimestamp(timestamp, NEVER, findInBatch)).toEqual(
      scanForTimestamp(batches, timestamp, NEVER, log.startOffset),
    );
  }
}

test(
  'a log is a stretch of what was appended, less what compaction may take, keeps all that was flushed, and remembers what it deleted',
  { timeout: 600_000 },
  async () => {
    const steps = fc.array(step, { minLength: 1, maxLength: 30, size: 'max' });
    await fc.assert(
      fc.asyncProperty(settings, steps, async (chosen, sequence) => {
        const rig = await Rig.start(chosen);
        const model = new Model(rig);
        for (const next of sequence) await model.take(next);
        await rig.run(rig.store.close());
        expect([rig.drive.openFiles, rig.pool.leasedBytes]).toEqual([0, 0]);
        // A crash may tear the tail. It must never leave a checkpoint or a settled index untrue.
        expect(rig.warnings.filter((warning) => !/^(Cutting the log|Set aside)/.test(warning))).toEqual([]);
      }),
      { seed: 20_261_225, numRuns: process.env.LOGRAFT_TEST_FULL ? 1000 : 50 },
    );
  },
);
