import { ErrorCode, Produce } from '@lograft/protocol';
import type { Cluster } from '../cluster/cluster.ts';
import type { Patience } from '../cluster/retries.ts';
import { Answers, byTopic, type TopicPartition } from '../cluster/topic.ts';
import type { ProducerSettings } from './producer-options.ts';

const MAX_IN_FLIGHT = 5;
/** A request is closed once its batches have passed this. */
const FULL_REQUEST_BYTES = 1024 * 1024;

export interface ProduceAnswer {
  readonly errorCode: number;
  readonly errorMessage: string | null;
  readonly baseOffset: number;
  readonly logAppendTimeMs: number;
}

const UNACKNOWLEDGED: ProduceAnswer = {
  errorCode: ErrorCode.NONE,
  errorMessage: null,
  baseOffset: -1,
  logAppendTimeMs: -1,
};

interface Entry extends TopicPartition {
  readonly batch: Buffer;
  readonly patience: Patience;
  readonly resolve: (answer: ProduceAnswer | undefined) => void;
  readonly reject: (error: unknown) => void;
}

/** Packs the batches bound for one broker, at most one of each partition, into pipelined requests. */
export class ProduceRequests {
  private waiting: Entry[] = [];
  private inFlight = 0;

  constructor(
    private readonly cluster: Cluster,
    private readonly brokerId: number,
    private readonly settings: ProducerSettings,
  ) {}

  /** One attempt. Undefined if the broker's answer leaves the partition out. */
  produce(
    { topic, partition }: TopicPartition,
    batch: Buffer,
    patience: Patience,
  ): Promise<ProduceAnswer | undefined> {
    return new Promise((resolve, reject) => {
      this.waiting.push({ topic, partition, batch, patience, resolve, reject });
      if (this.waiting.length === 1) this.cluster.host.clock.endOfTurn(() => this.sendWaiting());
    });
  }

  private sendWaiting(): void {
    // A batch that has been given up must not go out beside, or after, its successor. Nobody awaits it.
    this.waiting = this.waiting.filter(({ patience }) => !patience.isOver);
    while (this.waiting.length > 0 && this.inFlight < MAX_IN_FLIGHT) {
      let sizeBytes = 0;
      const last = this.waiting.findIndex(({ batch }) => (sizeBytes += batch.length) >= FULL_REQUEST_BYTES);
      this.send(this.waiting.splice(0, last < 0 ? Infinity : last + 1)).catch(this.cluster.host.fail);
    }
  }

  private async send(entries: readonly Entry[]): Promise<void> {
    this.inFlight += 1;
    try {
      const answers = await this.exchange(entries);
      for (const entry of entries) entry.resolve(answers === undefined ? UNACKNOWLEDGED : answers.for(entry));
    } catch (error) {
      for (const entry of entries) entry.reject(error);
    }
    this.inFlight -= 1;
    this.sendWaiting();
  }

  private async exchange(entries: readonly Entry[]): Promise<Answers<ProduceAnswer> | undefined> {
    const { acks } = this.settings;
    const broker = this.cluster.broker(this.brokerId);
    const request = {
      acks,
      // Short enough that the broker's own account of a delay arrives before we stop listening.
      timeoutMs: Math.ceil(0.8 * this.cluster.settings.requestTimeoutMs),
      topicData: byTopic(entries).map(([name, group]) => ({
        name,
        partitionData: group.map(({ partition, batch }) => ({ index: partition, records: batch })),
      })),
    };
    if (acks === 0) return broker.send(Produce, request).then(() => undefined);
    const answers = new Answers<ProduceAnswer>();
    for (const { name, partitionResponses } of (await broker.request(Produce, request)).responses) {
      for (const answer of partitionResponses) answers.add(name, answer.index, answer);
    }
    return answers;
  }
}
