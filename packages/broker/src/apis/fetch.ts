import { sleep } from '@lograft/host';
import type { TopicState } from '@lograft/metadata';
import {
  findDivergence,
  OUT_OF_RANGE,
  type Partition,
  type Read,
  type StableRead,
  type Target,
  waitForAny,
} from '@lograft/partition';
import {
  type Call,
  ErrorCode,
  Fetch,
  type LeasedChunks,
  READ_COMMITTED,
  type Refusal,
  type RequestOf,
  type ResponseInput,
  totalBytes,
} from '@lograft/protocol';
import { screenFetch } from '../access/screens/records.ts';
import type { BrokerContext } from '../context.ts';
import { limitPartitions, locate, Redirects, UNKNOWN_TOPIC, UNKNOWN_TOPIC_ID } from '../locate.ts';
import { defineHandler, type Handler } from '../server/handler.ts';

type Context = Pick<BrokerContext, 'host' | 'config' | 'cluster' | 'partitions' | 'traffic'>;
type Request = RequestOf<typeof Fetch>;
type Response = ResponseInput<typeof Fetch>;
type Wanted = Request['topics'][number]['partitions'][number];
type PartitionResponse = Response['responses'][number]['partitions'][number];

/** A partition of the request, and the list in the reply that its answer joins. */
interface Asked {
  readonly topic: TopicState | undefined;
  readonly wanted: Wanted;
  readonly answers: PartitionResponse[];
}

const FIRST_TOPIC_ID_VERSION = 13;
const MAX_READS_AT_ONCE = 16;
/** A fetch that has some bytes but wants more reads them again at most this often. */
const REREAD_DELAY_MS = 10;

/** Fetch reads committed batches, and waits for them if there are too few. Fetch sessions are declined. */
export function fetch(context: Context): Handler {
  return defineHandler(Fetch, screenFetch, async (request, call) => {
    if (request.sessionEpoch > 0) return { errorCode: ErrorCode.FETCH_SESSION_ID_NOT_FOUND, responses: [] };
    limitPartitions(
      context,
      request.topics.map(({ partitions }) => partitions),
    );
    const { clock } = context.host;
    const deadlineMs = clock.monotonicMs() + request.maxWaitMs;
    const remainingMs = (): number => deadlineMs - clock.monotonicMs();
    let mayWait = true;
    for (;;) {
      const reading = new Reading(context, request, call);
      const response = await reading.readAll();
      if (!mayWait || remainingMs() <= 0 || reading.isEnough) {
        call.afterReply(() => reading.release());
        if (reading.sizeBytes > 0) countFetched(context, response, call.version);
        return response;
      }
      reading.release();
      if (reading.sizeBytes > 0) await sleep(clock, Math.min(REREAD_DELAY_MS, remainingMs()));
      mayWait = await waitForAny(reading.targets, { clock, timeoutMs: remainingMs(), caller: call.caller });
    }
  });
}

function countFetched(
  { cluster: { image }, traffic }: Context,
  { responses }: Response,
  version: number,
): void {
  for (const { topic: name = '', topicId = '', partitions } of responses) {
    let sizeBytes = 0;
    for (const { records } of partitions) sizeBytes += totalBytes(records as Buffer[]);
    const topic = version >= FIRST_TOPIC_ID_VERSION ? image.topics.get(topicId) : image.topicNamed(name);
    if (topic !== undefined && sizeBytes > 0) traffic.countFetched(topic, sizeBytes);
  }
}

/** One pass over a request's partitions. */
class Reading {
  sizeBytes = 0;
  /** What would give a later pass more to return. */
  readonly targets: Target[] = [];
  private readonly leased: LeasedChunks[] = [];
  private readonly redirects: Redirects;
  private readonly maxBytes: number;
  private remainingBytes: number;
  /** A partition that has more than was read counts as its whole limit, which whole batches seldom reach. */
  private availableBytes = 0;
  /** The client has something to act on that waiting would only delay. */
  private isUrgent = false;

  constructor(
    private readonly context: Context,
    private readonly request: Request,
    private readonly call: Call,
  ) {
    this.redirects = new Redirects(context.cluster.image, call.caller.listenerName);
    this.remainingBytes = this.maxBytes = Math.min(request.maxBytes, context.config.fetchMaxBytes);
  }

  get isEnough(): boolean {
    return (
      this.isUrgent ||
      this.targets.length === 0 ||
      this.availableBytes >= Math.min(this.request.minBytes, this.maxBytes)
    );
  }

  private get isReadCommitted(): boolean {
    return this.request.isolationLevel === READ_COMMITTED;
  }

