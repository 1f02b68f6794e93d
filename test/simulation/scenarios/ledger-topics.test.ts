// Which topics are stored in ledgers, and which settings they refuse.
import type { NewTopic } from '@lograft/client';
import { AlterConfigs, ConfigResourceType, CreateTopics, Metadata } from '@lograft/protocol';
import { expect, test } from 'vitest';
import { asText, type Cluster, ledgerSettings, scenario } from '../cluster.ts';

const THREE = { brokers: 3, bookieBrokers: 3 };
const LEDGER = { 'storage.mode': 'ledger' };
const ALL = { broker: 'default' } as const;

function verbs(cluster: Cluster) {
  return {
    create: (name: string, configs = {}, rest: Partial<NewTopic> = {}) =>
      cluster.run(cluster.admin.createTopic({ name, configs, ...rest })),
    alter: (resource, changes) => cluster.run(cluster.admin.alterConfigs(resource, changes)),
    isLedger: (name: string) => cluster.image!.topicNamed(name)!.isLedger,
    described: async (topic: string) => {
      await cluster.settle();
      const entries = await cluster.run(cluster.admin.describeConfigs({ topic }));
      return Object.fromEntries(entries.map(({ name, value }) => [name, value]));
    },
  };
}

test(
  'the default mode holds for topics that are neither internal nor compacted, however an application asks',
  scenario(
    { ...THREE, settings: { 'log.storage.mode': 'ledger', 'offsets.topic.num.partitions': 1 } },
    async (cluster) => {
      const { create, isLedger, described } = verbs(cluster);
      await create('factor', { 'min.insync.replicas': 3 }, { replicationFactor: 5 });
      await create('assigned', {}, { assignment: [[2, 3, 1]] });
      await create('compacted', { 'cleanup.policy': 'compact,delete' });
      await create('chosen', { 'storage.mode': 'isr', 'ledger.ack.quorum': 1 });
      await cluster.run(
        cluster.client.ask(cluster.node(1), Metadata, 9, {
          topics: [{ name: 'implied' }],
          allowAutoTopicCreation: true,
        }),
      );
      await cluster.run(cluster.admin.listGroupOffsets('group'));
      await cluster.settle();

      const names = [...cluster.image!.topics.values()].map(({ name }) => name);
      expect(names.filter(isLedger)).toEqual(['factor', 'assigned', 'implied']);
      expect(names).toContain('__consumer_offsets');
      expect(cluster.state('assigned')).toMatchObject({ leader: 2, replicas: [2] });
      expect((await cluster.produce('factor', 'v')).error).toBe('NONE');
      expect(cluster.leader('factor').replica(cluster.state('factor'))).toBeUndefined();
      expect(await described('implied')).toMatchObject(asText(ledgerSettings([3, 3, 2])));
      expect(await described('compacted')).toMatchObject({ 'storage.mode': 'isr' });
      expect(cluster.logged(/no effect/)).toEqual([
        expect.stringMatching(/factor .* min\.insync\.replicas$/),
        expect.stringMatching(/chosen .* ledger\.ack\.quorum$/),
      ]);
      await expect(create('none', {}, { replicationFactor: 0 })).rejects.toThrow(
        /replicationFactor|at least 1/,
      );
    },
  ),
);

test(
  'the mode outlasts a change of the default and of all the settings, and cannot be changed itself',
  scenario(THREE, async (cluster) => {
    const { create, alter, isLedger, described } = verbs(cluster);
    await create('before');
    await create('chosen', LEDGER);
    await alter(ALL, { 'log.storage.mode': 'ledger' });
    await create('during');
    expect(await described('before')).toMatchObject({ 'storage.mode': 'isr' });
    await alter(ALL, { 'log.storage.mode': null });
    const resources = [{ resourceType: ConfigResourceType.TOPIC, resourceName: 'chosen', configs: [] }];
    await cluster.run(
      cluster.client.ask(cluster.node(1), AlterConfigs, 2, { resources, validateOnly: false }),
    );
    expect(cluster.image!.topicNamed('chosen')!.settings.size).toBe(0);

    for (const topic of ['chosen', 'during']) {
      expect(await described(topic)).toMatchObject(LEDGER);
      await expect(alter({ topic }, { 'storage.mode': 'isr' })).rejects.toThrow(/fixed .* is ledger/);
      await alter({ topic }, LEDGER);
    }
    await expect(alter({ topic: 'before' }, LEDGER)).rejects.toThrow(/fixed .* is isr/);
    expect(['before', 'chosen', 'during'].map(isLedger)).toEqual([false, true, true]);
  }),
);

