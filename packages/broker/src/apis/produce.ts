import { isReservedTopic, type TopicState } from '@lograft/metadata';
import { admitBatch, type Appended, type Partition, type Target, waitForAll } from '@lograft/partition';
import {
  BATCH_HEADER_BYTES,
  type Call,
  ErrorCode,
  Produce,
  ProtocolError,
  readBatchHeader,
  type Refusal,
  refusal,
  type RequestOf,
  type ResponseInput,
} from '@lograft/protocol';
import type { BrokerContext } from '../context.ts';
import { limitPartitions, locate, Redirects } from '../locate.ts';
import { defineHandler, type Handler } from '../server/handler.ts';

type Context = Pick<BrokerContext, 'host' | 'config' | 'cluster' | 'partitions'>;
type Request = RequestOf<typeof Produce>;

const ACKS_ALL = -1;
const FIRST_ZSTD_VERSION = 7;
/** Kafka names the log's start with every other refusal of one whole batch. */
const ERRORS_WITHOUT_START = new Set([
  'MESSAGE_TOO_LARGE',
  'RECORD_LIST_TOO_LARGE',
  'CORRUPT_MESSAGE',
  'NOT_LEADER_OR_FOLLOWER',
  'KAFKA_STORAGE_ERROR',
  'UNSUPPORTED_COMPRESSION_TYPE',
]);

interface Write {
  readonly index: number;
  outcome:
    | { readonly ok: true; readonly partition: Partition; readonly appended: Appended }
    | (Refusal & { readonly logStartOffset?: number });
}

interface TopicWrites {
  readonly name: string;
  readonly topic: TopicState | undefined;
  readonly writes: Write[];
}

/** Produce appends one batch to each partition that it names, and with `acks=all` answers once they are committed. */
export function produce(context: Context): Handler {
  return defineHandler(Produce, { operation: 'Write', resource: 'Topic' }, async (request, call) => {
    limitPartitions(
      context,
      request.topicData.map(({ partitionData }) => partitionData),
    );
    const topics: TopicWrites[] = [];
    for (const { name, partitionData } of request.topicData) {
      const topic = context.cluster.image.topicNamed(name);
      const writes: Write[] = [];
      for (const data of partitionData) {
        writes.push({
          index: data.index,
          outcome: await append(context, topic, data, request.acks, call.version),
        });
      }
      topics.push({ name, topic, writes });
    }

    if (request.acks === 0) return closeOnFailure(topics);
    await awaitAcks(context, topics, request, call);
    return respond(topics, new Redirects(context.cluster.image, call.caller.listenerName));
  });
}

async function append(
  context: Context,
  topic: TopicState | undefined,
  { index, records }: Request['topicData'][number]['partitionData'][number],
  acks: number,
  version: number,
): Promise<Write['outcome']> {
  if (acks < ACKS_ALL || acks > 1)
    return refusal('INVALID_REQUIRED_ACKS', `acks is ${acks}, and must be 0, 1 or -1.`);
  if (topic !== undefined && isReservedTopic(topic.name))
    return refusal('INVALID_TOPIC_EXCEPTION', `Only brokers write to the internal topic ${topic.name}.`);
  const located = await locate(context, topic, index);
  if (!located.ok) return located;
  const { partition } = located;
  const batch = await admitBatch(context.host, records, partition.config, version >= FIRST_ZSTD_VERSION);
  const appended = batch.ok ? await partition.append(batch, acks === ACKS_ALL) : batch;
  if (appended.ok) return { ok: true, partition, appended };
  return ERRORS_WITHOUT_START.has(appended.error) || !isOneBatch(records)
    ? appended
    : { ...appended, logStartOffset: partition.startOffset };
}

function isOneBatch(records: Buffer | null): boolean {
  return (
    records !== null &&
    records.length >= BATCH_HEADER_BYTES &&
    readBatchHeader(records).sizeBytes === records.length
  );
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
