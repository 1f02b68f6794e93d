// What the members of a classic group of type "consumer" put in the bytes of JoinGroup and SyncGroup.
import {
  array,
  bytes,
  type Fields,
  int32,
  ProtocolError,
  Reader,
  type ReadStruct,
  Schema,
  string,
  structs,
  Writer,
  type WrittenStruct,
} from '../schema/index.ts';

export const CONSUMER_PROTOCOL_TYPE = 'consumer';
const NEWEST_VERSION = 3;

/** A struct behind its own 16-bit version. */
class Embedded<F extends Fields> {
  private readonly schema: Schema<F>;

  constructor(fields: F) {
    this.schema = new Schema(fields, Infinity);
  }

  encode(value: WrittenStruct<F>, version = NEWEST_VERSION): Buffer {
    const writer = new Writer();
    writer.int16(version);
    this.schema.write(writer, value, version);
    return Buffer.concat(writer.finish());
  }

  /** Later versions only add fields, so they are read as the newest known. Throws a `ProtocolError`. */
  decode(encoded: Buffer): ReadStruct<F> & { version: number } {
    const reader = new Reader(encoded);
    const version = Math.min(reader.int16(), NEWEST_VERSION);
    if (version < 0) throw new ProtocolError(`the consumer protocol has no version ${version}`);
    return { ...this.schema.read(reader, version), version };
  }
}

const topicPartitions = structs({ topic: string, partitions: array(int32) });
const userData = bytes.nullable().default(null);

export const ConsumerSubscription = new Embedded({
  topics: array(string),
  userData,
  ownedPartitions: topicPartitions.since(1),
  generationId: int32.since(2).default(-1),
  rackId: string.nullable().since(3).default(null),
});

export const ConsumerAssignment = new Embedded({ assignedPartitions: topicPartitions, userData });
