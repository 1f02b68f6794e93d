// The records of Kafka's coordinators. A key starts with the record's type, and a value with its version.
import { NewerFormatError } from '@lograft/host';
import { type Fields, ProtocolError, Reader, type ReadStruct, Schema, Writer } from '@lograft/protocol';

/** No group gets this far, and counting on from a damaged number beyond it could overflow. */
const MAX_COUNT = 2 ** 31 - 2 ** 24;

/** A null value is a tombstone. */
export interface StateRecord<Key extends Fields = Fields, Value extends Fields = Fields> {
  readonly type: { readonly id: number; encode(record: StateRecord): EncodedRecord };
  readonly key: ReadStruct<Key>;
  readonly value: ReadStruct<Value> | null;
}

export interface EncodedRecord {
  readonly key: Buffer;
  readonly value: Buffer | null;
}

interface RecordTable<Key extends Fields, Value extends Fields> {
  readonly id: number;
  readonly key: Key;
  readonly value: Value;
  /** The version in which values are written. Older ones can be read. */
  readonly version: number;
  readonly flexibleFrom: number;
  /** A field from which the state machine counts on. */
  readonly counter?: string;
  /** For a value that needs an older version. */
  versionFor?(value: ReadStruct<Value>): number;
}

export class RecordType<Key extends Fields = Fields, Value extends Fields = Fields> {
  readonly id: number;
  private readonly key: Schema<Key>;
  private readonly value: Schema<Value>;

  constructor(private readonly table: RecordTable<Key, Value>) {
    this.id = table.id;
    this.key = new Schema(table.key, Infinity);
    this.value = new Schema(table.value, table.flexibleFrom);
  }

  record(key: ReadStruct<Key>, value: ReadStruct<Value> | null): StateRecord {
    return { type: this, key, value };
  }

  is(record: StateRecord): record is StateRecord & StateRecord<Key, Value> {
    return record.type.id === this.id;
  }

  encode({ key, value }: StateRecord): EncodedRecord {
    const encodedKey = encodeAfter(this.id, this.key, key, 0);
    if (value === null) return { key: encodedKey, value };
    const version = this.table.versionFor?.(value as ReadStruct<Value>) ?? this.table.version;
    return { key: encodedKey, value: encodeAfter(version, this.value, value, version) };
  }

  /** Throws a ProtocolError if the bytes are no such record. The result's byte fields are views of `value`. */
  decode({ key, value }: EncodedRecord, logName = 'A log'): StateRecord {
    const fields = this.key.decode(key.subarray(2));
    if (value === null) return this.record(fields, null);
    const reader = new Reader(value);
    const version = reader.int16();
    if (version < 0) throw new ProtocolError(`a record's value has version ${version}`);
    const newest = Math.max(this.table.version, this.value.flexibleFrom);
    if (version > newest)
      throw new NewerFormatError(
        logName,
        `a record of type ${this.id} in version ${version}`,
        `versions up to ${newest}`,
      );
    const read = this.value.read(reader, version);
    const { counter } = this.table;
    if (counter !== undefined && Math.abs(Number(read[counter])) > MAX_COUNT)
      throw new ProtocolError(`a record's ${counter} is impossible`);
    return this.record(fields, read);
  }
}

/**
 * Throws a ProtocolError, or a NewerFormatError: only coordinators write these records, and a checksum covers them,
 * so an unknown type or version is a later release's, and to skip it would be to lose state. Keeps none of the bytes.
 */
export function decodeRecord(
  types: ReadonlyMap<number, RecordType>,
  { key, value }: EncodedRecord,
  logName: string,
): StateRecord {
  const id = new Reader(key).int16();
  const type = types.get(id);
  if (type !== undefined) return type.decode({ key, value: value && Buffer.from(value) }, logName);
  const known = [...types.keys()].sort((a, b) => a - b).join(', ');
  throw new NewerFormatError(logName, `a record of type ${id}`, `types ${known}`);
}

function encodeAfter(prefix: number, schema: Schema, fields: ReadStruct<Fields>, version: number): Buffer {
  const writer = new Writer();
  writer.int16(prefix);
  schema.write(writer, fields, version);
  return Buffer.concat(writer.finish());
}
