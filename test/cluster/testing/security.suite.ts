import type { SaslOptions } from '@lograft/client';
import { describe, expect, test } from 'vitest';
import { inProcess } from '../../support/testing.ts';
import { ORDERS } from './orders.ts';

const PAID = { topic: 'orders', value: 'paid' };
const mayWrite = (principal) =>
  ({ resourceType: 'TOPIC', resourceName: 'orders', operation: 'WRITE', principal }) as const;

describe.concurrent('a secured cluster', () => {
  test('it has TLS, its users and its ACLs, also after a failover and a reset', async (context) => {
    const { cluster, newProducer, newAdmin, valuesOf } = await inProcess(context, {
      brokers: 2,
      topics: ORDERS,
      tls: true,
      sasl: { users: { shop: 'one', guest: 'two', root: 'three' } },
      acls: [mayWrite('User:shop')],
      settings: { 'super.users': 'User:root' },
    });
    const as = (username, password, mechanism: SaslOptions['mechanism'] = 'SCRAM-SHA-256') => ({
      tls: { ca: cluster.ca },
      sasl: { mechanism, username, password },
    });
    for (const mechanism of ['PLAIN', 'SCRAM-SHA-256', 'SCRAM-SHA-512'] as const)
      await newProducer(as('shop', 'one', mechanism)).send(PAID);
    await expect(newProducer(as('shop', 'two')).send(PAID)).rejects.toMatchObject({
      code: 'SASL_AUTHENTICATION_FAILED',
    });
    await expect(newProducer({ ...as('shop', 'one'), tls: true }).send(PAID)).rejects.toThrow('certificate');
    await expect(newAdmin(as('guest', 'two')).describeTopics(['orders'])).rejects.toMatchObject({
      code: 'TOPIC_AUTHORIZATION_FAILED',
    });
    await cluster.moveCoordinator('billing', 1);
    await cluster.broker(await cluster.leaderOf('orders', 0)).kill();
    expect(await valuesOf('orders')).toHaveLength(3);

    await cluster.reset();
    await newProducer(as('shop', 'one')).send(PAID);
    expect(await newAdmin(as('root', 'three')).listAcls()).toMatchObject([mayWrite('User:shop')]);
  });

  test('with mutual TLS a client is who its certificate says', async (context) => {
    const { cluster, newProducer, newAdmin } = await inProcess(context, {
      topics: ORDERS,
      tls: 'mutual',
      acls: [mayWrite('User:CN=shop')],
    });
    const as = async (name) => ({ tls: { ca: cluster.ca, ...(await cluster.issueCertificate(name)) } });
    await newProducer(await as('shop')).send(PAID);
    expect(await newAdmin(await as('guest')).listTopics()).toEqual([]);
    await expect(newAdmin({ tls: { ca: cluster.ca } }).listTopics()).rejects.toThrow(/certificate/i);
  });

  test('a login needs no TLS', async (context) => {
    const { cluster, newAdmin } = await inProcess(context, {
      topics: ORDERS,
      sasl: { users: { shop: 'one' } },
    });
    expect(cluster.ca).toBeUndefined();
    expect(
      await newAdmin({ sasl: { mechanism: 'PLAIN', username: 'shop', password: 'one' } }).listTopics(),
    ).toEqual(['orders']);
    await expect(
      newAdmin({ sasl: { mechanism: 'PLAIN', username: 'shop', password: 'two' } }).listTopics(),
    ).rejects.toMatchObject({ code: 'SASL_AUTHENTICATION_FAILED' });
  });
});
