import { fileURLToPath } from 'node:url';
import { type Access, goProgram, Subprocess } from '../test/support/index.ts';

const SOURCE = fileURLToPath(new URL('load', import.meta.url));
/** Longer than the program's own deadline, whose error says more. */
const ANSWER_TIMEOUT_MS = 150_000;

export interface Topic {
  readonly brokers: readonly string[];
  /** For brokers on a secured listener. */
  readonly access?: Access;
  readonly name: string;
  readonly partitions: number;
  readonly replicas: number;
  readonly recordBytes: number;
  /** How many records fill a batch. By default, as many as fit in 1 MB. */
  readonly batchRecords?: number;
  /** For each partition, the offset after the last acknowledged record. */
  ends?: readonly number[];
}

export interface Usage {
  /** Of all the processes together, since they started. */
  readonly cpuSeconds: number;
  /** Of the largest process. */
  readonly residentBytes: number;
}

export interface Transfer {
  readonly records: number;
  readonly seconds: number;
  readonly ends: readonly number[];
}

export interface StreamPlan {
  readonly producers: number;
  /** Of each producer, which gives them to the partitions in turn. */
  readonly recordsPerSecond: number;
  /** How many read all along. */
  readonly consumers?: number;
  /** `all`, the default, is idempotent too. */
  readonly acks?: 'all' | '1';
}

export interface Tally {
  readonly sends: number;
  readonly failedSends: number;
  /** From when a send was due until its answer, through all its retries. */
  readonly slowestSendMs: number;
}

export interface Commits {
  readonly transactions: number;
  readonly seconds: number;
  readonly p99Ms: number;
  /** With those of each producer's first transaction, which is not timed. */
  readonly records: number;
}

/** The Go program in `load/`: the client of every broker, and the meter of their processes. */
export class Load {
  private lastId = 0;

  private constructor(private readonly program: Subprocess) {}

  static async start(): Promise<Load> {
    return new Load(new Subprocess([await goProgram('load', SOURCE)]));
  }

  get pid(): number {
    return this.program.pid;
  }

  version(): Promise<string> {
    return this.ask('version', {});
  }

  usage(pids: readonly number[]): Promise<Usage> {
    return this.ask('usage', { pids });
  }

  /** Resolves once each partition has acknowledged a record, however early it is called. */
  async create(topic: Topic): Promise<void> {
    await this.write('create', topic, {});
  }

  /** Fails unless every replica is in sync and every partition has its first leader. */
  check(topic: Topic): Promise<void> {
    return this.ask('check', { topic });
  }

  delete(topic: Topic): Promise<void> {
    return this.ask('delete', { topic });
  }

  produce(topic: Topic, records: number): Promise<Transfer> {
    return this.write('produce', topic, { records });
  }

  /** Reads and verifies the whole topic, again and again for at least `seconds`. */
  consume(topic: Topic, seconds: number): Promise<Transfer> {
    return this.ask('consume', { topic, seconds });
  }

  latency(topic: Topic, rate: number, seconds: number): Promise<Transfer & { p50Ms: number; p99Ms: number }> {
    return this.write('latency', topic, { rate, seconds });
  }

  /** Starts sending at a fixed rate, whatever the cluster does, until `finish`. There is one stream at a time. */
  stream(topic: Topic, stream: StreamPlan): Promise<void> {
    return this.ask('stream', { topic, stream });
  }

  /** Waits until every partition has answered sends made after this call. Counts those since the last call. */
  progress(): Promise<Tally> {
    return this.ask('progress', {});
  }

  /**
   * Ends the stream, and gives the errors that its clients reported. With a path, it first reads the whole
   * topic once more, and writes every send and read there as JSON.
   */
  finish(historyPath?: string): Promise<string[]> {
    return this.ask('finish', { path: historyPath });
  }

  /** Each producer commits one transaction of two records after another. */
  commit(topic: Topic, producers: number, seconds: number): Promise<Commits> {
    return this.ask('commit', { topic, producers, seconds });
  }

  /** Fails unless a `read_committed` consumer finds exactly so many new records. */
  async verifyCommits(topic: Topic, records: number): Promise<void> {
    await this.write('verify commits', topic, { records });
  }

  /** Starts transactions that fill the inputs, and a group that copies each of their records to an output. */
  pipeline(inputs: readonly Topic[], outputs: readonly Topic[]): Promise<void> {
    return this.ask('pipeline', { pipeline: { inputs, outputs } });
  }

  /** Waits until each of the pipeline's writers has committed a new transaction. */
  pipelineProgress(): Promise<void> {
    return this.ask('pipeline progress', {});
  }

  /** Lets the copying finish, reads every topic once more, and writes the history as JSON. */
  finishPipeline(historyPath: string): Promise<{ errors: string[]; hanging: string[] }> {
    return this.ask('finish pipeline', { path: historyPath });
  }

  async stop(): Promise<void> {
    this.program.stdin.end();
    await this.program.end();
  }

  private async write<Result extends Transfer>(op: string, topic: Topic, fields: object): Promise<Result> {
    const result = await this.ask<Result>(op, { topic, ...fields });
    topic.ends = result.ends;
    return result;
  }

  private async ask<Result>(op: string, fields: object): Promise<Result> {
    const id = ++this.lastId;
    const prefix = `#${id} `;
    this.program.stdin.write(`${JSON.stringify({ id, op, ...fields })}\n`);
    const line = await this.program.line((text) => text.startsWith(prefix), ANSWER_TIMEOUT_MS);
    const answer = JSON.parse(line.slice(prefix.length)) as { result: Result; error?: string };
    if (answer.error !== undefined) throw new Error(`The client's ${op} failed: ${answer.error}`);
    return answer.result;
  }
}
