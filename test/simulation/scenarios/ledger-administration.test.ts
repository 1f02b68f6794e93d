// What the Admin's calls tell of bookies and ledgers, and what they refuse.
import { DescribeLedgers } from '@lograft/protocol';
import { expect, test } from 'vitest';
import { type Cluster, scenario } from '../cluster.ts';

const TOPIC = 'events';
const DEDICATED = { brokers: 2, controllers: 1, bookies: 3 };

async function write(cluster: Cluster, batchCount: number) {
  for (let batch = 0; batch < batchCount; batch++)
    expect((await cluster.produce(TOPIC, 'v')).error).toBe('NONE');
}

const describe = (cluster: Cluster, filter = {}) => cluster.run(cluster.admin.describeLedgers(filter));

test(
  'a bookie that is silent, or that missed entries, shows as that until it has them',
  scenario(DEDICATED, async (cluster) => {
    await cluster.ledgerTopic(TOPIC);
    await write(cluster, 4);
    const whole = { state: 'OPEN', entryCount: 5, endOffset: 4, isUnderReplicated: false };
    expect(await describe(cluster)).toMatchObject([whole]);
    expect(await describe(cluster, { onlyUnderReplicated: true })).toEqual([]);

    const [owner, cutOff] = [cluster.leader(TOPIC), cluster.node(203)];
    cluster.separate(owner, cutOff);
    await write(cluster, 2);
    const heldAccordingTo = async (broker) => {
      const request = { onlyUnderReplicated: true };
      const { ledgers } = (await cluster.run(cluster.client.ask(broker, DescribeLedgers, 0, request)))!;
      return ledgers.map(({ copies }) =>
        copies.map(({ heldEntries, expectedEntries }) => `${heldEntries}/${expectedEntries}`),
      );
    };
    expect(await heldAccordingTo(cluster.brokers.find((broker) => broker !== owner))).toEqual([
      ['7/7', '7/7', '5/7'],
    ]);
    expect(await heldAccordingTo(owner)).toEqual([['7/7', '7/7', '-1/7']]);

    cluster.heal();
    await write(cluster, 1);
    await cluster.advance(30_000);
    expect(await describe(cluster, { onlyUnderReplicated: true })).toEqual([]);
  }),
);

test(
  'a ledger whose owner is gone is in recovery, and cannot be sealed',
  scenario({ brokers: 1, controllers: 1, bookies: 3 }, async (cluster) => {
    await cluster.ledgerTopic(TOPIC);
    await write(cluster, 1);
    for (const bookie of cluster.bookies.slice(1)) bookie.kill();
    await cluster.restart(cluster.node(1));
    expect(await describe(cluster)).toMatchObject([{ state: 'IN_RECOVERY', isUnderReplicated: true }]);
    await expect(cluster.run(cluster.admin.sealLedgers(TOPIC))).rejects.toMatchObject({
      code: 'REQUEST_TIMED_OUT',
      message: expect.stringContaining('0 is still open'),
    });
    expect(await cluster.run(cluster.admin.describeBookies())).toMatchObject([
      { id: 201, isLive: true, ledgerCount: 1, space: { liveBytes: expect.toSatisfy((bytes) => bytes > 0) } },
      { id: 202, isLive: false, ledgerCount: 1, space: undefined },
      { id: 203, isLive: false, ledgerCount: 1, space: undefined },
    ]);
  }),
);

test(
  'more ledgers than a page holds are all listed, in order',
  scenario({ brokers: 1, bookieBrokers: 1 }, async (cluster) => {
    await cluster.ledgerTopic(TOPIC, { settings: { 'ledger.max.entries': 2 } });
    await write(cluster, 260);
    const written = (await describe(cluster, { topic: TOPIC })).filter(({ entryCount }) => entryCount > 0);
    expect(written.map(({ baseOffset }) => baseOffset)).toEqual([...Array(260).keys()]);
    expect(await describe(cluster, { ledgerId: written[255]!.id })).toMatchObject([{ baseOffset: 255 }]);
  }),
);

test(
  'what cannot be done is refused with the reason',
  scenario(DEDICATED, async (cluster) => {
    const { admin } = cluster;
    await cluster.ledgerTopic(TOPIC);
    await cluster.topic('plain');
    const refusals: [() => Promise<unknown>, RegExp][] = [
      [() => admin.sealLedgers('plain'), /^Topic plain is not stored in ledgers/],
      [() => admin.sealLedgers('absent'), /no topic "absent"/],
      [() => admin.describeLedgers({ topic: 'plain' }), /^Topic plain is not stored in ledgers/],
      [() => admin.describeLedgers({ bookieId: 9 }), /no bookie 9/],
      [() => admin.describeLedgers({ ledgerId: -1 }), /ledgerId/],
      [() => admin.movePartition({ topic: 'plain', partition: 0 }, 1), /not stored in ledgers/],
      [() => admin.movePartition({ topic: TOPIC, partition: 1 }, 1), /knows no partition/],
      [() => admin.movePartition({ topic: TOPIC, partition: 0 }, 201), /201/],
      [() => admin.decommissionBookie(9), /\b9\b/],
      [() => admin.decommissionBookie(201), /\b3\b/],
    ];
    for (const [call, reason] of refusals) await expect(cluster.run(call())).rejects.toThrow(reason);
  }),
);
