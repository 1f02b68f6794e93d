import { World } from '@lograft/faults';
import { buildBatch, buildMarker, readBatchHeader, readMarker, stampPosition } from '@lograft/protocol';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import type { AdmittedBatch, WriteGuard } from './partition.ts';
import { ProducerState } from './producer-state.ts';

const OUT_OF_ORDER = 'OUT_OF_ORDER_SEQUENCE_NUMBER';

/** A log of batches of one record. Each verb gives the offset of what it appended or repeated, or the error. */
class Log {
  readonly machine = new World(1).machine('a');
  readonly clock = this.machine.start().clock;
  readonly producers = new ProducerState(this.clock);
  readonly batches: Buffer[] = [];

  guard(baseSequence: number, { id = 7n, epoch = 0, bumpsEpoch = false } = {}) {
    return this.producers.guardWrite({ producerId: id, producerEpoch: epoch, baseSequence }, bumpsEpoch);
  }

  write(
    baseSequence: number,
    options: Parameters<Log['guard']>[1] & { guard?: unknown; isPlain?: boolean } = {},
  ) {
    const { id: producerId = 7n, epoch: producerEpoch = 0, isPlain = false } = options;
    const guard = (options.guard ?? this.guard(baseSequence, options)) as WriteGuard;
    const producer = { producerId, producerEpoch, baseSequence, isTransactional: !isPlain };
    return this.append(buildBatch([{ key: null, value: null, timestamp: 5 }], producer), { guard });
  }

  end(outcome: 'commit' | 'abort', { id = 7n, epoch = 0, coordinatorEpoch = 0, bumpsEpoch = false } = {}) {
    const isCommit = outcome === 'commit';
    const marker = { producerId: id, producerEpoch: epoch, coordinatorEpoch, isCommit, bumpsEpoch };
    return this.append(buildMarker(marker, 9), { marker });
  }

  stable(highWatermark = this.batches.length, startOffset = 0) {
    return this.producers.transactions.settle({ highWatermark, startOffset, cleanedOffset: startOffset });
  }

  /** Each as `producer:first-marker`. */
  aborted(offset = 0, endOffset = Infinity, { transactions } = this.producers) {
    return transactions
      .abortedBetween(offset, endOffset)
      .map(({ producerId, firstOffset, markerOffset }) => `${producerId}:${firstOffset}-${markerOffset}`);
  }

  private append(bytes: Buffer, extras: Partial<AdmittedBatch>) {
    stampPosition(bytes, this.batches.length, 0);
    const header = readBatchHeader(bytes);
    const verdict = this.producers.check({ ok: true, bytes, header, ...extras }, false);
    if (verdict !== undefined) return verdict.ok ? verdict.baseOffset : verdict.error;
    this.producers.apply(header, readMarker(bytes, header));
    return this.batches.push(bytes) - 1;
  }
}

describe('the last stable offset', () => {
  test('stays at the oldest open transaction until its marker is committed', () => {
    const log = new Log();
    log.write(0, { id: 1n, isPlain: true });
    log.write(0, { id: 2n });
    log.write(0, { id: 3n });
    log.write(1, { id: 2n });
    log.end('commit', { id: 2n });
    log.end('abort', { id: 3n });
    expect([0, 1, 2, 4, 5, 6].map((highWatermark) => log.stable(highWatermark))).toEqual([0, 1, 1, 1, 2, 6]);
  });

  test('waits for an uncommitted marker after a restart too', () => {
    const log = new Log();
    log.write(0);
    log.end('commit');
    log.producers.restore(log.producers.snapshot(2));
    expect([log.stable(1), log.stable(2)]).toEqual([0, 2]);
  });

  test("is not below the log's start", () => {
    const log = new Log();
    for (const sequence of [0, 1, 2]) log.write(sequence);
    expect(log.stable(3, 2)).toBe(2);
  });
});

