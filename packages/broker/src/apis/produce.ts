import { invariant } from '@lograft/host';
import { isReservedTopic, type TopicState } from '@lograft/metadata';
import {
  admitBatch,
  type AdmittedBatch,
  type Appended,
  type Partition,
  type Target,
  waitForAll,
} from '@lograft/partition';
import {
  BATCH_HEADER_BYTES,
  type BatchHeader,
  type Call,
  ErrorCode,
  isTransactionalBatch,
  Produce,
  ProtocolError,
  readBatchHeader,
  type Refusal,
  refusal,
  type RequestOf,
  type ResponseInput,
} from '@lograft/protocol';
import { screenProduce } from '../access/screens/records.ts';
import type { BrokerContext } from '../context.ts';
import { limitPartitions, locate, Redirects, UNKNOWN_TOPIC } from '../locate.ts';
import { defineHandler, type Handler } from '../server/handler.ts';

type Context = Pick<
  BrokerContext,
  'host' | 'config' | 'cluster' | 'partitions' | 'traffic' | 'transactionPeers'
>;
type Request = RequestOf<typeof Produce>;

const ACKS_ALL = -1;
const FIRST_ZSTD_VERSION = 7;
/** From here on, a client has a new epoch for each transaction, and leaves it to Produce to add the partitions. */
const FIRST_EPOCH_BUMP_VERSION = 12;
const NOT_ENLISTED = refusal(
  'INVALID_TXN_STATE',
  'The partition is not known to be part of the transaction.',
);
/** Kafka names the log's start with every other refusal of one whole batch. */
const ERRORS_WITHOUT_START = new Set([
  'MESSAGE_TOO_LARGE',
  'RECORD_LIST_TOO_LARGE',
  'CORRUPT_MESSAGE',
  'NOT_LEADER_OR_FOLLOWER',
  'KAFKA_STORAGE_ERROR',
  'UNSUPPORTED_COMPRESSION_TYPE',
]);

type Failure = Refusal & { readonly logStartOffset?: number };

interface Write {
  readonly index: number;
  outcome: { readonly ok: true; readonly partition: Partition; readonly appended: Appended } | Failure;
}

interface Admitted {
  readonly ok: true;
  readonly topic: TopicState;
  readonly partition: Partition;
  readonly batch: AdmittedBatch;
}

/** A transaction's first batch in a partition, which waits for its coordinator's word. */
interface Opening {
  readonly topic: string;
  readonly write: Write;
  readonly admitted: Admitted;
}

interface TopicWrites {
  readonly name: string;
  readonly topic: TopicState | undefined;
  readonly writes: Write[];
}

/** Produce appends one batch to each partition that it names, and with `acks=all` answers once they are committed. */
export function produce(context: Context): Handler {
  return defineHandler(Produce, screenProduce, async (request, call) => {
    limitPartitions(
      context,
      request.topicData.map(({ partitionData }) => partitionData),
    );
    const topics = await appendAll(context, request, call.version);
    if (request.acks === 0) return closeOnFailure(topics);
    await awaitAcks(context, topics, request, call);
    return respond(topics, new Redirects(context.cluster.image, call.caller.listenerName));
  });
}

/** The next request of the connection does not start before this ends, so a producer's batches stay in order. */
async function appendAll(context: Context, request: Request, version: number): Promise<TopicWrites[]> {
  const fault = checkRequest(request);
  const topics: TopicWrites[] = [];
  const openings: Opening[] = [];
  for (const { name, partitionData } of request.topicData) {
    const topic = context.cluster.image.topicNamed(name);
    const writes: Write[] = [];
    for (const { index, records } of partitionData) {
      const admitted = fault ?? (await admit(context, topic, index, records, version));
      if (!admitted.ok) {
        writes.push({ index, outcome: admitted });
      } else if (admitted.batch.guard?.needsCoordinator === true) {
        const write = { index, outcome: NOT_ENLISTED };
        writes.push(write);
        openings.push({ topic: name, write, admitted });
      } else {
        writes.push({ index, outcome: await append(context, admitted, request.acks) });
      }
    }
    topics.push({ name, topic, writes });
  }
  if (openings.length > 0) await appendOpenings(context, openings, request, version);
  return topics;
}

/** All are asked about in one turn, which makes one trip to the coordinator. */
async function appendOpenings(
  context: Context,
  openings: readonly Opening[],
  { transactionalId, acks }: Request,
  version: number,
): Promise<void> {
  invariant(transactionalId !== null, 'a transactional batch comes with a transactional id');
  const refusals = await Promise.all(
    openings.map(({ topic, write: { index }, admitted }) => {
      const { producerId, producerEpoch } = admitted.batch.header;
      const coordinatorEpoch = admitted.batch.guard?.coordinatorEpoch ?? -1;
      const write = { transactionalId, producerId, producerEpoch, coordinatorEpoch, topic, index };
      return context.transactionPeers.enlist(write, version);
    }),
  );
  for (const [position, { write, admitted }] of openings.entries())
    write.outcome = refusals[position] ?? (await append(context, admitted, acks));
}

