import { ConsumerSubscription } from '@lograft/protocol';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { keyOf } from '../claim.ts';
import { ASSIGNORS } from './assignors.ts';
import { decodeAssignment, encodeSubscription, type Subscriber, subscribersOf } from './subscriber.ts';

const numRuns = process.env.LOGRAFT_TEST_FULL ? 20_000 : 100;
const places = (text: string) =>
  (text.match(/\w\d/g) ?? []).map(([topic, digit]) => ({ topic: topic!, partition: Number(digit) }));

function subscriber(topics: string, owned = '', generationId = 1): Subscriber {
  return { memberId: '', topics: new Set(topics), owned: places(owned), generationId };
}

function assign(name: keyof typeof ASSIGNORS, counts: Record<string, number>, ...members: Subscriber[]) {
  const shares = ASSIGNORS[name](members, new Map(Object.entries(counts)));
  return members.map((member) =>
    shares
      .get(member)!
      .map(({ topic, partition }) => topic + partition)
      .join(' '),
  );
}

test("range and roundrobin give the results that Java's documentation gives", () => {
  const both = () => [subscriber('ab'), subscriber('ab')];
  expect(assign('range', { a: 3, b: 3 }, ...both())).toEqual(['a0 a1 b0 b1', 'a2 b2']);
  expect(assign('roundrobin', { a: 3, b: 3 }, ...both())).toEqual(['a0 a2 b1', 'a1 b0 b2']);
  const unlike = [subscriber('a'), subscriber('ab'), subscriber('abc')];
  expect(assign('roundrobin', { a: 1, b: 2, c: 3 }, ...unlike)).toEqual(['a0', 'b0', 'b1 c0 c1 c2']);
});

test('a partition that is to move goes to nobody at first, and nor does one that two claim with equal right', () => {
  const sticky = (...members: Subscriber[]) => assign('cooperative-sticky', { a: 4 }, ...members);
  expect(sticky(subscriber('a', 'a0 a1 a2 a3'), subscriber('a'))).toEqual(['a0 a1', '']);
  expect(sticky(subscriber('a', 'a0 a1'), subscriber('a'))).toEqual(['a0 a1', 'a2 a3']);
  expect(sticky(subscriber('a', 'a0 a1'), subscriber('a', 'a1 a2 a3'))).toEqual(['a0', 'a2 a3']);
  expect(sticky(subscriber('a', 'a0 a1', 2), subscriber('a', 'a1 a2 a3', 1))).toEqual(['a0 a1', 'a2 a3']);
});

test('cooperative rounds never hand over an owned partition, and soon end complete and balanced', () => {
  const group = fc.record({
    counts: fc.tuple(fc.nat(9), fc.nat(9), fc.nat(9)),
    subscriptions: fc.array(fc.constantFrom('abc', 'abc', 'a', 'ab', 'bc', 'c'), {
      minLength: 1,
      maxLength: 6,
    }),
    isAlike: fc.boolean(),
    holders: fc.array(fc.nat(6), { minLength: 27, maxLength: 27 }),
  });
  const property = fc.property(group, ({ counts: [a, b, c], subscriptions, isAlike, holders }) => {
    const counts = new Map(Object.entries({ a, b, c }));
    const all = [...counts].flatMap(([topic, count]) =>
      Array.from({ length: count }, (_, partition) => ({ topic, partition })),
    );
    const first = subscriptions.map((topics, index) => ({
      ...subscriber(isAlike ? 'abc' : topics),
      owned: all.filter((_, at) => holders[at] === index),
    }));
    const wanted = all.filter(({ topic }) => first.some(({ topics }) => topics.has(topic)));
    let members = first;
    let roundCount = 0;
    for (let isRevoking = true; isRevoking && roundCount < 10; roundCount++) {
      const shares = ASSIGNORS['cooperative-sticky'](members, counts);
      const owners = new Map(
        members.flatMap((member) => member.owned.map((place) => [keyOf(place), member])),
      );
      for (const [member, share] of shares) {
        expect(
          share.every(
            (place) => member.topics.has(place.topic) && (owners.get(keyOf(place)) ?? member) === member,
          ),
        ).toBe(true);
      }
      const kept = new Set([...shares.values()].flat().map(keyOf));
      isRevoking = [...owners.keys()].some((key) => !kept.has(key));
      members = members.map((member) => ({ ...member, owned: shares.get(member)! }));
    }
    expect(roundCount).toBeLessThanOrEqual(isAlike ? 2 : 5);
    expect(members.flatMap(({ owned }) => owned.map(keyOf)).sort()).toEqual(wanted.map(keyOf).sort());
    if (!isAlike) return;
    const sizes = members.map(({ owned }) => owned.length);
    expect(Math.max(...sizes) - Math.min(...sizes)).toBeLessThanOrEqual(1);
    // Those that had the most keep the partitions that do not divide evenly.
    const had = first.map(({ owned }) => owned.length).sort((x, y) => y - x);
    const mostKept = sizes
      .sort((x, y) => y - x)
      .reduce((sum, size, rank) => sum + Math.min(size, had[rank]!), 0);
    const stayed = members.flatMap(({ owned }, index) =>
      owned.filter((place) => first[index]!.owned.some((each) => keyOf(each) === keyOf(place))),
    );
    expect(stayed).toHaveLength(mostKept);
  });
  fc.assert(property, { numRuns });
});

test("a leader reads old Java's generation, puts static members first, and gives garbage nothing", () => {
  const { userData } = ConsumerSubscription.decode(encodeSubscription('cooperative-sticky', ['a'], [], 7));
  const old = ConsumerSubscription.encode({ topics: ['a'], userData, ownedPartitions: [] }, 1);
  const members = subscribersOf([
    { memberId: 'a', groupInstanceId: null, metadata: old },
    { memberId: 'z', groupInstanceId: 'static', metadata: Buffer.from('garbage') },
  ]);
  expect(members).toMatchObject([
    { memberId: 'z', topics: new Set() },
    { memberId: 'a', generationId: 7 },
  ]);
  expect(() => decodeAssignment(Buffer.from('garbage'), 'group "g"')).toThrow(
    'The assignment from group "g" cannot be read',
  );
});
