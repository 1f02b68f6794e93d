import { expect, test } from 'vitest';
import { checkHistory, type Read, type Send, type Transaction } from './history.ts';

function sent(value: string, offset?: number, rest: Partial<Send> = {}): Send {
  return {
    partition: 'p',
    producer: 'one',
    value,
    outcome: offset === undefined ? 'unknown' : 'ok',
    offset,
    ...rest,
  };
}

/** From pairs such as `a0 b1`. */
function polled(pairs: string, consumer = 'last'): Read[] {
  return pairs
    .split(' ')
    .map((pair) => ({ partition: 'p', consumer, value: pair[0]!, offset: Number(pair[1]) }));
}

const [a, b, c] = [sent('a', 0), sent('b', 1), sent('c', 2)];

test.for<[string, Send[], Read[], string[]]>([
  ['all read in order', [a, b, c], polled('a0 b1 c2'), []],
  ['a gap in offsets', [a, sent('b', 5)], polled('a0 b5'), []],
  ['unknown sends, stored or not, in any order', [sent('x'), sent('y'), a], polled('a0 x1'), []],
  ['a loss with acks=1', [a, sent('x', 1, { mayBeLost: true }), b], polled('a0 b1'), []],
  ['a repeat without idempotence', [sent('a', 1, { mayRepeat: true })], polled('a0 a1'), []],
  ['the same offset in two partitions', [a, sent('x', 0, { partition: 'q' })], polled('a0'), ['unseen']],
  ['a record replaced', [a, sent('x')], polled('x0'), ['inconsistent offsets', 'lost write']],
  [
    'consumers that disagree',
    [sent('x'), sent('y')],
    [...polled('x0'), ...polled('y0', 'other')],
    ['inconsistent offsets'],
  ],
  ['a record stored twice', [a], polled('a0 a1'), ['duplicate']],
  ['a record missing from the middle', [a, b, c], polled('a0 c2'), ['lost write', 'poll skip']],
  ['a record missing from the end', [a, b], polled('a0'), ['unseen']],
  ['a refused record read', [sent('x', undefined, { outcome: 'failed' })], polled('x0'), ['aborted read']],
  ['a record from nowhere', [], polled('x0'), ['read of a value that nobody sent']],
  ['a consumer that skips', [a, b, c], [...polled('a0 b1 c2'), ...polled('a0 c2', 'other')], ['poll skip']],
  ['a consumer that goes back', [a, b], polled('a0 b1 b1'), ['non-monotonic poll']],
  ['sends stored out of order', [b, a], polled('a0 b1'), ['non-monotonic send']],
])('%s', ([, sends, reads, kinds]) => {
  expect(checkHistory({ sends, reads }).map(({ kind }) => kind)).toEqual(kinds);
});

const [a1, b1] = [sent('a', 0, { transaction: 't1' }), sent('b', 1, { transaction: 't1' })];
const [b2, c2] = [sent('b', 1, { transaction: 't2' }), sent('c', 2, { transaction: 't2' })];
const c3 = sent('c', 2, { transaction: 't3' });
const within = (transaction: string, pairs: string) =>
  polled(pairs, transaction).map((read) => ({ ...read, transaction }));

test.for<[string, Transaction['outcome'], Send[], Read[], string[]]>([
  ['a committed one read whole', 'committed', [a1, b1], polled('a0 b1'), []],
  ['an aborted one passed over', 'aborted', [a, b1, c], polled('a0 c2'), []],
  ['an unknown one passed over', 'unknown', [a, b1, c], polled('a0 c2'), []],
  ['an unknown one read whole', 'unknown', [a1, b1], polled('a0 b1'), []],
  ['an aborted one read', 'aborted', [a1], polled('a0'), ['aborted read']],
  [
    'a record in the place of an aborted one',
    'aborted',
    [a1, sent('x')],
    polled('x0'),
    ['inconsistent offsets'],
  ],
  ['a committed one lost', 'committed', [a1, b1, c], polled('c2'), ['lost write', 'lost write']],
  ['a committed one read in part', 'committed', [a1, b1], polled('a0'), ['unseen', 'torn transaction']],
  [
    'an unknown one read in one partition',
    'unknown',
    [a1, { ...b1, partition: 'q' }],
    polled('a0'),
    ['torn transaction'],
  ],
  ['one that reads its own write', 'committed', [a1], within('t1', 'a0'), ['precommitted read']],
  [
    'two that read a third, and one the other',
    'committed',
    [a1, b2, c3],
    [...within('t3', 'a0 b1'), ...within('t2', 'a0')],
    [],
  ],
  [
    'three that read each other',
    'committed',
    [a1, b2, c3],
    [...within('t1', 'c2'), ...within('t2', 'a0'), ...within('t3', 'b1')],
    ['circular information flow'],
  ],
])('of transactions, %s', ([, outcome, sends, reads, kinds]) => {
  const transactions = [{ name: 't1', outcome }];
  expect(checkHistory({ sends, reads, transactions }).map(({ kind }) => kind)).toEqual(kinds);
});

test.for<[string, string[]]>([
  ['', ['missing output']],
  ['c2', []],
  ['b1 c2', ['duplicate output']],
])('an input with two attempts at an output, of which "%s" were read', ([pairs, kinds]) => {
  const sends = [
    { ...a, partition: 'in' },
    { ...b1, input: 'a' },
    { ...c2, input: 'a' },
  ];
  const reads = [{ ...polled('a0')[0]!, partition: 'in' }, ...(pairs === '' ? [] : polled(pairs))];
  expect(checkHistory({ sends, reads, inputPartitions: ['in'] }).map(({ kind }) => kind)).toEqual(kinds);
});
