// Clients' regular expressions, in RE2's syntax as with Kafka. RE2 never backtracks: trying a name costs at most its
// length times the size of the compiled pattern. Few nodes ever meet a pattern, so the library loads on first use.
import { createRequire } from 'node:module';
import { messageOf } from '@lograft/host';
import { type Refusal, refusal } from '@lograft/protocol';
import type * as Re2 from 're2js';

const MAX_PATTERN_BYTES = 8192;
const MAX_INSTRUCTIONS = 10_000;
/** In instructions, or work that takes as long as making one. */
const MAX_COMPILE_COST = 50_000;
const UNICODE_CLASS_COST = 2000;

const load = createRequire(import.meta.url);

export interface Pattern {
  readonly ok: true;
  /** The number of instructions. */
  readonly size: number;
  /** Of the whole name. */
  matches(name: string): boolean;
}

export function compilePattern(text: string): Pattern | Refusal {
  const invalid = (why: string): Refusal =>
    refusal('INVALID_REGULAR_EXPRESSION', `SubscribedTopicRegex cannot be used: ${why}.`);
  const tooComplex = 'it has too many counted repetitions or Unicode classes';
  if (Buffer.byteLength(text) > MAX_PATTERN_BYTES)
    return invalid(`it is longer than ${MAX_PATTERN_BYTES} bytes`);
  if (compileCost(text) > MAX_COMPILE_COST) return invalid(tooComplex);
  const { RE2JS } = load('re2js') as typeof Re2;
  try {
    const compiled = RE2JS.compile(text);
    const size = compiled.programSize();
    if (size > MAX_INSTRUCTIONS) return invalid(tooComplex);
    return { ok: true, size, matches: (name) => compiled.matcher(name).matches() };
  } catch (error) {
    return invalid(messageOf(error));
  }
}

/**
 * An estimate from above, since compiling cannot be interrupted and a short pattern can take seconds. A counted
 * repetition is compiled as that many copies, and ignoring the case of a range visits every character in it.
 */
function compileCost(text: string): number {
  let size = 0;
  let position = 0;
  for (const { index, 1: least, 2: most } of text.matchAll(/\{(\d+)(?:,(\d*))?\}/g)) {
    const copies = Math.max(1, Number(least), Number(most ?? 0));
    size += index - position;
    position = index;
    // A group may reach back to the start. An empty quotation may stand between it and its count.
    const mayRepeatGroup = text.endsWith(')', index) || text.endsWith('\\E', index);
    size = mayRepeatGroup ? size * copies : size + copies;
  }
  const unicodeClasses = text.match(/\\[pP]|\\x\{|[^ -~]/gu)?.length ?? 0;
  return size + text.length - position + unicodeClasses * UNICODE_CLASS_COST;
}
