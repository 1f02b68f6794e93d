// One trial of each kind of row. Every record that a trial writes is read back and compared before it returns.
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Admin } from '@lograft/client/node';
import { activeControllerId } from '../../test/support/admin.ts';
import { Subprocess, temporaryDirectory } from '../../test/support/index.ts';
import { checkLedgerCopies, waitForEmptyBookies } from '../bookies.ts';
import { type Contender, MIB, syncDisks } from '../contender.ts';
import type { Latencies, Load, Meter, Topic, Transfer } from '../load.ts';
import type { Row } from '../rows.ts';
import type { Figures, Trial } from './results.ts';

const CONSUME_SECONDS = 1.5;
const LATENCY_SECONDS = 4;
const IDLE_BEFORE_MEMORY_MS = 1000;
/** A topic with so many partitions serves all of a row's trials, since making it takes longer than they do. */
const KEPT_PARTITIONS = 100;
/** Pushes what was written before out of three of Lograft's tail caches. */
const DISPLACING_BYTES = 150e6;
/** Written just before each kill, so that the node dies with data that it has not synced. */
const LAST_WRITE_BYTES = 10e6;
/** The most that a batch's header, and a record's, add. The load program has the same. */
const [BATCH_OVERHEAD_BYTES, RECORD_OVERHEAD_BYTES] = [65, 12];

const CONFIGS = { sync: { 'flush.messages': '1' }, ledger: { 'storage.mode': 'ledger' } };

interface TrialOptions {
  /** Shortens the phases that last a fixed time. */
  readonly scale: number;
  /** Without a meter there are no figures for the brokers, and no pauses for them to fall quiet. */
  readonly isMetered: boolean;
}

/** One row's trials on one running cluster. */
export class Trials {
  private kept: Topic | undefined;

  constructor(
    private readonly contender: Contender,
    private readonly row: Row,
    private readonly options: TrialOptions,
  ) {}

  async run(): Promise<Trial> {
    const { row, contender } = this;
    if (row.kind === 'restart') return this.restart();
    const keeps = row.kind !== 'failover' && row.partitions >= KEPT_PARTITIONS;
    const topic = keeps ? (this.kept ??= await this.create()) : await this.create();
    if (row.durability !== 'ledger') await contender.inSync(topic);
    const trial = await this.measure(topic);
    if (row.durability === 'ledger') await this.withAdmin((admin) => checkLedgerCopies(admin, topic.name));
    else await this.load.check(topic, { anyLeader: keeps || row.kind === 'failover' });
    if (keeps) {
      topic.starts = topic.ends;
      await syncDisks();
    } else await contender.discard(topic);
    if (row.durability === 'ledger') await this.withAdmin(waitForEmptyBookies);
    return trial;
  }

  async finish(): Promise<void> {
    if (this.kept === undefined) return;
    if (this.row.kind === 'restart') await this.load.consume(this.kept, 0);
    await this.contender.discard(this.kept);
  }

  private get load(): Load {
    return this.contender.load;
  }

  private async measure(topic: Topic): Promise<Trial> {
    const { row, load } = this;
    const records = recordsOf(row);
    switch (row.kind) {
      case 'produce':
      case 'produce and consume': {
        const meter = this.meter(records);
        const produce = await this.figures(
          row.batchBytes === 0
            ? load.produceSingly(topic, records, row.connections, meter)
            : load.produce(topic, records, meter),
        );
        if (row.kind === 'produce') return load.consume(topic, 0).then(() => ({ produce }));
        const seconds = CONSUME_SECONDS * this.options.scale;
        return { produce, consume: await this.figures(load.consume(topic, seconds, this.meter(0))) };
      }
      case 'tail':
        return { flow: await this.figures(load.tail(topic, records, row.groups, this.meter(records))) };
      case 'catch up':
        return this.catchUp(topic);
      case 'latency': {
        const seconds = LATENCY_SECONDS * this.options.scale;
        return {
          flow: await this.figures(load.latency(topic, this.rate, seconds, this.meter(this.rate * seconds))),
        };
      }
      case 'failover':
        return this.failOver(topic);
      default:
        throw new Error(`The row ${row.name} does not run on a standing cluster.`);
    }
  }

  private async catchUp(topic: Topic): Promise<Trial> {
    const { load, contender } = this;
    const [beside, records] = [await this.create(), recordsOf(this.row)];
    await load.produce(topic, records);
    const later = await this.create();
    await load.produce(later, Math.ceil((DISPLACING_BYTES * this.options.scale) / this.row.recordBytes));
    await contender.discard(later);
    for (const { dataDirectory } of contender.cluster.nodes) {
      for (let partition = 0; partition < topic.partitions; partition++)
        await load.evict(join(dataDirectory, `${topic.name}-${partition}`));
    }
    const flow = await this.figures(load.catchUp(topic, beside, this.rate, this.meter(records)));
    await contender.discard(beside);
    return { flow };
  }

