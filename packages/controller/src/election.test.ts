import { Election, NO_LEADER, type PartitionState } from '@lograft/metadata';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { changeIsr, electPreferred, initialState, type LogEnd, recover, settle } from './election.ts';

function live(ids: number[], { minInsyncReplicas = 2, allowsUnclean = false } = {}) {
  return {
    minInsyncReplicas: () => minInsyncReplicas,
    allowsUnclean,
    isLive: (id: number) => ids.includes(id),
  };
}

function state(changes: Partial<PartitionState> = {}): PartitionState {
  const healthy = initialState('topic', 0, [1, 2, 3], live([1, 2, 3]));
  return { ...healthy, leaderEpoch: 5, partitionEpoch: 10, ...changes };
}

describe('a new partition', () => {
  test('is led by its first replica, at epoch 0, with all in sync', () => {
    expect(initialState('topic', 0, [3, 1, 2], live([1, 2, 3]))).toMatchObject({
      leader: 3,
      isr: [3, 1, 2],
      eligible: [],
      leaderEpoch: 0,
      partitionEpoch: 0,
    });
  });

  test('keeps a fenced broker as a replica, but neither in sync nor in the lead', () => {
    expect(initialState('topic', 0, [3, 1, 2], live([1, 2]))).toMatchObject({
      replicas: [3, 1, 2],
      leader: 1,
      isr: [1, 2],
      leaderEpoch: 0,
    });
  });
});

describe('when brokers leave', () => {
  test('a partition that they do not touch stays the same object', () => {
    const current = state({ isr: [2, 1] });
    expect(settle(current, live([1, 2]))).toBe(current);
  });

  test('losing a follower moves the partition epoch alone', () => {
    expect(settle(state(), live([1, 3]))).toEqual(state({ isr: [1, 3], partitionEpoch: 11 }));
  });

  test('the first live replica in assignment order leads, not the first in the ISR', () => {
    expect(settle(state({ isr: [1, 3, 2] }), live([2, 3]))).toEqual(
      state({ leader: 2, isr: [3, 2], leaderEpoch: 6, partitionEpoch: 11 }),
    );
  });

  test('a live replica that is out of sync is passed over, even if unclean election is allowed', () => {
    expect(settle(state({ isr: [1, 3] }), live([2, 3], { allowsUnclean: true })).leader).toBe(3);
  });

  test('a live leader stays, though it is not the preferred one', () => {
    expect(settle(state({ leader: 3 }), live([1, 3]))).toMatchObject({ leader: 3, leaderEpoch: 5 });
  });
});

describe('eligible replicas', () => {
  const lastStanding = state({ isr: [1], eligible: [2] });

  test('are those that left an ISR that thereby fell under its minimum', () => {
    const withoutThree = settle(state(), live([1, 2]));
    expect(withoutThree.eligible).toEqual([]);
    expect(settle(withoutThree, live([1]))).toMatchObject({ isr: [1], eligible: [2] });
  });

  test('include those that the leader dropped for lagging', () => {
    expect(changeIsr(state(), [1], live([1, 2, 3]))).toMatchObject({ isr: [1], eligible: [2, 3] });
  });

  test('include the last leader, which leaves the ISR empty', () => {
    expect(settle(lastStanding, live([3]))).toMatchObject({ leader: NO_LEADER, isr: [], eligible: [2, 1] });
  });

  test('lead in assignment order once the ISR is empty, and the rest stay eligible', () => {
    expect(settle(state({ isr: [1], eligible: [3, 2] }), live([2, 3]))).toMatchObject({
      leader: 2,
      isr: [2],
      eligible: [3, 1],
      leaderEpoch: 6,
    });
  });

  test('come before an unclean election', () => {
    const current = state({ isr: [1], eligible: [3] });
    expect(settle(current, live([2, 3], { allowsUnclean: true })).leader).toBe(3);
  });

  test('are forgotten when the ISR is back at its minimum', () => {
    const current = state({ isr: [1], eligible: [2], lastKnownEligible: [3] });
    expect(changeIsr(current, [1, 3], live([1, 3]))).toMatchObject({ eligible: [], lastKnownEligible: [] });
  });

  test('are forgotten when the minimum is lowered to the size of the ISR', () => {
    expect(settle(lastStanding, live([1], { minInsyncReplicas: 1 })).eligible).toEqual([]);
  });

  test('outrank the last replica standing after it has crashed', () => {
    const crashed = settle(lastStanding, live([]), 1);
    expect(crashed).toMatchObject({ leader: NO_LEADER, isr: [], eligible: [2], lastKnownEligible: [1] });
    expect(settle(crashed, live([1, 3]))).toBe(crashed);
    expect(
      recover(
        crashed,
        () => true,
        () => ({ lastEpoch: 5, endOffset: 9 }),
      ),
    ).toBe(crashed);
    expect(settle(crashed, live([1, 2, 3])).leader).toBe(2);
  });
});

test('an unchanged ISR still moves the partition epoch, which is how a leader hears a refusal', () => {
  expect(changeIsr(state(), [1, 2, 3], live([1, 2, 3]))).toEqual(state({ partitionEpoch: 11 }));
});

test('the preferred leader returns only from within the ISR', () => {
  expect(electPreferred(state({ leader: 2 }))).toEqual(state({ leaderEpoch: 6, partitionEpoch: 11 }));
  for (const current of [state(), state({ leader: 2, isr: [2], eligible: [1] })]) {
    expect(electPreferred(current)).toBe(current);
  }
});

