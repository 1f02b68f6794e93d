import { expect, test } from 'vitest';
import { actionOf, groupsFlags } from './flags.ts';
import { historyLines } from './history.ts';
import { parsePlan, planLine } from './reset-plan.ts';

const flagsOf = (names: string) =>
  Object.fromEntries(
    names.split(' ').map((name) => [name, ['group', 'topic'].includes(name) ? ['x'] : true]),
  );

test.each([
  ['group', 'needs exactly one of --list, --describe, --delete, --delete-offsets and --reset-offsets'],
  ['list group', '--group cannot be used with --list'],
  ['describe', '--describe needs exactly one of --group and --all-groups'],
  ['describe group members history', '--history cannot be used with --members'],
  ['delete group topic', '--topic cannot be used with --delete'],
  ['delete-offsets group', 'needs one --group, and --topic'],
  ['reset-offsets group topic', 'needs exactly one of --to-earliest'],
  ['reset-offsets group topic to-latest to-earliest', 'needs exactly one of --to-earliest'],
  ['reset-offsets group to-latest', 'needs exactly one of --topic and --all-topics'],
  ['reset-offsets group topic from-file', '--topic cannot be used with --from-file'],
  ['reset-offsets group topic to-latest execute dry-run', '--dry-run cannot be used with --execute'],
])('%s is refused', (names, cause) => {
  expect(() => actionOf(flagsOf(names))).toThrow(cause);
});

test('durations, topics and states are read as Kafka reads them', () => {
  const duration = groupsFlags['by-duration'].coerce;
  expect(['P2D', 'PT1H30M', 'pt0.5s', 'P1DT1S'].map(duration)).toEqual([
    172_800_000, 5_400_000, 500, 86_401_000,
  ]);
  for (const text of ['P', 'PT', '1h', 'P1M', '-PT1H'])
    expect(() => duration(text)).toThrow('takes a duration');
  expect(groupsFlags.topic.coerce(['a', 'b:0,2'])).toEqual([
    { topic: 'a' },
    { topic: 'b', partitions: [0, 2] },
  ]);
  for (const text of [':0', 'a:', 'a:x', 'a:9999999999'])
    expect(() => groupsFlags.topic.coerce(text)).toThrow('takes a name');
  expect(['', 'stable, EMPTY'].map(groupsFlags.state.coerce)).toEqual([[], ['Stable', 'Empty']]);
});

test('a plan is read back as it was written, and a bad line is named', () => {
  const plan = [undefined, 'billing', 'a, "b" '].map((groupId, partition) => ({
    groupId,
    topic: 't',
    partition,
    offset: 2 ** 40,
  }));
  expect(parsePlan('f', `\uFEFF${plan.map(planLine).join('\r\n\r\n')}`)).toEqual(plan);
  for (const line of ['t,0', 't,0,-1', ',0,1', 'a,b,t,0,1', `t,0,${'9'.repeat(20)}`])
    expect(() => parsePlan('f', `t,0,1\n${line}`)).toThrow('f:2: expected');
});

test("a history names the member and the timeout, and keeps a client's text on its line", () => {
  const member = { memberId: 'app-1', clientId: 'app', clientHost: '/10.0.0.7' };
  const causes = [
    { ...member, kind: 'session-timeout', detail: 'missed its session timeout of 45000 ms' },
    { ...member, groupInstanceId: 'pod-0', kind: 'left', detail: 'bye\nnow' },
    { memberId: '', kind: 'topics-changed', detail: '' },
  ];
  expect(
    historyLines('g', [
      { startedAtMs: 0, durationMs: 12, generation: 3, causes },
      { startedAtMs: 1000, causes: [], omittedCauseCount: 4 },
    ]),
  ).toEqual([
    "Rebalances of group 'g', oldest first:",
    '1970-01-01T00:00:00.000Z  led to generation 3 in 12 ms',
    '  app-1 (client app at 10.0.0.7) stopped sending heartbeats: missed its session timeout of 45000 ms',
    expect.stringMatching(/^ {2}app-1 \(instance pod-0, client app at 10.0.0.7\) left: bye\\\w+now$/),
    '  the subscribed topics or their partitions changed',
    '1970-01-01T00:00:01.000Z  under way',
    '  and 4 more',
  ]);
});
