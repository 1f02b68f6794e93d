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

test.each([
  ['--brokers 2', '--brokers takes 1 or 3.'],
  ['--only redis', '--only takes kafka or lograft.'],
  ['--trials 0', '--trials takes a whole number'],
  ['--trials many', '--trials takes a whole number'],
  ['--only kafka --profile out', '--profile is for Lograft'],
  ['--fast', "Unknown option '--fast'"],
])('%s is refused', (args, message) => {
  expect(() => parsePlan(args.split(' '))).toThrow(message);
});
