import { fileURLToPath } from 'node:url';
import { type Access, type Command, goProgram, Subprocess } from '../test/support/index.ts';

const SOURCE = fileURLToPath(new URL('load', import.meta.url));
/** After the program's own deadline, whose error says more. */
const ANSWER_GRACE_SECONDS = 30;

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
  /** With one, the values are JSON events in place of random bytes. */
  readonly codec?: 'lz4' | 'zstd';
  readonly configs?: Readonly<Record<string, string>>;
  /** For each partition, where `consume` begins. By default, at the first record. */
  starts?: readonly number[];
  /** For each partition, the offset after the last acknowledged record. */
  ends?: readonly number[];
}

export interface Usage {
  /** Of all the processes together, since they started. */
  readonly cpuSeconds: number;
  /** Of the largest process. */
  readonly residentBytes: number;
}

/** With one, the brokers are quiet before the clock starts, and are charged until they are quiet again. */
export interface Meter {
  readonly pids: readonly number[];
  /** How much the page cache is about to grow. So much memory is touched beforehand, at nobody's expense. */
  readonly fileBytes: number;
}

/** Of the timed part of a command. The brokers' figures are 0 without a meter. */
export interface Transfer {
  readonly records: number;
  readonly seconds: number;
  readonly ends: readonly number[];
  readonly brokerCpuSeconds: number;
  readonly clientCpuSeconds: number;
  /** Of the largest broker. */
  readonly peakResidentBytes: number;
}

/** From when each send was due until a consumer had the record. */
export interface Latencies {
  readonly p50Ms: number;
  readonly p99Ms: number;
}

export interface PestTally {
  readonly unreadFetches: number;
  readonly floodedRecords: number;
  readonly redials: number;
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

  private readonly program: Subprocess;

  private constructor(
    private readonly path: string,
    private readonly timeoutSeconds: number,
  ) {
    this.program = new Subprocess([path]);
  }

  /** The timeout is that of each command. */
  static async start(timeoutSeconds = 120): Promise<Load> {
    return new Load(await goProgram('load', SOURCE), timeoutSeconds);
  }

  /** Of a process that prints its address, and copies what `bareLoop` sends into files. */
  sinkCommand(directory: string): Command {
    return [this.path, 'sink', directory];
  }

  version(): Promise<string> {
    return this.ask('version', {});
  }

  usage(pids: readonly number[]): Promise<Usage> {
    return this.ask('usage', { pids });
  }

  /** Waits, within reason, for the work that the processes put off until after their replies. */
  quiet(pids: readonly number[]): Promise<Usage> {
    return this.ask('quiet', { pids });
  }

  /** Fails every command that is under way. */
  abandon(): Promise<void> {
    return this.ask('abandon', {});
  }

  /** Takes a partition's segments out of the page cache. */
  evict(directory: string): Promise<void> {
    return this.ask('evict', { path: directory });
  }

  /** Resolves once each partition has acknowledged a record, however early it is called. */
  async create(topic: Topic): Promise<void> {
    await this.write('create', topic, {});
  }

  /** The same for a topic that exists. */
  async probe(topic: Topic): Promise<void> {
    await this.write('probe', topic, {});
  }

  /** Fails unless every replica is in sync and, by default, every partition has its first leader. */
  check(topic: Topic, { anyLeader = false } = {}): Promise<void> {
    return this.ask('check', { topic, anyLeader });
  }

  delete(topic: Topic): Promise<void> {
    return this.ask('delete', { topic });
  }

  produce(topic: Topic, records: number, meter?: Meter): Promise<Transfer> {
    return this.write('produce', topic, { records, meter });
  }

  /** Each producer is one connection, which waits for the acknowledgement of each record. */
  produceSingly(topic: Topic, records: number, producers: number, meter?: Meter): Promise<Transfer> {
    return this.write('produce singly', topic, { records, producers, meter });
  }

  /** Reads and verifies the topic, again and again for at least `seconds`. */
  consume(topic: Topic, seconds: number, meter?: Meter): Promise<Transfer> {
    return this.ask('consume', { topic, seconds, meter });
  }

  /** Produces until each group has read it all. With no groups, one consumer reads by assignment. */
  tail(topic: Topic, records: number, groups: number, meter?: Meter): Promise<Transfer> {
    return this.write('tail', topic, { records, groups, meter });
  }

  /** Reads the topic once. The latencies are those of `beside`, which takes `rate` records a second meanwhile. */
  catchUp(topic: Topic, beside: Topic, rate: number, meter?: Meter): Promise<Transfer & Latencies> {
    return this.ask('catch up', { topic, beside, rate, meter });
  }

  latency(topic: Topic, rate: number, seconds: number, meter?: Meter): Promise<Transfer & Latencies> {
    return this.write('latency', topic, { rate, seconds, meter });
  }

  /** Kills a broker, and times until every partition has acknowledged a record that was sent afterwards. */
  failOver(topic: Topic, pid: number): Promise<Transfer> {
    return this.write('fail over', topic, { pids: [pid] });
  }

  /** Each of the sinks takes an equal share, and copies it to the others. */
  bareLoop(sinks: readonly string[], recordBytes: number, records: number, meter: Meter): Promise<Transfer> {
    return this.ask('bare loop', { topic: { brokers: sinks, recordBytes }, records, meter });
  }

  /** Leaves so many stable groups, each with one member and a committed offset for every partition. */
  formGroups(topic: Topic, groups: number): Promise<void> {
    return this.ask('form groups', { topic, groups });
  }

  /** Starts a client that fetches partition 0 and never reads, and one that writes to partition 1 without pause. */
  pester(topic: Topic): Promise<void> {
    return this.ask('pester', { topic });
  }

  stopPestering(): Promise<PestTally> {
    return this.ask('stop pestering', {});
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
    const { timeoutSeconds } = this;
    const prefix = `#${id} `;
    this.program.stdin.write(`${JSON.stringify({ id, op, timeoutSeconds, ...fields })}\n`);
    const line = await this.program.line(
      (text) => text.startsWith(prefix),
      1000 * (timeoutSeconds + ANSWER_GRACE_SECONDS),
    );
    const answer = JSON.parse(line.slice(prefix.length)) as { result: Result; error?: string };
    if (answer.error !== undefined) throw new Error(`The client's ${op} failed: ${answer.error}`);
    return answer.result;
  }
}
