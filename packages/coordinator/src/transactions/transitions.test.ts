import { describe, expect, test } from 'vitest';
import { isEnding, recordOf, type Transaction, transactionOf, TransactionRecord } from './transaction.ts';
import {
  addPartitions,
  complete,
  endBumpingEpoch,
  endKeepingEpoch,
  fence,
  initProducer,
  type Outcome,
  successorOf,
} from './transitions.ts';

const moment = { nowMs: 1000, takeProducerId: (): bigint | undefined => 8n };
const ORDERS = [{ topic: 'orders', index: 0 }];
const at = (producerEpoch: number, producerId = 7n) => ({ producerId, producerEpoch });

function accepted(outcome: Outcome): Transaction {
  if ('ok' in outcome) throw new Error(outcome.error);
  return outcome;
}

/** As a producer leaves it that has bumped its own epoch to this one. */
function empty(epoch: number): Transaction {
  const first = accepted(initProducer(undefined, undefined, 500, moment));
  return { ...first, ...at(epoch), previous: at(epoch - 1) };
}
const ongoing = (epoch: number) => accepted(addPartitions(empty(epoch), at(epoch), ORDERS, false, moment));
const ended = (outcome: Outcome) => complete(accepted(outcome), moment.nowMs);

/** In each, the epoch is 5. */
const STATES: Record<string, Transaction | undefined> = {
  unknown: undefined,
  empty: empty(5),
  ongoing: ongoing(5),
  'committed, older': ended(endKeepingEpoch(ongoing(5), at(5), true, moment)),
  'aborted, older': ended(endKeepingEpoch(ongoing(5), at(5), false, moment)),
  'committed, newer': ended(endBumpingEpoch(ongoing(4), at(4), true, moment)),
  'aborted, newer': ended(endBumpingEpoch(ongoing(4), at(4), false, moment)),
  'timed out': ended(fence(ongoing(4), moment)),
};

type Call = (current: Transaction | undefined, claimed: ReturnType<typeof at>) => Outcome;
const CALLS = {
  init: (current, claimed) => initProducer(current, claimed, 500, moment),
  add: (current, claimed) => addPartitions(current, claimed, ORDERS, false, moment),
  'older commit': (current, claimed) => endKeepingEpoch(current, claimed, true, moment),
  'older abort': (current, claimed) => endKeepingEpoch(current, claimed, false, moment),
  'newer commit': (current, claimed) => endBumpingEpoch(current, claimed, true, moment),
  'newer abort': (current, claimed) => endBumpingEpoch(current, claimed, false, moment),
} satisfies Record<string, Call>;

const [FENCED, MAPPING, STATE] = ['PRODUCER_FENCED', 'INVALID_PRODUCER_ID_MAPPING', 'INVALID_TXN_STATE'];

/** What the call does in each of the states, in their order. */
function row(call: Call, claimed: ReturnType<typeof at>) {
  return Object.values(STATES).map((current) => {
    const outcome = call(current, claimed);
    if ('ok' in outcome) return outcome.error;
    return outcome === current ? 'same' : `${outcome.state} ${outcome.producerEpoch}`;
  });
}
const times = (count: number, value: string) => Array<string>(count).fill(value);

describe('every call in every state', () => {
  test.for(
    Object.entries({
      init: ['Empty 0', 'Empty 6', 'PrepareAbort 6', ...times(5, 'Empty 6')],
      add: [MAPPING, 'Ongoing 5', 'same', ...times(5, 'Ongoing 5')],
      'older commit': [MAPPING, STATE, 'PrepareCommit 5', 'same', STATE, 'same', STATE, STATE],
      'older abort': [MAPPING, STATE, 'PrepareAbort 5', STATE, 'same', STATE, 'same', 'same'],
      'newer commit': [MAPPING, STATE, 'PrepareCommit 6', ...times(5, STATE)],
      'newer abort': [MAPPING, ...times(7, 'PrepareAbort 6')],
    }),
  )('%s, under the current epoch', ([name, expected]) => {
    expect(row(CALLS[name as keyof typeof CALLS], at(5))).toEqual(expected);
  });

  test.for(
    Object.entries({
      init: ['Empty 0', 'Empty 5', ...times(3, FENCED), ...times(3, 'Empty 5')],
      add: [MAPPING, ...times(7, FENCED)],
      'older commit': [MAPPING, ...times(7, FENCED)],
      'older abort': [MAPPING, ...times(7, FENCED)],
      'newer commit': [MAPPING, ...times(4, FENCED), 'same', STATE, STATE],
      'newer abort': [MAPPING, ...times(4, FENCED), STATE, 'same', 'same'],
    }),
  )('%s, under the epoch before', ([name, expected]) => {
    expect(row(CALLS[name as keyof typeof CALLS], at(4))).toEqual(expected);
  });

  test.for(Object.entries(CALLS))('%s, from a zombie or a stranger', ([name, call]) => {
    const first = name === 'init' ? 'Empty 0' : MAPPING;
    for (const epoch of [3, 6]) expect(row(call, at(epoch))).toEqual([first, ...times(7, FENCED)]);
    expect(row(call, at(5, 99n))).toEqual([first, ...times(7, name === 'init' ? FENCED : MAPPING)]);
  });
});

