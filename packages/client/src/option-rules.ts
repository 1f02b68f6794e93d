import { closest, distance } from 'fastest-levenshtein';
import * as z from 'zod/mini';
import { type ClientError, invalidArgument } from './client-error.ts';

const MAX_INT32 = 2 ** 31 - 1;

/** What one option may hold. */
export interface Rule {
  /** Completes "must be". */
  readonly expected: string;
  readonly accepts: (value: unknown) => boolean;
  readonly isRequired?: boolean;
  /** A wrong value is not quoted. */
  readonly isSecret?: boolean;
}

/** One rule for each option, so that the compiler notices a missing one. */
export type Rules<Options> = { readonly [Name in keyof Options]-?: Rule };

export function rule(expected: string, schema: z.ZodMiniType): Rule {
  return { expected, accepts: (value) => schema.safeParse(value).success };
}

export function required(optional: Rule): Rule {
  return { ...optional, isRequired: true };
}

export function secret(open: Rule): Rule {
  return { ...open, isSecret: true };
}

export function wholeNumber(min: number, max = MAX_INT32): Rule {
  return rule(`a whole number from ${min} to ${max}`, z.int().check(z.gte(min), z.lte(max)));
}

export function choice(...allowed: readonly (string | number)[]): Rule {
  return rule(`one of ${allowed.join(', ')}`, z.literal(allowed));
}

/** The wire gives a string's length 15 bits. */
export const text = rule(
  'a string of 1 to 32767 bytes',
  z.string().check(z.refine((value) => value !== '' && Buffer.byteLength(value) < 2 ** 15)),
);

export const flag = rule('true or false', z.boolean());

export const callback = rule(
  'a function',
  z.custom((value) => typeof value === 'function'),
);

export function withMethod(name: string): Rule {
  return rule(
    `an object with a ${name} method`,
    z.custom((value) => typeof (value as Record<string, unknown> | null)?.[name] === 'function'),
  );
}

export function listOf(element: Rule): Rule {
  return rule(`a list, each ${element.expected}`, z.array(z.custom(element.accepts)));
}

export function either(...rules: readonly Rule[]): Rule {
  const schemas = rules.map(({ accepts }) => z.custom(accepts));
  return rule(rules.map(({ expected }) => expected).join(', or '), z.union(schemas));
}

/**
 * Throws INVALID_ARGUMENT, naming the first option that is unknown, missing or wrong. One that is undefined
 * counts as not given. `subject` reads like `Producer`, or `createTopic`.
 */
export function checkOptions<Options>(
  subject: string,
  options: Options,
  rules: Rules<NoInfer<Options>>,
): void {
  if (typeof options !== 'object' || options === null || Array.isArray(options)) {
    throw invalidArgument(`${subject} takes an object of options, not ${show(options)}.`);
  }
  const known = Object.keys(rules);
  const unknown = Object.keys(options).find((name) => !known.includes(name));
  if (unknown !== undefined) throw unknownName(`${subject} has no option`, unknown, known);
  for (const [name, { expected, accepts, isRequired, isSecret }] of Object.entries<Rule>(rules)) {
    const value = (options as Record<string, unknown>)[name];
    if (value === undefined) {
      if (isRequired) throw invalidArgument(`${subject} needs the option ${name}: ${expected}.`);
    } else if (!accepts(value)) {
      throw invalidArgument(`${name} must be ${expected}${isSecret ? '' : `, not ${show(value)}`}.`);
    }
  }
}

/** `complaint` is completed by the name. */
export function unknownName(complaint: string, unknown: string, known: readonly string[]): ClientError {
  const nearest = nearestOf(unknown, known);
  const hint = nearest === undefined ? `it has ${known.join(', ')}.` : `did you mean ${nearest}?`;
  return invalidArgument(`${complaint} ${show(unknown)}; ${hint}`);
}

/** Case, dots and underscores do not count, so Kafka's own names are recognised. */
function nearestOf(name: string, known: readonly string[]): string | undefined {
  // KafkaJS's name, which is one letter from `sasl`.
  if (name === 'ssl' && known.includes('tls')) return 'tls';
  const plain = (word: string): string => word.toLowerCase().replace(/[._-]/g, '');
  const wanted = plain(name.slice(0, 100));
  const words = known.map(plain);
  const nearest = closest(wanted, words) ?? '';
  if (distance(wanted, nearest) <= Math.max(2, wanted.length / 3)) return known[words.indexOf(nearest)];
  return known.find((word) => wanted.length > 3 && plain(word).startsWith(wanted));
}

/** A value, for a message of one line. */
export function show(value: unknown): string {
  if (typeof value === 'string') return JSON.stringify(value.length > 60 ? `${value.slice(0, 60)}…` : value);
  if (typeof value === 'function') return 'a function';
  if (typeof value === 'bigint') return `${value}n`;
  if (typeof value !== 'object' || value === null) return String(value);
  if (!Array.isArray(value)) return 'an object';
  const first = value.slice(0, 5).map((element: unknown) => (Array.isArray(element) ? '[…]' : show(element)));
  return `[${first.join(', ')}${value.length > 5 ? ', …' : ''}]`;
}
