// Transactions with no coordinator: a story writes their batches and markers itself.
import { errorName, WriteTxnMarkers } from '@lograft/protocol';
import { expect } from 'vitest';
import type { Cluster } from '../cluster.ts';
import type { FetchOptions } from '../raw-client.ts';
import { TOPIC } from './replication.fixture.ts';

export const UNVERIFIED = { 'transaction.partition.verification.enable': false };

export class Writer {
  private nextSequence = 0;

  constructor(
    private readonly cluster: Cluster,
    private readonly producerId = 1000n,
  ) {}

  /** Each value as a batch of its own, and the outcome as a marker. */
  async write(...values: string[]) {
    const { cluster, producerId } = this;
    for (const value of values) {
      const producer = { transactionalId: 'id', producerId, producerEpoch: 0, isTransactional: true };
      const error =
        value === 'commit' || value === 'abort'
          ? await cluster.run(this.end(value))
          : (await cluster.produce(TOPIC, value, { ...producer, baseSequence: this.nextSequence++ })).error;
      expect(error).toBe('NONE');
    }
  }

  async end(outcome: 'commit' | 'abort', coordinatorEpoch = 5) {
    const { cluster, producerId } = this;
    const topics = [{ name: TOPIC, partitionIndexes: [0] }];
    const marker = { producerId, producerEpoch: 0, coordinatorEpoch, transactionVersion: 0, topics };
    const markers = [{ ...marker, transactionResult: outcome === 'commit' }];
    const response = await cluster.client.ask(cluster.leader(TOPIC), WriteTxnMarkers, 1, { markers });
    return errorName(response!.markers[0]!.topics[0]!.partitions[0]!.errorCode);
  }
}

export function readCommitted(cluster: Cluster, options: FetchOptions = {}) {
  return cluster.fetch(TOPIC, { ...options, isolationLevel: 'read_committed' });
}

/** All that a reader of committed records gets from the offset on, and where it has to stop. */
export async function stable(cluster: Cluster, offset = 0) {
  const values: string[] = [];
  for (;;) {
    const answer = await readCommitted(cluster, { offset });
    expect(answer.error).toBe('NONE');
    if (answer.nextOffset === offset) return { values, lastStableOffset: answer.lastStableOffset };
    values.push(...answer.values);
    offset = answer.nextOffset;
  }
}
