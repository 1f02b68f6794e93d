import { ErrorCode, Produce, type ResponseOf, type VersionRange } from '@lograft/protocol';
import { ClientError, type ClientErrorCode, deniedOne, refusalIn } from '../client-error.ts';
import type { Cluster } from '../cluster/cluster.ts';
import { Answers, byTopic, type TopicPartition, transactionalIdLabel } from '../cluster/topic.ts';
import { Signal } from '../signal.ts';
import type { Batch, Stored } from './batch.ts';
import type { ProducerSettings } from './producer-options.ts';

const MAX_IN_FLIGHT = 5;
/** A request is closed once its batches have passed this. */
const FULL_REQUEST_BYTES = 1024 * 1024;

const UNREPORTED: Stored = { baseOffset: -1, logAppendTimeMs: -1 };

/** A broker says these before it appends. Any other refusal, even NOT_LEADER_OR_FOLLOWER, may come after. */
const NEVER_STORED: ReadonlySet<ClientErrorCode> = new Set([
  'CLUSTER_AUTHORIZATION_FAILED',
  'CONCURRENT_TRANSACTIONS',
  'CORRUPT_MESSAGE',
  'INVALID_PRODUCER_EPOCH',
  'INVALID_RECORD',
  'INVALID_TIMESTAMP',
  'INVALID_TOPIC_EXCEPTION',
  'MESSAGE_TOO_LARGE',
  'NOT_ENOUGH_REPLICAS',
  'OUT_OF_ORDER_SEQUENCE_NUMBER',
  'RECORD_LIST_TOO_LARGE',
  'TOPIC_AUTHORIZATION_FAILED',
  'TRANSACTIONAL_ID_AUTHORIZATION_FAILED',
  'UNKNOWN_PRODUCER_ID',
  'UNKNOWN_TOPIC_OR_PARTITION',
  'UNSUPPORTED_COMPRESSION_TYPE',
] as const);

type Answer = ResponseOf<typeof Produce>['responses'][number]['partitionResponses'][number];

export interface TransactionalWrites {
  readonly transactionalId: string;
  readonly versions: Partial<VersionRange>;
}

interface Producing {
  readonly settings: ProducerSettings;
  readonly transaction: TransactionalWrites | undefined;
}

export interface Departure extends TopicPartition {
  readonly source: BatchSource;
  readonly batch: Batch;
  readonly bytes: Buffer;
}

export interface BatchSource {
  readonly label: string;
  take(brokerId: number): Departure | undefined;
  /** Called once for each batch that was taken. */
  onOutcome(batch: Batch, outcome: Stored | ClientError): void;
}

/**
 * Packs the batches bound for one broker, at most one of each partition, into pipelined requests. It takes a
 * batch only when it can send it, so batches grow for as long as the broker is busy.
 */
export class ProduceRequests {
  /** In turn: one that has given a batch goes to the back. */
  private readonly sources = new Set<BatchSource>();
  private readonly changed = new Signal();
  private inFlightCount = 0;
  private isScheduled = false;

  constructor(
    private readonly cluster: Cluster,
    private readonly brokerId: number,
    private readonly producer: Producing,
  ) {}

  offer(source: BatchSource): void {
    this.sources.add(source);
    this.schedule();
  }

  answered(): Promise<void> {
    return this.changed.until(() => this.inFlightCount === 0);
  }

  private schedule(): void {
    if (this.isScheduled || this.sources.size === 0) return;
    this.isScheduled = true;
    this.cluster.host.clock.endOfTurn(() => {
      this.isScheduled = false;
      while (this.sources.size > 0 && this.inFlightCount < MAX_IN_FLIGHT) {
        const departures = this.collect();
        if (departures.length > 0) this.send(departures).catch(this.cluster.host.fail);
      }
    });
  }

  private collect(): Departure[] {
    const departures: Departure[] = [];
    let sizeBytes = 0;
    for (const source of this.sources) {
      this.sources.delete(source);
      const departure = source.take(this.brokerId);
      if (departure === undefined) continue;
      departures.push(departure);
      sizeBytes += departure.bytes.length;
      if (sizeBytes >= FULL_REQUEST_BYTES) break;
    }
    for (const { source } of departures) this.sources.add(source);
    return departures;
  }

  private async send(departures: readonly Departure[]): Promise<void> {
    this.inFlightCount += 1;
    const answers = await this.exchange(departures).catch((error: unknown) => {
      if (error instanceof ClientError) return error;
      throw error;
    });
    this.inFlightCount -= 1;
    for (const departure of departures) {
      const { source, batch } = departure;
      const outcome =
        answers instanceof Answers ? outcomeOf(answers.for(departure), source.label, this.producer) : answers;
      source.onOutcome(batch, outcome);
    }
    this.changed.notify();
    this.schedule();
  }

  private async exchange(departures: readonly Departure[]): Promise<Answers<Answer> | Stored> {
    const { settings, transaction } = this.producer;
    const { acks } = settings;
    const broker = this.cluster.broker(this.brokerId);
    const request = {
      transactionalId: transaction?.transactionalId ?? null,
      acks,
      // Short enough that the broker's own account of a delay arrives before we stop listening.
      timeoutMs: Math.ceil(0.8 * this.cluster.settings.requestTimeoutMs),
      topicData: byTopic(departures).map(([name, group]) => ({
        name,
        partitionData: group.map(({ partition, bytes }) => ({ index: partition, records: bytes })),
      })),
    };
    if (acks === 0) return broker.send(Produce, request).then(() => UNREPORTED);
    const answers = new Answers<Answer>();
    const { responses } = await broker.request(Produce, request, { versions: transaction?.versions });
    for (const { name, partitionResponses } of responses) {
      for (const answer of partitionResponses) answers.add(name, answer.index, answer);
    }
    return answers;
  }
}

function outcomeOf(
  answer: Answer | undefined,
  label: string,
  { transaction }: Producing,
): Stored | ClientError {
  if (answer?.errorCode === ErrorCode.DUPLICATE_SEQUENCE_NUMBER) return UNREPORTED;
  if (answer?.errorCode === ErrorCode.NONE) return answer;
  const denied =
    transaction && deniedOne(answer, { TRANSACTIONAL_ID: transactionalIdLabel(transaction.transactionalId) });
  const refusal = refusalIn(answer, denied ?? label);
  if (refusal === undefined) return answer as Answer;
  return NEVER_STORED.has(refusal.code)
    ? refusal
    : new ClientError(refusal.code, refusal.message, { isOutcomeUnknown: true });
}
