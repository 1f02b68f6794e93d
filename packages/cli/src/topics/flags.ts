import { chooseAction } from '../actions.ts';
import {
  connectionFlags,
  exclude,
  expected,
  type Flags,
  integerFlag,
  jsonFlag,
  MAX_INT,
  pairsFlag,
  switchFlag,
  textFlag,
  valueFlag,
} from '../flags.ts';
import { executionFlags } from '../moves/flags.ts';

export const topicsFlags = {
  ...connectionFlags,
  create: switchFlag('Create a topic'),
  alter: switchFlag('Add partitions to topics, or plan a change of their replication factor'),
  describe: switchFlag("Show topics' partitions and settings"),
  list: switchFlag("Show topics' names"),
  delete: switchFlag('Delete topics'),
  move: switchFlag('Give a partition that is stored in ledgers another owner'),
  topic: textFlag(
    'topic',
    'A name for --create and --move; otherwise a regular expression that whole names must match',
  ),
  'topic-id': valueFlag('topic-id', 'Describe the topic with this id', (text) =>
    /^[\w-]{22}$/.test(text) ? text : expected('an id of 22 characters, as --describe shows'),
  ),
  partitions: integerFlag(
    'partitions',
    "How many partitions the topic is to have; for a new one, else the broker's default",
    1,
  ),
  'replication-factor': integerFlag(
    'replication-factor',
    "How many copies it is to have; for a new one, else the broker's default",
    1,
    2 ** 15 - 1,
  ),
  'replica-assignment': valueFlag(
    'replica-assignment',
    'Its brokers by partition, as 0:1,1:2,2:0',
    readAssignment,
  ),
  'start-index': integerFlag(
    'start-index',
    'Which broker, counted from 0, leads its first partition; 0 with --replica-shift alone',
    0,
  ),
  'replica-shift': integerFlag(
    'replica-shift',
    'Brokers skipped between a leader and its first follower; 0 with --start-index alone',
    0,
  ),
  config: pairsFlag('config', 'One of its settings, as key=value. May be repeated'),
  ...executionFlags,
  partition: integerFlag('partition', 'The partition to move', 0),
  to: integerFlag('to', 'The broker that is to own it', 0),
  'if-exists': switchFlag('With --alter, --describe or --delete, accept that no topic matches'),
  'if-not-exists': switchFlag('With --create, accept that the topic exists'),
  'exclude-internal': switchFlag('Leave out internal topics'),
  replicas: switchFlag(
    "Also show the out-of-sync replicas, each replica's log end offset, and the high watermark",
  ),
  'under-replicated-partitions': switchFlag('Describe only partitions with a replica out of sync'),
  'unavailable-partitions': switchFlag('Describe only partitions without a leader'),
  'under-min-isr-partitions': switchFlag('Describe only partitions below min.insync.replicas'),
  'at-min-isr-partitions': switchFlag('Describe only partitions exactly at min.insync.replicas'),
  'topics-with-overrides': switchFlag('Describe only topics with settings that are not defaults'),
  ...jsonFlag,
};

export type TopicsFlags = Flags<typeof topicsFlags>;
type FlagName = keyof TopicsFlags;

export const PARTITION_FILTERS = [
  'under-replicated-partitions',
  'unavailable-partitions',
  'under-min-isr-partitions',
  'at-min-isr-partitions',
] as const;

type Action = 'create' | 'alter' | 'describe' | 'list' | 'delete' | 'move';

const PLACEMENT = ['partitions', 'replication-factor', 'start-index', 'replica-shift'] as const;

const FLAGS_OF: Record<Action, readonly FlagName[]> = {
  create: [...PLACEMENT, 'replica-assignment', 'config', 'if-not-exists'],
  alter: ['partitions', 'replica-assignment', 'if-exists', 'replication-factor', 'execute', 'throttle'],
  describe: [
    ...PARTITION_FILTERS,
    'topic-id',
    'if-exists',
    'exclude-internal',
    'replicas',
    'topics-with-overrides',
  ],
  list: ['exclude-internal'],
  delete: ['if-exists'],
  move: ['partition', 'to'],
};

/** The one thing that the flags ask for. */
export function actionOf(flags: TopicsFlags): Action {
  const action = chooseAction('lograft topics', flags, FLAGS_OF);
  if (action === 'create') exclude(flags, 'replica-assignment', PLACEMENT);
  if (action === 'alter') {
    exclude(flags, 'replication-factor', ['partitions', 'replica-assignment']);
    exclude(flags, 'partitions', ['execute', 'throttle']);
  }
  exclude(flags, 'topics-with-overrides', [...PARTITION_FILTERS, 'replicas']);
  return action;
}

function readAssignment(text: string): number[][] {
  const assignment = text.split(',').map((partition) =>
    partition.split(':').map((id) => {
      if (/^\d+$/.test(id.trim()) && Number(id) <= MAX_INT) return Number(id);
      return expected('broker ids, with : between replicas and , between partitions');
    }),
  );
  for (const replicas of assignment) {
    if (new Set(replicas).size < replicas.length)
      expected('a different broker for each replica of a partition');
    if (replicas.length !== assignment[0]?.length)
      expected('the same number of replicas for every partition');
  }
  return assignment;
}
