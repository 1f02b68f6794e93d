// The workloads of the comparison with Apache Kafka. Each row changes one thing in the row that it names.
// They were fixed before any tuning: a change here makes old and new figures incomparable.

export type Kind =
  /** Writes at full speed, then reads all of it back. Each of the two is a workload. */
  | 'produce and consume'
  /** The same, for a change that means nothing to a consumer: the reading only verifies. */
  | 'produce'
  /** Writes at full speed while consumers follow, until the last has every record. */
  | 'tail'
  /** One consumer reads from files that are not in the page cache, while a producer and a consumer go on. */
  | 'catch up'
  | 'latency'
  | 'start'
  | 'restart'
  | 'failover'
  /** No broker: each copy goes from a socket to a file, with no protocol and no checks. */
  | 'bare loop';

interface Workload {
  readonly kind: Kind;
  /** Each holds a copy. With three, `min.insync.replicas` is 2. Producers are idempotent, with `acks=all`. */
  readonly brokers: number;
  readonly partitions: number;
  readonly recordBytes: number;
  /** Before compression. With 0, each connection sends one record and waits for its acknowledgement. */
  readonly batchBytes: number;
  /** Of those that send single records. */
  readonly connections: number;
  /** Of record values, in each trial. */
  readonly megabytes: number;
  /** With one, the values are JSON events in place of random bytes. */
  readonly codec?: 'lz4' | 'zstd';
  /** Between clients and brokers. */
  readonly isTls?: boolean;
  readonly durability?: 'sync' | 'ledger';
  /** With 0, one consumer that is in no group. */
  readonly groups: number;
  /** Of a producer that is not at full speed. Kafka's top rate is that of the row `tail` in the same run. */
  readonly recordsPerSecond: number | "half of Kafka's top rate";
}

export interface Row extends Workload {
  readonly name: string;
  readonly title: string;
  /** What the row may take for both products together, with its warm-up. */
  readonly limitSeconds: number;
}

const BASELINE: Workload = {
  kind: 'produce and consume',
  brokers: 3,
  partitions: 10,
  recordBytes: 1024,
  batchBytes: 1_000_000,
  connections: 10,
  megabytes: 600,
  groups: 0,
  recordsPerSecond: 10_000,
};
const ONE_BROKER: Workload = { ...BASELINE, brokers: 1, megabytes: 1200 };
/** The Java producer's default size, and nearer to what many partitions leave of a batch. */
const SMALL_BATCHES: Workload = { ...BASELINE, batchBytes: 16_384, megabytes: 160 };
const UNBATCHED: Workload = { ...BASELINE, batchBytes: 0, megabytes: 8 };
const LATENCY: Workload = { ...BASELINE, kind: 'latency' };

function row(
  name: string,
  title: string,
  limitSeconds: number,
  base: Workload,
  change: Partial<Workload> = {},
): Row {
  return { ...base, ...change, name, title, limitSeconds };
}

/** In the order of running. What may leave a cluster cold or broken comes last among its rows. */
// prettier-ignore
export const ROWS: readonly Row[] = [
  row('baseline',         'Baseline',                             420, BASELINE),
  row('100b',             '100 B records',                        110, BASELINE,      { recordBytes: 100, megabytes: 200 }),
  row('100kib',           '100 KiB records',                      110, BASELINE,      { recordBytes: 102_400 }),
  row('small-batches',    '16 KiB batches',                       140, SMALL_BATCHES),
  row('unbatched',        'One record a request, 10 connections', 140, UNBATCHED),
  row('lz4',              'lz4',                                  120, BASELINE,      { codec: 'lz4', megabytes: 300 }),
  row('zstd',             'zstd',                                 120, BASELINE,      { codec: 'zstd', megabytes: 200 }),
  row('sync',             'A sync for each write',                110, BASELINE,      { kind: 'produce', durability: 'sync', megabytes: 300 }),
  row('tail',             'A consumer at the tail',               100, BASELINE,      { kind: 'tail' }),
  row('groups',           'Four groups at the tail',              120, BASELINE,      { kind: 'tail', groups: 4, megabytes: 300 }),
  row('cold',             'Catching up from cold disk',           130, BASELINE,      { kind: 'catch up' }),
  row('latency-1000',     '1,000 records a second',               100, LATENCY,       { recordsPerSecond: 1000 }),
  row('latency-10000',    '10,000 records a second',              100, LATENCY),
  row('latency-half',     "Half of Kafka's top rate",             120, LATENCY,       { recordsPerSecond: "half of Kafka's top rate" }),
  row('tls',              'TLS',                                  160, BASELINE,      { isTls: true, megabytes: 400 }),
  row('connections',      'One record a request, 5,000 connections', 130, UNBATCHED,  { kind: 'produce', connections: 5000, megabytes: 20 }),
  row('partitions-1000',  '16 KiB batches, 1,000 partitions',     130, SMALL_BATCHES, { partitions: 1000 }),
  row('partitions-10000', '16 KiB batches, 10,000 partitions',    360, SMALL_BATCHES, { partitions: 10_000 }),
  row('failover',         'Failover with 1,000 partitions',       200, BASELINE,      { kind: 'failover', partitions: 1000 }),
  row('ledger',           'Ledger topics, 3/3/2',                  50, BASELINE,      { kind: 'produce', durability: 'ledger', megabytes: 300 }),
  row('bare',             'Bare socket-to-file loop',              20, BASELINE,      { kind: 'bare loop' }),
  row('one-broker',       'One broker',                           230, ONE_BROKER),
  row('restart-1gb',      'Restart after `kill -9`, 1 GB stored',  70, ONE_BROKER,    { kind: 'restart', megabytes: 1000 }),
  row('restart-10gb',     'Restart after `kill -9`, 10 GB stored', 230, ONE_BROKER,   { kind: 'restart', megabytes: 10_000 }),
  row('start',            'Start',                                 60, ONE_BROKER,    { kind: 'start' }),
];

/** The same in miniature, to try the benchmark itself. */
export function scaled(original: Row, scale: number): Row {
  const count = (full: number): number => Math.max(Math.min(full, 10), Math.round(full * scale));
  return {
    ...original,
    partitions: count(original.partitions),
    connections: count(original.connections),
    megabytes: original.megabytes * scale,
    limitSeconds: original.limitSeconds * scale,
  };
}

export function rowNamed(name: string): Row {
  const found = ROWS.find((candidate) => candidate.name === name);
  if (found !== undefined) return found;
  throw new Error(
    `There is no row ${JSON.stringify(name)}. The rows are ${ROWS.map((each) => each.name).join(', ')}.`,
  );
}
