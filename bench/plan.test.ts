import { expect, test } from 'vitest';
import { type ComparisonPlan, parsePlan } from './plan.ts';

function comparison(args: string) {
  return parsePlan(args.split(' ').filter(Boolean)) as ComparisonPlan;
}

const secondsOf = ({ rows }: ComparisonPlan) => rows.reduce((sum, row) => sum + row.limitSeconds, 0);

test('without flags, both products run 25 rows within an hour', () => {
  const plan = comparison('');
  expect(plan).toMatchObject({ sides: ['lograft', 'kafka'], notComparable: [] });
  expect(plan.rows).toHaveLength(25);
  expect(secondsOf(plan)).toBeLessThanOrEqual(3600);
});

test('a quick run has one broker and five minutes', () => {
  const plan = comparison('--quick');
  expect(new Set(plan.rows.map(({ brokers }) => brokers))).toEqual(new Set([1]));
  expect(secondsOf(plan)).toBeLessThan(300);
  expect(plan.notComparable).not.toEqual([]);
});

test('chosen rows keep their order, and bring the row that sets their rate', () => {
  const { rows } = comparison('--rows start,latency-half,baseline');
  expect(rows.map(({ name }) => name)).toEqual(['baseline', 'tail', 'latency-half', 'start']);
});

test("another build takes Kafka's place", () => {
  expect(comparison('--against old --trials 2')).toMatchObject({
    products: ['lograft'],
    sides: ['lograft', 'other'],
    trials: { least: 2, most: 2 },
  });
});

test('recovery gives Kafka fewer trials', () => {
  expect(parsePlan(['--recovery'])).toMatchObject({ kind: 'recovery', trials: { lograft: 20, kafka: 3 } });
  expect(parsePlan(['--recovery', '--trials=2'])).toMatchObject({ trials: { lograft: 2, kafka: 2 } });
});

test('transactions run at both sizes', () => {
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
  ['--minutes 1', '--minutes needs --soak or --steady.'],
  ['--rows baseline,fastest', 'There is no row "fastest". The rows are baseline, 100b,'],
  ['--quick --rows failover', 'needs three brokers'],
  ['--docs --rows baseline', '--docs takes a whole run'],
  ['--soak --docs --scale 0.1', '--docs takes a whole run'],
  ['--scale 2', '--scale takes a number'],
  ['--resume', '--resume needs --results.'],
  ['--against old --only kafka', '--only does not go with --against.'],
  ['--testing --brokers 2', '--brokers takes 1 or 3.'],
  ['--only redis', '--only takes kafka or lograft.'],
  ['--trials 0', '--trials takes a whole number'],
  ['--trials many', '--trials takes a whole number'],
  ['--only kafka --profile out', '--profile is for Lograft'],
  ['--fast', "Unknown option '--fast'"],
])('%s is refused', (args, message) => {
  expect(() => parsePlan(args.split(' '))).toThrow(message);
});