test(
  'what a ledger topic could not honour is refused, as its own setting or as a default, at creation and later',
  scenario(THREE, async (cluster) => {
    const { create, alter } = verbs(cluster);
    await create('orders', LEDGER);
    const faults: [Record<string, string | number>, RegExp][] = [
      [{ 'ledger.ensemble.size': 2, 'ledger.write.quorum': 3 }, /must hold, and they are 2, 3 and 2/],
      [{ 'ledger.write.quorum': 2, 'ledger.ack.quorum': 3 }, /must hold, and they are 3, 2 and 3/],
      [{ 'ledger.ack.quorum': 0 }, /ledger\.ack\.quorum takes/],
      [{ 'ledger.ensemble.size': 4 }, /An ensemble of 4 needs as many bookies, and the cluster has 3/],
      [{ 'cleanup.policy': 'compact' }, /cannot be compacted/],
      [{ 'cleanup.policy': 'delete,compact' }, /cannot be compacted/],
    ];
    for (const [settings, reason] of faults) {
      const defaults = Object.fromEntries(
        Object.entries(settings).map(([name, value]) => [`log.${name}`, value]),
      );
      await expect(create('other', { ...LEDGER, ...settings })).rejects.toThrow(reason);
      await expect(alter({ topic: 'orders' }, settings)).rejects.toThrow(reason);
      await expect(alter(ALL, defaults)).rejects.toThrow(reason);
      await expect(alter({ broker: 2 }, defaults)).rejects.toThrow(reason);
    }

    await alter({ topic: 'orders' }, { 'cleanup.policy': 'delete' });
    await alter(ALL, { 'log.cleanup.policy': 'compact' });
    await expect(alter({ topic: 'orders' }, { 'cleanup.policy': null })).rejects.toThrow(
      /a cleanup\.policy of its own/,
    );
    await expect(create('other', LEDGER)).rejects.toThrow(/a cleanup\.policy of its own/);
    expect(cluster.logged(/survives/)).toEqual([]);
    await alter({ topic: 'orders' }, { 'ledger.ack.quorum': 1 });
    expect(cluster.logged(/survives the loss of no bookie/)).toHaveLength(1);
  }),
);

test(
  "a broker's file that asks for compaction does not reach a ledger topic that another broker made",
  scenario({ ...THREE, nodeSettings: { 2: { 'log.cleanup.policy': 'compact,delete' } } }, async (cluster) => {
    const topics = [
      {
        name: 'orders',
        numPartitions: -1,
        replicationFactor: -1,
        assignments: [{ partitionIndex: 0, brokerIds: [2] }],
        configs: [{ name: 'storage.mode', value: 'ledger' }],
      },
    ];
    await cluster.run(
      cluster.client.ask(cluster.node(1), CreateTopics, 5, { topics, timeoutMs: 4000, validateOnly: false }),
    );
    await cluster.settle();
    expect(cluster.node(2).owned(cluster.state('orders'))!.config).toMatchObject({
      compact: false,
      deletes: true,
    });
  }),
);

test(
  'with no bookie a ledger topic is refused',
  scenario({ brokers: 1 }, async (cluster) => {
    await expect(verbs(cluster).create('orders', LEDGER)).rejects.toThrow(/add bookie to process\.roles/);
  }),
);

test(
  'one bookie is enough, with a warning, and it is no broker',
  scenario({ brokers: 2, votingBrokers: 1, bookies: 1 }, async (cluster) => {
    const { create, described } = verbs(cluster);
    await create('orders', LEDGER);
    await create('replicated');
    expect(await described('orders')).toMatchObject(asText(ledgerSettings([1, 1, 1])));
    expect(cluster.logged(/survives/)).toEqual([
      'Topic orders has an ack quorum of 1, so it survives the loss of no bookie',
    ]);
    expect((await cluster.produce('orders', 'v')).error).toBe('NONE');
    expect(cluster.state('replicated').replicas).toHaveLength(2);
  }),
);
