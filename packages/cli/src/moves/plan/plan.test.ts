import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { type Broker, type Goal, type Layout, type Move, nameOf, type Partition, without } from './layout.ts';
import { planMoves } from './plan.ts';

const runs = { numRuns: process.env.LOGRAFT_TEST_FULL ? 5000 : 100 };
const BALANCE: Goal = { kind: 'balance' };
const drain = (brokerId: number): Goal => ({ kind: 'drain', brokerId });
const replicate = (replicationFactor: number, topic = 't'): Goal => ({
  kind: 'replicate',
  topics: new Set([topic]),
  replicationFactor,
});
const range = (length: number) => Array.from({ length }, (_, index) => index);

function brokersOf(count: number, changes: Record<number, Partial<Broker>> = {}): Broker[] {
  return range(count).map((id) => ({
    id,
    rack: undefined,
    isLive: true,
    roomBytes: undefined,
    ...changes[id],
  }));
}

function topicOf(topic: string, assignment: number[][], changes: Partial<Partition> = {}): Partition[] {
  return assignment.map((replicas, partition) => ({
    topic,
    partition,
    replicas,
    movingFrom: undefined,
    leader: replicas[0],
    isr: replicas,
    isLedger: false,
    minInsyncReplicas: undefined,
    sizeBytes: 1000,
    ...changes,
  }));
}

function after(layout: Layout, moves: readonly Move[]): Layout {
  const targets = new Map(moves.map((move) => [nameOf(move), move.to]));
  const partitions = layout.partitions.map((partition) => {
    const replicas = targets.get(nameOf(partition)) ?? partition.replicas;
    return { ...partition, replicas, isr: replicas, leader: replicas[0], movingFrom: undefined };
  });
  return { ...layout, partitions };
}

const reached = (layout: Layout, goal: Goal) => after(layout, planMoves(layout, goal));
const assignmentOf = ({ partitions }: Layout) => partitions.map(({ replicas }) => replicas);
const copyCount = (moves: readonly Move[]) => moves.flatMap(({ from, to }) => without(to, from)).length;

/** Between the busiest broker and the idlest. */
function gap({ brokers }: Layout, ids: readonly number[]): number {
  const loads = brokers.map((broker) => ids.filter((id) => id === broker.id).length);
  return Math.max(...loads) - Math.min(...loads);
}

/** Each topic is on some of the brokers only, as after a broker was added. */
const layouts = ({ hasRacks = false, factor = fc.integer({ min: 1, max: 3 }) } = {}) =>
  fc.integer({ min: 4, max: 7 }).chain((brokerCount) => {
    const assignment = fc.tuple(factor, fc.integer({ min: 3, max: brokerCount })).chain(([length, used]) =>
      fc.array(fc.shuffledSubarray(range(used), { minLength: length, maxLength: length }), {
        minLength: 1,
        maxLength: 14,
        size: 'max',
      }),
    );
    const rack = hasRacks ? fc.constantFrom('a', 'b', 'c') : fc.constant(undefined);
    return fc.record({
      brokers: fc.tuple(
        ...brokersOf(brokerCount).map((broker) => rack.map((name) => ({ ...broker, rack: name }))),
      ),
      partitions: fc
        .array(assignment, { minLength: 1, maxLength: 5 })
        .map((topics) => topics.flatMap((each, index) => topicOf(index === 0 ? 't' : `t${index}`, each))),
    });
  });
const anyLayouts = fc.oneof(layouts(), layouts({ hasRacks: true }));

