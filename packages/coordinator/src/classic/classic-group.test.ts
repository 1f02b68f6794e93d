import { describe, expect, test } from 'vitest';
import { pending, REBALANCE_MS, Rig, SESSION_MS } from '../rig.fixture.ts';

async function pair(rig = new Rig()) {
  const [a, b] = [rig.member('a'), rig.member('b')];
  await rig.stable(a, b);
  return { rig, a, b };
}

describe('a rebalance', () => {
  test('advances the generation once, and gives each member its own bytes', async () => {
    const { rig, a, b } = await pair();
    const members = [a, b, rig.member('c'), rig.member('d')];
    const joins = await rig.run(Promise.all(members.toReversed().map((member) => member.join())));
    expect(joins.map(({ generationId }) => generationId)).toEqual([2, 2, 2, 2]);
    expect(joins.map((reply) => reply.members.length)).toEqual([0, 0, 0, 4]);
    const synced = await rig.run(Promise.all(members.toReversed().map((member) => member.sync(members))));
    expect(synced).toEqual(['d', 'c', 'b', 'a']);
    expect(await rig.causes()).toEqual(['d joined', 'c joined']);
  });

  test('of a new group waits on while members keep coming', async () => {
    const rig = new Rig({ classic: { initialRebalanceDelayMs: 3000 } });
    const first = pending(rig.member('a').join());
    await rig.advance(2000);
    void rig.member('b').join();
    await rig.advance(3900);
    expect(first.value).toBeUndefined();
    await rig.advance(200);
    expect(first.value?.members).toHaveLength(2);
  });

  test('chooses the protocol that most prefer among those that all have', async () => {
    const rig = new Rig();
    const lists = [
      ['own', 'range', 'sticky'],
      ['sticky', 'range'],
      ['sticky', 'range'],
    ];
    const joins = await rig.run(Promise.all(lists.map((protocols) => rig.member('m', { protocols }).join())));
    expect(joins[0]?.protocolName).toBe('sticky');
  });

  test('waits for an id that was handed out, until its session would have ended', async () => {
    const { rig, a, b } = await pair();
    const lost = rig.member('lost', { version: 5 });
    expect((await rig.run(lost.join())).error).toBe('MEMBER_ID_REQUIRED');
    const joins = pending(Promise.all([a.join(), b.join()]));
    await rig.advance(SESSION_MS - 100);
    expect(joins.value).toBeUndefined();
    await rig.advance(200);
    expect(joins.value?.[0].members).toHaveLength(2);
    expect((await rig.run(lost.join())).error).toBe('UNKNOWN_MEMBER_ID');
  });

  test('that is overtaken releases the members that wait for their assignment', async () => {
    const { rig, a, b } = await pair();
    await rig.run(Promise.all([a.join(), b.join()]));
    const waiting = b.sync();
    void rig.member('c').join();
    expect(await rig.run(waiting)).toBe('REBALANCE_IN_PROGRESS');
  });

  test('answers a join that its member has sent again, and one whose connection closed', async () => {
    const { rig, a, b } = await pair();
    const { memberId } = a;
    const [first, second] = [a.join(), a.join()];
    expect((await rig.run(first)).error).toBe('REBALANCE_IN_PROGRESS');
    a.disconnect();
    expect((await rig.run(second)).error).toBe('NOT_COORDINATOR');
    expect(await rig.run(b.join())).toMatchObject({ generationId: 2, leader: memberId });
  });
});

describe('a timeout', () => {
  test('of the session removes a silent member', async () => {
    const { rig, a, b } = await pair();
    await a.stayFor(SESSION_MS - 100);
    expect(await rig.state()).toBe('Stable');
    await a.stayFor(200);
    expect([await a.heartbeat(), await b.heartbeat()]).toEqual([
      'REBALANCE_IN_PROGRESS',
      'UNKNOWN_MEMBER_ID',
    ]);
    expect(await rig.causes()).toEqual(['b session-timeout: missed its session timeout of 10000 ms']);
  });

  test("is not missed through the broker's own stall, or a jump of its wall clock", async () => {
    const { rig, a, b } = await pair();
    rig.machine.pause();
    await rig.advance(5 * SESSION_MS);
    rig.machine.resume();
    await rig.skipDays(1);
    await rig.advance(SESSION_MS / 2);
    expect([await a.heartbeat(), await b.heartbeat()]).toEqual(['NONE', 'NONE']);
  });

  test('of the rebalance removes a member that only sends heartbeats, and not the one that waits', async () => {
    const { rig, a, b } = await pair();
    const joining = pending(a.join());
    await b.stayFor(REBALANCE_MS + 100);
    expect(joining.value?.members).toHaveLength(1);
    expect(await rig.causes()).toEqual([
      'a rejoined',
      'b rebalance-timeout: missed its rebalance timeout of 30000 ms',
    ]);
  });

  test('of the rebalance removes a leader that never assigns', async () => {
    const { rig, a, b } = await pair();
    await rig.run(Promise.all([a.join(), b.join()]));
    const waiting = pending(b.sync());
    await a.stayFor(REBALANCE_MS + 100);
    expect(waiting.value).toBe('REBALANCE_IN_PROGRESS');
    expect((await rig.run(b.join())).leader).toBe(b.memberId);
  });
});

