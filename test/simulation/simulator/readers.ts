// Clients that read with single requests.
import type { PartitionRecord } from './partition-record.ts';
import type { Actor } from './workload.ts';

/** Reads here and there, from any replica: old segments, the very end, and leaders that have been deposed. */
export async function readAtRandom(actor: Actor): Promise<void> {
  const { dice, workload } = actor;
  for (let pass = 1; !workload.isOver; pass++) {
    const partition = dice.pick(workload.partitions);
    const { name, topic, state, committed } = partition;
    const broker = dice.oneIn(3) ? actor.anyReplicaOf(partition) : actor.leaderOf(partition);
    const offset = dice.oneIn(2) ? committed.length : dice.between(0, committed.length);
    const options = { partition: state.index, offset, maxBytes: dice.pick([1, 2000, 10_000]) };
    const { isolationLevel } = workload;
    const { records } = await actor.raw.fetch(broker, topic, { ...options, isolationLevel });
    for (const record of records)
      actor.noteRead({ partition: name, consumer: `${actor.name} ${pass}`, ...record });
    await actor.pause(400);
  }
}

/** Asks most often around an election, when a leader knows least. */
export async function pollLatestOffset(actor: Actor): Promise<void> {
  const { workload } = actor;
  const partition = actor.dice.pick(workload.partitions);
  while (!workload.isOver) {
    const { index, leaderEpoch } = partition.state;
    const options = { partition: index, currentLeaderEpoch: leaderEpoch };
    const { error, offset } = await actor.raw.latestOffset(
      actor.leaderOf(partition),
      partition.topic,
      options,
    );
    if (error === 'NONE') workload.observer.tell('onLatestOffset', partition, offset);
    await actor.pause(error === 'NONE' || partition.state.leader < 0 ? 300 : 50);
  }
}

/** From the start to a high watermark, retrying whatever fails. */
export async function readToEnd(actor: Actor, partition: PartitionRecord): Promise<void> {
  const { name, topic, state } = partition;
  let consumer = actor.name;
  for (let offset = 0; ;) {
    const answer = await actor.raw.fetch(actor.leaderOf(partition), topic, {
      partition: state.index,
      offset,
      isolationLevel: actor.workload.isolationLevel,
    });
    for (const record of answer.records) actor.noteRead({ partition: name, consumer, ...record });
    const isStuck = answer.nextOffset === offset;
    offset = answer.nextOffset;
    const { startOffset = 0, endOffset = Infinity } = partition.isLedger
      ? { startOffset: partition.highestStartOffset, endOffset: partition.committed.length }
      : (partition.copies.get(partition.state.leader) ?? {});
    if (answer.error === 'OFFSET_OUT_OF_RANGE' && offset < startOffset) {
      offset = startOffset;
      consumer = `${actor.name} from ${offset}`;
      continue;
    }
    if (answer.error === 'NONE' && offset >= endOffset) return;
    if (isStuck) await actor.pause(100);
  }
}
