import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import type { AssignableTopic, Assignee, Assignment } from './assignor.ts';
import { assignRanges } from './range.ts';
import { assignUniformly } from './uniform.ts';

const numRuns = process.env.LOGRAFT_TEST_FULL ? 20_000 : 200;

const upTo = (count: number) => Array.from({ length: count }, (_, index) => index);
const topicsOf = (...counts: number[]) =>
  counts.map((partitionCount, at) => ({ id: `t${at}`, partitionCount }));
const member = (memberId: string, topics: AssignableTopic[], previous: Assignment = new Map()): Assignee => ({
  memberId,
  instanceId: null,
  topics,
  previous,
});
const flat = (assignment: Assignment | undefined) =>
  [...(assignment ?? [])].flatMap(([id, partitions]) => partitions.map((index) => `${id}-${index}`));
const loadsOf = (result: Map<string, Assignment>) => [...result.values()].map((each) => flat(each).length);
const after = (members: Assignee[], result: Map<string, Assignment>) =>
  members.map((each) => ({ ...each, previous: result.get(each.memberId) ?? new Map() }));
const keptBy = (members: Assignee[], result: Map<string, Assignment>) =>
  members.flatMap(({ memberId, previous }) =>
    flat(previous).filter((each) => flat(result.get(memberId)).includes(each)),
  );

/** Previous owners are drawn freely, so they include members that do not subscribe and partitions that are gone. */
function groups({ alike = false, maxMembers = 8, maxTopics = 5, maxPartitions = 12 } = {}) {
  const counts = fc.array(fc.integer({ min: 1, max: maxPartitions }), { minLength: 1, maxLength: maxTopics });
  return fc.tuple(counts, fc.integer({ min: 1, max: maxMembers })).chain(([partitionCounts, size]) => {
    const topics = topicsOf(...partitionCounts);
    const subscription = alike ? fc.constant(topics) : fc.subarray(topics);
    const owners = fc.array(fc.nat(size), { maxLength: maxPartitions + 1, size: 'max' });
    return fc
      .tuple(fc.tuple(...upTo(size).map(() => subscription)), fc.tuple(...topics.map(() => owners)))
      .map(([subscriptions, ownersByTopic]) =>
        subscriptions.map((subscribed, at) => {
          const owned = topics.map(({ id }, topic) => {
            const list = ownersByTopic[topic]!;
            return [id, upTo(list.length).filter((index) => list[index] === at)] as const;
          });
          return member(`m${at}`, subscribed, new Map(owned.filter(([, list]) => list.length > 0)));
        }),
      );
  });
}

function expectValid(members: Assignee[], result: Map<string, Assignment>) {
  const wanted = [...new Set(members.flatMap(({ topics }) => topics))];
  const all = wanted.flatMap(({ id, partitionCount }) =>
    upTo(partitionCount).map((index) => `${id}-${index}`),
  );
  expect([...result.values()].flatMap(flat).sort()).toEqual(all.sort());
  const strays = members.filter(({ memberId, topics }) =>
    [...result.get(memberId)!].some(
      ([id, list]) => list.length === 0 || !topics.some((topic) => topic.id === id),
    ),
  );
  expect(strays).toEqual([]);
}

/** By trying every assignment. */
function leastSumOfSquares(members: Assignee[]): number {
  let outcomes = new Map([['', members.map(() => 0)]]);
  for (const topic of new Set(members.flatMap(({ topics }) => topics))) {
    for (let left = topic.partitionCount; left > 0; left--) {
      const next = [...outcomes.values()].flatMap((loads) =>
        members.flatMap(({ topics }, at) => (topics.includes(topic) ? [loads.with(at, loads[at]! + 1)] : [])),
      );
      outcomes = new Map(next.map((loads) => [loads.join(), loads]));
    }
  }
  return Math.min(...[...outcomes.values()].map(sumOfSquares));
}

const sumOfSquares = (loads: number[]) => loads.reduce((sum, load) => sum + load * load, 0);