describe('the aborted transactions', () => {
  function interleaved() {
    const log = new Log();
    log.write(0, { id: 1n });
    log.write(0, { id: 2n });
    log.end('abort', { id: 2n });
    log.write(1, { id: 2n });
    log.end('commit', { id: 2n });
    log.write(2, { id: 2n });
    log.end('abort', { id: 2n });
    log.end('abort', { id: 2n });
    log.end('abort', { id: 1n });
    return log;
  }

  test('of a range are those that overlap it, wherever their markers are', () => {
    const log = interleaved();
    expect(log.aborted(0, 1)).toEqual(['1:0-8']);
    expect(log.aborted(2, 6)).toEqual(['2:1-2', '2:5-6', '1:0-8']);
    expect(log.aborted(3, 5)).toEqual(['1:0-8']);
    expect(log.aborted(9)).toEqual([]);
  });

  test('are forgotten once the start has passed their markers', () => {
    const log = interleaved();
    log.stable(9, 6);
    expect(log.aborted()).toEqual(['2:5-6', '1:0-8']);
  });

  test('are not given for batches that were read before some were forgotten', async () => {
    const log = interleaved();
    const released: number[] = [];
    let readCount = 0;
    const read = await log.producers.transactions.read(0, async () => {
      const number = ++readCount;
      log.stable(9, 3);
      const release = () => void released.push(number);
      return { ok: true, batches: { chunks: [], sizeBytes: number, endOffset: 9, release } };
    });
    expect(read).toMatchObject({ batches: { sizeBytes: 2 } });
    expect(released).toEqual([1]);
  });
});

describe("a transaction's first write", () => {
  test('needs the coordinator, and its later ones do not', () => {
    const log = new Log();
    expect(log.guard(0)).toMatchObject({ needsCoordinator: true });
    log.write(0);
    expect(log.guard(1)).toMatchObject({ needsCoordinator: false });
    log.end('commit');
    expect(log.guard(1)).toMatchObject({ needsCoordinator: true });
  });

  test('is refused if a marker came while the coordinator was asked, though the next has been asked about', () => {
    const log = new Log();
    const guard = log.guard(0);
    log.end('abort');
    log.guard(0);
    expect(log.write(0, { guard })).toBe('INVALID_TXN_STATE');
    expect(log.stable()).toBe(1);
  });

  test('does not reopen a transaction that was open when the batch arrived', () => {
    const log = new Log();
    log.write(0);
    const guard = log.guard(1);
    log.end('abort');
    expect(log.write(1, { guard })).toBe('INVALID_TXN_STATE');
  });

  test('with an epoch of its own outlasts the marker of the transaction before, and fences its writes', () => {
    const log = new Log();
    log.write(0, { bumpsEpoch: true });
    const next = { epoch: 1, bumpsEpoch: true };
    const guard = log.guard(0, next);
    expect(log.write(0, { ...next, guard })).toBe('NOT_LEADER_OR_FOLLOWER');
    log.end('commit', next);
    expect(log.guard(1)).toMatchObject({ error: 'INVALID_PRODUCER_EPOCH' });
    expect([log.write(1, next), log.write(0, { ...next, guard })]).toEqual([OUT_OF_ORDER, 2]);
  });

  test('is not overtaken by the batch behind it, though its producer is unknown', () => {
    const log = new Log();
    log.guard(4);
    expect([log.write(5), log.write(4), log.write(5)]).toEqual([OUT_OF_ORDER, 0, 1]);
    expect(log.write(1, { id: 8n, bumpsEpoch: true })).toBe(OUT_OF_ORDER);
  });
});

describe('while a transaction is open', () => {
  test('its producer writes nothing outside it', () => {
    const log = new Log();
    log.write(0);
    expect([log.write(1, { isPlain: true }), log.write(0, { epoch: 1 })]).toEqual([
      'INVALID_TXN_STATE',
      'NOT_LEADER_OR_FOLLOWER',
    ]);
  });

  test('its producer does not expire, and the marker starts its time anew', () => {
    const log = new Log();
    log.write(0);
    log.write(0, { id: 8n, isPlain: true });
    log.machine.jumpWallClock(2000);
    log.producers.expire(1000);
    expect(log.producers.describe()).toMatchObject([{ producerId: 7n, currentTxnStartOffset: 0 }]);
    log.end('commit', { epoch: 1, coordinatorEpoch: 4 });
    log.producers.expire(1000);
    expect(log.producers.describe()).toEqual([
      {
        producerId: 7n,
        producerEpoch: 1,
        lastSequence: -1,
        lastTimestamp: 9,
        coordinatorEpoch: 4,
        currentTxnStartOffset: -1,
      },
    ]);
  });

  test("a broker's own writes have no sequence, and none is taken for a retry", () => {
    const log = new Log();
    expect([log.write(-1), log.write(-1)]).toEqual([0, 1]);
  });
});

