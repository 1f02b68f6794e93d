// One partition as a Kafka client sees it, whichever way it is stored.
import {
  type Api,
  buildBatch,
  DescribeProducers,
  errorName,
  ListOffsets,
  OffsetForLeaderEpoch,
  Produce,
  type RequestInput,
} from '@lograft/protocol';
import { expect } from 'vitest';
import type { Cluster, ClusterShape, Settings } from '../cluster.ts';
import type { FetchOptions } from '../raw-client.ts';

export const TOPIC = 'orders';
export const RETENTION_CHECK_MS = 500;

export interface Storage {
  readonly name: string;
  readonly shape: Partial<ClusterShape>;
  readonly topic: Settings;
  /** The setting for the size of what retention deletes at a time. */
  readonly unitBytes: string;
}

const FULL = Boolean(process.env.LOGRAFT_TEST_FULL);
const LEDGERS = { 'storage.mode': 'ledger' };
const IN_SEGMENTS = 'internal.segment.bytes';
const IN_LEDGERS = 'ledger.max.bytes';

export const STORAGES: readonly Storage[] = [
  ...(FULL ? [{ name: 'one segment', shape: {}, topic: {}, unitBytes: IN_SEGMENTS }] : []),
  { name: 'many small segments', shape: {}, topic: { [IN_SEGMENTS]: 600 }, unitBytes: IN_SEGMENTS },
  { name: 'one ledger at 3/3/2', shape: { bookieBrokers: 3 }, topic: LEDGERS, unitBytes: IN_LEDGERS },
  {
    name: 'many small ledgers at 3/2/2, read from the bookies',
    shape: { bookies: 4, settings: { 'log.tail.cache.bytes': 0, 'ledger.snapshot.interval.bytes': 200 } },
    topic: { ...LEDGERS, 'ledger.write.quorum': 2, 'ledger.max.entries': 7 },
    unitBytes: IN_LEDGERS,
  },
];

type BatchOptions = Parameters<typeof buildBatch>[1];

export class Subject {
  /** Every record that was acknowledged as new, by offset. */
  readonly records: { value: string; timestamp: number; leaderEpoch: number }[] = [];

  constructor(readonly cluster: Cluster) {}

  get nowMs(): number {
    return this.cluster.client.host.clock.wallMs();
  }

  get leaderEpoch(): number {
    return this.cluster.state(TOPIC).leaderEpoch;
  }

  values(from = 0, to?: number): string[] {
    return this.records.slice(from, to).map(({ value }) => value);
  }

  /** Sends one batch with a record for each time, all of one size. Gives its offset, or the error. */
  async send(timestamps: readonly number[], options: BatchOptions = {}, acks = -1) {
    const { cluster, leaderEpoch } = this;
    const baseOffset = this.records.length;
    const sent = timestamps.map((timestamp, index) => ({
      value: `v${baseOffset + index}`.padEnd(20, '.'),
      timestamp,
      leaderEpoch,
    }));
    const records = buildBatch(
      sent.map(({ value, timestamp }) => ({ key: null, value: Buffer.from(value), timestamp })),
      options,
    );
    const topicData = [{ name: TOPIC, partitionData: [{ index: 0, records }] }];
    const response = await this.#ask(Produce, 11, { acks, timeoutMs: 3000, topicData });
    const answer = response.responses[0]!.partitionResponses[0]!;
    if (answer.errorCode !== 0) return errorName(answer.errorCode);
    if (answer.baseOffset === baseOffset) this.records.push(...sent);
    await cluster.advance(1);
    return answer.baseOffset;
  }

  /** Batches of the present time, which must be acknowledged. */
  async write(batchCount: number, recordsPerBatch = 1): Promise<void> {
    for (let batch = 0; batch < batchCount; batch++) {
      const offset = this.records.length;
      expect(await this.send(Array(recordsPerBatch).fill(this.nowMs))).toBe(offset);
    }
  }

  fetch(options: FetchOptions = {}) {
    return this.cluster.fetch(TOPIC, options);
  }

  /** To the end, by as many fetches as that takes. */
  async readFrom(start: number): Promise<string[]> {
    const values: string[] = [];
    for (let offset = start; ;) {
      const fetched = await this.fetch({ offset });
      expect(fetched.error).toBe('NONE');
      values.push(...fetched.values);
      if (fetched.nextOffset >= fetched.highWatermark) return values;
      expect(fetched.nextOffset).toBeGreaterThan(offset);
      offset = fetched.nextOffset;
    }
  }

  async find(timestamp: number) {
    const topics = [{ name: TOPIC, partitions: [{ partitionIndex: 0, timestamp }] }];
    const answer = (await this.#ask(ListOffsets, 7, { replicaId: -1, topics })).topics[0]!.partitions[0]!;
    expect(errorName(answer.errorCode)).toBe('NONE');
    return { offset: answer.offset, timestamp: answer.timestamp, leaderEpoch: answer.leaderEpoch };
  }

  async endOfEpoch(leaderEpoch: number): Promise<[epoch: number, endOffset: number]> {
    const topics = [{ topic: TOPIC, partitions: [{ partition: 0, leaderEpoch }] }];
    const answer = (await this.#ask(OffsetForLeaderEpoch, 4, { topics })).topics[0]!.partitions[0]!;
    expect(errorName(answer.errorCode)).toBe('NONE');
    return [answer.leaderEpoch, answer.endOffset];
  }

  async producers() {
    const { topics } = await this.#ask(DescribeProducers, 0, {
      topics: [{ name: TOPIC, partitionIndexes: [0] }],
    });
    return topics[0]!.partitions[0]!.activeProducers;
  }

  async deleteBefore(offset: number) {
    const { cluster } = this;
    const answer = await cluster.run(cluster.client.deleteRecords(cluster.leader(TOPIC), TOPIC, offset));
    return answer.error === 'NONE' ? answer.lowWatermark : answer.error;
  }

  async newProducer() {
    return (await this.cluster.run(this.cluster.client.newProducer(this.cluster.node(1))))!;
  }

  /** Kills the leader, and starts it again once another has taken over. */
  async failOver(): Promise<void> {
    const { cluster } = this;
    const former = cluster.leader(TOPIC);
    former.kill();
    expect((await cluster.leaderChange(TOPIC)).id).not.toBe(former.id);
    await cluster.start(former);
    await cluster.settle();
  }

  async #ask<A extends Api>(api: A, version: number, request: RequestInput<A>) {
    const { cluster } = this;
    return (await cluster.run(cluster.client.ask(cluster.leader(TOPIC), api, version, request)))!;
  }
}
