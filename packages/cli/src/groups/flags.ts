import type { TopicChoice } from '@lograft/client';
import { OperatorError } from '@lograft/host';
import { chooseAction, exactlyOne } from '../actions.ts';
import {
  connectionFlags,
  exclude,
  expected,
  type Flags,
  integerFlag,
  jsonFlag,
  MAX_INT,
  repeatedFlag,
  switchFlag,
  textFlag,
  valueFlag,
} from '../flags.ts';
import { parseDateTime } from '../time.ts';

const STATES = [
  'PreparingRebalance',
  'CompletingRebalance',
  'Stable',
  'Dead',
  'Empty',
  'Assigning',
  'Reconciling',
];
const MAX_OFFSET = Number.MAX_SAFE_INTEGER;

export const groupsFlags = {
  ...connectionFlags,
  list: switchFlag("Show consumer groups' ids"),
  describe: switchFlag("Show groups' offsets and lag, or with --members, --state or --history, those"),
  delete: switchFlag('Delete groups that have no members, with their offsets'),
  'delete-offsets': switchFlag("Delete one group's offsets for --topic"),
  'reset-offsets': switchFlag(
    'Move the offsets of groups that have no members. Only a preview without --execute',
  ),
  group: repeatedFlag('group', "A group's id. May be repeated", (text) => text || expected('some text')),
  'all-groups': switchFlag('Every consumer group'),
  topic: repeatedFlag(
    'topic',
    'A topic, or some of its partitions as orders:0,1. May be repeated',
    readTopic,
  ),
  'all-topics': switchFlag('Every partition for which the group has an offset'),
  offsets: switchFlag('Describe offsets and lag, which is the default'),
  members: switchFlag('Describe the members'),
  state: filterFlag(
    'state',
    'Describe the state. With --list, show states, or only groups in these, as stable,empty',
    STATES,
  ),
  history: switchFlag('Describe the recent rebalances and their causes. Apache Kafka keeps none'),
  type: filterFlag('type', 'With --list, show types, or only groups of these: classic, consumer', [
    'classic',
    'consumer',
  ]),
  verbose: switchFlag('Also describe epochs and assignments'),
  'to-earliest': switchFlag('Reset to the first record'),
  'to-latest': switchFlag('Reset to the end'),
  'to-current': switchFlag('Reset to the committed offset, or to the end where there is none'),
  'to-offset': integerFlag('to-offset', 'Reset to this offset', 0, MAX_OFFSET),
  'shift-by': integerFlag(
    'shift-by',
    'Reset to this many records past the committed offset, or before it if negative',
    -MAX_OFFSET,
    MAX_OFFSET,
  ),
  'to-datetime': valueFlag(
    'to-datetime',
    'Reset to the first record at or after this time, which is UTC unless it names a zone',
    (text) => parseDateTime(text) ?? expected('a time such as 2025-03-01T12:00:00.000'),
  ),
  'by-duration': valueFlag('by-duration', 'Reset to this long ago, as PT1H30M or P2D', readDurationMs),
  'from-file': textFlag('from-file', 'Reset to the offsets in a file that --export wrote'),
  'dry-run': switchFlag('Only show what a reset would do, which is the default'),
  execute: switchFlag('Carry the reset out'),
  export: switchFlag('Show the reset as CSV'),
  timeout: integerFlag('timeout', 'How many milliseconds to keep trying each step; 30000 by default', 1),
  ...jsonFlag,
};

export type GroupsFlags = Flags<typeof groupsFlags>;
type FlagName = keyof GroupsFlags;
type Action = 'list' | 'describe' | 'delete' | 'delete-offsets' | 'reset-offsets';

const VIEWS = ['offsets', 'members', 'state', 'history'] as const;
const STRATEGIES = [
  'to-earliest',
  'to-latest',
  'to-current',
  'to-offset',
  'shift-by',
  'to-datetime',
  'by-duration',
  'from-file',
] as const;

const FLAGS_OF: Record<Action, readonly FlagName[]> = {
  list: ['state', 'type'],
  describe: ['group', 'all-groups', ...VIEWS, 'verbose'],
  delete: ['group', 'all-groups'],
  'delete-offsets': ['group', 'topic'],
  'reset-offsets': [
    'group',
    'all-groups',
    'topic',
    'all-topics',
    ...STRATEGIES,
    'dry-run',
    'execute',
    'export',
  ],
};

/** The one thing that the flags ask for. It refuses flags that do not go together, before any broker is asked. */
export function actionOf(flags: GroupsFlags): Action {
  const action = chooseAction('lograft groups', flags, FLAGS_OF);
  if (action === 'delete-offsets') {
    if (flags.group?.length !== 1 || flags.topic === undefined)
      throw new OperatorError('--delete-offsets needs one --group, and --topic.');
  } else if (action !== 'list') {
    exactlyOne(`--${action}`, flags, ['group', 'all-groups']);
  }
  if (action === 'describe') {
    for (const view of VIEWS) exclude(flags, view, VIEWS);
    if (flags.state?.length) throw new OperatorError('With --describe, --state takes no value.');
  }
  if (action === 'reset-offsets') {
    if (exactlyOne('--reset-offsets', flags, STRATEGIES) === 'from-file')
      exclude(flags, 'from-file', ['topic', 'all-topics']);
    else exactlyOne('--reset-offsets', flags, ['topic', 'all-topics']);
    exclude(flags, 'execute', ['dry-run']);
    exclude(flags, 'export', ['json']);
  }
  return action;
}

/** A flag that may stand alone, or have some of `words` in any case. */
function filterFlag(
  name: string,
  describe: string,
  words: readonly string[],
): Omit<ReturnType<typeof valueFlag<string[]>>, 'requiresArg'> {
  const readWord = (given: string): string =>
    words.find((word) => word.toLowerCase() === given.trim().toLowerCase()) ??
    expected(`some of ${words.join(', ')}`);
  const { type, coerce } = valueFlag(name, describe, (text) =>
    text === '' ? [] : text.split(',').map(readWord),
  );
  return { type, describe, coerce };
}

function readTopic(text: string): TopicChoice {
  const [, topic, list] = /^([^:]+)(?::(\d+(?:,\d+)*))?$/.exec(text) ?? [];
  const partitions = list?.split(',').map(Number);
  return topic === undefined || partitions?.some((partition) => partition > MAX_INT)
    ? expected('a name, or a name and partitions as orders:0,1')
    : { topic, partitions };
}

/** ISO 8601, with no unit above the day, as Java reads a Duration. */
function readDurationMs(text: string): number {
  const match = /^P(?=.)(?:(\d+)D)?(?:T(?=.)(?:(\d+)H)?(?:(\d+)M)?(?:(\d+(?:\.\d+)?)S)?)?$/i.exec(text);
  if (match === null) return expected('a duration such as PT1H30M or P2D');
  return Math.round(
    [86_400_000, 3_600_000, 60_000, 1000].reduce(
      (sum, unitMs, index) => sum + unitMs * Number(match[index + 1] ?? 0),
      0,
    ),
  );
}
