import { World } from '@lograft/faults';
import { buildBatch, readBatchHeader } from '@lograft/protocol';
import { describe, expect, test } from 'vitest';
import { ProducerState } from './producer-state.ts';

const OUT_OF_ORDER = 'OUT_OF_ORDER_SEQUENCE_NUMBER';
const bytes = buildBatch([{ key: null, value: null, timestamp: 1234 }]);
const plainHeader = readBatchHeader(bytes);

/** A log with nothing in it but its end and its producers. */
class Log {
  readonly machine = new World(1).machine('a');
  readonly clock = this.machine.start().clock;
  producers = new ProducerState(this.clock);
  endOffset = 0;

  /** Gives `appended`, the offset of the batch that this one repeats, or the error. */
  send(baseSequence: number, { id = 7n, epoch = 0, count = 1 } = {}) {
    const header = {
      ...plainHeader,
      producerId: id,
      producerEpoch: epoch,
      baseSequence,
      recordCount: count,
      baseOffset: this.endOffset,
      lastOffset: this.endOffset + count - 1,
    };
    const verdict = this.producers.check({ ok: true, bytes, header }, this.endOffset === 0);
    if (verdict !== undefined) return verdict.ok ? verdict.baseOffset : verdict.error;
    this.producers.apply(header, undefined);
    this.endOffset += count;
    return 'appended';
  }
}

describe('a retry', () => {
  test('of any of the last five batches gets its first offset, and of the sixth an error', () => {
    const log = new Log();
    const sendAll = () => [0, 2, 4, 6, 8, 10].map((sequence) => log.send(sequence, { count: 2 }));
    sendAll();
    expect(sendAll()).toEqual([OUT_OF_ORDER, 2, 4, 6, 8, 10]);
  });

  test('is told where the first copy ends, and the time that the broker gave it', () => {
    const { producers } = new Log();
    const sent = { ...plainHeader, producerId: 7n, producerEpoch: 0, baseSequence: 0, recordCount: 3 };
    producers.apply(
      { ...sent, baseOffset: 2 ** 40, lastOffset: 2 ** 40 + 2, hasLogAppendTime: true },
      undefined,
    );
    expect(producers.check({ ok: true, bytes, header: { ...sent, maxTimestamp: 9999 } }, false)).toEqual({
      ok: true,
      baseOffset: 2 ** 40,
      endOffset: 2 ** 40 + 3,
      logAppendTimeMs: 1234,
    });
  });

  test('must cover exactly the same sequences', () => {
    const log = new Log();
    log.send(0, { count: 3 });
    expect([log.send(0, { count: 2 }), log.send(1, { count: 2 })]).toEqual([OUT_OF_ORDER, OUT_OF_ORDER]);
  });

  test('without a producer id is a new batch', () => {
    const log = new Log();
    expect([log.send(-1, { id: -1n }), log.send(-1, { id: -1n })]).toEqual(['appended', 'appended']);
  });
});

describe('sequences', () => {
  test('of two swapped batches, the early one is refused until its turn', () => {
    const log = new Log();
    expect([0, 2, 1, 2].map((each) => log.send(each))).toEqual([
      'appended',
      OUT_OF_ORDER,
      'appended',
      'appended',
    ]);
  });

  test('are apart for producers whose ids differ only past 53 bits', () => {
    const log = new Log();
    const ids = [2n ** 62n, 2n ** 62n + 1n, 2n ** 62n];
    expect(ids.map((id) => log.send(0, { id }))).toEqual(['appended', 'appended', 0]);
  });

  test.each([
    ['between batches', 2, 0],
    ['inside a batch', 5, 3],
  ])('wrap to 0 %s', (_, count, next) => {
    const log = new Log();
    log.endOffset = 100;
    log.send(2 ** 31 - 2, { count });
    expect(log.send(next + 1)).toBe(OUT_OF_ORDER);
    expect(log.send(next)).toBe('appended');
    expect(log.send(2 ** 31 - 2, { count })).toBe(100);
  });

  test('of an unknown producer start at 0 on an unwritten log, and anywhere on another', () => {
    const log = new Log();
    expect([log.send(1), log.send(0), log.send(42, { id: 8n })]).toEqual([
      OUT_OF_ORDER,
      'appended',
      'appended',
    ]);
  });
});

describe('a new epoch', () => {
  test('starts at 0, and is not taken for a retry of the old one', () => {
    const log = new Log();
    log.send(0);
    log.send(1);
    const sent = [2, 0, 1, 0].map((sequence) => log.send(sequence, { epoch: 1 }));
    expect(sent).toEqual([OUT_OF_ORDER, 'appended', 'appended', 2]);
  });

  test('fences the old one, retries and all', () => {
    const log = new Log();
    log.send(0);
    log.send(0, { epoch: 1 });
    expect([log.send(0), log.send(1)]).toEqual(['INVALID_PRODUCER_EPOCH', 'INVALID_PRODUCER_EPOCH']);
  });
});

describe('a snapshot', () => {
  test('holds the batches and epochs of its moment, and replaces what came after', () => {
    const log = new Log();
    const id = 2n ** 63n - 1n;
    for (const sequence of [0, 1]) log.send(sequence, { id, epoch: 3 });
    const snapshot = log.producers.snapshot(log.endOffset);
    log.send(2, { id, epoch: 3 });
    log.send(0);

    log.producers.restore(snapshot);
    expect([0, 1, 2].map((sequence) => log.send(sequence, { id, epoch: 3 }))).toEqual([0, 1, 'appended']);
    expect([log.send(0, { id, epoch: 2 }), log.send(0)]).toEqual(['INVALID_PRODUCER_EPOCH', 'appended']);
  });

  test('below an offset leaves out the batches that reach it, and producers with no others', () => {
    const log = new Log();
    for (const sequence of [0, 2]) log.send(sequence, { count: 2 });
    log.send(0, { id: 8n });
    log.producers.restore(log.producers.snapshot(3));
    expect(log.producers.describe()).toEqual([
      {
        producerId: 7n,
        producerEpoch: 0,
        lastSequence: 1,
        lastTimestamp: 1234,
        coordinatorEpoch: -1,
        currentTxnStartOffset: -1,
      },
    ]);
  });

  test('that is absent leaves nothing', () => {
    const log = new Log();
    log.send(0);
    log.producers.restore(undefined);
    expect(log.send(0)).toBe('appended');
  });
});

describe('a producer is forgotten', () => {
  test("once it has been silent too long by the broker's clock, which a snapshot does not reset", () => {
    const log = new Log();
    for (const id of [1n, 2n]) log.send(0, { id });
    log.machine.jumpWallClock(1000);
    log.send(1, { id: 1n });
    log.producers.expire(1000);
    expect(log.send(0, { id: 2n })).toBe(1);

    log.machine.jumpWallClock(1);
    log.producers.restore(log.producers.snapshot(log.endOffset));
    log.producers.expire(1000);
    expect([log.send(0, { id: 1n }), log.send(0, { id: 2n })]).toEqual([0, 'appended']);
  });

  test('when 100,000 others have written since', () => {
    const log = new Log();
    for (let id = 0n; id <= 100_000n; id++) log.send(0, { id });
    expect([log.send(0, { id: 1n }), log.send(0, { id: 0n })]).toEqual([1, 'appended']);
  });
});
