import { Metadata } from '@lograft/protocol';
import { describe, expect, test } from 'vitest';
import { ask } from '../../support/raw-connection.ts';
import { inProcess } from '../../support/testing.ts';
import { leaderIn, MODES, ORDERS, portOf, produceAt } from './orders.ts';

const metadataAt = (broker) => ask({ port: portOf(broker) }, Metadata, 9, { topics: [{ name: 'orders' }] });

/** It has an answer only if the broker gives one before the fault is healed. */
function unanswered(broker) {
  const question = { isAnswered: false, answer: metadataAt(broker) };
  question.answer.then(
    () => (question.isAnswered = true),
    () => {},
  );
  return question;
}

describe.concurrent('faults of a broker', () => {
  test.for(MODES)('each way of going down moves the lead, and loses nothing (%s)', async (mode, context) => {
    const settings = { 'log.storage.mode': mode };
    const { cluster, valuesOf } = await inProcess(context, { brokers: 3, topics: ORDERS, settings });
    const ways = ['kill', 'cutPower', 'stop'];
    for (const way of ways) {
      const leader = await leaderIn(cluster);
      expect(await produceAt(leader, way)).toBe('NONE');
      await leader[way]();
      await leader[way]();
      await expect(metadataAt(leader)).rejects.toThrow('ECONNREFUSED');
      // With no wait: the others know already.
      const { brokers, topics } = await metadataAt(cluster.broker((leader.id + 1) % 3));
      expect(brokers.map(({ nodeId }) => nodeId)).toContain(topics[0]!.partitions[0]!.leaderId);
      expect(brokers).toHaveLength(2);
      await leader.restart();
      expect((await metadataAt(leader)).brokers).toHaveLength(3);
      await cluster.waitForFullIsr('orders');
    }
    expect(await valuesOf('orders')).toEqual(ways);
  });

  test('a power cut loses what was not synced, and neither a kill nor a restart does', async (context) => {
    const topics = [...ORDERS, { name: 'synced', configs: { 'flush.messages': 1 } }];
    const { cluster, valuesOf } = await inProcess(context, { topics });
    const broker = cluster.broker(0);
    await cluster.seed('orders', [{ value: 'killed' }]);
    await broker.kill();
    await broker.restart();
    await cluster.seed('orders', [{ value: 'restarted' }]);
    await broker.restart();
    for (const { name } of topics) await cluster.seed(name, [{ value: 'cut' }]);
    await broker.cutPower();
    await cluster.heal();
    expect(await valuesOf('orders')).toEqual(['killed', 'restarted']);
    expect(await valuesOf('synced')).toEqual(['cut']);
  });

  test('with two of three killed the ISR still shrinks, and acks=all is refused', async (context) => {
    const { cluster } = await inProcess(context, { brokers: 3, topics: ORDERS });
    await Promise.all([cluster.broker(0).kill(), cluster.broker(1).kill()]);
    await cluster.broker(0).heal();
    expect(await cluster.partitions('orders')).toMatchObject([{ leader: 2, isr: [2] }]);
    expect(await produceAt(await leaderIn(cluster), 'paid')).toBe('NOT_ENOUGH_REPLICAS');
    await cluster.heal();
    expect((await cluster.partitions('orders'))[0]!.isr).toHaveLength(3);
  });

  test('what was committed stays readable when the leader is killed, and then a follower', async (context) => {
    // An idle follower then hears of the commit only from its own followers, once it leads.
    const settings = { 'replica.fetch.wait.max.ms': 5000 };
    const { cluster, valuesOf } = await inProcess(context, { brokers: 3, topics: ORDERS, settings });
    await cluster.seed('orders', [{ value: 'paid' }]);
    await (await leaderIn(cluster)).kill();
    const { leader, isr } = (await cluster.partitions('orders'))[0]!;
    await cluster.broker(isr.find((id) => id !== leader)!).kill();
    expect(await valuesOf('orders')).toEqual(['paid']);
  });

  test('a paused broker is replaced, and answers what it was asked once it is healed', async (context) => {
    const { cluster } = await inProcess(context, { brokers: 2, topics: ORDERS });
    const leader = await leaderIn(cluster);
    const pausing = leader.pause();
    await cluster.partitions('orders');
    const question = unanswered(leader);
    await pausing;
    expect(await cluster.leaderOf('orders', 0)).toBe(1 - leader.id);
    expect(question.isAnswered).toBe(false);
    await leader.heal();
    await question.answer;
    await cluster.waitForFullIsr('orders');
  });

  test('a leader that is isolated from its peers takes acks=1, and later cuts it', async (context) => {
    const { cluster, valuesOf } = await inProcess(context, { brokers: 3, topics: ORDERS });
    const leader = await leaderIn(cluster);
    const itsEnd = async () =>
      (await cluster.partitions('orders'))[0]!.replicas.find(({ brokerId }) => brokerId === leader.id)!
        .logEndOffset;
    await leader.isolateFrom('peers');
    expect(await produceAt(leader, 'lost', 1)).toBe('NONE');
    expect(await itsEnd()).toBe(1);
    await leader.restart();
    await cluster.heal();
    expect(await itsEnd()).toBe(0);
    expect(await valuesOf('orders')).toEqual([]);
  });

  test('a leader that is isolated from clients keeps the lead', async (context) => {
    const { cluster } = await inProcess(context, { brokers: 2, topics: ORDERS });
    const leader = await leaderIn(cluster);
    await leader.isolateFrom('clients');
    const question = unanswered(leader);
    await cluster.seed('orders', [{ value: 'paid' }]);
    const { topics } = await metadataAt(cluster.broker(1 - leader.id));
    expect(topics[0]!.partitions[0]!.leaderId).toBe(leader.id);
    expect(question.isAnswered).toBe(false);
    await leader.heal();
    await question.answer;
  });

  test('latency longer than a session delays replies, and moves no leader', async (context) => {
    const { cluster } = await inProcess(context, { brokers: 2, topics: ORDERS });
    const leader = await leaderIn(cluster);
    await leader.setLatency(600_000);
    const question = unanswered(leader);
    await expect(cluster.waitForRecords('orders', 1, { timeoutMs: 1300 })).rejects.toThrow(
      `leader ${leader.id},`,
    );
    expect(question.isAnswered).toBe(false);
    await leader.setLatency(10);
    await question.answer;
  });

  test('a full disk refuses writes and serves reads, also after a restart', async (context) => {
    const { cluster, valuesOf } = await inProcess(context, { topics: ORDERS });
    const broker = cluster.broker(0);
    await cluster.seed('orders', [{ value: 'before' }]);
    await broker.fillDisk();
    expect(await produceAt(broker, 'refused')).toBe('KAFKA_STORAGE_ERROR');
    await broker.restart();
    await expect(cluster.seed('orders', [{ value: 'refused' }])).rejects.toThrow('KAFKA_STORAGE_ERROR');
    expect(await valuesOf('orders')).toEqual(['before']);
    await broker.heal();
    expect(await produceAt(broker, 'after')).toBe('NONE');
  });

  test('a full leader has handed over when the call resolves, and may lead again once healed', async (context) => {
    const { cluster } = await inProcess(context, { brokers: 3, topics: ORDERS });
    const full = await leaderIn(cluster);
    await full.fillDisk();
    expect(await cluster.leaderOf('orders', 0)).not.toBe(full.id);
    await full.heal();
    await cluster.moveLeader('orders', 0, full.id);
    expect(await produceAt(full, 'again')).toBe('NONE');
  });

  test.for(MODES)('a leader goes where it is moved (%s)', async (mode, context) => {
    const settings = { 'log.storage.mode': mode };
    const { cluster, valuesOf } = await inProcess(context, { brokers: 3, topics: ORDERS, settings });
    for (const broker of cluster.brokers) {
      await cluster.moveLeader('orders', 0, broker.id);
      expect(await produceAt(broker, `at ${broker.id}`)).toBe('NONE');
    }
    await cluster.broker(0).kill();
    await expect(cluster.moveLeader('orders', 0, 0)).rejects.toThrow(
      'cannot lead orders-0: broker 0 is down',
    );
    await cluster.broker(0).restart();
    await cluster.moveLeader('orders', 0, 0);
    expect(await cluster.leaderOf('orders', 0)).toBe(0);
    expect(await valuesOf('orders')).toEqual(['at 0', 'at 1', 'at 2']);
  });
});
