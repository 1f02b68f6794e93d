// Values generated from any table.
import fc from 'fast-check';
import type { Api } from './api.ts';
import { type Fields, type FieldSpec, type FieldType, ZERO_UUID } from './field.ts';

interface Options {
  version: number;
  /** Gives `int64` fields as bigints over their whole range, as another implementation may send them. */
  hasWideNumbers?: boolean;
  /** Now and then a field is long enough for a three-byte length, or to be written by reference. */
  hasLargeFields?: boolean;
}

export const arbitraryText = fc.oneof(
  fc.constantFrom('', 'orders', 'größe', '注文', '🪵', '\0', '\ufeffmark'),
  fc.string({ unit: 'binary', maxLength: 8 }),
);

export function versionsOf({ versions: { min, max } }: Api): number[] {
  return Array.from({ length: max - min + 1 }, (_, index) => min + index);
}

export function hasField(spec: FieldSpec, version: number, isFlexible: boolean): boolean {
  return spec.minVersion <= version && version <= spec.maxVersion && (isFlexible || spec.tag === undefined);
}

/** Every field of the table gets a value, whether or not the version has it. */
export function arbitraryStruct(fields: Fields, options: Options): fc.Arbitrary<Record<string, unknown>> {
  const members = Object.entries(fields).map(([name, { spec }]) => [name, arbitraryField(spec, options)]);
  return fc.record(Object.fromEntries(members), { noNullPrototype: true });
}

function arbitraryField(spec: FieldSpec, options: Options): fc.Arbitrary<unknown> {
  const value = arbitraryValue(spec.type, options);
  const notable = [
    ...(options.version >= spec.nullableFrom ? [null] : []),
    ...(spec.fallback === undefined || spec.fallback === null ? [] : [spec.fallback]),
  ];
  return notable.length === 0 ? value : fc.oneof(value, value, fc.constantFrom(...notable));
}

function arbitraryValue(type: FieldType, options: Options): fc.Arbitrary<unknown> {
  const rarely = <Value>(large: fc.Arbitrary<Value>, usual: fc.Arbitrary<Value>, odds: number) =>
    options.hasLargeFields ? fc.oneof({ arbitrary: usual, weight: odds }, large) : usual;
  switch (type.kind) {
    case 'bool':
      return fc.boolean();
    case 'int8':
      return between(-0x80, 0x7f);
    case 'int16':
      return between(-0x8000, 0x7fff);
    case 'uint16':
      return between(0, 0xffff);
    case 'int32':
      return between(-(2 ** 31), 2 ** 31 - 1);
    case 'int64':
      return options.hasWideNumbers ? long : between(Number.MIN_SAFE_INTEGER, Number.MAX_SAFE_INTEGER);
    case 'id64':
      return long;
    case 'float64':
      return between(-(2 ** 31), 2 ** 31).map((eighths) => eighths / 8);
    case 'uuid':
      return fc.oneof(
        fc.constant(ZERO_UUID),
        fc.uint8Array({ minLength: 16, maxLength: 16 }).map((it) => Buffer.from(it).toString('base64url')),
      );
    case 'string': {
      const sizesBytes = fc.constantFrom(126, 127, 128, 16_383, 32_767);
      const large = sizesBytes.map((sizeBytes) => 'é'.padEnd(sizeBytes - 1, 'x'));
      return rarely(large, arbitraryText, 150);
    }
    case 'bytes':
    case 'records': {
      const large = fc
        .tuple(fc.constantFrom(127, 2047, 2048, 16_383, 16_384, 300_000), fc.uint8Array({ minLength: 7 }))
        .map(([sizeBytes, pattern]) => Buffer.alloc(sizeBytes, pattern));
      const usual = fc.uint8Array().map((it) => Buffer.from(it));
      return rarely(large, usual, 15);
    }
    case 'array': {
      const element = arbitraryValue(type.element, options);
      const usual = fc.array(element, { maxLength: 3 });
      if (type.element.kind === 'struct') return usual;
      return rarely(fc.array(element, { minLength: 126, maxLength: 129 }), usual, 60);
    }
    case 'struct':
      return arbitraryStruct(type.fields, options);
  }
}

const long = fc.oneof(
  fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n }),
  fc.constantFrom(-(2n ** 63n), -(2n ** 53n), -1n, 0n, 2n ** 32n, 2n ** 53n, 2n ** 53n + 1n, 2n ** 63n - 1n),
);

function between(min: number, max: number): fc.Arbitrary<number> {
  const edges = [min, -(2 ** 32), -1, 0, 1, 2 ** 31, 2 ** 32, max].filter((it) => min <= it && it <= max);
  return fc.oneof(fc.integer({ min, max }), fc.constantFrom(...edges));
}
