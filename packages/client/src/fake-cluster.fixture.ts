import { World } from '@lograft/faults';
import { type Clock, sleep, type Socket, type Timer } from '@lograft/host';
import * as kafka from '@lograft/protocol';
import { expect } from 'vitest';

const { ErrorCode } = kafka;

// oxlint-disable-next-line typescript/no-explicit-any -- one table of handlers serves every API
type Message = any;
type Handler = (request: Message, call: { brokerId: number; version: number; socket: Socket }) => unknown;
/** Stands in front of an API. It may answer by itself, or give undefined to stay silent. */
type Script = (request: Message, serve: () => Message, call: Parameters<Handler>[1]) => unknown;

class FakePartition {
  readonly batches: Buffer[] = [];
  startOffset = 0;
  endOffset = 0;
  epoch = 0;

  constructor(public leader: number) {}

  moveTo(leader: number) {
    this.leader = leader;
    this.epoch += 1;
  }

  append(batch: Buffer) {
    const copy = Buffer.from(batch);
    kafka.stampPosition(copy, this.endOffset, this.epoch);
    this.batches.push(copy);
    const { baseOffset, lastOffset } = kafka.readBatchHeader(copy);
    this.endOffset = lastOffset + 1;
    return baseOffset;
  }

  /** Kafka's rules for idempotent producers. An unknown one may start anywhere, except on an unwritten log. */
  admit(batch: Buffer) {
    const header = kafka.readBatchHeader(batch);
    if (kafka.batchCrc(batch) !== header.crc) return { errorCode: ErrorCode.CORRUPT_MESSAGE, baseOffset: -1 };
    if (header.producerId >= 0n) {
      const own = this.headers().filter(
        ({ producerId, isControl }) => producerId === header.producerId && !isControl,
      );
      const last = own.at(-1);
      if (last === undefined && this.endOffset > 0) return { errorCode: 0, baseOffset: this.append(batch) };
      if (last !== undefined && header.producerEpoch < last.producerEpoch) {
        return { errorCode: ErrorCode.INVALID_PRODUCER_EPOCH, baseOffset: -1 };
      }
      const continues = last?.producerEpoch === header.producerEpoch;
      const same = ['producerEpoch', 'baseSequence', 'recordCount'] as const;
      const first = own.slice(-5).find((stored) => same.every((field) => stored[field] === header[field]));
      if (first !== undefined) return { errorCode: 0, baseOffset: first.baseOffset };
      if (header.baseSequence !== (continues ? last.baseSequence + last.recordCount : 0)) {
        return { errorCode: ErrorCode.OUT_OF_ORDER_SEQUENCE_NUMBER, baseOffset: -1 };
      }
    }
    return { errorCode: 0, baseOffset: this.append(batch) };
  }

  headers() {
    return this.batches.map((batch) => kafka.readBatchHeader(batch));
  }

  records() {
    return this.batches.flatMap((batch) => [...kafka.readRecords(batch)]);
  }

  values() {
    return this.records().map(({ value }) => String(value));
  }
}

/** Three brokers, `b1` to `b3`, that share their logs and do as a test's scripts say. */
export class FakeCluster {
  readonly world;
  readonly host;
  readonly topics = new Map<string, FakePartition[]>();
  readonly fenced = new Set<number>();
  readonly scripts: Record<string, Script> = {};
  readonly features: Record<string, number> = {};
  readonly maxVersions: Record<string, number> = {};
  readonly seen: { api: string; version: number; brokerId: number; request: Message }[] = [];
  private readonly sockets = new Set<Socket>();
  private readonly timers = new Set<Timer>();
  private readonly clocks = new Map<number, Clock>();
  private producerIds = 0n;

  static async start(seed = 1) {
    const cluster = new FakeCluster(seed);
    for (const id of [1, 2, 3]) await cluster.world.run(cluster.startBroker(id));
    return cluster;
  }

  private constructor(seed: number) {
    this.world = new World(seed);
    this.host = this.world.machine('client').start();
    const { clock } = this.host;
    const after = clock.after.bind(clock);
    clock.after = (delayMs, fire) => {
      const timer = after(delayMs, () => (this.timers.delete(timer), fire()));
      this.timers.add(timer);
      return { cancel: () => (this.timers.delete(timer), timer.cancel()) };
    };
  }

