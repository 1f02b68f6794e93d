import { OperatorError } from '@lograft/host';
import { chooseAction, exactlyOne } from '../actions.ts';
import {
  connectionFlags,
  exclude,
  type Flags,
  integerFlag,
  jsonFlag,
  switchFlag,
  textFlag,
} from '../flags.ts';

export const transactionsFlags = {
  ...connectionFlags,
  list: switchFlag('Show the transactional ids, each with the state of its latest transaction'),
  describe: switchFlag('Show the latest transaction of --transactional-id'),
  'describe-producers': switchFlag('Show the producers that the partitions of --topic remember'),
  'find-blocking': switchFlag(
    'Show the transaction at which each partition keeps read_committed consumers waiting',
  ),
  'find-hanging': switchFlag('Show the open transactions that no coordinator will end'),
  abort: switchFlag(
    'Abort the transaction of --transactional-id and fence its producer, or the one that hangs at --start-offset',
  ),
  'transactional-id': textFlag('transactional-id', 'The id to describe or abort'),
  'transactional-id-pattern': textFlag(
    'transactional-id-pattern',
    'List only the ids that match this regular expression as a whole',
  ),
  'duration-filter': integerFlag(
    'duration-filter',
    'List only the transactions that began more than this many milliseconds ago',
    0,
    Number.MAX_SAFE_INTEGER,
  ),
  topic: textFlag('topic', 'The topic to look at. A search without it covers all topics'),
  partition: integerFlag('partition', 'Only this partition of --topic', 0),
  'start-offset': integerFlag(
    'start-offset',
    'With --topic and --partition, the first offset of the hanging transaction',
    0,
    Number.MAX_SAFE_INTEGER,
  ),
  timeout: integerFlag('timeout', 'How many milliseconds to keep trying each step; 30000 by default', 1),
  ...jsonFlag,
};

export type TransactionsFlags = Flags<typeof transactionsFlags>;

const FLAGS_OF = {
  list: ['transactional-id-pattern', 'duration-filter'],
  describe: ['transactional-id'],
  'describe-producers': ['topic', 'partition'],
  'find-blocking': ['topic', 'partition'],
  'find-hanging': ['topic', 'partition'],
  abort: ['transactional-id', 'topic', 'partition', 'start-offset'],
} as const;

/** The one thing that the flags ask for. It refuses flags that do not go together, before any broker is asked. */
export function actionOf(flags: TransactionsFlags): keyof typeof FLAGS_OF {
  const action = chooseAction('lograft transactions', flags, FLAGS_OF);
  const need = (name: keyof TransactionsFlags, needed: keyof TransactionsFlags): void => {
    if (flags[name] !== undefined && flags[name] !== false && flags[needed] === undefined)
      throw new OperatorError(`--${name} needs --${needed}.`);
  };
  if (action === 'abort') exactlyOne('--abort', flags, ['transactional-id', 'start-offset']);
  exclude(flags, 'transactional-id', ['topic', 'partition']);
  need('describe', 'transactional-id');
  need('describe-producers', 'topic');
  need('start-offset', 'partition');
  need('partition', 'topic');
  return action;
}
