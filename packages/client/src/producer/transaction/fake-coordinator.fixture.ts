import { buildMarker, ErrorCode, readBatchHeader } from '@lograft/protocol';
import { bootstrapServers, FakeCluster } from '../../fake-cluster.fixture.ts';
import { Producer, type ProducerOptions } from '../../index.ts';

export const PROTOCOLS = ['newer', 'older'] as const;

const PRODUCER_ID = 7n;
const refusal = (errorCode: number) => ({ errorCode, producerEpoch: -1 });

/** Kafka's rules for one transactional id and one group, in both protocols, with markers that take no time. */
class FakeCoordinator {
  epoch = -1;
  state: 'empty' | 'ongoing' | 'committed' | 'aborted' = 'empty';
  /** The group's, for its one partition. */
  offset = -1;
  private lastEpoch = -1;
  private pendingOffset: number | undefined;
  private readonly partitions = new Set<ReturnType<FakeCluster['topic']>[0]>();

  constructor(
    cluster: FakeCluster,
    private readonly isNewer: boolean,
  ) {
    cluster.features['transaction.version'] = isNewer ? 2 : 1;
    const store = cluster.handlers.Produce!;
    Object.assign(cluster.handlers, {
      FindCoordinator: () => ({ errorCode: 0, nodeId: 3, host: 'b3', port: 9092 }),
      InitProducerId: ({ producerEpoch }) => this.init(producerEpoch),
      AddPartitionsToTxn: ({ v3AndBelowProducerEpoch: epoch, v3AndBelowTopics: topics }) => ({
        resultsByTopicV3AndBelow: topics.map(({ name, partitions }) => ({
          name,
          resultsByPartition: partitions.map((partitionIndex) => ({
            partitionIndex,
            partitionErrorCode: this.add(epoch, cluster.topics.get(name)![partitionIndex]),
          })),
        })),
      }),
      AddOffsetsToTxn: ({ producerEpoch }) => ({ errorCode: this.add(producerEpoch) }),
      TxnOffsetCommit: ({ producerEpoch, topics }) => {
        const errorCode = this.check(producerEpoch);
        if (errorCode === 0) this.pendingOffset = topics[0].partitions[0].committedOffset;
        return offsetAnswer(errorCode);
      },
      OffsetFetch: () => ({
        topics: [
          {
            name: 'in',
            partitions: [
              {
                partitionIndex: 0,
                committedOffset: this.offset,
                metadata: '',
                errorCode: this.pendingOffset === undefined ? 0 : ErrorCode.UNSTABLE_OFFSET_COMMIT,
              },
            ],
          },
        ],
      }),
      Produce: (request, call) => {
        for (const { name, partitionData } of request.topicData) {
          for (const { index, records } of partitionData) {
            const errorCode = this.check(
              readBatchHeader(records).producerEpoch,
              cluster.topics.get(name)![index],
            );
            if (errorCode !== 0) return produceAnswer(errorCode);
          }
        }
        return store(request, call);
      },
      EndTxn: ({ producerEpoch, committed }) => this.end(producerEpoch, committed),
    });
  }

  /** As for a transaction that has timed out. */
  expire() {
    this.lastEpoch = -1;
    this.epoch += 1;
    this.finish(false);
  }

  /** As for a new producer. */
  takeOver() {
    this.init(-1);
  }

  private init(epoch: number) {
    if (this.state === 'ongoing') this.expire();
    const isRetry = epoch >= 0 && epoch === this.lastEpoch;
    if (epoch >= 0 && epoch !== this.epoch && !isRetry) return refusal(ErrorCode.PRODUCER_FENCED);
    if (!isRetry) [this.lastEpoch, this.epoch] = [epoch, this.epoch + 1];
    this.state = 'empty';
    return { errorCode: 0, producerId: PRODUCER_ID, producerEpoch: this.epoch };
  }

  private add(epoch: number, partition?) {
    if (epoch !== this.epoch) return ErrorCode.PRODUCER_FENCED;
    this.state = 'ongoing';
    if (partition !== undefined) this.partitions.add(partition);
    return 0;
  }

  private check(epoch: number, partition?) {
    if (epoch !== this.epoch) return ErrorCode.INVALID_PRODUCER_EPOCH;
    if (this.isNewer) return this.add(epoch, partition);
    const isAdded = this.state === 'ongoing' && (partition === undefined || this.partitions.has(partition));
    return isAdded ? 0 : ErrorCode.INVALID_TXN_STATE;
  }

  private end(epoch: number, isCommit: boolean) {
    const isOver = this.state === 'committed' || this.state === 'aborted';
    const isRetry = isOver && epoch === this.epoch - Number(this.isNewer);
    if (epoch !== this.epoch && !isRetry) return refusal(ErrorCode.PRODUCER_FENCED);
    const mayEnd = this.state === 'ongoing' || (this.isNewer && !isCommit);
    if (isRetry ? isCommit !== (this.state === 'committed') : !mayEnd)
      return refusal(ErrorCode.INVALID_TXN_STATE);
    if (!isRetry) {
      this.epoch += Number(this.isNewer);
      this.finish(isCommit);
    }
    return { errorCode: 0, producerId: PRODUCER_ID, producerEpoch: this.epoch };
  }

  private finish(isCommit: boolean) {
    const marker = { producerId: PRODUCER_ID, producerEpoch: this.epoch, coordinatorEpoch: 0, isCommit };
    for (const partition of this.partitions) partition.append(buildMarker(marker, 0));
    if (isCommit) this.offset = this.pendingOffset ?? this.offset;
    this.state = isCommit ? 'committed' : 'aborted';
    this.partitions.clear();
    this.pendingOffset = undefined;
  }
}

export const produceAnswer = (errorCode: number) => ({
  responses: [
    { name: 't', partitionResponses: [0, 1].map((index) => ({ index, errorCode, baseOffset: -1 })) },
  ],
});

export const offsetAnswer = (errorCode: number) => ({
  topics: [{ name: 'in', partitions: [{ partitionIndex: 0, errorCode }] }],
});

export async function setUp(
  protocol: (typeof PROTOCOLS)[number],
  options: Partial<ProducerOptions> = {},
  seed = 1,
) {
  const cluster = await FakeCluster.start(seed);
  const logs = cluster.topic('t', 1, 2);
  const coordinator = new FakeCoordinator(cluster, protocol === 'newer');
  const producer = new Producer(cluster.host, { bootstrapServers, transactionalId: 'id', ...options });
  const record = (value: string, partition = 0) => ({ topic: 't', partition, value });
  const { world } = cluster;
  return {
    cluster,
    world,
    coordinator,
    producer,
    record,
    commit: (value: string) => world.run(producer.transaction((tx) => tx.send(record(value)))),
    /** As `a b COMMIT c ABORT`. */
    log: (partition = 0) =>
      logs[partition]!.records()
        .map(({ key, value }) => (key === null ? String(value) : key[3] === 1 ? 'COMMIT' : 'ABORT'))
        .join(' '),
  };
}
