import { World } from '@lograft/faults';
import type { Host } from '@lograft/host';
import {
  BufferPool,
  buildBatch,
  crc32c,
  Lease,
  readBatchHeader,
  readRecords,
  stampPosition,
} from '@lograft/protocol';
import type { BatchHeader } from '@lograft/protocol';
import { LeaderEpochs } from './leader-epochs.ts';
import type { LogStoreOptions } from './log-store.ts';
import { LogStore } from './log-store.ts';
import type { Log } from './log.ts';
import type { DerivedState, LogConfig, LogId, ReadRange } from './types.ts';

export const NEVER = Number.MAX_SAFE_INTEGER;
export const ORDERS: LogId = { topic: 'orders', topicId: 'A'.repeat(22), partition: 0 };
export const DIRECTORY = '/data/orders-0';

export const pathOf = (offset: number, suffix: string) =>
  `${DIRECTORY}/${String(offset).padStart(20, '0')}${suffix}`;

export interface Batch {
  readonly bytes: Buffer;
  readonly header: BatchHeader;
}

/** With the defaults, one record in 100 bytes. A key is a letter, with `-` after it for a tombstone. */
export function batchAt(
  offset: number,
  { timestamps = [1000], epoch = 0, valueBytes = 32, fill = 'x', keys = [] as readonly string[] } = {},
): Batch {
  const value = Buffer.alloc(valueBytes, fill);
  const bytes = buildBatch(
    timestamps.map((timestamp, index) => {
      const key = keys[index];
      return {
        key: key ? Buffer.from(key.charAt(0)) : null,
        value: key?.endsWith('-') ? null : value,
        timestamp,
      };
    }),
  );
  stampPosition(bytes, offset, epoch);
  return { bytes, header: readBatchHeader(bytes) };
}

export const batchesFrom = (offset: number, count: number) =>
  Array.from({ length: count }, (_, index) =>
    batchAt(offset + index, { timestamps: [1000 + offset + index] }),
  );

export const bytesOf = (batches: readonly Batch[]) => Buffer.concat(batches.map(({ bytes }) => bytes));

/** Differs if any batch is missed, repeated or out of order. */
export class Digest implements DerivedState {
  applied = 0;
  entries: [lastOffset: number, crc: number][] = [];

  get value() {
    return crc32c(JSON.stringify(this.entries));
  }

  static of(batches: readonly Batch[]) {
    const digest = new Digest();
    for (const { header } of batches) digest.apply(header);
    return digest.value;
  }

  apply({ lastOffset, crc }: BatchHeader) {
    this.entries.push([lastOffset, crc]);
    this.applied += 1;
  }

  snapshot(endOffset: number) {
    return Buffer.from(JSON.stringify(this.entries.filter(([lastOffset]) => lastOffset < endOffset)));
  }

  restore(snapshot?: Buffer) {
    this.entries = JSON.parse(snapshot?.toString() ?? '[]') as Digest['entries'];
  }
}

/** What a log that had held these batches would remember of them. */
export function historyOf(batches: readonly Batch[]) {
  const [digest, epochs] = [new Digest(), new LeaderEpochs([])];
  for (const { header } of batches) {
    digest.apply(header);
    epochs.add(header);
  }
  return { epochs: epochs.snapshot(NEVER).slice(-1), snapshot: digest.snapshot(NEVER) };
}

/** Counts what is on loan, and spoils what comes back so that a late use shows. */
class CountingPool extends BufferPool {
  leasedBytes = 0;

  override lease(sizeBytes: number) {
    const bytes = Buffer.alloc(sizeBytes, 0xaa);
    this.leasedBytes += sizeBytes;
    return new Lease(bytes, () => {
      bytes.fill(0xdd);
      this.leasedBytes -= sizeBytes;
    });
  }
}

async function allowGaps(log: Log, batches: readonly Batch[]) {
  const lastAfterGap = batches.findLast(
    ({ header }, index) =>
      header.baseOffset > (batches[index - 1]?.header.lastOffset ?? log.endOffset - 1) + 1,
  );
  if (lastAfterGap !== undefined) await log.allowGapsBelow(lastAfterGap.header.baseOffset);
}

export async function append(log: Log, batches: readonly Batch[], cacheTail = false) {
  await allowGaps(log, batches);
  for (const { bytes, header } of batches) {
    for (let wait = log.whenWritable(header); wait !== undefined; wait = log.whenWritable(header)) await wait;
    const lent = Buffer.from(bytes);
    log.append(lent, header, cacheTail);
    lent.fill(0xee);
  }
}

/** Gives the length of each run. */
export async function appendRuns(log: Log, batches: readonly Batch[]) {
  await allowGaps(log, batches);
  const counts = [];
  for (let rest = batches; rest.length > 0;) {
    const headers = rest.map(({ header }) => header);
    const wait = log.whenWritable(headers[0]!);
    if (wait !== undefined) {
      await wait;
      continue;
    }
    counts.push(log.appendRun(bytesOf(rest), headers));
    rest = rest.slice(counts.at(-1));
  }
  return counts;
}

export async function read(log: Log, offset: number, range: Partial<ReadRange> = {}) {
  const leased = await log.read({ offset, limitOffset: NEVER, maxBytes: NEVER, atLeastOne: true, ...range });
  const bytes = Buffer.concat(leased.chunks, leased.sizeBytes);
  leased.release();
  return bytes;
}

