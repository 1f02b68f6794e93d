// Any sequence of operations and crashes, against a plain list of batches.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import {
  append,
  appendRuns,
  type Batch,
  batchAt,
  bytesOf,
  Digest,
  findInBatch,
  NEVER,
  readAll,
  Rig,
  scanForTimestamp,
} from './rig.fixture.ts';

const shape = fc.record({
  timestamps: fc.array(fc.nat(2000), { minLength: 1, maxLength: 3 }),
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

type Step = typeof step extends fc.Arbitrary<infer Value> ? Value : never;

const endOf = (batches: readonly Batch[]) => (batches.at(-1)?.header.lastOffset ?? -1) + 1;

class Model {
  /** The most that the log may hold. */
  batches: Batch[] = [];
  /** The offsets below which batches must outlive a kill, and a power cut. */
  writtenOffset = 0;
  syncedOffset = 0;
  private epoch = 0;
  private serial = 0;

  constructor(private readonly rig: Rig) {}

  async perform(action: Step['action']) {
    const { log, store, machine } = this.rig;
    switch (action.kind) {
      case 'truncate': {
        const offset = (this.batches.at(-1 - action.back)?.header.baseOffset ?? 0) + action.into;
        const kept = this.batches.filter(({ header }) => header.lastOffset < offset);
        this.writtenOffset = endOf(kept);
        this.syncedOffset = Math.min(this.syncedOffset, endOf(kept));
        await log.truncateTo(offset);
        if (machine.running) this.batches = kept;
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
        const added = action.shapes.map(({ gap, epochStep, ...rest }) => {
          this.epoch += epochStep;
          const batch = batchAt(endOf(this.batches) + gap, {
            ...rest,
            epoch: this.epoch,
            fill: `${this.serial++},`,
          });
          this.batches.push(batch);
          return batch;
        });
        await (action.kind === 'run' ? appendRuns(log, added) : append(log, added, action.kind === 'cached'));
        this.writtenOffset = endOf(this.batches);
      }
    }
  }

  async take({ action, crashes }: Step) {
    const { rig } = this;
    let work = this.perform(action);
    if (crashes.length === 0) await rig.run(work);
    if (action.kind === 'idle') await rig.world.advance(1010);
    for (const { isPowerCut, afterEvents } of crashes) {
      await this.runFor(work, afterEvents);
      // Whatever the log has claimed to be durable must be.
      if (action.kind !== 'truncate') this.syncedOffset = Math.max(this.syncedOffset, rig.log.syncedOffset);
      if (isPowerCut) {
        rig.machine.powerCut();
        this.writtenOffset = this.syncedOffset;
      } else rig.machine.kill();
      work = rig.boot();
    }
    await rig.run(work);
    if (action.kind === 'reopen' && crashes.length === 0) await rig.restart('power cut');

    const survivors = this.batches.filter(({ header }) => header.lastOffset < rig.log.endOffset);
    expect(rig.log.endOffset).toBeGreaterThanOrEqual(this.writtenOffset);
    this.batches = survivors;
    this.writtenOffset = endOf(survivors);
    await rig.run(this.compare());
  }

  /** Stops early if the disk falls quiet. */
  private async runFor(work: Promise<void>, events: number) {
    const { world, calls } = this.rig;
    const target = calls.length + events;
    let failure: { error: unknown } | undefined;
    work.catch((error: unknown) => (failure = { error }));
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
    expect([log.startOffset, log.endOffset]).toEqual([0, endOf(batches)]);
    expect(log.syncedOffset).toBeLessThanOrEqual(log.endOffset);
    expect((await readAll(log, 200 + world.random.below(3000))).equals(bytesOf(batches))).toBe(true);
    expect(digest.value).toBe(Digest.of(batches));
    expect(log.maxTimestamp).toBe(Math.max(-1, ...batches.map(({ header }) => header.maxTimestamp)));
    expect(log.lastEpoch).toBe(batches.at(-1)?.header.leaderEpoch ?? -1);
    expect(batches.map(({ header }) => log.epochAt(header.lastOffset))).toEqual(
      batches.map(({ header }) => header.leaderEpoch),
    );
    const timestamp = 1000 + world.random.below(1000);
    expect(await log.offsetForTimestamp(timestamp, NEVER, findInBatch)).toEqual(
      scanForTimestamp(batches, timestamp),
    );
  }
}

test(
  'a log is a prefix of what was appended, and keeps all that was flushed',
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
