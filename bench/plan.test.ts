import { expect, test } from 'vitest';
import { parsePlan } from './plan.ts';

test('without flags, both products run at both sizes', () => {
  expect(parsePlan([])).toMatchObject({
    products: ['kafka', 'lograft'],
    clusters: [{ brokers: 1 }, { brokers: 3 }],
    trials: 5,
    isQuick: false,
  });
});

test('flags narrow the run', () => {
  expect(parsePlan(['--only', 'lograft', '--brokers=3', '--trials', '2', '--json'])).toMatchObject({
    products: ['lograft'],
    clusters: [{ brokers: 3 }],
    trials: 2,
    starts: 2,
    isJson: true,
  });
});

test('recovery gives Kafka fewer trials', () => {
  expect(parsePlan(['--recovery'])).toMatchObject({ kind: 'recovery', trials: { lograft: 20, kafka: 3 } });
  expect(parsePlan(['--recovery', '--trials=2'])).toMatchObject({ trials: { lograft: 2, kafka: 2 } });
});

test('transactions take the flags of speed', () => {
  expect(parsePlan(['--transactions'])).toMatchObject({
    kind: 'transactions',
    brokerCounts: [1, 3],
    trials: 5,
  });
  expect(parsePlan(['--transactions', '--quick', '--brokers=1'])).toMatchObject({
    brokerCounts: [1],
    trials: 1,
  });
});

test('a steady run lasts five minutes', () => {
  expect(parsePlan(['--steady', 'disk'])).toMatchObject({ kind: 'steady', stress: 'disk', minutes: 5 });
});

test.each([
  ['--steady memory', '--steady takes cpu or disk.'],
  ['--steady cpu --minutes soon', '--minutes takes a number'],
  ['--steady cpu --recovery', '--recovery does not go with --steady.'],
  ['--recovery --brokers 1', '--brokers does not go with --recovery.'],
  ['--ledger --only kafka', '--only does not go with --ledger.'],
  ['--testing --quick', '--quick does not go with --testing.'],
  ['--minutes 1', '--minutes needs --steady.'],
  ['--brokers 2', '--brokers takes 1 or 3.'],
  ['--only redis', '--only takes kafka or lograft.'],
  ['--trials 0', '--trials takes a whole number'],
  ['--trials many', '--trials takes a whole number'],
  ['--only kafka --profile out', '--profile is for Lograft'],
  ['--fast', "Unknown option '--fast'"],
])('%s is refused', (args, message) => {
  expect(() => parsePlan(args.split(' '))).toThrow(message);
});
