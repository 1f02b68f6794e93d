import { ErrorCode, Metadata, Produce } from '@lograft/protocol';
import { describe, expect, test } from 'vitest';
import { ask, RawConnection } from '../../support/raw-connection.ts';
import { inProcess } from '../../support/testing.ts';
import { ORDERS, portOf, produceAt, produceRequest } from './orders.ts';

describe.concurrent('faults of requests', () => {
  test("they hit in order, as often as they say, and spare the cluster's own calls", async (context) => {
    const { cluster, valuesOf } = await inProcess(context, { topics: ORDERS });
    const broker = cluster.broker(0);
    await cluster.failNextRequest('Produce', 'NOT_ENOUGH_REPLICAS', { count: 2 });
    await cluster.dropNextReply('Produce');
    await cluster.failNextRequest('Produce', 'INVALID_RECORD', { count: Infinity });
    await cluster.seed('orders', [{ value: 'seeded' }]);
    for (let i = 0; i < 2; i++) expect(await produceAt(broker, 'refused')).toBe('NOT_ENOUGH_REPLICAS');
    await expect(produceAt(broker, 'unanswered')).rejects.toThrow('The connection closed');
    for (let i = 0; i < 3; i++) expect(await produceAt(broker, 'refused')).toBe('INVALID_RECORD');

    const connection = await RawConnection.open(portOf(broker));
    connection.send(Produce, 9, produceRequest('refused', 0));
    expect(await connection.nextFrame()).toBe('closed');
    await cluster.heal();
    expect(await produceAt(broker, 'healed')).toBe('NONE');
    expect(await valuesOf('orders')).toEqual(['seeded', 'unanswered', 'healed']);
  });

  test('a dropped reply doubles a plain batch, and not an idempotent one', async (context) => {
    const { cluster, newProducer, valuesOf } = await inProcess(context, { topics: ORDERS });
    for (const idempotent of [false, true]) {
      await cluster.dropNextReply('Produce');
      await newProducer({ idempotent }).send({ topic: 'orders', value: `idempotent: ${idempotent}` });
    }
    expect(await valuesOf('orders')).toEqual(['idempotent: false', 'idempotent: false', 'idempotent: true']);
  });

  test('a request that fails has no effect, and Metadata still names the brokers', async (context) => {
    const { cluster, newAdmin } = await inProcess(context);
    await cluster.failNextRequest('Metadata', 'LEADER_NOT_AVAILABLE');
    expect(
      await ask({ port: portOf(cluster.broker(0)) }, Metadata, 9, { topics: [{ name: 'new' }] }),
    ).toMatchObject({
      brokers: [{ nodeId: 0 }],
      topics: [{ name: 'new', errorCode: ErrorCode.LEADER_NOT_AVAILABLE }],
    });
    const admin = newAdmin();
    await cluster.failNextRequest('CreateTopics', 'POLICY_VIOLATION');
    await expect(admin.createTopic({ name: 'new' })).rejects.toMatchObject({ code: 'POLICY_VIOLATION' });
    expect(await admin.listTopics()).toEqual([]);
  });
});
