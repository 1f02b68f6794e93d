import { closest, distance } from 'fastest-levenshtein';
import { accepts, splitList, type ValueType } from './value-types.ts';

/** Name to text, as the user gave it. */
export type Settings = ReadonlyMap<string, string>;

/** The one declaration of a setting. Checking, DescribeConfigs and the docs all come from it. */
export interface Setting<Value = unknown, Default extends string | null = string | null> {
  readonly name: string;
  /** A `refused` setting passes only with its default, which asks for nothing that Lograft lacks. */
  readonly kind: 'honoured' | 'without-effect' | 'refused';
  readonly type: ValueType<Value>;
  readonly defaultText: Default;
  /** What it does, or else why it does not. */
  readonly documentation: string;
}

function declare(kind: Setting['kind']) {
  return <Value, Default extends string | null>(
    name: string,
    type: ValueType<Value>,
    defaultText: Default,
    documentation: string,
  ): Setting<Value, Default> => ({ name, kind, type, defaultText, documentation });
}

export const honoured = declare('honoured');
export const withoutEffect = declare('without-effect');
export const refused = declare('refused');

export function isSecret({ type }: Setting): boolean {
  return type.name === 'password';
}

export function givenValue<Value>(setting: Setting<Value>, settings: Settings): Value | undefined {
  const text = settings.get(setting.name);
  return text === undefined ? undefined : setting.type.read(text.trim());
}

export function valueOf<Value>(setting: Setting<Value, string>, settings: Settings): Value {
  return givenValue(setting, settings) ?? setting.type.read(setting.defaultText);
}

export function canonicalText({ type }: Setting, text: string): string {
  return type.canonical?.(text.trim()) ?? text.trim();
}

/** Kafka's own bound, which is that of a string in a request. */
const MAX_VALUE_LENGTH = 32_767;
const MAX_QUOTED_LENGTH = 120;

/** A user's text, fit to stand in a one-line message. */
export function quote(text: string): string {
  return JSON.stringify(text.length > MAX_QUOTED_LENGTH ? `${text.slice(0, MAX_QUOTED_LENGTH)}…` : text);
}

/** Ends a sentence that refuses `text`, with the nearest of `candidates`. */
export function suggest(text: string, candidates: readonly string[]): string {
  const typed = text.slice(0, MAX_QUOTED_LENGTH).toLowerCase();
  const folded = candidates.map((candidate) => candidate.toLowerCase());
  const best = closest(typed, folded);
  const nearest = candidates[folded.indexOf(best)];
  const isTypo = distance(typed, best) <= Math.max(2, best.length / 3);
  return isTypo ? `; did you mean ${nearest}?` : `; the nearest is ${nearest}.`;
}

/** One sentence on why a setting cannot take this text, or undefined if it can. */
export function faultIn(setting: Setting, given: string): string | undefined {
  const { name, type, defaultText } = setting;
  const text = given.trim();
  if (given.length > MAX_VALUE_LENGTH) return `${name} is longer than ${MAX_VALUE_LENGTH} characters.`;
  if (!accepts(type, text)) {
    if (isSecret(setting)) return `${name} takes ${type.expected}.`;
    const { words } = type;
    const mistyped = splitList(text).find((word) => words?.includes(word) === false);
    const ending = words === undefined || mistyped === undefined ? '.' : suggest(mistyped, words);
    return `${name} takes ${type.expected}, not ${quote(text)}${ending}`;
  }
  if (setting.kind === 'refused' && canonicalText(setting, text) !== (defaultText ?? '')) {
    return `${name} is refused, as it would not be enforced: ${setting.documentation}`;
  }
  return undefined;
}