  async readAll(): Promise<Response> {
    const { image } = this.context.cluster;
    const isById = this.call.version >= FIRST_TOPIC_ID_VERSION;
    const asked: Asked[] = [];
    const responses = this.request.topics.map(({ topic: name, topicId, partitions }) => {
      const topic = isById ? image.topics.get(topicId) : image.topicNamed(name);
      const answers: PartitionResponse[] = [];
      for (const wanted of partitions) asked.push({ topic, wanted, answers });
      return { topic: name, topicId, partitions: answers };
    });
    for (let start = 0; start < asked.length;) {
      const group = this.independentFrom(asked, start);
      const [first] = group;
      // A poll that finds nothing takes its partitions one by one, and should not pay for lists of promises.
      if (first !== undefined && group.length === 1) first.answers.push(await this.answerTo(first));
      else {
        const answers = await Promise.all(group.map((one) => this.answerTo(one)));
        answers.forEach((answer, index) => group[index]?.answers.push(answer));
      }
      start += group.length;
    }
    return { responses, nodeEndpoints: this.redirects.nodeEndpoints };
  }

  release(): void {
    for (const batches of this.leased.splice(0)) batches.release();
  }

  /**
   * The next partitions, as far as none can change what another may return: each has room for its whole limit,
   * and the one batch that may pass the limits has been found. Read together, they share their waits for the disk.
   */
  private independentFrom(asked: readonly Asked[], start: number): Asked[] {
    let end = start;
    let roomBytes = this.sizeBytes > 0 ? this.remainingBytes : -1;
    for (; end < start + MAX_READS_AT_ONCE; end++) {
      roomBytes -= Math.max(0, asked[end]?.wanted.partitionMaxBytes ?? Infinity);
      if (roomBytes < 0) break;
    }
    return asked.slice(start, Math.max(end, start + 1));
  }

  private async answerTo({ topic, wanted }: Asked): Promise<PartitionResponse> {
    const located =
      topic === undefined && this.call.version >= FIRST_TOPIC_ID_VERSION
        ? UNKNOWN_TOPIC_ID
        : await locate(this.context, topic, wanted.partition, wanted.currentLeaderEpoch);
    const outcome = located.ok ? await this.read(located.partition, wanted) : located;
    if (!('error' in outcome)) return outcome;
    this.isUrgent = true;
    return {
      partitionIndex: wanted.partition,
      errorCode: ErrorCode[outcome.error],
      highWatermark: -1,
      currentLeader: this.redirects.leaderFor(outcome, topic, wanted.partition),
      abortedTransactions: outcome === UNKNOWN_TOPIC || outcome === UNKNOWN_TOPIC_ID ? [] : null,
      // Never null, which librdkafka cannot parse.
      records: [],
    };
  }

  private async read(partition: Partition, wanted: Wanted): Promise<PartitionResponse | Refusal> {
    const { fetchOffset: offset, lastFetchedEpoch, partitionMaxBytes } = wanted;
    const watermark = this.isReadCommitted ? partition.lastStableOffset : partition.highWatermark;
    const divergingEpoch = findDivergence(partition, offset, lastFetchedEpoch);
    if (divergingEpoch?.endOffset === -1) return OUT_OF_RANGE;
    if (divergingEpoch !== undefined) {
      this.isUrgent = true;
      return { ...this.answer(partition, wanted), divergingEpoch };
    }
    // Past the high watermark is not out of range: after a failover a consumer can be ahead of it for a while.
    if (offset < partition.startOffset || offset > partition.endOffset) return OUT_OF_RANGE;

    const committedOffset = watermark.offset;
    this.targets.push({ watermark, offset: Math.max(offset, committedOffset) + 1 });
    const maxBytes = Math.max(0, Math.min(partitionMaxBytes, this.remainingBytes));
    const range = { offset, maxBytes, atLeastOne: this.sizeBytes === 0 };
    const read = await (this.isReadCommitted ? partition.readStable(range) : partition.read(range));
    if (!read.ok) return read;
    this.leased.push(read.batches);
    const { sizeBytes, endOffset } = read.batches;
    const hasMore = Math.max(offset, endOffset) < committedOffset;
    this.sizeBytes += sizeBytes;
    // Once a batch has not fitted into the reply, looking for a smaller one would cost every other partition a read.
    const isFull = hasMore && sizeBytes === 0 && maxBytes < partitionMaxBytes;
    this.remainingBytes = isFull ? 0 : this.remainingBytes - sizeBytes;
    this.availableBytes += hasMore ? Math.max(sizeBytes, partitionMaxBytes) : sizeBytes;
    return this.answer(partition, wanted, read);
  }

  private answer(partition: Partition, wanted: Wanted, read?: Read & Partial<StableRead>): PartitionResponse {
    return {
      partitionIndex: wanted.partition,
      errorCode: ErrorCode.NONE,
      highWatermark: partition.highWatermark.offset,
      lastStableOffset: partition.lastStableOffset.offset,
      logStartOffset: partition.startOffset,
      // Some clients apply the list whatever they asked for.
      abortedTransactions: this.isReadCommitted ? (read?.aborted ?? []) : null,
      records: read?.batches.chunks ?? [],
    };
  }
}
