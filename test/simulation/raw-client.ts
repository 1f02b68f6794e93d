// Single requests about one partition, to a broker of the caller's choice, with no retries.
import type { Endpoint, Host } from '@lograft/host';
import type { BookieState } from '@lograft/metadata';
import {
  AlterPartitionReassignments,
  type Api,
  buildBatch,
  ConfigOperation,
  ConfigResourceType,
  Connection,
  createLogIn,
  CreatePartitions,
  DeleteRecords,
  type ErrorName,
  errorName,
  Fetch,
  IncrementalAlterConfigs,
  InitProducerId,
  isConnectionError,
  ListOffsets,
  type LogIn,
  OffsetQuery,
  Produce,
  READ_COMMITTED,
  type RequestInput,
  type ResponseOf,
  type SaslCredentials,
} from '@lograft/protocol';
import type { AddEntries, ReadEntries } from '../../packages/ledger/src/internals.fixture.ts';
import type { ClusterNode } from './cluster-node.ts';
import { batchesIn, recordOf, recordsIn, visibleAmong } from './stored-log.ts';

export const CLIENT_PORT = 9092;
/** How much longer than the broker the client waits. */
const GRACE_MS = 1000;

export interface ProduceOptions extends NonNullable<Parameters<typeof buildBatch>[1]> {
  readonly partition?: number;
  readonly acks?: 'all' | 1;
  readonly transactionalId?: string;
  readonly version?: number;
  readonly timeoutMs?: number;
}

export interface FetchOptions {
  readonly partition?: number;
  readonly offset?: number;
  readonly maxBytes?: number;
  readonly maxWaitMs?: number;
  readonly currentLeaderEpoch?: number;
  readonly isolationLevel?: 'read_uncommitted' | 'read_committed';
}

/** A lost connection, or silence, is NETWORK_EXCEPTION. */
export function errorIn(answer: { errorCode: number } | undefined): ErrorName {
  return answer === undefined ? 'NETWORK_EXCEPTION' : errorName(answer.errorCode);
}

/** Keeps one connection to each broker, so requests made together are pipelined in order. */
export class RawClient {
  private readonly connections = new Map<ClusterNode, Promise<Connection>>();
  private readonly logIn: LogIn | undefined;

  constructor(
    readonly host: Host,
    sasl?: SaslCredentials,
  ) {
    this.logIn = sasl && createLogIn(host, sasl);
  }

  /** Undefined if no answer came. */
  async ask<A extends Api>(
    broker: ClusterNode,
    api: A,
    version: number,
    request: RequestInput<A>,
    timeoutMs = 5000,
  ): Promise<ResponseOf<A> | undefined> {
    const opening = this.connections.get(broker) ?? this.connect(broker);
    try {
      return await (await opening).request(api, version, request, timeoutMs);
    } catch (error) {
      if (!isConnectionError(error)) throw error;
      return undefined;
    }
  }

  /** Sends the values as one batch. */
  async produce(broker: ClusterNode, name: string, values: readonly string[], options: ProduceOptions = {}) {
    const {
      partition: index = 0,
      acks = 'all',
      timeoutMs = 5000,
      transactionalId = null,
      version = 11,
    } = options;
    const timestamp = this.host.clock.wallMs();
    const records = buildBatch(
      values.map((value) => ({ ...recordOf(value), timestamp })),
      options,
    );
    const topicData = [{ name, partitionData: [{ index, records }] }];
    const request = { transactionalId, acks: acks === 'all' ? -1 : acks, timeoutMs, topicData };
    const response = await this.ask(broker, Produce, version, request, timeoutMs + GRACE_MS);
    const answer = response?.responses[0]?.partitionResponses[0];
    return { error: errorIn(answer), offset: answer?.baseOffset ?? -1 };
  }

  async fetch(broker: ClusterNode, topic: string, options: FetchOptions = {}) {
    const { partition = 0, offset = 0, maxBytes = 1e7, maxWaitMs = 0, currentLeaderEpoch = -1 } = options;
    const partitions = [{ partition, fetchOffset: offset, partitionMaxBytes: maxBytes, currentLeaderEpoch }];
    const isolationLevel = options.isolationLevel === 'read_committed' ? READ_COMMITTED : 0;
    const request = { maxWaitMs, minBytes: 1, maxBytes, isolationLevel, topics: [{ topic, partitions }] };
    const response = await this.ask(broker, Fetch, 12, request, maxWaitMs + GRACE_MS);
    const answer = response?.responses[0]?.partitions[0];
    const batches = [...batchesIn(answer?.records ?? Buffer.of())];
    const visible = visibleAmong(batches, answer?.abortedTransactions ?? []);
    const records = recordsIn(visible).filter((record) => record.offset >= offset);
    const values = records.map(({ value }) => value);
    const nextOffset = (batches.at(-1)?.header.lastOffset ?? offset - 1) + 1;
    return {
      error: errorIn(answer),
      highWatermark: answer?.highWatermark ?? -1,
      lastStableOffset: answer?.lastStableOffset ?? -1,
      records,
      values,
      nextOffset,
    };
  }

