import { type Codec, compile } from './compile.ts';
import type { Fields, ReadStruct, WrittenStruct } from './field.ts';
import { Reader } from './reader.ts';
import { Writer } from './writer.ts';

/** A struct in all its versions: a message body, a metadata record or the body of a file. */
export class Schema<F extends Fields = Fields> {
  private readonly codecs: Codec[] = [];

  /** From `flexibleFrom` on, lengths are compact and every struct ends in tagged fields. */
  constructor(
    readonly fields: F,
    readonly flexibleFrom = 0,
  ) {}

  read(reader: Reader, version: number): ReadStruct<F> {
    return this.codec(version).read(reader) as ReadStruct<F>;
  }

  write(writer: Writer, value: WrittenStruct<F>, version: number): void {
    this.codec(version).write(writer, value);
  }

  decode(bytes: Buffer, version = 0): ReadStruct<F> {
    return this.read(new Reader(bytes), version);
  }

  encode(value: WrittenStruct<F>, version = 0): Buffer {
    const writer = new Writer();
    this.write(writer, value, version);
    return Buffer.concat(writer.finish());
  }

  private codec(version: number): Codec {
    return (this.codecs[version] ??= compile(this.fields, version, version >= this.flexibleFrom));
  }
}