describe.for([
  ['uniform', assignUniformly],
  ['range', assignRanges],
] as const)('%s', ([, assign]) => {
  test('gives every partition to one subscriber, whatever the order of the members, and then keeps to that', () => {
    const property = fc.property(groups(), (members) => {
      const result = assign(members);
      expectValid(members, result);
      expect(assign(members.toReversed())).toEqual(result);
      expect(assign(after(members, result))).toEqual(result);
    });
    fc.assert(property, { numRuns });
  });

  test('gives a partition that two members had to one of them', () => {
    const topics = topicsOf(2);
    const members = ['a', 'b'].map((id) => member(id, topics, new Map([['t0', [0, 1]]])));
    expectValid(members, assign(members));
  });
});

describe('uniform', () => {
  test('is as even as the subscriptions allow', () => {
    const property = fc.property(groups({ maxMembers: 5, maxTopics: 4, maxPartitions: 4 }), (members) => {
      expect(sumOfSquares(loadsOf(assignUniformly(members)))).toBe(leastSumOfSquares(members));
    });
    fc.assert(property, { numRuns });
  });

  test('among members that subscribe alike, moves no partition that could have stayed', () => {
    const property = fc.property(groups({ alike: true }), (members) => {
      const { topics } = members[0]!;
      const total = topics.reduce((sum, { partitionCount }) => sum + partitionCount, 0);
      const share = Math.floor(total / members.length);
      const had = members.map(({ previous }) =>
        topics.flatMap(
          ({ id, partitionCount }) => previous.get(id)?.filter((index) => index < partitionCount) ?? [],
        ),
      );
      const keepable =
        had.reduce((sum, { length }) => sum + Math.min(length, share), 0) +
        Math.min(total % members.length, had.filter(({ length }) => length > share).length);
      const result = assignUniformly(members);
      expect(loadsOf(result).filter((load) => load !== share && load !== share + 1)).toEqual([]);
      expect(keptBy(members, result)).toHaveLength(keepable);
    });
    fc.assert(property, { numRuns });
  });

  test('passes partitions along a chain when the fullest and the emptiest share no topic', () => {
    const [left, right] = topicsOf(3, 3) as [AssignableTopic, AssignableTopic];
    const result = assignUniformly([
      member('a', [left], new Map([['t0', [0, 1, 2]]])),
      member('b', [left, right], new Map([['t1', [0, 1]]])),
      member('c', [right], new Map([['t1', [2]]])),
    ]);
    expect([...result.values()].map(flat)).toEqual([
      ['t0-0', 't0-1'],
      ['t1-0', 't0-2'],
      ['t1-2', 't1-1'].sort(),
    ]);
  });

  test('gives a newcomer some of each topic', () => {
    const topics = topicsOf(4, 4);
    const first = [member('a', topics)];
    const result = assignUniformly([...after(first, assignUniformly(first)), member('b', topics)]);
    expect(flat(result.get('b')).sort()).toEqual(['t0-2', 't0-3', 't1-2', 't1-3']);
  });

  test('spreads 10,000 partitions over 1,000 members, and moves only those of a member that leaves', () => {
    const topics = topicsOf(...upTo(100).map(() => 100));
    const members = upTo(1000).map((at) => member(`m${at}`, topics));
    const result = assignUniformly(members);
    expect(new Set(loadsOf(result))).toEqual(new Set([10]));
    const staying = after(members.slice(1), result);
    expect(keptBy(staying, assignUniformly(staying))).toHaveLength(9990);
  });
});

describe('range', () => {
  test('cuts topics of one size alike', () => {
    const topics = topicsOf(5, 5, 2);
    const result = assignRanges(['c', 'a', 'b'].map((id) => member(id, topics)));
    expect(['a', 'b', 'c'].map((id) => flat(result.get(id)))).toEqual([
      ['t0-0', 't0-1', 't1-0', 't1-1', 't2-0'],
      ['t0-2', 't0-3', 't1-2', 't1-3', 't2-1'],
      ['t0-4', 't1-4'],
    ]);
  });

  test('puts static members first, by instance id', () => {
    const topics = topicsOf(3);
    const result = assignRanges([
      member('a', topics),
      { ...member('b', topics), instanceId: 'two' },
      { ...member('c', topics), instanceId: 'one' },
    ]);
    expect(['a', 'b', 'c'].map((id) => flat(result.get(id)))).toEqual([['t0-2'], ['t0-1'], ['t0-0']]);
  });
});
