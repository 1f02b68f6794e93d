import { NO_LEADER, type TopicState } from '@lograft/metadata';
import { type Call, expectThat } from './call.ts';
import { awaitCommits } from './commits.ts';
import type { Fleet } from './fleet.ts';
import { assignmentOf, leadOf } from './partitions.ts';
import type { TestNode } from './test-node.ts';
import { expectEnded } from './transactions.ts';

/** A thousand years. Any more, and a timestamp could soon be no `Date`. */
const MAX_SHIFT_MS = 1000 * 365 * 24 * 60 * 60 * 1000;
/** A tombstone goes only once every replica is known to have compacted past it, which takes a round of its own. */
const CLEAN_UP_ROUNDS = 2;

export async function advanceClock(call: Call, byMs: number): Promise<void> {
  const { site, brokers } = call.fleet;
  if (site.wallShiftMs + byMs > MAX_SHIFT_MS)
    throw new Error(`byMs cannot be ${byMs}: the clock goes at most ${MAX_SHIFT_MS} ms ahead.`);
  site.moveWallClock(byMs);
  // First, as an open transaction holds compaction back.
  await call.until(async () => {
    for (const { role } of brokers) role?.context.transactions.expireNow();
    await expectEnded(call, () => true);
    for (const member of call.fleet.members) await expireGroups(call, member);
  });
  for (let round = 0; round < CLEAN_UP_ROUNDS; round++) {
    for (const topic of call.fleet.image.topics.values()) await awaitReplicas(call, topic);
    await call.until(() =>
      Promise.all(call.fleet.members.map(async (member) => call.ask(member, (role) => role.cleanUp()))),
    );
  }
}

function expireGroups(call: Call, member: TestNode): Promise<unknown> {
  return call.ask(member, async ({ context: { groups } }) => {
    // A read waits for the groups to be loaded, and for all that was decided before it to be committed.
    await groups.list();
    groups.expireNow();
    return groups.list();
  });
}

/** Without them a new owner may never serve, so only one that already does cleans up. */
function hasBookiesForTakeover({ image, brokers }: Fleet, { id }: TopicState, index: number): boolean {
  const outCount = brokers.filter(
    ({ isReady, machine }) => !isReady || machine.faults.maxFreeBytes === 0,
  ).length;
  return image.ledgers
    .chain(id, index)
    .ledgers.every(
      ({ writeQuorum, ackQuorum }) => outCount < ackQuorum && outCount <= writeQuorum - ackQuorum,
    );
}

/** Each replica cleans its own log, as far as it has heard that it may. */
async function awaitReplicas(call: Call, topic: TopicState): Promise<void> {
  const { fleet } = call;
  for (const index of topic.partitions.keys()) {
    // Asked at each look, as a fault may come meanwhile.
    const isMoot = (): boolean =>
      !fleet.image.topics.has(topic.id) ||
      assignmentOf(topic, index).leader === NO_LEADER ||
      (topic.isLedger && !hasBookiesForTakeover(fleet, topic, index));
    await awaitCommits(call, topic, index, isMoot);
    if (topic.isLedger) continue;
    const marksOf = (id: number) => fleet.broker(id).role?.replicas.cleanupMarks(topic.id, index);
    let highWatermark: number | undefined;
    await call.until(async () => {
      if (isMoot()) return;
      const { name, assignment, partition } = await leadOf(call, topic, index);
      highWatermark = Math.min(highWatermark ?? Infinity, partition.highWatermark.offset);
      const canDropTombstones =
        partition.config.compact && assignment.isr.length === assignment.replicas.length;
      const cleanedOffset = canDropTombstones
        ? Math.min(...assignment.isr.map((id) => marksOf(id)?.cleanedOffset ?? 0))
        : 0;
      for (const id of assignment.isr) {
        const marks = marksOf(id);
        const hasHeard =
          marks !== undefined &&
          marks.highWatermark >= highWatermark &&
          marks.cleanedByAllOffset >= cleanedOffset;
        expectThat(hasHeard, `broker ${id} has not heard how far ${name} may be cleaned`);
      }
    });
  }
}