export async function readAll(log: Log, maxBytes = NEVER) {
  const parts = [];
  for (let offset = log.startOffset; offset < log.endOffset;) {
    const bytes = await read(log, offset, { maxBytes });
    if (bytes.length === 0) throw new Error(`nothing was read at offset ${offset}`);
    for (let at = 0; at < bytes.length; at += readBatchHeader(bytes, at).sizeBytes) {
      offset = readBatchHeader(bytes, at).lastOffset + 1;
    }
    parts.push(bytes);
  }
  return Buffer.concat(parts);
}

export function findInBatch(batch: Buffer, timestamp: number, fromOffset: number) {
  const records = [...readRecords(batch)];
  return Promise.resolve(
    records.find((record) => record.timestamp >= timestamp && record.offset >= fromOffset),
  );
}

export function scanForTimestamp(
  batches: readonly Batch[],
  timestamp: number,
  limitOffset = NEVER,
  fromOffset = 0,
) {
  for (const { bytes, header } of batches) {
    for (const record of readRecords(bytes)) {
      if (record.timestamp < timestamp || record.offset >= limitOffset || record.offset < fromOffset)
        continue;
      return { offset: record.offset, timestamp: record.timestamp, leaderEpoch: header.leaderEpoch };
    }
  }
  return undefined;
}

type Settings = Partial<LogConfig & Omit<LogStoreOptions, 'directory' | 'pool'> & { seed: number }>;

/** One store on a simulated machine, with the log `orders-0` open. */
export class Rig {
  readonly world: World;
  readonly machine;
  readonly drive;
  config: LogConfig;
  /** The messages logged at `warn` and above. */
  readonly warnings: string[] = [];
  /** What went to `host.fail`. The process is left running, to show what the store does next. */
  readonly failures: unknown[] = [];
  /** Every call on the disk, as "operation path". */
  readonly calls: string[] = [];
  host!: Host;
  pool!: CountingPool;
  store!: LogStore;
  log!: Log;
  digest!: Digest;
  toleratesFailure = false;

  constructor(private readonly settings: Settings = {}) {
    this.world = new World(settings.seed ?? 1);
    this.machine = this.world.machine('broker');
    this.drive = this.machine.disk;
    this.drive.makeDirectory('/data');
    this.config = {
      segmentBytes: NEVER,
      segmentMs: NEVER,
      segmentJitterMs: 0,
      indexIntervalBytes: 150,
      segmentIndexBytes: NEVER,
      flushMs: NEVER,
      ...settings,
    };
    const takeFailure = this.drive.takeFailure.bind(this.drive);
    this.drive.takeFailure = (operation, path) => {
      this.calls.push(`${operation} ${path}`);
      return takeFailure(operation, path);
    };
  }

  static async start(settings: Settings = {}, batches: readonly Batch[] = []) {
    const rig = new Rig(settings);
    await rig.run(rig.boot());
    await rig.append(batches);
    return rig;
  }

  async boot() {
    const host = this.machine.start();
    const note = (_fields: unknown, message: string) => void this.warnings.push(message);
    const fail = (error: unknown) => {
      if (this.toleratesFailure) this.failures.push(error);
      else host.fail(error);
    };
    this.host = { ...host, fail, logger: { ...host.logger, warn: note, error: note } };
    this.pool = new CountingPool();
    this.store = await LogStore.open(this.host, {
      directory: '/data',
      pool: this.pool,
      maxOpenFiles: 100,
      tailCacheBytes: 1024 * 1024,
      maxUnsyncedBytes: NEVER,
      ...this.settings,
    });
    this.digest = new Digest();
    this.log = await this.store.openLog(ORDERS, this.config, this.digest);
  }

  /** Stops the process, lets the test at the disk, and starts another. */
  async restart(how: 'close' | 'kill' | 'power cut', meanwhile = () => {}) {
    if (how === 'close') await this.run(this.store.close());
    if (how === 'kill') this.machine.kill();
    else this.machine.powerCut('lose-unsynced');
    meanwhile();
    await this.run(this.boot());
  }

  run<Value>(promise: Promise<Value>) {
    return this.world.run(promise);
  }

  openPartitions(count: number) {
    const ids = Array.from({ length: count }, (_, partition) => ({ ...ORDERS, topic: 'many', partition }));
    return this.run(Promise.all(ids.map((id) => this.store.openLog(id, this.config, new Digest()))));
  }

  append(batches: readonly Batch[], cacheTail = false) {
    return this.run(append(this.log, batches, cacheTail));
  }

  read(offset: number, range: Partial<ReadRange> = {}) {
    return this.run(read(this.log, offset, range));
  }

  readAll() {
    return this.run(readAll(this.log));
  }

  /** The offsets in the names of the log's files of one kind. */
  offsets(suffix: string) {
    return this.drive
      .list(DIRECTORY)
      .filter((name) => name.endsWith(suffix))
      .map((name) => Number(name.slice(0, 20)));
  }

  /** The calls on the disk since this was last asked. */
  takeCalls(pattern = /./) {
    return this.calls.splice(0).filter((call) => pattern.test(call));
  }
}
