import { batchCrc, buildBatch, type Codec } from '@lograft/protocol';
import { bootstrapServers, FakeCluster } from '../fake-cluster.fixture.ts';
import { type ClientEvent, type ConsumedRecord, Consumer, type ConsumerOptions } from '../index.ts';

export const batchOf = (values: string[], codec: Codec = 'none') =>
  buildBatch(
    values.map((value) => ({ key: null, value: Buffer.from(value), timestamp: 10 })),
    { codec },
  );

export function resealed(batch: Buffer, edit: (batch: Buffer) => void) {
  edit(batch);
  batch.writeUInt32BE(batchCrc(batch), 17);
  return batch;
}

export async function setUp(options: Partial<ConsumerOptions<unknown, unknown>> = {}, seed = 1) {
  const cluster = await FakeCluster.start(seed);
  const [log] = cluster.topic('t', 1);
  const events: ClientEvent[] = [];
  const consumer = new Consumer(
    { ...cluster.host, publish: (event) => events.push(event) },
    {
      bootstrapServers,
      autoOffsetReset: 'earliest',
      ...(options.partitions === undefined && { topics: ['t'] }),
      ...options,
    },
  );
  const records: ConsumedRecord<unknown, unknown>[] = [];
  const values = () => records.map(({ value }) => String(value));
  const read = async (count: number) => {
    for await (const record of consumer) if (records.push(record) === count) break;
    return values();
  };
  return { cluster, world: cluster.world, log, consumer, events, records, values, read };
}
