// What has been acknowledged is not always readable yet. A test that raced with that would fail now and then.
import {
  effectiveMinInsync,
  type PartitionState,
  replicationFactorOf,
  type TopicState,
} from '@lograft/metadata';
import { type Call, expectThat } from './call.ts';
import { assignmentOf, type Lead, leadOf } from './partitions.ts';
import { expectEnded } from './transactions.ts';

/** Waits for a write with `acks=1`, for markers that are on their way, and for a new leader's high watermark. */
export async function awaitCommits(
  call: Call,
  topic: TopicState,
  index: number,
  isMoot = (): boolean => false,
): Promise<void> {
  let endOffset: number | undefined;
  await call.until(async () => {
    if (isMoot()) return;
    const lead = await leadOf(call, topic, index);
    endOffset ??= lead.partition.endOffset;
    // A ledger's entries are acknowledged only once they are committed.
    if (!topic.isLedger) {
      if (!canCommit(call, topic, lead.assignment)) return;
      expectCommitted(lead, endOffset);
    }
    if (lead.partition.lastStableOffset.offset < lead.partition.highWatermark.offset)
      await expectEnded(call, ({ partitions }) => partitions.get(topic.name)?.has(index) === true);
  });
}

/**
 * A new leader learns from its followers how much was committed. If the test's next fault took those away first,
 * records would be out of sight or not by chance. A partition that the test has slowed or blocked is passed over.
 */
export async function awaitNewLeaders(call: Call): Promise<void> {
  const { fleet } = call;
  const isUnhindered = (id: number): boolean => fleet.broker(id).isUnhindered;
  for (const topic of fleet.image.topics.values()) {
    for (const index of topic.isLedger ? [] : topic.partitions.keys()) {
      let endOffset: number | undefined;
      await call.until(async () => {
        const assignment = assignmentOf(topic, index);
        const isAwaited = canCommit(call, topic, assignment) && assignment.isr.every(isUnhindered);
        if (!isAwaited || !fleet.image.topics.has(topic.id)) return;
        const lead = await leadOf(call, topic, index);
        expectCommitted(lead, (endOffset ??= lead.partition.endOffset));
      });
    }
  }
}

function canCommit({ fleet }: Call, { settings }: TopicState, state: PartitionState): boolean {
  const { defaultMinInsyncReplicas } = fleet.image;
  return (
    state.isr.length >= effectiveMinInsync(settings, defaultMinInsyncReplicas, replicationFactorOf(state))
  );
}

function expectCommitted({ name, partition }: Lead, endOffset: number): void {
  const isCommitted = partition.highWatermark.offset >= Math.min(endOffset, partition.endOffset);
  expectThat(isCommitted, `${name} has records that its followers have not confirmed`);
}
