// Writing to a topic straight through its leaders, as an idempotent producer would.
import { murmur2 } from '@lograft/client';
import { isReservedTopic, type TopicState } from '@lograft/metadata';
import { admitBatch } from '@lograft/partition';
import { BatchBuilder, type ErrorName, type NewRecord as Encoded, type Refusal } from '@lograft/protocol';
import type { NewRecord } from '../types.ts';
import { type Call, expectThat } from './call.ts';
import { anyMember } from './members.ts';
import { assignmentOf, type Lead, leadOf } from './partitions.ts';

/** That of Java's producer. */
const BATCH_BYTES = 16 * 1024;
const PASSING: ReadonlySet<ErrorName> = new Set([
  'NOT_LEADER_OR_FOLLOWER',
  'NOT_ENOUGH_REPLICAS',
  'NOT_ENOUGH_REPLICAS_AFTER_APPEND',
  'REQUEST_TIMED_OUT',
] as const);

export async function seed(call: Call, topic: TopicState, records: readonly NewRecord[]): Promise<void> {
  if (isReservedTopic(topic.name)) throw new Error(`Only brokers write to the internal topic ${topic.name}.`);
  const byPartition = spread(topic, records, call.fleet.wallMs);
  // With an id, a batch that is sent again after a failover is stored once.
  const producerId = await call.until(async () => {
    const id = await call.ask(anyMember(call), ({ context }) => context.producerIds.next());
    expectThat(id !== undefined, 'the controller has given out no producer id');
    return id;
  });
  for (const [index, queue] of byPartition.entries()) {
    for (let sent = 0; sent < queue.length;) {
      const { partition } = await call.until(() => leadOf(call, topic, index));
      const maxBytes = Math.min(BATCH_BYTES, partition.config.maxMessageBytes, partition.config.segmentBytes);
      const builder = new BatchBuilder();
      const baseSequence = sent;
      for (let next = queue[sent]; next !== undefined && builder.append(next, maxBytes); next = queue[sent])
        sent += 1;
      const batch = builder.finish({ producerId, producerEpoch: 0, baseSequence });
      await call.until(async () => commit(call, await leadOf(call, topic, index), batch));
    }
  }
}

function spread(topic: TopicState, records: readonly NewRecord[], nowMs: number): Encoded[][] {
  const byPartition = topic.partitions.map((): Encoded[] => []);
  let turn = 0;
  for (const { partition, timestamp = nowMs, ...given } of records) {
    const key = bytesOf(given.key ?? null);
    const headers = Object.entries(given.headers ?? {}).map(([name, value]) => ({
      key: name,
      value: bytesOf(value),
    }));
    const chosen = partition ?? (key === null ? turn++ : murmur2(key) & 0x7fffffff) % byPartition.length;
    byPartition[assignmentOf(topic, chosen).index]?.push({
      key,
      value: bytesOf(given.value),
      headers,
      timestamp,
    });
  }
  return byPartition;
}

function bytesOf(value: string | Uint8Array | null): Buffer | null {
  return value === null ? null : Buffer.from(value);
}

async function commit(call: Call, { name, leader, partition }: Lead, batch: Buffer): Promise<void> {
  const refusal = await call.ask(leader, async ({ context }) => {
    const admitted = await admitBatch(context.host, Buffer.from(batch), partition.config, true);
    const appended = admitted.ok ? await partition.append(admitted, true) : admitted;
    if (!appended.ok) return appended;
    return new Promise<Refusal | undefined>((resolve) => {
      partition.highWatermark.whenReached(appended.endOffset, resolve);
    });
  });
  if (refusal === undefined) return;
  expectThat(!PASSING.has(refusal.error), `${name} answers ${refusal.error}`);
  throw new Error(`${name} refused the records with ${refusal.error}: ${refusal.message}`);
}
