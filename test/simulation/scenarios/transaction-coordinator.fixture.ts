// One transactional producer's requests, with no retries, to the brokers that the newest metadata names.
import { OFFSETS_TOPIC, TRANSACTIONS_TOPIC } from '@lograft/coordinator';
import {
  AddOffsetsToTxn,
  AddPartitionsToTxn,
  type Api,
  buildBatch,
  DescribeTransactions,
  EndTxn,
  errorName,
  Fetch,
  FindCoordinator,
  InitProducerId,
  OffsetFetch,
  Produce,
  READ_COMMITTED,
  readMarker,
  type RequestInput,
  TxnOffsetCommit,
} from '@lograft/protocol';
import { expect } from 'vitest';
import type { ClusterNode } from '../cluster-node.ts';
import type { Cluster } from '../cluster.ts';
import { batchesIn, recordOf, recordsIn } from '../stored-log.ts';
import { TOPIC } from './replication.fixture.ts';

const TIMEOUT_MS = 20_000;
const transactionalId = 'biller';
const groupId = 'billing';

export class Transactor {
  identity = { transactionalId, producerId: -1n, producerEpoch: -1 };
  private readonly sequences = new Map<string, number>();

  private constructor(
    private readonly cluster: Cluster,
    private readonly protocol: 'older' | 'newer',
  ) {}

  static async start(cluster: Cluster, protocol: 'older' | 'newer') {
    const transactor = new Transactor(cluster, protocol);
    for (const keyType of [0, 1])
      await transactor.ask(cluster.node(1), FindCoordinator, 3, { key: '', keyType });
    await cluster.settle();
    await transactor.init();
    return transactor;
  }

  get coordinator() {
    return this.cluster.leader(TRANSACTIONS_TOPIC);
  }

  async init() {
    const request = { transactionalId, transactionTimeoutMs: TIMEOUT_MS };
    const reply = await this.ask(this.coordinator, InitProducerId, 4, request);
    expect(reply.errorCode).toBe(0);
    this.adopt(reply);
  }

  async add(name: string) {
    const reply = await this.ask(this.coordinator, AddPartitionsToTxn, 3, {
      v3AndBelowTransactionalId: transactionalId,
      v3AndBelowProducerId: this.identity.producerId,
      v3AndBelowProducerEpoch: this.identity.producerEpoch,
      v3AndBelowTopics: [{ name, partitions: [0] }],
    });
    return errorName(reply.resultsByTopicV3AndBelow[0]!.resultsByPartition[0]!.partitionErrorCode);
  }

  async produce(name: string, value: string) {
    const baseSequence = this.sequences.get(name) ?? 0;
    const record = { ...recordOf(value), timestamp: this.cluster.client.host.clock.wallMs() };
    const records = buildBatch([record], { ...this.identity, baseSequence, isTransactional: true });
    const request = {
      transactionalId,
      acks: -1,
      timeoutMs: 5000,
      topicData: [{ name, partitionData: [{ index: 0, records }] }],
    };
    const reply = await this.ask(
      this.cluster.leader(name),
      Produce,
      this.protocol === 'older' ? 10 : 12,
      request,
    );
    const error = errorName(reply.responses[0]!.partitionResponses[0]!.errorCode);
    if (error === 'NONE') this.sequences.set(name, baseSequence + 1);
    return error;
  }

  /** Must succeed. */
  async write(name: string, value: string) {
    if (this.protocol === 'older') expect(await this.add(name)).toBe('NONE');
    expect(await this.produce(name, value)).toBe('NONE');
  }

  /** Must succeed. Many copies make a large batch. */
  async commitOffset(committedOffset: number, copies = 1) {
    if (this.protocol === 'older')
      await this.ask(this.coordinator, AddOffsetsToTxn, 3, { ...this.identity, groupId });
    const partition = { partitionIndex: 0, committedOffset, committedMetadata: 'x'.repeat(4000) };
    const topics = [{ name: TOPIC, partitions: Array.from({ length: copies }, () => partition) }];
    const version = this.protocol === 'older' ? 3 : 5;
    const reply = await this.ask(this.cluster.leader(OFFSETS_TOPIC), TxnOffsetCommit, version, {
      ...this.identity,
      groupId,
      topics,
    });
    expect(errorName(reply.topics[0]!.partitions[0]!.errorCode)).toBe('NONE');
  }

  /** Moves no time: the request stays in flight until the caller runs it. */
  async sendEnd(committed: boolean, to = this.coordinator, timeoutMs?: number) {
    const version = this.protocol === 'older' ? 3 : 5;
    const request = { ...this.identity, committed };
    const reply = await this.cluster.client.ask(to, EndTxn, version, request, timeoutMs);
    if (reply?.errorCode === 0 && this.protocol === 'newer') this.adopt(reply);
    return reply === undefined ? 'NETWORK_EXCEPTION' : errorName(reply.errorCode);
  }

  /** Must succeed. Waits for the markers. */
  async end(committed: boolean) {
    expect(await this.cluster.run(this.sendEnd(committed))).toBe('NONE');
    await this.untilComplete();
  }

  async state() {
    const reply = await this.ask(this.coordinator, DescribeTransactions, 0, {
      transactionalIds: [transactionalId],
    });
    return reply.transactionStates[0]!.transactionState;
  }

  async untilComplete() {
    for (let waitedMs = 0; waitedMs < 2 * TIMEOUT_MS; waitedMs += 250) {
      const state = await this.state();
      if (state.startsWith('Complete')) return state;
      await this.cluster.advance(250);
    }
    throw new Error('the transaction hangs');
  }

  async stableOffset() {
    const request = { groupId, topics: [{ name: TOPIC, partitionIndexes: [0] }], requireStable: true };
    const { topics } = await this.ask(this.cluster.leader(OFFSETS_TOPIC), OffsetFetch, 7, request);
    const { errorCode, committedOffset } = topics[0]!.partitions[0]!;
    return errorCode === 0 ? committedOffset : errorName(errorCode);
  }

  /** What a `read_committed` consumer gets, and whether a transaction holds it back. */
  async read(topic: string) {
    const topics = [{ topic, partitions: [{ partition: 0, fetchOffset: 0, partitionMaxBytes: 1e7 }] }];
    const request = { maxWaitMs: 0, minBytes: 0, maxBytes: 1e7, isolationLevel: READ_COMMITTED, topics };
    const answer = (await this.ask(this.cluster.leader(topic), Fetch, 12, request)).responses[0]!
      .partitions[0]!;
    const abortedStarts = new Set(answer.abortedTransactions!.map(({ firstOffset }) => firstOffset));
    let isAborted = false;
    const kept = [...batchesIn(answer.records!)].filter(({ header, bytes }) => {
      isAborted =
        readMarker(bytes, header) === undefined && (isAborted || abortedStarts.has(header.baseOffset));
      return !header.isControl && !isAborted;
    });
    return {
      values: recordsIn(kept).map(({ value }) => value),
      isOpen: answer.lastStableOffset < answer.highWatermark,
    };
  }

  private adopt({ producerId, producerEpoch }: { producerId: bigint; producerEpoch: number }) {
    this.identity = { transactionalId, producerId, producerEpoch };
    this.sequences.clear();
  }

  private async ask<A extends Api>(to: ClusterNode, api: A, version: number, request: RequestInput<A>) {
    return (await this.cluster.run(this.cluster.client.ask(to, api, version, request, 60_000)))!;
  }
}
