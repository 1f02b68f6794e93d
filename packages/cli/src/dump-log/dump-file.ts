import { extname } from 'node:path';
import { type Disk, OperatorError } from '@lograft/host';
import { readRecords, RecordError } from '@lograft/protocol';
import { baseOffsetOf, inspectOffsetIndex, inspectSegment, inspectTimeIndex } from '@lograft/storage';
import type { PlacedBatch } from './batch-lines.ts';
import type { Finding } from './findings.ts';

export interface DumpOptions {
  readonly withRecords: boolean;
  /** Given the end of a sentence about the file. */
  onDamage(what: string): void;
}

type Findings = AsyncGenerator<Finding>;

export function dumpFile(disk: Disk, path: string, options: DumpOptions): Findings {
  switch (extname(path)) {
    case '.log':
      return dumpSegment(disk, path, options);
    case '.index':
      return dumpOffsetIndex(disk, path, options);
    case '.timeindex':
      return dumpTimeIndex(disk, path, options);
    default:
      throw new OperatorError(`${JSON.stringify(path)} is not a .log, .index or .timeindex file.`);
  }
}

/** The segment that a file is, or is an index of. */
export function segmentPathOf(path: string): string {
  return `${path.slice(0, path.length - extname(path).length)}.log`;
}

async function* dumpSegment(disk: Disk, path: string, options: DumpOptions): Findings {
  let endOffset = baseOffsetOf(path);
  yield { type: 'segment', baseOffset: endOffset };
  for await (const item of inspectSegment(disk, path)) {
    if (item.kind === 'torn') {
      options.onDamage(`no whole batch starts at position ${item.position}`);
      yield { type: 'invalidBytes', position: item.position, size: item.sizeBytes };
      return;
    }
    const where = `the batch at position ${item.position}`;
    if (!item.isCrcValid) options.onDamage(`${where} has a wrong CRC`);
    // The CRC does not cover the base offset.
    else if (item.header.baseOffset < endOffset)
      options.onDamage(`${where} goes back to offset ${item.header.baseOffset}`);
    endOffset = item.header.lastOffset + 1;
    yield { type: 'batch', batch: item };
    if (!options.withRecords) continue;
    try {
      for (const record of readRecords(item.bytes)) yield { type: 'record', header: item.header, record };
    } catch (error) {
      if (!(error instanceof RecordError)) throw error;
      options.onDamage(`the records of ${where} cannot be read`);
    }
  }
}

async function* dumpOffsetIndex(disk: Disk, path: string, options: DumpOptions): Findings {
  const batches = new BatchFinder(disk, segmentPathOf(path));
  let isEmpty = true;
  try {
    for await (const item of inspectOffsetIndex(disk, path)) {
      if (item.kind === 'torn') return options.onDamage('it ends in the middle of an entry');
      isEmpty = false;
      const batch = await batches.first(({ position }) => position >= item.position);
      if (batch?.position !== item.position || batch.header.lastOffset !== item.offset) {
        options.onDamage(
          `the log has no batch at position ${item.position} that ends with offset ${item.offset}`,
        );
      }
      yield { type: 'offsetIndexEntry', offset: item.offset, position: item.position };
    }
  } finally {
    await batches.close();
  }
  if (isEmpty) yield { type: 'emptyIndex' };
}

async function* dumpTimeIndex(disk: Disk, path: string, options: DumpOptions): Findings {
  const batches = new BatchFinder(disk, segmentPathOf(path));
  let previous = -Infinity;
  try {
    for await (const item of inspectTimeIndex(disk, path)) {
      if (item.kind === 'torn') return options.onDamage('it ends in the middle of an entry');
      const { offset, timestamp } = item;
      const batch = await batches.first(({ header }) => header.lastOffset >= offset);
      if (batch?.header.lastOffset !== offset || batch.header.maxTimestamp !== timestamp) {
        options.onDamage(
          `the log has no batch that ends with offset ${offset} and has timestamp ${timestamp}`,
        );
      } else if (timestamp <= previous) {
        options.onDamage(`timestamp ${timestamp} follows ${previous}`);
      }
      previous = timestamp;
      yield { type: 'timeIndexEntry', timestamp, offset };
    }
  } finally {
    await batches.close();
  }
}

/** Walks a segment once, forwards, alongside its index. */
class BatchFinder {
  readonly #items: ReturnType<typeof inspectSegment>;
  #current: PlacedBatch | undefined;

  constructor(disk: Disk, path: string) {
    this.#items = inspectSegment(disk, path);
  }

  /** The first such batch, from the last one found onwards. */
  async first(matches: (batch: PlacedBatch) => boolean): Promise<PlacedBatch | undefined> {
    while (this.#current === undefined || !matches(this.#current)) {
      const next = await this.#items.next();
      if (next.done || next.value.kind === 'torn') return undefined;
      this.#current = next.value;
    }
    return this.#current;
  }

  async close(): Promise<void> {
    await this.#items.return(undefined);
  }
}