  async latestOffset(broker: ClusterNode, name: string, { partition = 0, currentLeaderEpoch = -1 } = {}) {
    const partitions = [{ partitionIndex: partition, timestamp: OffsetQuery.LATEST, currentLeaderEpoch }];
    const request = { replicaId: -1, topics: [{ name, partitions }] };
    const answer = (await this.ask(broker, ListOffsets, 7, request, GRACE_MS))?.topics[0]?.partitions[0];
    return { error: errorIn(answer), offset: answer?.offset ?? -1 };
  }

  async deleteRecords(
    broker: ClusterNode,
    name: string,
    offset: number,
    { partition = 0, timeoutMs = 5000 } = {},
  ) {
    const request = { topics: [{ name, partitions: [{ partitionIndex: partition, offset }] }], timeoutMs };
    const answer = (await this.ask(broker, DeleteRecords, 2, request, timeoutMs + GRACE_MS))?.topics[0]
      ?.partitions[0];
    return { error: errorIn(answer), lowWatermark: answer?.lowWatermark ?? -1 };
  }

  async alterTopic(
    broker: ClusterNode,
    resourceName: string,
    settings: Record<string, string | number | boolean>,
  ) {
    const configs = Object.entries(settings).map(([name, value]) => ({
      name,
      configOperation: ConfigOperation.SET,
      value: String(value),
    }));
    const resources = [{ resourceType: ConfigResourceType.TOPIC, resourceName, configs }];
    return errorIn((await this.ask(broker, IncrementalAlterConfigs, 1, { resources }))?.responses[0]);
  }

  async addPartitions(broker: ClusterNode, name: string, count: number) {
    const request = { topics: [{ name, count, assignments: null }], timeoutMs: 3000 };
    return errorIn((await this.ask(broker, CreatePartitions, 3, request))?.results[0]);
  }

  /** Null cancels. */
  async reassign(
    broker: ClusterNode,
    name: string,
    replicas: readonly number[] | null,
    { partition = 0, timeoutMs = 5000 } = {},
  ) {
    const request = { topics: [{ name, partitions: [{ partitionIndex: partition, replicas }] }], timeoutMs };
    const response = await this.ask(broker, AlterPartitionReassignments, 1, request, timeoutMs + GRACE_MS);
    return errorIn(response?.responses[0]?.partitions[0]);
  }

  /** Undefined if the broker could not give one. */
  async newProducer(broker: ClusterNode) {
    const request = { transactionalId: null, transactionTimeoutMs: 60_000 };
    const answer = await this.ask(broker, InitProducerId, 4, request);
    if (answer === undefined || errorIn(answer) !== 'NONE') return undefined;
    return { producerId: answer.producerId, producerEpoch: answer.producerEpoch };
  }

  /** Asks the very store that is given. Undefined if no answer came. */
  async askBookie<A extends typeof AddEntries | typeof ReadEntries>(
    { endpoint, storeId }: BookieState,
    api: A,
    request: Omit<RequestInput<A>, 'storeId'>,
  ): Promise<ResponseOf<A> | undefined> {
    try {
      const connection = await this.open(endpoint);
      const body = { ...request, storeId } as RequestInput<A>;
      return await connection.request(api, 0, body, 5000).finally(() => connection.close());
    } catch (error) {
      if (!isConnectionError(error)) throw error;
      return undefined;
    }
  }

  open(endpoint: Endpoint): Promise<Connection> {
    const { logIn } = this;
    const opening = Connection.open(this.host, endpoint, { clientId: 'raw', connectTimeoutMs: GRACE_MS });
    return logIn ? opening.then((connection) => logIn(connection, 5000).then(() => connection)) : opening;
  }

  private connect(broker: ClusterNode): Promise<Connection> {
    const endpoint = { host: broker.machine.name, port: CLIENT_PORT };
    const opening = this.open(endpoint);
    const forget = () => this.connections.delete(broker);
    opening.then(({ closed }) => closed).then(forget, forget);
    this.connections.set(broker, opening);
    return opening;
  }
}