describe('a balance', () => {
  test('makes the replicas and leaders of each topic, and all replicas, even to within one', () => {
    const property = fc.property(layouts(), (layout) => {
      const result = reached(layout, BALANCE);
      expect(gap(result, assignmentOf(result).flat())).toBeLessThanOrEqual(1);
      for (const name of new Set(layout.partitions.map(({ topic }) => topic))) {
        const own = result.partitions.filter(({ topic }) => topic === name).map(({ replicas }) => replicas);
        expect(gap(result, own.flat())).toBeLessThanOrEqual(1);
        expect(
          gap(
            result,
            own.map(([leader]) => leader!),
          ),
        ).toBeLessThanOrEqual(1);
      }
    });
    fc.assert(property, runs);
  });

  test('makes all leaders even, where the topics have one replication factor', () => {
    const property = fc.property(layouts({ factor: fc.constant(3) }), (layout) => {
      const leaders = assignmentOf(reached(layout, BALANCE)).map(([leader]) => leader!);
      expect(gap(layout, leaders)).toBeLessThanOrEqual(1);
    });
    fc.assert(property, runs);
  });

  test('keeps the replication factor, and puts each partition on as many racks as there are', () => {
    const property = fc.property(layouts({ hasRacks: true }), (layout) => {
      const racksOf = (ids: readonly number[]) => new Set(ids.map((id) => layout.brokers[id]!.rack)).size;
      for (const [index, replicas] of assignmentOf(reached(layout, BALANCE)).entries()) {
        expect(new Set(replicas).size).toBe(layout.partitions[index]!.replicas.length);
        expect(racksOf(replicas)).toBe(Math.min(replicas.length, racksOf(range(layout.brokers.length))));
      }
    });
    fc.assert(property, runs);
  });

  test('that stopped after some moves copies no more in all, and then has nothing left to do', () => {
    const property = fc.property(anyLayouts, fc.nat(20), (layout, doneCount) => {
      const moves = planMoves(layout, BALANCE);
      const halfway = after(layout, moves.slice(0, doneCount));
      const rest = planMoves(halfway, BALANCE);
      expect(copyCount(rest)).toBe(copyCount(moves.slice(doneCount)));
      expect(planMoves(after(halfway, rest), BALANCE)).toEqual([]);
    });
    fc.assert(property, runs);
  });

  test('gives a fourth broker its quarter of 3,000 partitions, and moves nothing between the others', () => {
    const round = (count: number, start: number) =>
      range(count).map((index) => range(3).map((step) => (start + index + step) % 3));
    const small = range(500).flatMap((index) => topicOf(`small${index}`, round(1 + (index % 3), index)));
    const layout = { brokers: brokersOf(4), partitions: [...topicOf('large', round(2001, 0)), ...small] };
    const moves = planMoves(layout, BALANCE);
    expect(moves.flatMap(({ from, to }) => without(to, from))).toEqual(Array(2250).fill(3));
  });

  test('leaves a broker that is down what it has, and gives a full one nothing', () => {
    const brokers = brokersOf(4, { 0: { isLive: false }, 3: { roomBytes: 0 } });
    const partitions = topicOf(
      't',
      [
        [0, 1],
        [0, 1],
        [0, 1],
        [0, 1],
      ],
      { leader: 1, isr: [1] },
    );
    const result = assignmentOf(reached({ brokers, partitions }, BALANCE));
    expect(result.map(String).sort()).toEqual(['0,1', '0,1', '0,2', '0,2']);
  });

  test('spreads the owners of a ledger topic', () => {
    const partitions = topicOf('t', [[0], [0], [0]], { isLedger: true, sizeBytes: 0 });
    const moves = planMoves({ brokers: brokersOf(3), partitions }, BALANCE);
    expect(moves.map(({ to }) => String(to)).sort()).toEqual(['1', '2']);
  });
});

