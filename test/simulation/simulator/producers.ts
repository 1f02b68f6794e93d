import { ClientError, Producer } from '@lograft/client';
import { CODECS } from '@lograft/protocol';
import type { Send } from '../history.ts';
import { recordOf } from '../stored-log.ts';
import type { PartitionRecord } from './partition-record.ts';
import type { Actor } from './workload.ts';

const MAX_BATCHES_IN_FLIGHT = 5;

/** Our own client: idempotent with acks=all, and otherwise retrying blindly. */
export async function produceWithClient(actor: Actor, acks: 'all' | 1 | 0): Promise<void> {
  const { dice, workload } = actor;
  const producer = new Producer(actor.host, {
    ...actor.clientOptions,
    acks,
    compression: dice.oneIn(3) ? dice.pick(CODECS) : 'none',
    batchBytes: dice.pick([200, 2000]),
    deliveryTimeoutMs: dice.pick([2000, 120_000, 120_000]),
  });
  while (!workload.isOver) {
    const partition = dice.pick(workload.partitions);
    for (let count = dice.between(1, 3); count > 0; count--) {
      const send = actor.newSend(partition, acks === 'all' ? 'idempotent' : 'retried', {
        mayBeLost: acks !== 'all',
      });
      producer
        .send({ topic: partition.topic, partition: partition.state.index, ...recordOf(send.value) })
        .then(
          ({ offset }) => actor.acknowledge(send, offset),
          (error: unknown) => error instanceof ClientError || actor.host.fail(error),
        );
    }
    await actor.pause(acks === 'all' ? 200 : 400);
  }
  await producer.close();
}

/** By raw requests, as Java's idempotent producer does: several batches in flight, all sent again on a failure. */
export async function producePipelined(actor: Actor): Promise<void> {
  const { dice, workload, raw } = actor;
  const partition = dice.pick(workload.partitions);
  const timeoutMs = dice.pick([100, 1000]);
  const window: { send: Send; baseSequence: number }[] = [];
  let identity: Awaited<ReturnType<typeof raw.newProducer>>;
  let nextSequence = 0;
  while (!workload.isOver || window.length > 0) {
    await actor.pause(120);
    identity ??= await raw.newProducer(actor.leaderOf(partition));
    if (identity === undefined) continue;
    // A partition takes any sequence from a producer that it does not know, so the first batch goes alone.
    const isKnown = (window[0]?.baseSequence ?? nextSequence) > 0;
    const size = workload.isOver ? 0 : isKnown ? dice.between(2, MAX_BATCHES_IN_FLIGHT) : 1;
    while (window.length < size)
      window.push({ send: actor.newSend(partition, 'idempotent'), baseSequence: nextSequence++ });

    const leader = actor.leaderOf(partition);
    const options = { ...identity, partition: partition.state.index, timeoutMs };
    const answers = await Promise.all(
      window.map(({ send, baseSequence }) =>
        raw.produce(leader, partition.topic, [send.value], { ...options, baseSequence }),
      ),
    );
    for (const { error, offset } of answers) {
      if (error !== 'NONE') break;
      actor.acknowledge(window.shift()!.send, offset);
    }
    // After a loss the partition may wait for a sequence that was acknowledged long ago.
    if (partition.mayHaveLost && answers[0]?.error === 'OUT_OF_ORDER_SEQUENCE_NUMBER') return;
  }
}

/** One batch with acks=all, to any broker, never retried. Says whether it was acknowledged. */
export async function produceOnce(
  actor: Actor,
  partition: PartitionRecord,
  broker = actor.leaderOf(partition),
) {
  const send = actor.newSend(partition, 'once');
  const options = { partition: partition.state.index, timeoutMs: 5000 };
  const { error, offset } = await actor.raw.produce(broker, partition.topic, [send.value], options);
  if (error === 'NONE') actor.acknowledge(send, offset);
  if (error === 'NOT_ENOUGH_REPLICAS') send.outcome = 'failed';
  return error === 'NONE';
}

/** Stays with a leader until that refuses, however long ago it was deposed. */
export async function produceStubbornly(actor: Actor): Promise<void> {
  const partition = actor.dice.pick(actor.workload.partitions);
  let leader = actor.leaderOf(partition);
  while (!actor.workload.isOver) {
    if (!(await produceOnce(actor, partition, leader))) leader = actor.leaderOf(partition);
    await actor.pause(300);
  }
}
