import { NO_LEADER } from '@lograft/metadata';
import { describe, expect, test } from 'vitest';
import {
  allocateProducerIds,
  declareDedicatedController,
  registerBroker,
  setFenced,
} from './broker-decisions.ts';
import { DecidedCluster, withOrders } from './cluster.fixture.ts';

describe('registration', () => {
  test('starts a broker fenced, at epoch 0', () => {
    const { cluster, image, config } = withOrders();
    expect(cluster.commit(registerBroker(image, config, cluster.registration(4)))).toEqual({
      brokerEpoch: 0,
    });
    expect(image.brokers.get(4)).toMatchObject({ epoch: 0, isFenced: true });
  });

  test('that is repeated gets the same epoch and changes nothing, even once the broker is live', () => {
    const { cluster, image, config } = withOrders();
    const request = cluster.registration(1);
    cluster.commit(registerBroker(image, config, request));
    cluster.unfence(1);
    expect(registerBroker(image, config, request)).toEqual({
      ok: true,
      records: [],
      reply: { brokerEpoch: 1 },
    });
  });

  test('of a dead run, arriving late, does not displace the run after it', () => {
    const { cluster, image, config } = withOrders();
    const late = cluster.registration(1);
    cluster.crashAndRegister(1);
    expect(registerBroker(image, config, late)).toMatchObject({ error: 'STALE_BROKER_EPOCH' });
  });

  test('from another directory is refused until the broker of that id is fenced', () => {
    const { cluster, image, config } = withOrders();
    const request = cluster.registration(1, { directoryId: cluster.newId() });
    expect(registerBroker(image, config, request)).toMatchObject({ error: 'DUPLICATE_BROKER_REGISTRATION' });
    cluster.fence(1);
    expect(cluster.commit(registerBroker(image, config, request))).toEqual({ brokerEpoch: 1 });
  });

  test('of a broker whose crash nobody noticed takes its lead and its seat in the same step', () => {
    const { cluster, orders } = withOrders();
    cluster.crashAndRegister(1);
    expect(orders()).toMatchObject({ leader: 2, leaderEpoch: 1, isr: [2, 3], eligible: [] });
  });

  test.each([
    { after: 'a clean stop', markerAge: 0, isSameDirectory: true, staysEligible: true },
    {
      after: 'a crash that followed a clean stop',
      markerAge: 1,
      isSameDirectory: true,
      staysEligible: false,
    },
    {
      after: 'a clean stop of another directory',
      markerAge: 0,
      isSameDirectory: false,
      staysEligible: false,
    },
  ])('after $after: eligible is $staysEligible', ({ markerAge, isSameDirectory, staysEligible }) => {
    const cluster = new DecidedCluster([1]);
    cluster.crashAndRegister(1);
    cluster.unfence(1);
    cluster.add(cluster.placed('orders', [[1]]));
    cluster.fence(1);

    const request = cluster.registration(1, isSameDirectory ? {} : { directoryId: cluster.newId() });
    const cleanShutdownEpoch = request.previousEpoch - markerAge;
    cluster.commit(registerBroker(cluster.image, cluster.config, { ...request, cleanShutdownEpoch }));
    cluster.unfence(1);
    expect(cluster.state('orders')).toMatchObject(
      staysEligible ? { leader: 1, isr: [1] } : { leader: NO_LEADER, eligible: [], lastKnownEligible: [1] },
    );
  });
});

describe('fencing', () => {
  test("rewrites the broker's partitions and no others", () => {
    const { cluster, image, config } = withOrders();
    cluster.add(cluster.placed('elsewhere', [[2, 3]]));
    expect(setFenced(image, config, { id: 1, epoch: 0, isFenced: true })).toMatchObject({
      records: [
        { value: { id: 1, isFenced: true } },
        { value: { replicas: [1, 2, 3], leader: 2, isr: [2, 3] } },
      ],
    });
    expect(image.isLive(1)).toBe(true);
  });

  test.each([
    ['a past run', { id: 1, epoch: 0, isFenced: false }],
    ['a broker that is fenced already', { id: 1, epoch: 1, isFenced: true }],
    ['a stranger', { id: 9, epoch: 0, isFenced: false }],
  ])('changes nothing for %s', (_, request) => {
    const { cluster, image, config } = withOrders();
    cluster.crashAndRegister(1);
    expect(setFenced(image, config, request)).toMatchObject({ ok: true, records: [] });
  });

  test('once lifted gives no seat back: that is for the leader to propose', () => {
    const { cluster, orders } = withOrders();
    cluster.fence(1);
    cluster.unfence(1);
    expect(orders()).toMatchObject({ leader: 2, isr: [2, 3] });
  });

  test.each([
    { topic: undefined, node: 'true', leader: 3 },
    { topic: 'false', node: 'true', leader: NO_LEADER },
    { topic: 'true', node: 'false', leader: 3 },
  ])(
    'with unclean election $topic on the topic and $node on the node elects $leader',
    ({ topic, node, leader }) => {
      const name = 'unclean.leader.election.enable';
      const cluster = new DecidedCluster([1, 2, 3], { settings: new Map([[name, node]]) });
      cluster.add(cluster.placed('orders', [[1, 2, 3]], topic ? { [name]: topic } : {}));
      cluster.fence(3, 2, 1);
      cluster.unfence(3);
      expect(cluster.state('orders').leader).toBe(leader);
    },
  );
});

test('blocks of producer ids never overlap', () => {
  const { cluster, image } = withOrders();
  const [first, second] = [1, 2].map(() => cluster.commit(allocateProducerIds(image)));
  expect(first).toEqual({ firstProducerId: 0n, count: 1000 });
  expect(second).toEqual({ firstProducerId: 1000n, count: 1000 });
  expect(cluster.commit(allocateProducerIds(image, 5000n)).firstProducerId).toBe(5000n);
  expect(cluster.commit(allocateProducerIds(image, 5000n)).firstProducerId).toBe(6000n);
});

test('a dedicated controller is recorded once, and a broker never', () => {
  const { cluster, image } = withOrders();
  cluster.commit(declareDedicatedController(image, 101));
  expect(image.isDedicatedController(101)).toBe(true);
  for (const id of [101, 1]) expect(declareDedicatedController(image, id)).toMatchObject({ records: [] });
});