describe('a static member', () => {
  const withId = (rig: Rig) => rig.member('s', { instanceId: 'one', version: 9 });

  test('takes over from its old self with no rebalance, and a new coordinator knows that', async () => {
    const rig = new Rig();
    const [old, other, renewed] = [withId(rig), rig.member('a'), withId(rig)];
    await rig.stable(old, other);
    expect(await rig.run(renewed.join())).toMatchObject({ generationId: 1, skipAssignment: true });
    rig.failOver();
    expect(await rig.run(renewed.sync([]))).toBe('s');
    expect([await old.heartbeat(), await other.heartbeat()]).toEqual(['FENCED_INSTANCE_ID', 'NONE']);
  });

  test('that restarts during a rebalance is not fenced by a new coordinator', async () => {
    const rig = new Rig();
    const [other, renewed] = [rig.member('a'), withId(rig)];
    await rig.stable(other, withId(rig));
    await rig.run(Promise.all([other.join(), renewed.join()]));
    rig.failOver();
    expect(await rig.run(renewed.sync())).toBe('ILLEGAL_GENERATION');
    expect((await rig.run(renewed.join())).error).toBe('NONE');
  });

  test('stays through a rebalance that it does not join, but does not lead it', async () => {
    const rig = new Rig();
    const [absent, other] = await rig.stable(withId(rig), rig.member('a'));
    other!.options.topics = ['refunds'];
    const joining = pending(other!.join());
    await absent!.stayFor(REBALANCE_MS + 100);
    expect(joining.value).toMatchObject({ leader: other!.memberId, members: { length: 2 } });
    expect(await rig.causes()).toEqual(['a subscription-changed']);
  });
});

describe('a limit', () => {
  test('on members refuses one more, and disturbs nobody', async () => {
    const { rig } = await pair(new Rig({ classic: { maxSize: 2 } }));
    expect((await rig.run(rig.member('c').join())).error).toBe('GROUP_MAX_SIZE_REACHED');
    expect(await rig.state()).toBe('Stable');
  });

  test("on the members' bytes keeps the group's record small enough to replicate", async () => {
    const { rig } = await pair();
    expect((await rig.run(rig.member('c').join(Buffer.alloc(9e6)))).error).toBe('GROUP_MAX_SIZE_REACHED');
  });

  test('on groups refuses a new one until another is deleted', async () => {
    const rig = new Rig({ maxGroups: 1 });
    const other = rig.member('b', { groupId: 'other' });
    expect(await rig.run(rig.member('a').commit(1))).toBe('NONE');
    expect((await rig.run(other.join())).error).toBe('POLICY_VIOLATION');
    expect(await rig.run(other.commit(1))).toBe('POLICY_VIOLATION');
    expect(await rig.run(rig.coordinator.delete('billing'))).toBe('NONE');
    expect(await rig.run(other.commit(1))).toBe('NONE');
  });

  test('on ids refuses a long group id, and cuts a long client id', async () => {
    const rig = new Rig();
    const joined = await rig.run(rig.member('a', { groupId: 'g'.repeat(4097) }).join());
    expect(joined.error).toBe('INVALID_GROUP_ID');
    const [member] = await rig.stable(rig.member('😀'.repeat(8191)));
    rig.failOver();
    expect(await member!.heartbeat()).toBe('NONE');
  });
});

describe('a closed connection', () => {
  const dropping = () => new Rig({ dropsDisconnectedMembers: true });

  test('changes nothing by default', async () => {
    const { rig, b } = await pair();
    b.disconnect();
    expect(await rig.state()).toBe('Stable');
  });

  test('drops its member once it was the last that the member used', async () => {
    const { rig, a, b } = await pair(dropping());
    const closeFirst = b.reconnect();
    await b.heartbeat();
    closeFirst();
    expect(await rig.state()).toBe('Stable');
    b.disconnect();
    expect(await rig.causes()).toEqual(['b disconnected']);
    expect((await rig.run(a.join())).members).toHaveLength(1);
  });

  test('drops no static member', async () => {
    const rig = dropping();
    const [member] = await rig.stable(rig.member('s', { instanceId: 'one' }));
    member!.disconnect();
    expect(await rig.state()).toBe('Stable');
  });

  test('to an earlier coordinator drops its member only for a newcomer', async () => {
    const { rig, a } = await pair(dropping());
    rig.failOver();
    expect(await a.heartbeat()).toBe('NONE');
    await rig.run(Promise.all([rig.member('c').join(), a.join()]));
    expect(await rig.causes()).toEqual(['b disconnected', 'c joined']);
  });

  test('is not watched for members that have left', async () => {
    const rig = dropping();
    const member = rig.member('a');
    for (let i = 0; i < 5; i++) {
      member.memberId = '';
      await rig.stable(member);
      await member.leave();
    }
    expect(member.closeCallbacks.size).toBe(1);
  });
});

test('the history keeps the newest rebalances and their first causes, through compaction and a failover', async () => {
  const rig = new Rig();
  for (let i = 0; i < 12; i++) await (await rig.stable(rig.member(`m${i}`)))[0]!.leave('poll timeout');
  expect(await rig.causes()).toEqual(['m11 left: poll timeout']);
  await rig.stable(...Array.from({ length: 20 }, () => rig.member('crowd')));
  const history = await rig.history();
  expect(history.map(({ generation }) => generation)).toEqual(Array.from({ length: 20 }, (_, i) => i + 6));
  expect(history.at(-1)).toMatchObject({ memberCount: 20, causes: { length: 16 }, omittedCauseCount: 4 });
  rig.log.compact();
  rig.failOver();
  expect(await rig.history()).toEqual(history);
});

test('a rebalance that a failover cuts short is not under way for ever', async () => {
  const { rig, a } = await pair();
  void rig.member('c').join();
  expect(await rig.state()).toBe('PreparingRebalance');
  rig.failOver();
  expect(await a.heartbeat()).toBe('NONE');
  expect((await rig.history()).at(-1)).toMatchObject({ generation: 1, memberCount: 2 });
  await a.leave();
  expect(await rig.causes()).toEqual(['a left']);
});
