/** The kinds of flag, as yargs options. Each is read as text and judged here, since yargs takes `3x` as NaN. */
import { OperatorError, parseEndpoint } from '@lograft/host';
import type { InferredOptionTypes, Options } from 'yargs';

export type Flags<Declared extends Record<string, Options>> = InferredOptionTypes<Declared>;

export const MAX_INT = 2 ** 31 - 1;

interface ValueFlag<Value> {
  readonly type: 'string';
  readonly requiresArg: true;
  readonly describe: string;
  readonly coerce: (given: string | string[]) => Value;
}

/** Thrown by a flag's reader, to complete "--flag takes …". */
class Expected extends Error {}

export function expected(what: string): never {
  throw new Expected(what);
}

function readValue<Value>(name: string, text: string, read: (text: string) => Value): Value {
  return readNamed(`--${name}`, text, read);
}

export function readNamed<Value>(subject: string, text: string, read: (text: string) => Value): Value {
  try {
    return read(text);
  } catch (error) {
    if (!(error instanceof Expected)) throw error;
    throw new OperatorError(`${subject} takes ${error.message}, not ${JSON.stringify(text)}.`);
  }
}

export function valueFlag<Value>(
  name: string,
  describe: string,
  read: (text: string) => Value,
): ValueFlag<Value> {
  const coerce = (given: string | string[]): Value => {
    if (Array.isArray(given)) throw new OperatorError(`--${name} is given more than once.`);
    return readValue(name, given, read);
  };
  return { type: 'string', requiresArg: true, describe, coerce };
}

export function textFlag(name: string, describe: string): ValueFlag<string> {
  return valueFlag(name, describe, (text) => (text === '' ? expected('some text') : text));
}

export function readInteger(text: string, min: number, max: number): number {
  const value = /^-?\d+$/.test(text.trim()) ? Number(text) : NaN;
  return value >= min && value <= max ? value : expected(`a whole number from ${min} to ${max}`);
}

export function integerFlag(name: string, describe: string, min: number, max = MAX_INT): ValueFlag<number> {
  return valueFlag(name, describe, (text) => readInteger(text, min, max));
}

export function choiceFlag<const Choice extends string>(
  name: string,
  describe: string,
  choices: readonly Choice[],
): ValueFlag<Choice> & { readonly completions: readonly Choice[] } {
  const read = (text: string): Choice =>
    choices.find((choice) => choice === text) ?? expected(`one of ${choices.join(', ')}`);
  return { ...valueFlag(name, describe, read), completions: choices };
}

/** In any case, as Kafka reads most of its words. */
export function readWord<const Word extends string>(text: string, words: readonly Word[]): Word {
  const given = text.trim().toLowerCase();
  return words.find((word) => word.toLowerCase() === given) ?? expected(`one of ${words.join(', ')}`);
}

export function repeatedFlag<Value>(
  name: string,
  describe: string,
  read: (text: string) => Value,
): ValueFlag<Value[]> {
  const coerce = (given: string | string[]): Value[] =>
    [given].flat().map((text) => readValue(name, text, read));
  return { type: 'string', requiresArg: true, describe, coerce };
}

export type Pair = readonly [key: string, value: string];

/** A flag that may be repeated, each time with `key=value`. */
export function pairsFlag(name: string, describe: string): ValueFlag<Pair[]> {
  return repeatedFlag(name, describe, (text): Pair => {
    const sign = text.indexOf('=');
    return sign < 1 ? expected('key=value') : [text.slice(0, sign).trim(), text.slice(sign + 1)];
  });
}

export function switchFlag(describe: string): { readonly type: 'boolean'; readonly describe: string } {
  return { type: 'boolean', describe };
}

export const jsonFlag = { json: switchFlag('Print the result as JSON') };

export function readAddresses(text: string): string[] {
  return text.split(',').map((each) => {
    // As in Kafka, a listener's name may come first.
    const address = each.trim().replace(/^(?:SASL_)?(?:PLAINTEXT|SSL):\/\//i, '');
    const endpoint = parseEndpoint(address);
    return endpoint?.host && endpoint.port > 0 ? address : expected('host:port, or several with commas');
  });
}

export const connectionFlags = {
  'bootstrap-server': {
    ...valueFlag('bootstrap-server', 'Brokers to ask first, as host:port,host:port', readAddresses),
    defaultDescription: '$LOGRAFT_BOOTSTRAP_SERVER, or localhost:9092',
  },
  'command-config': {
    ...textFlag('command-config', "A file of Kafka's client settings, for TLS and a login"),
    defaultDescription: '$LOGRAFT_COMMAND_CONFIG',
  },
};

export type ConnectionFlags = Flags<typeof connectionFlags>;

export function bootstrapServersOf(flags: {
  readonly 'bootstrap-server'?: readonly string[] | undefined;
}): readonly string[] {
  return (
    flags['bootstrap-server'] ??
    readNamed(
      'LOGRAFT_BOOTSTRAP_SERVER',
      process.env.LOGRAFT_BOOTSTRAP_SERVER || 'localhost:9092',
      readAddresses,
    )
  );
}

/** The `key=value` options of Kafka's console tools, over their defaults. A boolean default makes a boolean option. */
export function readProperties<Properties extends Record<string, string | boolean | undefined>>(
  flag: string,
  pairs: readonly Pair[],
  defaults: Properties,
): Properties {
  const given = pairs.map(([key, value]): [string, string | boolean] => {
    if (!Object.hasOwn(defaults, key)) {
      const known = Object.keys(defaults).join(', ');
      throw new OperatorError(`--${flag} has no ${JSON.stringify(key)}; it has ${known}.`);
    }
    if (typeof defaults[key] !== 'boolean') return [key, value];
    const word = value.trim().toLowerCase();
    if (word === 'true' || word === 'false') return [key, word === 'true'];
    throw new OperatorError(`${key} takes true or false, not ${JSON.stringify(value)}.`);
  });
  return { ...defaults, ...Object.fromEntries(given) };
}

/** In place of yargs's own check, which would come before a mistyped flag is noticed. */
export function required<Value>(name: string, value: Value | undefined): Value {
  if (value === undefined) throw new OperatorError(`--${name} is required.`);
  return value;
}

/** Refuses `name` together with any of `others`. */
export function exclude<Given extends object>(
  flags: Given,
  name: keyof Given & string,
  others: readonly (keyof Given & string)[],
): void {
  const has = (each: keyof Given): boolean => flags[each] !== undefined && flags[each] !== false;
  const other = others.find((each) => each !== name && has(each));
  if (has(name) && other !== undefined) throw new OperatorError(`--${other} cannot be used with --${name}.`);
}