describe('a drain', () => {
  test('replaces each replica of a live, dead or unregistered broker, and touches no other', () => {
    const property = fc.property(anyLayouts, fc.nat(3), fc.nat(2), (healthy, id, fate) => {
      const brokers = healthy.brokers.flatMap((broker) =>
        broker.id !== id || fate === 0 ? broker : fate === 1 ? { ...broker, isLive: false } : [],
      );
      const moves = planMoves({ ...healthy, brokers }, drain(id));
      const held = healthy.partitions.filter(({ replicas }) => replicas.includes(id));
      expect(moves.map(nameOf)).toEqual(held.map(nameOf));
      for (const { from, to } of moves) {
        expect(without(from, to)).toEqual([id]);
        expect(without(to, from)).toHaveLength(1);
      }
    });
    fc.assert(property, runs);
  });

  test("gives a dead broker's replicas and leads to its successor", () => {
    const partitions = topicOf(
      't',
      [
        [0, 1, 2],
        [1, 2, 0],
        [2, 0, 1],
      ],
      { leader: 0, isr: [0, 1] },
    );
    const result = reached({ brokers: brokersOf(4, { 2: { isLive: false } }), partitions }, drain(2));
    expect(assignmentOf(result)).toEqual([
      [0, 1, 3],
      [1, 0, 3],
      [3, 0, 1],
    ]);
  });

  test('carries on the moves that are running, first, and redirects one that leads to the broker', () => {
    const partitions = [
      ...topicOf('waiting', [[0]]),
      ...topicOf('away', [[1]], { movingFrom: [0] }),
      ...topicOf('towards', [[0]], { movingFrom: [1] }),
    ];
    expect(planMoves({ brokers: brokersOf(2), partitions }, drain(0))).toMatchObject([
      { topic: 'away', from: [0], to: [1], state: 'running' },
      { topic: 'towards', from: [1], to: [1], state: 'redirected' },
      { topic: 'waiting', from: [0], to: [1], state: 'new' },
    ]);
  });
});

describe('a new replication factor', () => {
  test('only adds or only drops replicas, and only in its topic', () => {
    const property = fc.property(anyLayouts, fc.integer({ min: 1, max: 4 }), (layout, factor) => {
      const moves = planMoves(layout, replicate(factor));
      const others = layout.partitions.filter(
        ({ topic, replicas }) => topic === 't' && replicas.length !== factor,
      );
      expect(moves.map(nameOf)).toEqual(others.map(nameOf));
      for (const { from, to } of moves) {
        expect(new Set(to).size).toBe(factor);
        expect(factor > from.length ? without(from, to) : without(to, from)).toEqual([]);
      }
    });
    fc.assert(property, runs);
  });

  test('drops the replica that is out of sync', () => {
    const partitions = topicOf('t', [[0, 1, 2]], { leader: 1, isr: [1, 2] });
    expect(planMoves({ brokers: brokersOf(3), partitions }, replicate(2))).toMatchObject([{ to: [1, 2] }]);
  });
});

test.for<[string, Goal, Partial<Partition>, Broker[]]>([
  ['t-0 needs 3 replicas, and only 2 brokers could hold one.', drain(2), {}, brokersOf(3)],
  [
    'only 2 brokers could hold one, as broker 3 is full.',
    drain(2),
    {},
    brokersOf(4, { 3: { roomBytes: -5 } }),
  ],
  ['t-0 needs 4 replicas, and only 3 brokers', replicate(4), {}, brokersOf(4, { 3: { isLive: false } })],
  ['its last complete copy is on a broker that is down', drain(2), { leader: undefined }, brokersOf(4)],
  ['its last complete copy is on a broker that is down', replicate(2), { leader: undefined }, brokersOf(4)],
  ['Topic t has min.insync.replicas=2', replicate(1), { minInsyncReplicas: 2 }, brokersOf(3)],
  ['t-0 has only 1 replica in sync, and 2 are to be kept.', replicate(2), { isr: [0] }, brokersOf(3)],
  [
    'Broker 3 would get 1.0 kB, and has room for 999 B.',
    drain(2),
    {},
    brokersOf(4, { 3: { roomBytes: 999 } }),
  ],
  ['Broker 1 has no broker.rack', BALANCE, {}, brokersOf(3, { 0: { rack: 'a' } })],
  [
    'is moving to broker 2, which is down',
    BALANCE,
    { movingFrom: [0, 1] },
    brokersOf(3, { 2: { isLive: false } }),
  ],
  ['No other live broker could lead t-0.', drain(0), { isLedger: true, replicas: [0] }, brokersOf(1)],
])('is refused: %s', ([reason, goal, changes, brokers]) => {
  expect(() => planMoves({ brokers, partitions: topicOf('t', [[0, 1, 2]], changes) }, goal)).toThrow(reason);
});
