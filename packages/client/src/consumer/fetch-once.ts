import type { Cluster } from '../cluster/cluster.ts';
import { partitionLabel } from '../cluster/topic.ts';
import type { AnyBatch } from './backlog.ts';
import type { ConsumerSettings } from './consumer-options.ts';
import { Cursor } from './cursor.ts';
import { FetchRound, findLeader } from './fetch-round.ts';
import type { FetchOptions } from './types.ts';

/** Small or well compressed records would otherwise make an answer of any size. */
const MAX_RECORDS = 200_000;
const MAX_DECODED_BYTES = 16 * 1024 * 1024;

/** A failure is thrown only if no record comes before it. The next fetch then starts at it. */
export async function fetchOnce(
  cluster: Cluster,
  settings: ConsumerSettings,
  options: FetchOptions,
): Promise<AnyBatch> {
  const { offset, maxBytes = settings.maxPartitionFetchBytes } = options;
  const { keyDeserializer, valueDeserializer } = settings;
  const decoding = { work: cluster.host.work, keyDeserializer, valueDeserializer };
  const limits = {
    autoOffsetReset: 'none',
    isolationLevel: settings.isolationLevel,
    fetchMinBytes: 1,
    fetchMaxBytes: maxBytes,
    maxPartitionFetchBytes: maxBytes,
  } as const;
  const backlog = await cluster.retries.run(
    `read ${partitionLabel(options)}`,
    settings.timeoutMs,
    async () => {
      const cursor = new Cursor(options, { offset, leaderEpoch: -1 }, decoding);
      const round = new FetchRound(cluster, limits);
      await round.run(await findLeader(cluster, cursor, limits), [cursor], 0);
      if (round.served.length > 0 || !round.failures.has(cursor)) return cursor.backlog;
      cluster.doubt(cursor.topic);
      throw round.failures.get(cursor);
    },
  );
  let batch: AnyBatch;
  do {
    await backlog.inflating;
    batch = backlog.takeBatch(MAX_RECORDS, Math.max(maxBytes, MAX_DECODED_BYTES));
  } while (batch.records.length === 0 && !backlog.isEmpty);
  if (batch.records.length === 0 && backlog.failure !== undefined) throw backlog.failure;
  return batch;
}
