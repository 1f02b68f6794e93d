// The requests of one transactional producer, each recorded in the probe's transcript.
import {
  AddOffsetsToTxn,
  AddPartitionsToTxn,
  buildBatch,
  DescribeTransactions,
  EndTxn,
  ErrorCode,
  Fetch,
  FindCoordinator,
  InitProducerId,
  Produce,
  type RequestInput,
  TxnOffsetCommit,
} from '@lograft/protocol';
import type { Probe } from './harness.ts';

class TransactionalProducer {
  producerId = -1n;
  producerEpoch = -1;

  constructor(
    private readonly probe: Probe,
    readonly transactionalId: string,
  ) {}

  get identity() {
    const { transactionalId, producerId, producerEpoch } = this;
    return { transactionalId, producerId, producerEpoch };
  }

  as(changes: Partial<TransactionalProducer['identity']>) {
    return Object.assign(new TransactionalProducer(this.probe, ''), this.identity, changes);
  }

  /** Each way of being someone else than this producer. */
  get impostors(): [about: string, TransactionalProducer][] {
    return [
      ['an old epoch', this.as({ producerEpoch: this.producerEpoch - 2 })],
      ['an epoch to come', this.as({ producerEpoch: this.producerEpoch + 1 })],
      ['another producer id', this.as({ producerId: this.producerId + 500_000n })],
      ['an unknown id', this.as({ transactionalId: this.probe.name('nobody') })],
      ['an empty id', this.as({ transactionalId: '' })],
    ];
  }

  async init(about: string, version = 4, transactionTimeoutMs = 60_000) {
    const request = { ...this.identity, transactionTimeoutMs };
    this.adopt(await this.probe.call(InitProducerId, version, request, { about }));
  }

  add(about: string, version: number, ...v3AndBelowTopics: { name: string; partitions: number[] }[]) {
    const request = {
      v3AndBelowTransactionalId: this.transactionalId,
      v3AndBelowProducerId: this.producerId,
      v3AndBelowProducerEpoch: this.producerEpoch,
      v3AndBelowTopics,
    };
    return this.probe.call(AddPartitionsToTxn, version, request, { about });
  }

  addOffsets(about: string, version: number, groupId: string) {
    return this.probe.call(AddOffsetsToTxn, version, { ...this.identity, groupId }, { about });
  }

  produce(about: string, version: number, name: string, baseSequence: number, index = 0) {
    const record = { key: null, value: Buffer.from(about), timestamp: Date.now() };
    const records = buildBatch([record], { ...this.identity, baseSequence, isTransactional: true });
    const topicData = [{ name, partitionData: [{ index, records }] }];
    return this.probe.call(
      Produce,
      version,
      { ...this.identity, acks: -1, timeoutMs: 30_000, topicData },
      { about },
    );
  }

  commitOffset(
    about: string,
    version: number,
    [groupId, name, committedOffset]: [groupId: string, topic: string, offset: number],
    changes: Partial<RequestInput<typeof TxnOffsetCommit>> = {},
  ) {
    const partitions = [
      { partitionIndex: 0, committedOffset, committedLeaderEpoch: 3, committedMetadata: about },
    ];
    const request = { ...this.identity, groupId, topics: [{ name, partitions }], ...changes };
    return this.probe.call(TxnOffsetCommit, version, request, { about });
  }

  /** Also waits until the markers are written. */
  async end(about: string, version: number, committed: boolean) {
    const reply = await this.probe.call(EndTxn, version, { ...this.identity, committed }, { about });
    if (version >= 5) this.adopt(reply);
    await this.untilState((state) => !state.startsWith('Prepare'));
  }

  describe(about: string) {
    return this.probe.call(DescribeTransactions, 0, { transactionalIds: [this.transactionalId] }, { about });
  }

  untilState(fits: (state: string) => boolean) {
    const request = { transactionalIds: [this.transactionalId] };
    return this.probe.until(DescribeTransactions, 0, request, (reply) =>
      fits(reply.transactionStates[0]!.transactionState),
    );
  }

  private adopt({
    errorCode,
    producerId,
    producerEpoch,
  }: {
    errorCode: number;
    producerId: bigint;
    producerEpoch: number;
  }) {
    if (errorCode === 0) Object.assign(this, { producerId, producerEpoch });
  }
}

/** A producer that has not called InitProducerId, once its coordinator has loaded. */
export async function unknown(probe: Probe, suffix: string | number) {
  const key = probe.name(suffix);
  await probe.until(FindCoordinator, 3, { key, keyType: 1 }, ({ errorCode }) => errorCode === 0);
  await probe.until(
    DescribeTransactions,
    0,
    { transactionalIds: [key] },
    ({ transactionStates }) => transactionStates[0]!.errorCode === ErrorCode.TRANSACTIONAL_ID_NOT_FOUND,
  );
  // Kafka gets its first block of producer ids in the background.
  const idempotent = { transactionalId: null, transactionTimeoutMs: 0 };
  await probe.until(InitProducerId, 4, idempotent, ({ errorCode }) => errorCode === 0);
  return new TransactionalProducer(probe, key);
}

export async function start(probe: Probe, suffix: string | number, timeoutMs?: number) {
  const producer = await unknown(probe, suffix);
  await producer.init('first', 4, timeoutMs);
  return producer;
}

/** Partition 0, as `read_committed` and as `read_uncommitted`. */
export async function readBothWays(probe: Probe, topic: string, about: string) {
  const topics = [{ topic, partitions: [{ partition: 0, fetchOffset: 0, partitionMaxBytes: 1e6 }] }];
  for (const isolationLevel of [1, 0])
    await probe.call(
      Fetch,
      12,
      { maxWaitMs: 0, minBytes: 0, maxBytes: 1e6, isolationLevel, topics },
      { about },
    );
}
