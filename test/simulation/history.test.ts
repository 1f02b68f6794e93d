import { expect, test } from 'vitest';
import { checkHistory, type Read, type Send } from './history.ts';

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