describe('with only an out-of-sync replica alive', () => {
  const offline = state({ leader: NO_LEADER, isr: [], eligible: [1], lastKnownEligible: [2] });

  test('the partition waits', () => {
    expect(settle(offline, live([3]))).toBe(offline);
  });

  test('an unclean election makes it the only replica that counts', () => {
    expect(settle(offline, live([3], { allowsUnclean: true }))).toMatchObject({
      leader: 3,
      election: Election.UNCLEAN,
      isr: [3],
      eligible: [],
      lastKnownEligible: [],
      leaderEpoch: 6,
    });
  });
});

describe('after every complete replica has crashed', () => {
  const orphaned = state({ leader: NO_LEADER, isr: [], lastKnownEligible: [3, 2] });
  const recoverFrom = (logs: Record<number, [number, number]>) =>
    recover(
      orphaned,
      (id) => id in logs,
      (id): LogEnd | undefined => logs[id] && { lastEpoch: logs[id][0], endOffset: logs[id][1] },
    );

  test('the longest log leads alone, and the others are remembered', () => {
    expect(recoverFrom({ 2: [4, 10], 3: [4, 11] })).toMatchObject({
      leader: 3,
      election: Election.LONGEST_LOG,
      isr: [3],
      lastKnownEligible: [2],
      leaderEpoch: 6,
    });
  });

  test('a newer epoch beats a longer log', () => {
    expect(recoverFrom({ 2: [3, 99], 3: [4, 1] }).leader).toBe(3);
  });

  test('of equal logs, the first in assignment order leads', () => {
    expect(recoverFrom({ 2: [4, 10], 3: [4, 10] }).leader).toBe(2);
  });

  test('nobody leads until all of them have reported', () => {
    expect(recoverFrom({ 1: [4, 10], 2: [4, 10] })).toBe(orphaned);
  });

  test('a newer epoch on a replica that was out of sync does not count: it may never have been committed', () => {
    expect(recoverFrom({ 1: [5, 99], 2: [4, 10], 3: [4, 9] }).leader).toBe(2);
  });

  test('but such a replica leads if its log goes on from the best, or if the best is empty', () => {
    expect(recoverFrom({ 1: [4, 11], 2: [4, 10], 3: [4, 9] }).leader).toBe(1);
    expect(recoverFrom({ 1: [4, 10], 2: [4, 10], 3: [4, 9] }).leader).toBe(2);
    expect(recoverFrom({ 1: [2, 1], 2: [-1, 0], 3: [-1, 0] }).leader).toBe(1);
  });

  test('a leader that is fenced before it can name the loss is asked to again', () => {
    const fenced = settle(recoverFrom({ 2: [4, 10], 3: [4, 11] }), live([2]));
    expect(settle(fenced, live([2, 3]))).toMatchObject({ leader: 3, election: Election.LONGEST_LOG });
  });

  test('the election after it is clean again', () => {
    const recovered = changeIsr(recoverFrom({ 2: [4, 10], 3: [4, 11] }), [3, 2], live([2, 3]));
    expect(settle(recovered, live([2]))).toMatchObject({ leader: 2, election: Election.CLEAN });
  });
});

test('under any history, whoever may be elected holds every committed record', () => {
  const step = fc.tuple(fc.constantFrom('fence', 'unfence', 'crash', 'drop', 'join'), fc.nat(3));
  const histories = fc.property(
    fc.integer({ min: 1, max: 4 }),
    fc.array(step, { minLength: 30, maxLength: 60 }),
    (minInsyncReplicas, steps) => {
      const replicas = [0, 1, 2, 3];
      const [liveIds, complete] = [new Set(replicas), new Set(replicas)];
      const rules = { ...live([], { minInsyncReplicas }), isLive: (id: number) => liveIds.has(id) };
      let current = initialState('topic', 0, replicas, rules);
      for (const [event, id] of steps) {
        const before = current;
        const others = current.isr.filter((member) => member !== id);
        if (event === 'drop' || event === 'join') {
          if (current.leader === NO_LEADER || current.leader === id || !liveIds.has(id)) continue;
          if (event === 'join') complete.add(id);
          current = changeIsr(current, event === 'join' ? [...others, id] : others, rules);
        } else {
          if (event === 'unfence') liveIds.add(id);
          else liveIds.delete(id);
          if (event === 'crash') complete.delete(id);
          current = settle(current, rules, event === 'crash' ? id : undefined);
        }
        const { leader, isr, eligible, lastKnownEligible } = current;
        // The leader commits whenever it may, and those outside the ISR miss that.
        if (isr.length >= minInsyncReplicas)
          for (const each of replicas) if (!isr.includes(each)) complete.delete(each);

        const listed = [...isr, ...eligible, ...lastKnownEligible];
        expect({
          incomplete: [...isr, ...eligible].filter((member) => !complete.has(member)),
          fencedInIsr: isr.filter((member) => !liveIds.has(member)),
          isListedOnce: new Set(listed).size === listed.length,
          hasEnoughToRecoverFrom: listed.length >= minInsyncReplicas,
          isLed: isr.includes(leader),
          epochStep: current.leaderEpoch - before.leaderEpoch,
        }).toEqual({
          incomplete: [],
          fencedInIsr: [],
          isListedOnce: true,
          hasEnoughToRecoverFrom: true,
          isLed: [...isr, ...eligible].some((member) => liveIds.has(member)),
          epochStep: leader === before.leader ? 0 : 1,
        });
      }
    },
  );
  fc.assert(histories, { seed: 1, numRuns: 150 });
});
