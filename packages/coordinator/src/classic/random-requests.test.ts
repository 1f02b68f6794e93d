// Members that send whatever they like whenever they like, under failovers, compaction and stalled commits.
import { expect, test } from 'vitest';
import { REBALANCE_MS, Rig, SESSION_MS, type TestMember } from '../rig.fixture.ts';

const SEEDS = process.env.LOGRAFT_TEST_FULL ? 400 : 8;

async function play(seed: number) {
  const rig = new Rig({ dropsDisconnectedMembers: seed % 2 === 0, classic: { maxSize: 4 } });
  const random = rig.world.random.derive(String(seed));
  const pick = <Item>(items: Item[]) => items[random.below(items.length)]!;
  const fresh = (index: number) =>
    rig.member(`m${index}`, { version: pick([3, 5, 9]), instanceId: pick([undefined, undefined, 'x', 'y']) });
  const members = Array.from({ length: 2 + (seed % 4) }, (_, index) => fresh(index));
  const unanswered = new Set<Promise<unknown>>();
  const send = (request: Promise<unknown>) => {
    unanswered.add(request);
    void request.then(() => unanswered.delete(request));
  };
  const assignedBy = new Map<number, string>();
  const faults: string[] = [];
  let [sentOffset, acknowledgedOffset, newestGeneration] = [0, -1, -1];

  const commit = async (member: TestMember) => {
    // Some were held up on their way.
    const generation = member.generationId - pick([0, 0, 1]);
    const [offset, newest] = [++sentOffset, newestGeneration];
    if ((await member.commit(offset, { generation })) !== 'NONE') return;
    acknowledgedOffset = Math.max(acknowledgedOffset, offset);
    if (generation >= 0 && generation < newest)
      faults.push(`generation ${generation} committed after ${newest}`);
  };
  const sync = async (member: TestMember) => {
    const generation = member.generationId;
    const assignment = await member.sync(members, Buffer.from(`plan ${random.below(1e9)}`));
    if (!assignment.startsWith('plan')) return;
    if ((assignedBy.get(generation) ?? assignment) !== assignment) faults.push(`two plans for ${generation}`);
    assignedBy.set(generation, assignment);
    newestGeneration = Math.max(newestGeneration, generation);
  };
  const join = async (member: TestMember) => {
    const { error } = await member.join();
    if (error === 'NONE' && random.below(8) > 0) await sync(member);
    else if (error === 'UNKNOWN_MEMBER_ID' || error === 'FENCED_INSTANCE_ID') member.memberId = '';
  };
  const common = [() => send(join(pick(members))), () => send(commit(pick(members))), () => rig.advance(5)];
  const rare = [
    () => send(sync(pick(members))),
    () => pick(members).heartbeat(),
    () => pick(members).leave(),
    () => pick(members).disconnect(),
    () => members.splice(0, 1, fresh(0)),
    () => rig.advance(pick([SESSION_MS / 2, SESSION_MS, REBALANCE_MS])),
    () => rig.failOver(),
    () => rig.log.isCommitting && rig.log.compact(),
    () => (rig.log.isCommitting = random.below(4) > 0) && rig.log.commit(),
  ];
  for (let step = 0; step < 250; step++) await pick<() => unknown>(random.below(4) > 0 ? common : rare)();

  rig.log.isCommitting = true;
  rig.log.commit();
  await rig.advance(3 * REBALANCE_MS);
  expect({ faults, unanswered: unanswered.size, state: await rig.state() }).toEqual({
    faults: [],
    unanswered: 0,
    state: 'Empty',
  });
  const live = await rig.offsets();
  expect((live as { orders?: number }).orders ?? -1).toBeGreaterThanOrEqual(acknowledgedOffset);
  rig.log.compact();
  rig.failOver();
  expect(await rig.offsets()).toEqual(live);
  return assignedBy.size;
}

test('every request is answered, a generation has one assignment, and no commit is lost or stale', async () => {
  let generationCount = 0;
  for (let seed = 0; seed < SEEDS; seed++) {
    generationCount += await play(seed).catch((cause: unknown) => {
      throw new Error(`Failed with seed ${seed}`, { cause });
    });
  }
  expect(generationCount).toBeGreaterThan(SEEDS);
});
