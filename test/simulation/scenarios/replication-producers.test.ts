// An idempotent producer's retries, through whatever happens to the partition between the tries.
import { expect } from 'vitest';
import {
  elect,
  expectAllToHold,
  handLeadToSecond,
  newProducer,
  recoverAll,
  story,
  TOPIC,
  untilLeads,
  valuesOf,
} from './replication.fixture.ts';

const FIVE = [0, 1, 2, 3, 4];

story('five batches whose acknowledgements were lost are stored once', {}, async (cluster, a) => {
  const send = await newProducer(cluster);
  cluster.world.network.cut(a.machine.name, 'client');
  expect(await send(FIVE, { timeoutMs: 500 })).toEqual(FIVE.map(() => 'NETWORK_EXCEPTION'));
  expect(a.values(TOPIC)).toHaveLength(5);
  cluster.heal();
  expect(await send(FIVE)).toEqual(FIVE);
  await expectAllToHold(cluster, valuesOf(FIVE));
});

story(
  'a retry waits for the first copy to be committed, and is stored anew if that is lost',
  {},
  async (cluster, a, b, c) => {
    const send = await newProducer(cluster);
    for (const follower of [b, c]) cluster.separate(a, follower);
    expect(await send([0, 0], { timeoutMs: 500 })).toEqual(['REQUEST_TIMED_OUT', 'REQUEST_TIMED_OUT']);
    a.kill();
    await untilLeads(cluster, b);
    expect(await send([0])).toEqual([0]);
    await expectAllToHold(cluster, valuesOf([0]));
  },
);

story('a batch that overtakes another is refused, even as the first on a new topic', {}, async (cluster) => {
  const send = await newProducer(cluster);
  const early = 'OUT_OF_ORDER_SEQUENCE_NUMBER';
  expect(await send([1, 0, 2, 1, 2])).toEqual([early, 0, early, 1, 2]);
  await expectAllToHold(cluster, valuesOf([0, 1, 2]));
});

story(
  "a new leader knows the retries and the epoch of its predecessor's producers",
  {},
  async (cluster, a, b) => {
    const send = await newProducer(cluster);
    await send(FIVE, { producerEpoch: 1 });
    a.kill();
    await untilLeads(cluster, b);
    expect(await send([5])).toEqual(['INVALID_PRODUCER_EPOCH']);
    expect(await send([...FIVE, 5], { producerEpoch: 1 })).toEqual([...FIVE, 5]);
    await expectAllToHold(cluster, valuesOf([...FIVE, 5]));
  },
);

story(
  'retries are recognised after a clean restart, and after a crash that follows it',
  { replicas: [1] },
  async (cluster, a) => {
    const send = await newProducer(cluster);
    await send([0, 1]);
    await cluster.restart(a);
    await cluster.settle();
    expect(await send([0, 1, 2, 3])).toEqual([0, 1, 2, 3]);
    a.kill();
    await cluster.start(a);
    await cluster.settle();
    expect(await send(FIVE)).toEqual(FIVE);
    await expectAllToHold(cluster, valuesOf(FIVE));
  },
);

story(
  'a batch that was cut from a log is not taken for stored when that log leads again',
  {},
  async (cluster, a, b, c) => {
    const send = await newProducer(cluster);
    await send([0]);
    await handLeadToSecond(cluster);
    for (const follower of [a, c]) cluster.separate(b, follower);
    expect(await send([1], { timeoutMs: 100 })).toEqual(['REQUEST_TIMED_OUT']);
    await elect(cluster, 'PREFERRED', a);
    await cluster.produce(TOPIC, 'other', { acks: 1 });
    await expectAllToHold(cluster, ['value0', 'other']);
    a.kill();
    await untilLeads(cluster, b);
    expect(await send([0, 1])).toEqual([0, 2]);
  },
);

story(
  'no producer id is given twice, by any broker or after any crash',
  { controllers: 0 },
  async (cluster) => {
    const ids = new Set<bigint>();
    for (const round of [1, 2]) {
      for (const broker of [...cluster.brokers, ...cluster.brokers]) {
        ids.add((await cluster.run(cluster.client.newProducer(broker)))!.producerId);
      }
      expect(ids.size).toBe(6 * round);
      for (const node of cluster.nodes) node.powerCut();
      await recoverAll(cluster);
    }
  },
);
