import { invariant } from '@lograft/host';
import * as z from 'zod/mini';

/** Kafka's types of setting, with their ids in DescribeConfigs. */
export const TYPE_IDS = {
  boolean: 1,
  string: 2,
  int: 3,
  short: 4,
  long: 5,
  double: 6,
  list: 7,
  class: 8,
  password: 9,
} as const;

/** What a setting may hold. Every function here is given trimmed text. */
export interface ValueType<Value> {
  readonly name: keyof typeof TYPE_IDS;
  /** Completes "it takes …". */
  readonly expected: string;
  /** The words to suggest in place of a mistyped one. */
  readonly words?: readonly string[];
  /** Built on demand: of some 400 settings, a node is given a handful. */
  schema(): z.ZodMiniType<string>;
  /** The meaning of text that the schema passed. */
  read(text: string): Value;
  /** How Kafka would write such text back, where that may differ from how it was given. */
  canonical?(text: string): string;
}

/** Building a schema costs far more than using it, and one request may set the same setting on thousands of topics. */
const schemas = new WeakMap<ValueType<unknown>, z.ZodMiniType<string>>();

export function accepts(type: ValueType<unknown>, text: string): boolean {
  const schema = schemas.get(type) ?? type.schema();
  schemas.set(type, schema);
  return schema.safeParse(text).success;
}

export const MAX_INT = '2147483647';
export const MAX_LONG = '9223372036854775807';

/** Holds a number to the range in which arithmetic is exact. */
export function saturate(value: number): number {
  return Math.max(-Number.MAX_SAFE_INTEGER, Math.min(Number.MAX_SAFE_INTEGER, value));
}

function integer(name: 'short' | 'int' | 'long', bits: bigint) {
  return (min?: number, max?: number): ValueType<number> => {
    const limit = 1n << (bits - 1n);
    const low = min === undefined ? -limit : BigInt(min);
    const high = max === undefined ? limit - 1n : BigInt(max);
    const inRange = (text: string): boolean => BigInt(text) >= low && BigInt(text) <= high;
    return {
      name,
      expected: `a whole number from ${low} to ${high}`,
      schema: () => z.pipe(z.string().check(z.regex(/^[+-]?\d{1,30}$/)), z.string().check(z.refine(inRange))),
      read: (text) => saturate(Number(text)),
      canonical: (text) => String(BigInt(text)),
    };
  };
}

export const short = integer('short', 16n);
export const int = integer('int', 32n);
export const long = integer('long', 64n);

export function double(min = -Infinity, max = Infinity): ValueType<number> {
  return {
    name: 'double',
    expected: `a number${min === -Infinity ? '' : ` from ${min}`}${max === Infinity ? '' : ` to ${max}`}`,
    schema: () =>
      z.string().check(
        z.regex(/^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/i),
        z.refine((text) => Number(text) >= min && Number(text) <= max),
      ),
    read: Number,
  };
}

export const boolean: ValueType<boolean> = {
  name: 'boolean',
  expected: 'true or false',
  words: ['true', 'false'],
  schema: () => z.string().check(z.regex(/^(?:true|false)$/i)),
  read: (text) => text.toLowerCase() === 'true',
  canonical: (text) => text.toLowerCase(),
};

export const string: ValueType<string> = {
  name: 'string',
  expected: 'any text',
  schema: () => z.string(),
  read: (text) => text,
};

export const className: ValueType<string> = { ...string, name: 'class', expected: 'a Java class name' };

/** Makes a setting a secret: null in DescribeConfigs, and never quoted, even in an error about its own syntax. */
export function secret<Value>(type: ValueType<Value>): ValueType<Value> {
  return { ...type, name: 'password' };
}

export function oneOf<const Word extends string>(...words: [Word, ...Word[]]): ValueType<Word> {
  return {
    name: 'string',
    expected: `one of ${words.join(', ')}`,
    words,
    schema: () => z.enum(words),
    read: (text) => words.find((word) => word === text) ?? words[0],
  };
}

/** Text with a shape of its own, which `parse` reads or answers with undefined. */
export function shaped<Value>(
  expected: string,
  parse: (text: string) => Value | undefined,
): ValueType<Value> {
  return {
    name: 'string',
    expected,
    schema: () => z.string().check(z.refine((text) => parse(text) !== undefined)),
    read(text) {
      const value = parse(text);
      invariant(value !== undefined, 'a setting is checked before it is read');
      return value;
    },
  };
}

export function splitList(text: string): string[] {
  return text
    .split(',')
    .map((item) => item.trim())
    .filter((item) => item !== '');
}

export function listOf<Item>(item: ValueType<Item>): ValueType<Item[]> {
  return {
    name: 'list',
    expected: item === string ? 'a comma-separated list' : `a comma-separated list, each ${item.expected}`,
    words: item.words,
    schema: () => z.string().check(z.refine((text) => splitList(text).every((each) => accepts(item, each)))),
    read: (text) => splitList(text).map((each) => item.read(each)),
    canonical: (text) => splitList(text).join(','),
  };
}
