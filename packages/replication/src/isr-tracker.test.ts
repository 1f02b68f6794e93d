import type { PartitionState } from '@lograft/metadata';
import { describe, expect, test } from 'vitest';
import { IsrTracker } from './isr-tracker.ts';

const MAX_LAG_TICKS = 10;

/** Broker 1 as the leader of three replicas, doing for its tracker what the real one does. */
class Leader {
  endOffset: number;
  highWatermark = 0;
  /** Of the brokers that are live. */
  readonly brokerEpochs = new Map([2, 3].map((id) => [id, 0]));
  readonly tracker: IsrTracker;
  state: PartitionState;

  constructor(isr: number[], epochStartOffset = 0) {
    this.endOffset = epochStartOffset;
    this.state = {
      topicId: 'topic',
      index: 0,
      replicas: [1, 2, 3],
      isr,
      leader: 1,
      partitionEpoch: 0,
    } as PartitionState;
    this.tracker = new IsrTracker(this.state, 2, epochStartOffset, {
      maxLagTicks: MAX_LAG_TICKS,
      isLive: (id) => this.brokerEpochs.has(id),
      isFull: () => false,
      mayJoin: (id, epoch) => this.brokerEpochs.get(id) === epoch,
    });
  }

  get proposed() {
    return this.tracker.proposal?.isr;
  }

  append(count: number) {
    this.endOffset += count;
    this.review();
  }

  fetch(id: number, offset = this.endOffset, brokerEpoch = 0) {
    this.tracker.onFetch(
      id,
      brokerEpoch,
      { startOffset: 0, endOffset: offset, cleanedOffset: 0 },
      this.endOffset,
    );
    this.review();
  }

  tick(count = 1) {
    for (let done = 0; done < count; done++) this.tracker.onTick(this.endOffset);
    this.review();
  }

  commit(isr: number[], { minimum = 2, epochStep = 1 } = {}) {
    this.state = { ...this.state, isr, partitionEpoch: this.state.partitionEpoch + epochStep };
    this.tracker.onCommitted(this.state, minimum);
    this.review();
  }

  review() {
    this.tracker.review(this.highWatermark, 0);
    this.highWatermark = Math.max(this.highWatermark, this.tracker.committableOffset(this.endOffset));
  }
}

describe('the high watermark', () => {
  test('is the lowest end in the ISR, once all have fetched', () => {
    const leader = new Leader([1, 2, 3], 10);
    leader.fetch(2, 10);
    expect(leader.highWatermark).toBe(0);
    leader.fetch(3, 7);
    expect(leader.highWatermark).toBe(7);
    expect(leader.tracker.committableOffset(4)).toBe(4);
  });

  test('waits neither for a replica far outside the ISR nor for a stranger', () => {
    const leader = new Leader([1, 2], 10);
    leader.fetch(3, 1);
    leader.fetch(9, 1);
    leader.fetch(2);
    expect(leader.highWatermark).toBe(10);
  });

  test('waits for a proposed member for as long as the proposal stands', () => {
    const leader = new Leader([1, 2]);
    leader.fetch(3);
    leader.append(5);
    leader.fetch(2);
    leader.tick(5 * MAX_LAG_TICKS);
    leader.commit([1, 2], { epochStep: 0 });
    expect(leader).toMatchObject({ proposed: [1, 2, 3], highWatermark: 0 });

    leader.commit([1, 2]);
    expect(leader).toMatchObject({ proposed: undefined, highWatermark: 5 });
  });

  test('waits for a leaving member until its removal is committed', () => {
    const leader = new Leader([1, 2, 3], 5);
    leader.fetch(2);
    leader.tick(MAX_LAG_TICKS + 1);
    expect(leader).toMatchObject({ proposed: [1, 2], highWatermark: 0 });
    leader.commit([1, 2]);
    expect(leader.highWatermark).toBe(5);
  });

  test('stands still while the committed ISR is under its minimum, whatever is proposed', () => {
    const leader = new Leader([1], 5);
    leader.fetch(2);
    expect(leader).toMatchObject({ proposed: [1, 2], highWatermark: 0, tracker: { isUnderMinimum: true } });
    leader.commit([1, 2]);
    expect(leader).toMatchObject({ highWatermark: 5, tracker: { isUnderMinimum: false } });
  });

  test('moves again when the minimum is lowered', () => {
    const leader = new Leader([1], 5);
    leader.commit([1], { minimum: 1, epochStep: 0 });
    expect(leader.highWatermark).toBe(5);
  });

  test("ignores a late fetch from a follower's past run", () => {
    const leader = new Leader([1, 2], 10);
    leader.fetch(2, 3, 1);
    leader.fetch(2, 10, 0);
    expect(leader.highWatermark).toBe(3);
  });
});

describe('a follower stays in the ISR', () => {
  test('on an idle partition, without fetching again', () => {
    const leader = new Leader([1, 2], 5);
    leader.fetch(2);
    leader.tick(100 * MAX_LAG_TICKS);
    leader.append(1);
    leader.tick();
    expect(leader.proposed).toBeUndefined();
  });

  test('through a burst of any size that it takes in within the lag time', () => {
    const leader = new Leader([1, 2]);
    leader.fetch(2);
    leader.append(2 ** 40);
    leader.tick(MAX_LAG_TICKS);
    leader.fetch(2);
    leader.tick(MAX_LAG_TICKS);
    expect(leader.proposed).toBeUndefined();
  });

  test('under steady writes whose end it never reaches', () => {
    const leader = new Leader([1, 2]);
    leader.append(300);
    for (let round = 0; round < 10 * MAX_LAG_TICKS; round++) {
      leader.append(100);
      leader.fetch(2, leader.endOffset - 300);
      leader.tick();
    }
    expect(leader.proposed).toBeUndefined();
  });
});

