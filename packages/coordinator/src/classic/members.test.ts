import { expect, test } from 'vitest';
import { type Member, Members, NO_BYTES, sizeOf } from './members.ts';

const protocols = (...names: string[]) => new Map(names.map((name) => [name, Buffer.from(name)]));

function member(memberId: string, ...names: string[]): Member {
  const identity = { memberId, instanceId: null, clientId: memberId, clientHost: '' };
  const timeouts = { sessionTimeoutMs: 1, rebalanceTimeoutMs: 1 };
  return { ...identity, ...timeouts, protocols: protocols(...names), assignment: NO_BYTES };
}

test('the totals follow members that come, change and go', () => {
  const members = new Members();
  const [a, b] = [member('a', 'range', 'sticky'), member('b', 'range')];
  const totals = () => [members.sizeBytes, members.joinedCount, members.inCommon(a.protocols)];
  for (const each of [a, b]) members.add(each);
  expect(totals()).toEqual([sizeOf(a) + sizeOf(b), 0, ['range']]);
  members.update(b, { protocols: protocols('sticky'), answerJoin() {} });
  expect(totals()).toEqual([sizeOf(a) + sizeOf(b), 1, ['sticky']]);
  members.delete(b);
  expect(totals()).toEqual([sizeOf(a), 0, ['range', 'sticky']]);
});