  topic(name: string, ...leaders: number[]) {
    const partitions = leaders.map((leader) => new FakePartition(leader));
    this.topics.set(name, partitions);
    return partitions as [FakePartition, FakePartition, FakePartition];
  }

  requests(api: string) {
    return this.seen.filter((seen) => seen.api === api);
  }

  /** The script runs for the API's next request only. */
  once(api: string, script: Script) {
    this.scripts[api] = (...call) => {
      delete this.scripts[api];
      return script(...call);
    };
  }

  async expectNothingLeftOpen() {
    await this.world.advance(50);
    expect({ timers: this.timers.size, sockets: this.sockets.size }).toEqual({ timers: 0, sockets: 0 });
  }

  private startBroker(brokerId: number) {
    const host = this.world.machine(`b${brokerId}`).start();
    this.clocks.set(brokerId, host.clock);
    return host.network.listen({ host: '', port: 9092 }, (socket) => {
      let replies = Promise.resolve();
      const frames = new kafka.FrameReader(new kafka.BufferPool(0), 2 ** 27, ({ bytes }) => {
        replies = replies.then(() => this.serve(brokerId, socket, bytes)).catch(host.fail);
      });
      this.sockets.add(socket);
      socket.read({
        nextBuffer: () => undefined,
        onBytes: (bytes) => frames.onBytes(bytes),
        onClose: () => this.sockets.delete(socket),
      });
    });
  }

  private async serve(brokerId: number, socket: Socket, frame: Buffer) {
    const header = kafka.readRequestHeader(frame);
    const { version } = header;
    const api = APIS.find(({ key }) => key === header.apiKey)!;
    const request = kafka.decodeRequest(api, version, frame);
    this.seen.push({ api: api.name, version, brokerId, request });
    const call = { brokerId, version, socket };
    const serve = () => this.handlers[api.name]!(request, call);
    const script = this.scripts[api.name];
    const body: Message = await (script === undefined ? serve() : script(request, serve, call));
    if (body === undefined) return;
    const isRefusal = api === kafka.ApiVersions && body.errorCode !== 0;
    socket.write(kafka.encodeResponse(api, { ...header, version: isRefusal ? 0 : version }, body), () => {});
  }

  private led(topic: string, index: number, brokerId: number) {
    const partition = this.topics.get(topic)?.[index];
    if (partition === undefined) return { errorCode: ErrorCode.UNKNOWN_TOPIC_OR_PARTITION };
    return partition.leader === brokerId
      ? { errorCode: 0, partition }
      : { errorCode: ErrorCode.NOT_LEADER_OR_FOLLOWER };
  }

