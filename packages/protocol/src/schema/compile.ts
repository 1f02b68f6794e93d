// Turns a table and a version into straight-line JavaScript, which V8 runs as fast as a hand-written codec.
// Only our own tables reach the generated source; nothing from the wire does.
import { type Fields, type FieldSpec, type FieldType, ZERO_UUID } from './field.ts';
import type { Reader } from './reader.ts';
import type { Writer } from './writer.ts';

export interface Codec {
  read(reader: Reader): unknown;
  write(writer: Writer, value: unknown): void;
}

type Entry = readonly [name: string, spec: FieldSpec];

const entriesOf = (fields: Fields): Entry[] => Object.entries(fields).map(([name, { spec }]) => [name, spec]);

function zeroOf(type: FieldType): string {
  switch (type.kind) {
    case 'bool':
      return 'false';
    case 'id64':
      return '0n';
    case 'uuid':
      return `'${ZERO_UUID}'`;
    case 'string':
      return "''";
    case 'bytes':
    case 'records':
      return 'NO_BYTES';
    case 'array':
      return '[]';
    case 'struct':
      return `{ ${entriesOf(type.fields)
        .map(([name, spec]) => `${name}: ${fallbackOf(spec)}`)
        .join()} }`;
    default:
      return '0';
  }
}

function fallbackOf({ type, fallback }: FieldSpec): string {
  if (fallback === undefined) return zeroOf(type);
  return typeof fallback === 'bigint' ? `${fallback}n` : JSON.stringify(fallback);
}

/** Methods named `read...` give an expression, and those named `write...` give statements. */
class Compiler {
  readonly functions: string[] = [];

  constructor(
    private readonly version: number,
    private readonly isFlexible: boolean,
  ) {}

  readStruct(fields: Fields): string {
    const { inline, tagged } = this.layOut(fields);
    const properties = entriesOf(fields).map(([name, spec]) => {
      const isInline = inline.some(([inlineName]) => inlineName === name);
      return `${name}: ${isInline ? this.readField(spec) : fallbackOf(spec)}`;
    });
    return `${this.define('r', `const v = { ${properties.join()} }; ${this.readTags(tagged)} return v;`)}(r)`;
  }

  writeStruct(fields: Fields, value: string): string {
    const { inline, tagged } = this.layOut(fields);
    const body = [
      ...[...inline, ...tagged].map(
        ([name, spec]) => `const { ${name}: _${name} = ${fallbackOf(spec)} } = v;`,
      ),
      ...inline.map(([name, spec]) => this.writeField(spec, `_${name}`)),
      ...inline
        .filter(([name]) => name === 'errorCode' || name === 'partitionErrorCode')
        .map(([name]) => `if (_${name} !== 0) w.errors?.countError(_${name});`),
      this.writeTags(tagged),
    ];
    return `${this.define('w, v', body.join('\n'))}(w, ${value});`;
  }

  private readTags(tagged: Entry[]): string {
    if (!this.isFlexible) return '';
    if (tagged.length === 0) return 'r.skipTags();';
    const cases = tagged.map(
      ([name, spec]) => `case ${spec.tag}: v.${name} = ${this.readField(spec)}; break;`,
    );
    // A known field may have grown since: step to its declared end.
    return `for (let n = r.elements(r.unsignedVarint()); n > 0; n--) {
      const tag = r.unsignedVarint(), size = r.unsignedVarint(), after = r.remainingBytes - size;
      switch (tag) { ${cases.join('\n')} }
      r.take(r.remainingBytes - after);
    }`;
  }

  private writeTags(tagged: Entry[]): string {
    if (!this.isFlexible) return '';
    const isSet = ([name, spec]: Entry): string => this.differsFromFallback(spec, `_${name}`);
    const writes = tagged.map(
      (entry) =>
        `if (${isSet(entry)}) w.tagged(${entry[1].tag}, (w) => { ${this.writeField(entry[1], `_${entry[0]}`)} });`,
    );
    return `w.unsignedVarint(0 ${tagged.map((entry) => `+ (${isSet(entry)})`).join(' ')}); ${writes.join('\n')}`;
  }

