// Takes out of a reply what two correct brokers need not share: ids, addresses, times, wording and order.
import {
  errorName,
  type Fields,
  type FieldType,
  readBatchHeader,
  readRecords,
  ZERO_UUID,
} from '@lograft/protocol';

const ID_NAMES = ['memberId', 'leader', 'clusterId', 'producerId'];
const LOCAL_NAMES = ['host', 'port', 'clientHost', 'logDir', 'totalBytes', 'usableBytes'];
const WORDING_NAMES = ['errorMessage', 'batchIndexErrorMessage', 'documentation'];
/** Lists whose order means something. The rest come in the order of some hash table. */
const ORDERED_NAMES = ['replicaNodes', 'synonyms'];
/** A time this near to now was read from a clock. Scripts give their records older ones. */
const NOW_MS = 600_000;

export class Comparable {
  /** An id stands as its place among those seen, which still shows whether two are the same. */
  readonly #ids: unknown[] = [];

  of(fields: Fields, struct: Record<string, unknown>): Record<string, unknown> {
    return Object.fromEntries(
      Object.entries(fields)
        .filter(([name]) => !WORDING_NAMES.includes(name))
        .map(([name, { spec }]) => [name, this.#value(name, spec.type, struct[name])]),
    );
  }

  #value(name: string, type: FieldType, value: unknown): unknown {
    if (value === null) return null;
    if (type.kind === 'struct') return this.of(type.fields, value as Record<string, unknown>);
    if (type.kind === 'array') {
      const elements = (value as unknown[]).map((element) => this.#value(name, type.element, element));
      if (ORDERED_NAMES.includes(name)) return elements;
      return elements.sort((a, b) => JSON.stringify(a).localeCompare(JSON.stringify(b)));
    }
    if (type.kind === 'records') return this.#batches(value as Buffer);
    if (type.kind === 'bytes') return (value as Buffer).toString('hex');
    if (/errorCode$/i.test(name)) return `${errorName(value as number)} (${value as number})`;
    const isAbsent = [ZERO_UUID, '', -1, -1n].includes(value as string);
    if (!isAbsent && (type.kind === 'uuid' || ID_NAMES.includes(name))) return this.#id(value);
    if (!isAbsent && value !== 0 && LOCAL_NAMES.includes(name)) return 'local';
    if (type.kind === 'int64') return time(value as number);
    return typeof value === 'bigint' ? String(value) : value;
  }

  #id(value: unknown): string {
    if (!this.#ids.includes(value)) this.#ids.push(value);
    return `id ${this.#ids.indexOf(value)}`;
  }

  /** Kafka may end with part of a batch, which no client reads. */
  #batches(bytes: Buffer): unknown[] {
    const batches = [];
    for (let rest = bytes; rest.length >= 12 && rest.length >= 12 + rest.readInt32BE(8);) {
      const { crc: _, sizeBytes, producerId, maxTimestamp, baseTimestamp, ...header } = readBatchHeader(rest);
      batches.push({
        ...header,
        producerId: producerId < 0n ? -1 : this.#id(producerId),
        timestamps: [time(baseTimestamp), time(maxTimestamp)],
        records: Array.from(readRecords(rest.subarray(0, sizeBytes)), (record) => ({
          offset: record.offset,
          timestamp: time(record.timestamp),
          key: record.key?.toString('latin1') ?? null,
          value: record.value?.toString('latin1') ?? null,
          headers: record.headers.map(({ key, value }) => [key, value?.toString('latin1') ?? null]),
        })),
      });
      rest = rest.subarray(sizeBytes);
    }
    return batches;
  }
}

function time(value: number): number | string {
  return Math.abs(value - Date.now()) < NOW_MS ? 'now' : value;
}