/** What refuses every partition of a request. */
function checkRequest({ acks, transactionalId, topicData }: Request): Refusal | undefined {
  if (acks < ACKS_ALL || acks > 1)
    return refusal('INVALID_REQUIRED_ACKS', `acks is ${acks}, and must be 0, 1 or -1.`);
  let first: BatchHeader | undefined;
  for (const { partitionData } of topicData) {
    for (const { records } of partitionData) {
      const header = records !== null && isTransactionalBatch(records) ? readBatchHeader(records) : undefined;
      if (header === undefined) continue;
      if (transactionalId === null)
        return refusal(
          'TRANSACTIONAL_ID_AUTHORIZATION_FAILED',
          'The request has a transactional batch but no transactional id.',
        );
      first ??= header;
      if (header.producerId !== first.producerId || header.producerEpoch !== first.producerEpoch)
        return refusal(
          'INVALID_PRODUCER_ID_MAPPING',
          'The request has transactional batches of more than one producer.',
        );
    }
  }
  return undefined;
}

async function admit(
  context: Context,
  topic: TopicState | undefined,
  index: number,
  records: Buffer | null,
  version: number,
): Promise<Admitted | Failure> {
  if (topic === undefined) return UNKNOWN_TOPIC;
  if (isReservedTopic(topic.name))
    return refusal('INVALID_TOPIC_EXCEPTION', `Only brokers write to the internal topic ${topic.name}.`);
  const located = await locate(context, topic, index);
  if (!located.ok) return located;
  const { partition } = located;
  const batch = await admitBatch(context.host, records, partition.config, version >= FIRST_ZSTD_VERSION);
  if (!batch.ok) return soleHeader(records) === undefined ? batch : withStart(batch, partition);
  if (!batch.header.isTransactional) return { ok: true, topic, partition, batch };
  const guard = partition.guardWrite(batch.header, version >= FIRST_EPOCH_BUMP_VERSION);
  return guard.ok ? { ok: true, topic, partition, batch: { ...batch, guard } } : guard;
}

async function append(
  { traffic }: Context,
  { topic, partition, batch }: Admitted,
  acks: number,
): Promise<Write['outcome']> {
  const appended = await partition.append(batch, acks === ACKS_ALL);
  if (!appended.ok) return withStart(appended, partition);
  traffic.countProduced(topic, batch.header.recordCount, batch.header.sizeBytes);
  return { ok: true, partition, appended };
}

function withStart(failure: Refusal, { startOffset }: Partition): Failure {
  return ERRORS_WITHOUT_START.has(failure.error) ? failure : { ...failure, logStartOffset: startOffset };
}

/** Undefined unless the bytes seem to be one whole batch. */
function soleHeader(records: Buffer | null): BatchHeader | undefined {
  if (records === null || records.length < BATCH_HEADER_BYTES) return undefined;
  const header = readBatchHeader(records);
  return header.sizeBytes === records.length ? header : undefined;
}

/** A retried batch waits too: its first copy may not be committed yet. */
async function awaitAcks(
  { host }: Context,
  topics: TopicWrites[],
  { acks, timeoutMs }: Request,
  call: Call,
): Promise<void> {
  const targets: (Target & { write: Write })[] = [];
  for (const { writes } of topics) {
    for (const write of writes) {
      const { outcome } = write;
      if (!outcome.ok) continue;
      const watermark = acks === ACKS_ALL ? outcome.partition.highWatermark : outcome.partition.storedMark;
      targets.push({ write, watermark, offset: outcome.appended.endOffset });
    }
  }
  const waiting = waitForAll(targets, { clock: host.clock, timeoutMs, caller: call.caller });
  call.letNextStart();
  const failures = await waiting;
  for (const [position, { write }] of targets.entries()) write.outcome = failures[position] ?? write.outcome;
}

/** With `acks=0` there is no reply, so closing is the only way to make the producer look for the new leader. */
function closeOnFailure(topics: TopicWrites[]): undefined {
  for (const { writes } of topics) {
    for (const { outcome } of writes) {
      if (!outcome.ok) throw new ProtocolError(`a produce with acks=0 failed with ${outcome.error}`);
    }
  }
  return undefined;
}

function respond(topics: TopicWrites[], redirects: Redirects): ResponseInput<typeof Produce> {
  const responses = topics.map(({ name, topic, writes }) => ({
    name,
    partitionResponses: writes.map(({ index, outcome }) => {
      if (outcome.ok) {
        const { baseOffset, logAppendTimeMs } = outcome.appended;
        return {
          index,
          errorCode: ErrorCode.NONE,
          baseOffset,
          logAppendTimeMs,
          logStartOffset: outcome.partition.startOffset,
        };
      }
      const currentLeader = redirects.leaderFor(outcome, topic, index);
      return {
        index,
        errorCode: ErrorCode[outcome.error],
        errorMessage: outcome.message,
        baseOffset: -1,
        logStartOffset: outcome.logStartOffset,
        currentLeader,
      };
    }),
  }));
  return { responses, nodeEndpoints: redirects.nodeEndpoints };
}