  readonly handlers: Record<string, Handler> = {
    ApiVersions: (_request, { version }) => ({
      errorCode: version > (this.maxVersions.ApiVersions ?? 4) ? ErrorCode.UNSUPPORTED_VERSION : 0,
      apiKeys: APIS.map(({ key, name, versions }) => ({
        apiKey: key,
        minVersion: versions.min,
        maxVersion: this.maxVersions[name] ?? versions.max,
      })),
      finalizedFeatures: Object.entries(this.features).map(([name, level]) => ({
        name,
        minVersionLevel: level,
        maxVersionLevel: level,
      })),
    }),
    Metadata: (request) => ({
      brokers: [1, 2, 3]
        .filter((id) => !this.fenced.has(id))
        .map((nodeId) => ({ nodeId, host: `b${nodeId}`, port: 9092 })),
      controllerId: 2,
      topics: (request.topics?.map(({ name }: Message) => name) ?? [...this.topics.keys()]).map(
        (name: string) => ({
          name,
          topicId: 'BBBBBBBBBBBBBBBBBBBBBA',
          errorCode: this.topics.has(name) ? 0 : ErrorCode.UNKNOWN_TOPIC_OR_PARTITION,
          partitions: (this.topics.get(name) ?? [])
            .map(({ leader, epoch }, partitionIndex) => ({
              errorCode: 0,
              partitionIndex,
              leaderId: leader,
              leaderEpoch: epoch,
              replicaNodes: [1, 2, 3],
              isrNodes: [1, 2, 3].filter((id) => !this.fenced.has(id)),
              offlineReplicas: [...this.fenced],
            }))
            .reverse(),
        }),
      ),
    }),
    SaslHandshake: () => ({ errorCode: ErrorCode.ILLEGAL_SASL_STATE, mechanisms: [] }),
    InitProducerId: () => ({ errorCode: 0, producerId: this.producerIds++, producerEpoch: 0 }),
    Produce: (request, { brokerId, socket }) => {
      const responses = request.topicData.map(({ name, partitionData }: Message) => ({
        name,
        partitionResponses: partitionData.map(({ index, records }: Message) => {
          const { errorCode, partition } = this.led(name, index, brokerId);
          if (partition === undefined && request.acks === 0) socket.close();
          return { index, ...(partition?.admit(records) ?? { errorCode, baseOffset: -1 }) };
        }),
      }));
      return request.acks === 0 ? undefined : { responses };
    },
    ListOffsets: (request, { brokerId }) => ({
      topics: request.topics.map(({ name, partitions }: Message) => ({
        name,
        partitions: partitions.map(({ partitionIndex, timestamp }: Message) => {
          // A replica's own log is told apart by being as far ahead as its id.
          if (request.replicaId === -2) {
            return {
              partitionIndex,
              errorCode: 0,
              offset: this.topics.get(name)![partitionIndex]!.endOffset + brokerId,
            };
          }
          const { errorCode, partition } = this.led(name, partitionIndex, brokerId);
          return {
            partitionIndex,
            errorCode,
            offset: timestamp === -2 ? partition?.startOffset : partition?.endOffset,
          };
        }),
      })),
    }),
    OffsetForLeaderEpoch: (request, { brokerId }) => ({
      topics: request.topics.map(({ topic, partitions }: Message) => ({
        topic,
        partitions: partitions.map(({ partition: index, leaderEpoch }: Message) => {
          const { errorCode, partition } = this.led(topic, index, brokerId);
          const last = partition?.headers().findLast((header) => header.leaderEpoch <= leaderEpoch);
          return {
            partition: index,
            errorCode,
            leaderEpoch: last?.leaderEpoch ?? leaderEpoch,
            endOffset: (last?.lastOffset ?? -1) + 1,
          };
        }),
      })),
    }),
    Fetch: async (request, { brokerId }) => {
      const read = (topic: string, { partition: partitionIndex, fetchOffset }: Message) => {
        const { errorCode, partition } = this.led(topic, partitionIndex, brokerId);
        const isOutside =
          partition !== undefined &&
          (fetchOffset < partition.startOffset || fetchOffset > partition.endOffset);
        const batches = isOutside ? [] : (partition?.batches ?? []);
        return {
          partitionIndex,
          errorCode: isOutside ? ErrorCode.OFFSET_OUT_OF_RANGE : errorCode,
          highWatermark: partition?.endOffset ?? -1,
          abortedTransactions: null,
          records: Buffer.concat(
            batches.filter((batch) => kafka.readBatchHeader(batch).lastOffset >= fetchOffset).slice(0, 2),
          ),
        };
      };
      const responses = request.topics.map(({ topic, partitions }: Message) => ({
        topic,
        partitions: partitions.map((wanted: Message) => read(topic, wanted)),
      }));
      const answers = responses.flatMap(({ partitions }: Message) => partitions);
      if (answers.every(({ errorCode, records }: Message) => errorCode === 0 && records.length === 0)) {
        await sleep(this.clocks.get(brokerId)!, request.maxWaitMs);
      }
      return { responses };
    },
  };
}

const APIS: kafka.Api[] = [
  kafka.FindCoordinator,
  kafka.AddPartitionsToTxn,
  kafka.AddOffsetsToTxn,
  kafka.TxnOffsetCommit,
  kafka.EndTxn,
  kafka.OffsetFetch,
  kafka.JoinGroup,
  kafka.SyncGroup,
  kafka.DescribeProducers,
  kafka.ListTransactions,
  kafka.DescribeTransactions,
  kafka.WriteTxnMarkers,
  kafka.ApiVersions,
  kafka.SaslHandshake,
  kafka.SaslAuthenticate,
  kafka.Metadata,
  kafka.InitProducerId,
  kafka.Produce,
  kafka.Fetch,
  kafka.ListOffsets,
  kafka.OffsetForLeaderEpoch,
  kafka.CreateTopics,
  kafka.DeleteTopics,
  kafka.DescribeConfigs,
  kafka.DescribeCluster,
];

export const bootstrapServers = 'b1:9092,b2:9092';

export const numbers = (count: number, from = 0) =>
  Array.from({ length: count }, (_, index) => String(from + index));
