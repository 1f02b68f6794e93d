import { Producer } from '@lograft/client';
import { expect, test } from 'vitest';
import { type Cluster, scenario } from '../cluster.ts';

/** Each record is a batch, so five are in flight whenever the fault strikes. */
function streamInto(cluster: Cluster, count: number) {
  const producer = new Producer(cluster.client.host, {
    bootstrapServers: cluster.bootstrapServers,
    batchBytes: 1,
  });
  const values = Array.from({ length: count }, (_, index) => String(index));
  const sent = producer.sendMany(values.map((value) => ({ topic: 't', value })));
  return { values, finished: sent.finally(() => producer.close()) };
}

test(
  'our producer stores each record once and in order while leaders are killed and cut off',
  scenario({ brokers: 3 }, async (cluster) => {
    await cluster.topic('t', { replicas: [1, 2, 3] });
    const { values, finished } = streamInto(cluster, 90);

    const killed = cluster.leader('t');
    await cluster.until(() => killed.values('t').length >= 20);
    killed.kill();
    await cluster.start(killed);
    await cluster.until(() => cluster.leader('t').values('t').length >= 50);
    cluster.isolate(cluster.leader('t'));
    await cluster.advance(6000);
    cluster.heal();

    expect((await cluster.run(finished)).map(({ offset }) => String(offset))).toEqual(values);
    await cluster.settle();
    expect(cluster.leader('t').values('t')).toEqual(values);
  }),
);

test(
  'our producer carries on, in order, in a topic that is deleted and made again',
  scenario({ brokers: 1, settings: { 'auto.create.topics.enable': false } }, async (cluster) => {
    await cluster.topic('t');
    const { values, finished } = streamInto(cluster, 200);
    await cluster.until(() => cluster.leader('t').values('t').length >= 10);
    await cluster.run(cluster.admin.deleteTopic('t'));
    await cluster.topic('t');
    await cluster.run(finished);

    const stored = cluster.leader('t').values('t');
    expect(stored.length).toBeGreaterThan(5);
    expect(stored).toEqual(values.slice(-stored.length));
  }),
);