describe('a marker', () => {
  test('from a deposed coordinator is refused, even once the last one has been deleted', () => {
    const log = new Log();
    log.end('commit', { coordinatorEpoch: 2 });
    log.write(0);
    log.producers.restore(log.producers.snapshot(1));
    expect(log.end('commit', { coordinatorEpoch: 1 })).toBe('TRANSACTION_COORDINATOR_FENCED');
    expect(log.end('commit', { coordinatorEpoch: 2 })).toBe(2);
  });

  test('that bumps the epoch may be repeated, but not into the next transaction', () => {
    const log = new Log();
    const bumped = { epoch: 1, bumpsEpoch: true };
    log.write(0);
    expect([log.end('commit', bumped), log.end('commit', bumped)]).toEqual([1, 2]);
    log.write(0, bumped);
    expect([log.end('commit', bumped), log.end('commit')]).toEqual([
      'INVALID_PRODUCER_EPOCH',
      'INVALID_PRODUCER_EPOCH',
    ]);
  });

  test("that keeps the epoch keeps the producer's sequence", () => {
    const log = new Log();
    log.write(0);
    log.end('commit');
    expect([log.write(0), log.write(2), log.write(1)]).toEqual([0, OUT_OF_ORDER, 2]);
  });
});

test('a snapshot from any offset, and a replay from there, arrive at the state of the whole log', () => {
  const verbs = fc.constantFrom('write', 'write', 'write', 'commit', 'abort', 'settle');
  const steps = fc.array(fc.tuple(verbs, fc.bigInt(1n, 3n), fc.boolean()), { maxLength: 40, size: 'max' });
  fc.assert(
    fc.property(steps, fc.nat(), (drawn, cut) => {
      const log = new Log();
      const places = new Map<bigint, { epoch: number; sequence: number }>();
      let highWatermark = 0;
      for (const [verb, id, bumpsEpoch] of drawn) {
        const place = places.get(id) ?? { epoch: 0, sequence: 0 };
        places.set(id, place);
        const endOffset = log.batches.length;
        if (verb === 'settle') log.stable((highWatermark = endOffset));
        else if (verb === 'write')
          expect(log.write(place.sequence++, { id, epoch: place.epoch })).toBe(endOffset);
        else {
          if (bumpsEpoch) Object.assign(place, { epoch: place.epoch + 1, sequence: 0 });
          expect(log.end(verb, { id, epoch: place.epoch, bumpsEpoch, coordinatorEpoch: endOffset })).toBe(
            endOffset,
          );
        }
      }
      const offset = cut % (log.batches.length + 1);
      const copy = new ProducerState(log.clock);
      copy.restore(log.producers.snapshot(offset));
      for (const bytes of log.batches.slice(offset)) {
        const header = readBatchHeader(bytes);
        copy.apply(header, readMarker(bytes, header));
      }

      const described = (state: ProducerState) =>
        new Map(state.describe().map((each) => [each.producerId, each]));
      expect(described(copy)).toEqual(described(log.producers));
      for (let from = 0; from < log.batches.length; from++)
        expect(log.aborted(from, from + 2, copy)).toEqual(log.aborted(from, from + 2));
      for (; highWatermark <= log.batches.length; highWatermark++) {
        const marks = { highWatermark, startOffset: 0, cleanedOffset: 0 };
        expect(copy.transactions.settle(marks)).toBe(log.stable(highWatermark));
      }
    }),
    { numRuns: 200 },
  );
});
