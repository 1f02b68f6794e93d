import { Image } from '@lograft/metadata';
import { expect, test } from 'vitest';
import { registerBroker } from './broker-decisions.ts';
import { removeBroker } from './broker-removal.ts';
import { type DecidedCluster, origin, withOrders } from './cluster.fixture.ts';

function removal(cluster: DecidedCluster, brokerId: number, brokerEpoch = cluster.epochOf(brokerId)) {
  return removeBroker(cluster.image, { origin: { ...origin, address: '' }, brokerId, brokerEpoch });
}

test('a stopped broker is forgotten, and a repeat changes nothing', () => {
  const { cluster, image, orders } = withOrders();
  cluster.fence(3);
  cluster.commit(removal(cluster, 3));
  expect([...image.brokers.keys()]).toEqual([1, 2]);
  expect(orders()).toMatchObject({ replicas: [1, 2, 3], isr: [1, 2] });
  expect(removal(cluster, 3, 0)).toMatchObject({ ok: true, records: [] });
});

test('a broker that runs, or has started again since the request was made, stays', () => {
  const { cluster } = withOrders();
  const refused = { ok: false, message: 'Broker 3 cannot be unregistered: it is running.' };
  expect(removal(cluster, 3)).toMatchObject(refused);
  cluster.crashAndRegister(3);
  expect(removal(cluster, 3, 0)).toMatchObject(refused);
});

test('of two complete replicas that are down, only one can go', () => {
  const { cluster, orders } = withOrders();
  cluster.fence(1, 2, 3);
  cluster.commit(removal(cluster, 1));
  cluster.commit(removal(cluster, 2));
  expect(orders().eligible).toEqual([3]);
  expect(removal(cluster, 3)).toMatchObject({
    ok: false,
    message: 'Broker 3 cannot be unregistered: it may hold the last complete copy of orders-0.',
  });
});

test('after every complete replica has crashed, any of them may have the longest log', () => {
  const { cluster } = withOrders();
  cluster.fence(1, 2, 3);
  cluster.crashAndRegister(2);
  cluster.crashAndRegister(3);
  expect([1, 2, 3].map((id) => removal(cluster, id).ok)).toEqual([true, false, false]);
});

test('the only replica of a partition stays', () => {
  const { cluster } = withOrders();
  cluster.add(cluster.placed('single', [[3]]));
  cluster.fence(3);
  expect(removal(cluster, 3)).toMatchObject({ ok: false, message: expect.stringContaining('single-0') });
});

test('an id that is used again carries on its epochs, also after a snapshot', () => {
  const { cluster, image, config } = withOrders();
  cluster.crashAndRegister(3);
  cluster.commit(removal(cluster, 3));
  const restored = new Image();
  restored.restore(image.snapshot());
  expect(restored.isDedicatedController(3)).toBe(true);
  expect(registerBroker(restored, config, cluster.registration(3))).toMatchObject({
    reply: { brokerEpoch: 2 },
  });
});