  private differsFromFallback(spec: FieldSpec, value: string): string {
    const { type, fallback } = spec;
    if (fallback !== null && (type.kind === 'array' || type.kind === 'bytes'))
      return `${value}?.length !== 0`;
    if (type.kind !== 'struct' || fallback === null) return `${value} !== ${fallbackOf(spec)}`;
    const fieldsDiffer = entriesOf(type.fields).map(
      ([name, inner]) =>
        `(${value}.${name} !== undefined && (${this.differsFromFallback(inner, `${value}.${name}`)}))`,
    );
    return [`${value} === null`, ...fieldsDiffer].join(' || ');
  }

  private readField({ type, nullableFrom }: FieldSpec): string {
    return this.readValue(type, this.version >= nullableFrom);
  }

  private readValue(type: FieldType, isNullable: boolean): string {
    const sized = (fixedLength: string, body: string): string => {
      const length = this.isFlexible ? 'r.unsignedVarint() - 1' : fixedLength;
      const whenNull = isNullable ? 'if (n < 0) return null;' : '';
      return `${this.define('r', `const n = ${length}; ${whenNull} ${body}`)}(r)`;
    };
    switch (type.kind) {
      case 'string':
        return sized('r.int16()', 'return r.string(n);');
      case 'bytes':
      case 'records':
        return sized('r.int32()', 'return r.bytes(n);');
      case 'array': {
        const element = this.readValue(type.element, false);
        return sized(
          'r.int32()',
          // Sized at once: the first `push` would make room for 17.
          `const a = new Array(r.elements(n)); for (let i = 0; i < n; i++) a[i] = ${element}; return a;`,
        );
      }
      case 'struct':
        return `(${isNullable ? 'r.int8() <= 0 ? null : ' : ''}${this.readStruct(type.fields)})`;
      default:
        return `r.${type.kind}()`;
    }
  }

  private writeField({ type, nullableFrom, tag }: FieldSpec, value: string): string {
    // Kafka marks a null struct with -1, but with 0 in a tagged field.
    if (type.kind === 'struct' && this.version >= nullableFrom)
      return `if (${value} === null) w.int8(${tag === undefined ? -1 : 0}); else { w.int8(1); ${this.writeValue(type, value)} }`;
    const mustReplaceNull = nullableFrom !== Infinity && this.version < nullableFrom;
    return this.writeValue(type, mustReplaceNull ? `(${value} ?? ${zeroOf(type)})` : value);
  }

  private writeValue(type: FieldType, value: string): string {
    switch (type.kind) {
      case 'string':
        return `w.string(${value}, ${this.isFlexible});`;
      case 'bytes':
      case 'records':
        return `w.bytes(${value}, ${this.isFlexible});`;
      case 'array': {
        const body = `w.length(a === null ? -1 : a.length, ${this.isFlexible});
          if (a !== null) for (const e of a) { ${this.writeValue(type.element, 'e')} }`;
        return `${this.define('w, a', body)}(w, ${value});`;
      }
      case 'struct':
        return this.writeStruct(type.fields, value);
      default:
        return `w.${type.kind}(${value});`;
    }
  }

  /** The fields that this version has: those in line, and the tagged ones in the order of their tags. */
  private layOut(fields: Fields): { inline: Entry[]; tagged: Entry[] } {
    const present = entriesOf(fields).filter(
      ([, { minVersion, maxVersion }]) => minVersion <= this.version && this.version <= maxVersion,
    );
    const tagged = this.isFlexible ? present.filter(([, { tag }]) => tag !== undefined) : [];
    return {
      inline: present.filter(([, { tag }]) => tag === undefined),
      tagged: tagged.sort(([, a], [, b]) => (a.tag ?? 0) - (b.tag ?? 0)),
    };
  }

  private define(parameters: string, body: string): string {
    const name = `f${this.functions.length}`;
    this.functions.push(`function ${name}(${parameters}) { ${body} }`);
    return name;
  }
}

export function compile(fields: Fields, version: number, isFlexible: boolean): Codec {
  const compiler = new Compiler(version, isFlexible);
  const codec = `{ read: (r) => ${compiler.readStruct(fields)}, write(w, v) { ${compiler.writeStruct(fields, 'v')} } }`;
  // oxlint-disable-next-line typescript/no-implied-eval -- generating code is this file's job
  const build = new Function('NO_BYTES', `${compiler.functions.join('\n')}\nreturn ${codec};`);
  return build(Buffer.alloc(0)) as Codec;
}