  /** The victim leads a third of the partitions and is not the controller, which is Kafka's quicker case. */
  private async failOver(topic: Topic): Promise<Trial> {
    const { load, contender } = this;
    const { cluster } = contender;
    const victim = cluster.node(((await activeControllerId(cluster)) % cluster.nodes.length) + 1);
    await contender.quiet();
    await load.check(topic);
    const outage = await contender.kill(victim, (pid) => load.failOver(topic, pid));
    await contender.restart(topic);
    await contender.inSync(topic);
    await load.consume(topic, 0);
    return { ready: { seconds: outage?.seconds } };
  }

  private async restart(): Promise<Trial> {
    const { load, contender, row } = this;
    if (this.kept === undefined) {
      this.kept = await this.create();
      if (row.megabytes > 0) await load.produce(this.kept, recordsOf(row));
      await syncDisks();
    }
    if (row.megabytes > 0)
      await load.produce(this.kept, Math.ceil((LAST_WRITE_BYTES * this.options.scale) / row.recordBytes));
    await Promise.all(contender.cluster.nodes.map((node) => contender.kill(node)));
    return { ready: await atRest(contender, await contender.restart(this.kept)) };
  }

  private async create(): Promise<Topic> {
    const { row, contender } = this;
    const { recordBytes, codec, batchBytes, durability } = row;
    const topic = {
      ...contender.newTopic(row.partitions),
      ...(row.isTls && contender.tls?.forClients),
      recordBytes,
      codec,
      batchRecords: Math.max(
        0,
        Math.floor((batchBytes - BATCH_OVERHEAD_BYTES) / (recordBytes + RECORD_OVERHEAD_BYTES)),
      ),
      configs: durability && CONFIGS[durability],
    };
    if (row.isTls && topic.access === undefined) throw new Error('The cluster has no TLS listener.');
    await this.load.create(topic);
    return topic;
  }

  private get rate(): number {
    const rate = this.row.recordsPerSecond;
    if (typeof rate === 'string') throw new Error(`The rate of ${this.row.name} has not been measured.`);
    return rate;
  }

  private meter(records: number): Meter | undefined {
    return this.options.isMetered ? meterFor(this.row, this.contender.pids, records) : undefined;
  }

  private async figures(transfer: Promise<Transfer>): Promise<Figures> {
    return figuresOf(this.row, await transfer);
  }

  private async withAdmin(work: (admin: Admin) => Promise<void>): Promise<void> {
    const admin = new Admin({ bootstrapServers: this.contender.cluster.bootstrapServers });
    await work(admin).finally(() => admin.close());
  }
}

export async function atRest(contender: Contender, seconds: number): Promise<Figures> {
  await sleep(IDLE_BEFORE_MEMORY_MS);
  return { seconds, residentMib: (await contender.quiet()).residentBytes / MIB };
}

export async function bareTrial(load: Load, row: Row): Promise<Trial> {
  const directory = temporaryDirectory();
  const sinks = Array.from({ length: row.brokers }, () => new Subprocess(load.sinkCommand(directory)));
  try {
    const addresses = await Promise.all(sinks.map((sink) => sink.line(() => true)));
    const [pids, records] = [sinks.map(({ pid }) => pid), recordsOf(row)];
    const transfer = await load.bareLoop(addresses, row.recordBytes, records, meterFor(row, pids, records));
    return { produce: figuresOf(row, transfer) };
  } finally {
    for (const sink of sinks) sink.signal('SIGKILL');
    await Promise.all(sinks.map(({ ended }) => ended));
    await rm(directory, { recursive: true });
    await syncDisks();
  }
}

function recordsOf({ megabytes, recordBytes }: Row): number {
  return Math.ceil((megabytes * 1e6) / recordBytes);
}

function meterFor({ recordBytes, brokers }: Row, pids: readonly number[], records: number): Meter {
  return { pids, fileBytes: Math.round(records * (recordBytes + RECORD_OVERHEAD_BYTES) * brokers) };
}

function figuresOf(row: Row, transfer: Transfer & Partial<Latencies>): Figures {
  const gb = (transfer.records * row.recordBytes) / 1e9;
  return {
    mbPerSecond: (1000 * gb) / transfer.seconds,
    cpuSecondsPerGb: transfer.brokerCpuSeconds / gb,
    clientCpuSecondsPerGb: transfer.clientCpuSeconds / gb,
    residentMib: transfer.peakResidentBytes / MIB,
    p50Ms: transfer.p50Ms,
    p99Ms: transfer.p99Ms,
  };
}