test("a successor's epoch leaves its predecessor no retry", () => {
  const taken = accepted(initProducer(empty(5), undefined, 500, moment));
  expect(taken).toMatchObject(at(6));
  for (const call of Object.values(CALLS)) expect(call(taken, at(5))).toMatchObject({ error: FENCED });
});

test('a late copy of InitProducerId does not erase a commit that may yet be repeated', () => {
  expect(CALLS.init(STATES['committed, older'], at(4))).toMatchObject({ error: FENCED });
});

test('a producer whose id had expired may retry its return', () => {
  const returned = accepted(initProducer(undefined, at(9), 500, moment));
  expect(initProducer(returned, at(9), 500, moment)).toMatchObject(at(0, 8n));
});

test('later partitions leave the start as it was, and the next transaction has none of them', () => {
  const later = { ...moment, nowMs: 2000 };
  const open = accepted(addPartitions(ongoing(5), at(5), [{ topic: 'orders', index: 3 }], true, later));
  expect(open).toMatchObject({ startMs: 1000, partitions: new Map([['orders', new Set([0, 3])]]) });
  const next = addPartitions(ended(endKeepingEpoch(open, at(5), true, later)), at(5), ORDERS, false, later);
  expect(next).toMatchObject({ startMs: 2000, partitions: new Map([['orders', new Set([0])]]) });
});

describe('when the epochs run out', () => {
  const LAST_GIVEN = 32_766;

  test('InitProducerId changes the producer id, and can be retried', () => {
    expect(CALLS.init(empty(LAST_GIVEN - 1), at(LAST_GIVEN - 1))).toMatchObject(at(LAST_GIVEN));
    const rotated = accepted(CALLS.init(empty(LAST_GIVEN), at(LAST_GIVEN)));
    expect(rotated).toMatchObject(at(0, 8n));
    expect(CALLS.init(rotated, at(LAST_GIVEN))).toMatchObject(at(0, 8n));
  });

  test.for(['newer commit', 'newer abort', 'init'] as const)('%s has one left for its markers', (name) => {
    const ending = accepted(CALLS[name](ongoing(LAST_GIVEN), at(LAST_GIVEN)));
    expect(isEnding(ending)).toBe(true);
    expect(ending).toMatchObject(at(LAST_GIVEN + 1));
    expect(successorOf(ending)).toEqual(at(0, 8n));
    const done = complete(ending, 0);
    expect(CALLS[name](done, at(LAST_GIVEN))).toMatchObject(at(0, 8n));
    expect(CALLS.add(done, at(LAST_GIVEN + 1))).toMatchObject({ error: MAPPING });
  });

  test('nothing changes until the broker has an id to give', () => {
    const dry = { ...moment, takeProducerId: () => undefined };
    const refused = { error: 'COORDINATOR_LOAD_IN_PROGRESS' };
    expect(initProducer(empty(LAST_GIVEN), undefined, 500, dry)).toMatchObject(refused);
    expect(fence(ongoing(LAST_GIVEN), dry)).toMatchObject(refused);
  });
});

test('every state survives the log', () => {
  const rotating = accepted(fence(ongoing(32_766), moment));
  for (const transaction of [...Object.values(STATES), rotating]) {
    const encoded = TransactionRecord.encode(recordOf('id', transaction));
    expect(transactionOf(TransactionRecord.decode(encoded))).toEqual(transaction);
  }
});
