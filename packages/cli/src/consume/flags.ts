import { OperatorError } from '@lograft/host';
import type { CommandConfig } from '../command-config/command-config.ts';
import {
  connectionFlags,
  choiceFlag,
  exclude,
  expected,
  type Flags,
  integerFlag,
  pairsFlag,
  switchFlag,
  textFlag,
  valueFlag,
} from '../flags.ts';
import { readMoment } from '../time.ts';

/** Finding the last records takes a number of memory for each. */
const MAX_LAST = 1_000_000;

function readOffset(text: string): number | 'earliest' | 'latest' {
  const word = text.toLowerCase();
  if (word === 'earliest' || word === 'latest') return word;
  return /^\d+$/.test(text) && Number.isSafeInteger(Number(text))
    ? Number(text)
    : expected('an offset, earliest or latest');
}

function readPattern(text: string): RegExp {
  try {
    // Compiled alone first, or `a)|(b` would break out of the anchors.
    return new RegExp(`^(?:${new RegExp(text).source})$`);
  } catch {
    return expected('a regular expression');
  }
}

export const consumeFlags = {
  ...connectionFlags,
  'command-config': { ...connectionFlags['command-config'], alias: 'consumer.config' },
  topic: textFlag('topic', 'The topic to read. This or --include is required'),
  include: valueFlag(
    'include',
    'Read the topics whose whole names match this regular expression',
    readPattern,
  ),
  partition: integerFlag('partition', 'Read only this partition', 0),
  group: textFlag('group', 'Read as a member of this group, and commit what has been printed'),
  'from-beginning': switchFlag('Start at the oldest record, and not with the next to arrive'),
  offset: valueFlag('offset', 'With --partition, where to start: an offset, earliest or latest', readOffset),
  'from-time': valueFlag(
    'from-time',
    'Start at a time, such as 2025-03-01T12:00:00Z, or 15m ago',
    readMoment,
  ),
  last: integerFlag('last', "Start this many records before each partition's end", 1, MAX_LAST),
  'isolation-level': choiceFlag(
    'isolation-level',
    'read_committed leaves out aborted transactions and waits at open ones; read_uncommitted is the default',
    ['read_uncommitted', 'read_committed'],
  ),
  'max-messages': integerFlag('max-messages', 'Stop after this many records', 0, Number.MAX_SAFE_INTEGER),
  'until-end': switchFlag('Stop at the present end. Without a start, it reads from the beginning'),
  'timeout-ms': integerFlag('timeout-ms', 'Stop when no record has come for this long', 0),
  key: valueFlag('key', 'Print, and count, only the records with this key', (text) => Buffer.from(text)),
  format: choiceFlag('format', 'text, the default, or jsonl for whole records as lines of JSON', [
    'text',
    'jsonl',
  ]),
  json: switchFlag('The same as --format jsonl'),
  'formatter-property': {
    ...pairsFlag(
      'formatter-property',
      'What to print, as key=value: print.timestamp, print.partition, print.offset, print.headers, print.key, ' +
        'print.value, key.separator, line.separator, headers.separator, null.literal. May be repeated',
    ),
    alias: 'property',
  },
};

export type ConsumeFlags = Flags<typeof consumeFlags>;

const STARTS = ['from-beginning', 'offset', 'from-time', 'last'] as const;
const NOT_FOR_GROUPS = ['partition', 'offset', 'from-time', 'last', 'key'] as const;

export function checkConsumeFlags(flags: ConsumeFlags): void {
  if (flags.topic === undefined && flags.include === undefined)
    throw new OperatorError('--topic or --include is required.');
  exclude(flags, 'include', ['topic', 'partition']);
  for (const start of STARTS) exclude(flags, start, STARTS);
  // A group starts at its own offsets, and must not commit past a record that was left out.
  exclude(flags, 'group', NOT_FOR_GROUPS);
  if (flags.offset !== undefined && flags.partition === undefined)
    throw new OperatorError('--offset needs --partition.');
  if (flags.json && flags.format === 'text')
    throw new OperatorError('--json cannot be used with --format text.');
  if (wantsJson(flags) && flags['formatter-property'] !== undefined)
    throw new OperatorError('--formatter-property cannot be used with --format jsonl.');
}

/** What the file says counts only where the flags neither say nor imply something else. */
export function withConfig(flags: ConsumeFlags, config: CommandConfig): ConsumeFlags {
  const hasAny = (names: readonly (keyof ConsumeFlags)[]): boolean =>
    names.some((name) => flags[name] !== undefined);
  return {
    ...flags,
    group: flags.group ?? (hasAny(NOT_FOR_GROUPS) ? undefined : config.groupId),
    'from-beginning': hasAny(STARTS) ? flags['from-beginning'] : config.autoOffsetReset === 'earliest',
    'isolation-level': flags['isolation-level'] ?? config.isolationLevel,
  };
}

export function wantsJson(flags: ConsumeFlags): boolean {
  return flags.json === true || flags.format === 'jsonl';
}
