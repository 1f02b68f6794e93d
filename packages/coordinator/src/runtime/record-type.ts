// The records of Kafka's coordinators. A key starts with the record's type, and a value with its version.
import { type Fields, Reader, type ReadStruct, Schema, Writer } from '@lograft/protocol';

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
}

export class RecordType<Key extends Fields = Fields, Value extends Fields = Fields> {
  readonly id: number;
  private readonly version: number;
  private readonly key: Schema<Key>;
  private readonly value: Schema<Value>;

  constructor(table: RecordTable<Key, Value>) {
    this.id = table.id;
    this.version = table.version;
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
    return {
      key: encodeAfter(this.id, this.key, key, 0),
      value: value === null ? null : encodeAfter(this.version, this.value, value, this.version),
    };
  }

  /** Throws a ProtocolError if the bytes are no such record. The result's byte fields are views of `value`. */
  decode({ key, value }: EncodedRecord): StateRecord {
    const fields = this.key.decode(key.subarray(2));
    if (value === null) return this.record(fields, null);
    const reader = new Reader(value);
    return this.record(fields, this.value.read(reader, reader.int16()));
  }
}

function encodeAfter(prefix: number, schema: Schema, fields: ReadStruct<Fields>, version: number): Buffer {
  const writer = new Writer();
  writer.int16(prefix);
  schema.write(writer, fields, version);
  return Buffer.concat(writer.finish());
}
