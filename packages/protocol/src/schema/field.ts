// The vocabulary of the message tables. A field's TypeScript type and its codec both come from here.
import { invariant } from '@lograft/host';

export type Primitive =
  | 'bool'
  | 'int8'
  | 'int16'
  | 'uint16'
  | 'int32'
  | 'int64'
  | 'id64'
  | 'float64'
  | 'uuid'
  | 'string'
  | 'bytes'
  | 'records';

export type FieldType =
  | { readonly kind: Primitive }
  | { readonly kind: 'array'; readonly element: FieldType }
  | { readonly kind: 'struct'; readonly fields: Fields };

export interface FieldSpec {
  readonly type: FieldType;
  readonly minVersion: number;
  readonly maxVersion: number;
  readonly nullableFrom: number;
  /** Stands in when a version lacks the field or a writer leaves it out. Undefined means the type's zero. */
  readonly fallback?: unknown;
  readonly tag?: number;
}

export const ZERO_UUID = 'AAAAAAAAAAAAAAAAAAAAAA';

/** A field that reads as `Read` and is written from `Written`. Writers may leave out an `Optional` one. */
export class Field<Read = unknown, Written = Read, Optional extends boolean = false> {
  declare readonly types: { read: Read; written: Written; optional: Optional };

  constructor(readonly spec: FieldSpec) {}

  since(minVersion: number): Field<Read, Written, true> {
    return new Field({ ...this.spec, minVersion });
  }

  /** `maxVersion` is the last version that has the field. */
  until(maxVersion: number): Field<Read, Written, true> {
    return new Field({ ...this.spec, maxVersion });
  }

  /** In a version that cannot carry null, null is written as the empty value. */
  nullable(nullableFrom = 0): Field<Read | null, Written | null, Optional> {
    const { kind } = this.spec.type;
    const hasLength = ['string', 'bytes', 'records', 'array'].includes(kind);
    invariant(hasLength || kind === 'struct', 'only a struct or a field with a length can be null');
    return new Field({ ...this.spec, nullableFrom });
  }

  default(fallback: Read): Field<Read, Written, true> {
    return new Field({ ...this.spec, fallback });
  }

  /** A tagged field is written only when it differs from its default. */
  tag(tag: number): Field<Read, Written, true> {
    return new Field({ ...this.spec, tag });
  }
}

/** Named fields, in their order on the wire. */
export type Fields = Readonly<Record<string, { readonly spec: FieldSpec; readonly types: FieldTypes }>>;
type FieldTypes = { read: unknown; written: unknown; optional: boolean };

type OptionalKeys<F extends Fields> = {
  [K in keyof F]: F[K]['types']['optional'] extends true ? K : never;
}[keyof F];

/** A decoded struct. Every field is there, whatever the version. */
export type ReadStruct<F extends Fields> = { [K in keyof F]: F[K]['types']['read'] };

export type WrittenStruct<F extends Fields> = {
  readonly [K in Exclude<keyof F, OptionalKeys<F>>]: F[K]['types']['written'];
} & { readonly [K in OptionalKeys<F>]?: F[K]['types']['written'] };

function field<Read, Written = Read>(type: FieldType): Field<Read, Written> {
  return new Field({ type, minVersion: 0, maxVersion: Infinity, nullableFrom: Infinity });
}

export const bool = field<boolean>({ kind: 'bool' });
export const int8 = field<number>({ kind: 'int8' });
export const int16 = field<number>({ kind: 'int16' });
export const uint16 = field<number>({ kind: 'uint16' });
export const int32 = field<number>({ kind: 'int32' });
/** An offset, a time or a count. It saturates at ±(2^53 - 1) when read. */
export const int64 = field<number>({ kind: 'int64' });
/** An identifier, of which all 64 bits matter. */
export const id64 = field<bigint>({ kind: 'id64' });
export const float64 = field<number>({ kind: 'float64' });
/** Sixteen bytes, held as Kafka prints them: 22 characters of URL-safe base64. */
export const uuid = field<string>({ kind: 'uuid' });
export const string = field<string>({ kind: 'string' });
/** Read as a view of the frame, and possibly written by reference. */
export const bytes = field<Buffer>({ kind: 'bytes' });
/** Record batches: like `bytes`, but they may be written from several pieces. */
export const records = field<Buffer, Buffer | readonly Buffer[]>({ kind: 'records' });

export function array<Read, Written>(element: Field<Read, Written>): Field<Read[], readonly Written[]> {
  invariant(element.spec.nullableFrom === Infinity, 'the elements of an array are never null');
  return field({ kind: 'array', element: element.spec.type });
}

export function struct<F extends Fields>(fields: F): Field<ReadStruct<F>, WrittenStruct<F>> {
  return field({ kind: 'struct', fields });
}

/** An array of structs. */
export function structs<F extends Fields>(fields: F): Field<ReadStruct<F>[], readonly WrittenStruct<F>[]> {
  return array(struct(fields));
}