describe('a follower leaves the ISR', () => {
  test('when it has lacked even one record for longer than the lag time', () => {
    const leader = new Leader([1, 2]);
    leader.fetch(2);
    leader.append(1);
    leader.tick(MAX_LAG_TICKS);
    expect(leader.proposed).toBeUndefined();
    leader.tick();
    expect(leader.proposed).toEqual([1]);
  });

  test('when it keeps fetching but falls ever further behind', () => {
    const leader = new Leader([1, 2]);
    for (let round = 0; round < 4 * MAX_LAG_TICKS; round++) {
      leader.append(100);
      leader.fetch(2, leader.endOffset / 2);
      leader.tick();
    }
    expect(leader.proposed).toEqual([1]);
  });

  test('when it never fetches from a new leader, even of an empty log', () => {
    const leader = new Leader([1, 2]);
    leader.tick(MAX_LAG_TICKS + 1);
    expect(leader.proposed).toEqual([1]);
  });
});

describe('a follower joins the ISR', () => {
  test('only after a fetch in this epoch, even of an empty log', () => {
    const leader = new Leader([1, 2]);
    leader.tick();
    expect(leader.proposed).toBeUndefined();
    leader.fetch(3);
    expect(leader.tracker.proposal).toEqual({
      topicId: 'topic',
      index: 0,
      partitionEpoch: 0,
      isr: [1, 2, 3],
      joiners: [{ brokerId: 3, brokerEpoch: 0 }],
    });
  });

  test("only at the start of the epoch, while a new leader's high watermark is still low", () => {
    const leader = new Leader([1, 2, 3], 10);
    leader.commit([1, 2]);
    leader.fetch(3, 9);
    expect(leader).toMatchObject({ highWatermark: 0, proposed: undefined });
    leader.fetch(3, 10);
    expect(leader.proposed).toEqual([1, 2, 3]);
  });

  test('only at the high watermark, which waits for it briefly so that it can get there', () => {
    const leader = new Leader([1, 2]);
    leader.append(10);
    leader.fetch(2);
    leader.fetch(3, 9);
    leader.append(10);
    leader.fetch(2);
    expect(leader).toMatchObject({ highWatermark: 10, proposed: undefined });
    leader.fetch(3, 10);
    expect(leader.proposed).toEqual([1, 2, 3]);
  });

  test('or else is not waited for any longer', () => {
    const leader = new Leader([1, 2], 0);
    leader.append(10);
    leader.fetch(2);
    leader.fetch(3, 9);
    leader.append(10);
    leader.fetch(2);
    leader.tick(3);
    expect(leader).toMatchObject({ highWatermark: 20, proposed: undefined });
  });

  test('only once it is no longer fenced', () => {
    const leader = new Leader([1, 2]);
    leader.brokerEpochs.delete(3);
    leader.fetch(3);
    expect(leader.proposed).toBeUndefined();
    leader.brokerEpochs.set(3, 0);
    leader.review();
    expect(leader.proposed).toEqual([1, 2, 3]);
  });

  test('only on what its present run has reported', () => {
    const leader = new Leader([1, 2, 3], 10);
    leader.fetch(3);
    leader.brokerEpochs.set(3, 1);
    leader.commit([1, 2]);
    leader.fetch(3, 0, 1);
    expect(leader.proposed).toBeUndefined();
    leader.fetch(3, 10, 1);
    expect(leader.tracker.proposal?.joiners).toEqual([{ brokerId: 3, brokerEpoch: 1 }]);
  });

  test('only after the proposal in flight has been decided', () => {
    const leader = new Leader([1]);
    leader.fetch(2);
    leader.fetch(3);
    expect(leader.tracker.proposal).toMatchObject({ isr: [1, 2], partitionEpoch: 0 });
    leader.commit([1, 2]);
    expect(leader.tracker.proposal).toMatchObject({ isr: [1, 2, 3], partitionEpoch: 1 });
  });
});

describe('what has been removed', () => {
  const logFrom = (startOffset: number, cleanedOffset = 0) => ({ startOffset, endOffset: 10, cleanedOffset });

  test('is deleted once it has left every replica that is live or could be elected', () => {
    const leader = new Leader([1, 2], 10);
    const deletedWith = (state: Partial<PartitionState>) => {
      leader.tracker.onCommitted({ ...leader.state, eligible: [], lastKnownEligible: [], ...state }, 2);
      return leader.tracker.deletedOffset(8);
    };
    leader.tracker.onFetch(2, 0, logFrom(7), 10);
    leader.tracker.onFetch(3, 0, logFrom(5), 10);
    expect(deletedWith({})).toBe(5);
    leader.brokerEpochs.clear();
    expect([{}, { eligible: [3] }, { lastKnownEligible: [3] }].map(deletedWith)).toEqual([7, 5, 5]);
  });

  test("is compacted as far as every assigned replica's latest word says", () => {
    const { tracker } = new Leader([1, 2], 10);
    tracker.onFetch(2, 0, logFrom(0, 9), 10);
    expect(tracker.cleanedOffset(8)).toBe(0);
    tracker.onFetch(3, 0, logFrom(0, 9), 10);
    expect(tracker.cleanedOffset(8)).toBe(8);
    tracker.onFetch(3, 1, logFrom(0, 2), 10);
    expect(tracker.cleanedOffset(8)).toBe(2);
  });
});
