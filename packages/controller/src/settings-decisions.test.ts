import { settingsList } from '@lograft/metadata';
import { ConfigResourceType } from '@lograft/protocol';
import { expect, test } from 'vitest';
import { type DecidedCluster, errorsIn, origin, withOrders } from './cluster.fixture.ts';
import { adoptDefaults } from './partition-decisions.ts';
import { replaceSettings } from './settings-decisions.ts';

const { TOPIC, BROKER, GROUP } = ConfigResourceType;
const MINIMUM = 'min.insync.replicas';
const UNCLEAN = 'unclean.leader.election.enable';

const listed = (settings) => settingsList(new Map(Object.entries<string>(settings)));
const change = (resourceType: number, key: string, next, current = {}) => ({
  resourceType,
  key,
  current: listed(current),
  next: listed(next),
});
const ofOrders = ({ image }: DecidedCluster, next, current = {}) =>
  change(TOPIC, image.topicNamed('orders')!.id, next, current);
const ofAllBrokers = (_cluster: DecidedCluster, next, current = {}) => change(BROKER, '', next, current);
const replace = (cluster: DecidedCluster, ...changes) =>
  cluster.commit(replaceSettings(cluster.image, cluster.config, { origin, changes }));

test.each([ofOrders, ofAllBrokers])(
  'under a lower minimum, those that left the ISR stop being eligible (%#)',
  (of) => {
    const { cluster, orders } = withOrders();
    cluster.fence(3, 2);
    replace(cluster, of(cluster, { [MINIMUM]: '3' }));
    expect(orders()).toMatchObject({ isr: [1], eligible: [2] });
    replace(cluster, of(cluster, { [MINIMUM]: '1' }, { [MINIMUM]: '3' }));
    expect(orders()).toMatchObject({ isr: [1], eligible: [] });
    replace(cluster, of(cluster, {}, { [MINIMUM]: '1' }));
    expect(orders()).toMatchObject({ isr: [1], eligible: [] });
  },
);

test('changes of a topic and of the default are judged together', () => {
  const { cluster, orders } = withOrders({ [MINIMUM]: '2' });
  cluster.fence(3, 2);
  replace(cluster, ofOrders(cluster, {}, { [MINIMUM]: '2' }), ofAllBrokers(cluster, { [MINIMUM]: '1' }));
  expect(orders().eligible).toEqual([]);
});

test("a minimum set at run time outlasts a new controller's own", () => {
  const { cluster, image, config, orders } = withOrders();
  replace(cluster, ofAllBrokers(cluster, { [MINIMUM]: '3' }));
  cluster.fence(3);
  cluster.commit(adoptDefaults(image, { ...config, minInsyncReplicas: 1 }));
  expect([image.defaultMinInsyncReplicas, orders().eligible]).toEqual(['3', [3]]);
  replace(cluster, ofAllBrokers(cluster, {}, { [MINIMUM]: '3' }));
  expect([image.defaultMinInsyncReplicas, orders().eligible]).toEqual(['1', []]);
});

test.each([ofOrders, ofAllBrokers])('allowing unclean elections holds one (%#)', (of) => {
  const { cluster, orders } = withOrders();
  cluster.fence(3, 2, 1);
  cluster.unfence(3);
  expect(orders().leader).toBe(-1);
  replace(cluster, of(cluster, { [UNCLEAN]: 'true' }));
  expect(orders()).toMatchObject({ leader: 3, isr: [3], eligible: [] });
});

test('a repeat succeeds and writes nothing, and a late copy does not undo a newer change', () => {
  const { cluster, image, config } = withOrders();
  const first = ofOrders(cluster, { 'retention.ms': '1' });
  replace(cluster, first);
  expect(replaceSettings(image, config, { origin, changes: [first] })).toEqual({
    ok: true,
    records: [],
    reply: { outcomes: [{ errorCode: 0, errorMessage: null }] },
  });
  replace(cluster, ofOrders(cluster, { 'retention.ms': '2' }, { 'retention.ms': '1' }));
  expect(replace(cluster, first).outcomes).toMatchObject([{ isStale: true }]);
  expect(image.topicNamed('orders')!.settings.get('retention.ms')).toBe('2');
});

test('a refused change leaves everything as it was', () => {
  const { cluster, image } = withOrders();
  cluster.add(cluster.placed('__consumer_offsets', [[1]], { 'cleanup.policy': 'compact' }));
  const before = image.snapshot();
  const refusals = [
    [ofOrders(cluster, { 'retention.ms': '1', 'segment.ms': '0' }), 'INVALID_CONFIG'],
    [change(TOPIC, cluster.newId(), { 'retention.ms': '1' }), 'UNKNOWN_TOPIC_OR_PARTITION'],
    [
      change(TOPIC, image.topicNamed('__consumer_offsets')!.id, {}, { 'cleanup.policy': 'compact' }),
      'INVALID_CONFIG',
    ],
    [change(BROKER, '', { 'num.partitions': '2' }), 'INVALID_REQUEST'],
    [change(BROKER, '', { 'compression.type': 'gzip' }), 'INVALID_REQUEST'],
    [change(BROKER, '1', { [MINIMUM]: '1' }), 'INVALID_CONFIG'],
    [change(BROKER, '1', { [UNCLEAN]: 'true' }), 'INVALID_CONFIG'],
    [change(BROKER, '9', { 'log.retention.ms': '1' }), 'INVALID_REQUEST'],
    [change(GROUP, 'g', { 'consumer.session.timeout.ms': '0' }), 'INVALID_CONFIG'],
    [change(99, 'x', { a: '1' }), 'INVALID_REQUEST'],
  ] as const;
  expect(errorsIn(replace(cluster, ...refusals.map(([each]) => each)))).toEqual(
    refusals.map(([, error]) => error),
  );
  expect(image.snapshot()).toEqual(before);
});

test('only so many groups have settings, and those can still change theirs', () => {
  const { cluster, image, config } = withOrders();
  const [first, second] = [{ 'consumer.session.timeout.ms': '1' }, { 'consumer.session.timeout.ms': '2' }];
  const changes = Array.from({ length: 10_001 }, (_, index) => change(GROUP, `g${index}`, first));
  expect(errorsIn(cluster.commit(replaceSettings(image, config, { origin, changes }))).slice(-2)).toEqual([
    'NONE',
    'POLICY_VIOLATION',
  ]);
  expect(errorsIn(replace(cluster, change(GROUP, 'g0', second, first)))).toEqual(['NONE']);
});
