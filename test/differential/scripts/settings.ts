// DescribeConfigs, AlterConfigs, IncrementalAlterConfigs and ListConfigResources.
import {
  AlterConfigs,
  ConfigOperation,
  ConfigResourceType,
  ConsumerGroupHeartbeat,
  DescribeConfigs,
  errorName,
  IncrementalAlterConfigs,
  ListConfigResources,
  type ResponseOf,
} from '@lograft/protocol';
import { type Probe, type Script, versionsOf } from '../harness.ts';

const { TOPIC, BROKER, GROUP } = ConfigResourceType;
const { SET, DELETE, APPEND, SUBTRACT } = ConfigOperation;

/** These have other defaults here, or are Lograft's own. */
const DEPARTING = ['min.insync.replicas', 'max.decompressed.message.bytes', 'storage.mode'];

type Resource = { resourceType: number; resourceName: string };
type Edit = [operation: number, name: string, value: string | null];

const resource = (resourceType: number, resourceName: string): Resource => ({ resourceType, resourceName });
const edited = (target: Resource, ...edits: Edit[]) => ({
  ...target,
  configs: edits.map(([configOperation, name, value]) => ({ configOperation, name, value })),
});
const asking = (target: Resource, configurationKeys: string[] | null) => ({
  resources: [{ ...target, configurationKeys }],
  includeSynonyms: true,
});
const firstError = ({ responses }: ResponseOf<typeof AlterConfigs>) => errorName(responses[0]!.errorCode);

function withoutDeparting({ results }: ResponseOf<typeof DescribeConfigs>): void {
  for (const result of results)
    result.configs = result.configs.filter(({ name }) => !DEPARTING.includes(name));
}

const alter = (probe: Probe, about: string, target: Resource, ...edits: Edit[]) =>
  probe.call(IncrementalAlterConfigs, 1, { resources: [edited(target, ...edits)] }, { about });

/** Kafka's broker hears of a change after it has answered. `null` waits for the setting to be the resource's own no more. */
async function describeOnce(
  probe: Probe,
  target: Resource,
  name: string,
  value: string | null,
  keys: string[] | null = [name],
) {
  const own = { [TOPIC]: 1, [GROUP]: 8, [BROKER]: target.resourceName === '' ? 3 : 2 }[target.resourceType];
  await probe.until(DescribeConfigs, 4, asking(target, [name]), ({ results }) => {
    const entry = results[0]!.configs.find(({ configSource }) => configSource === own);
    return (entry?.value ?? null) === value;
  });
  await probe.call(DescribeConfigs, 4, asking(target, keys), {
    about: `${name}=${value}`,
    mask: withoutDeparting,
  });
}

export const scripts: Record<string, Script> = {
  async 'describing settings'(probe) {
    const topic = await probe.topic('t', {
      configs: { 'retention.ms': '+5000', 'cleanup.policy': 'compact, delete' },
    });
    const cases: [Resource, string[] | null][] = [
      [resource(TOPIC, topic), null],
      [resource(TOPIC, topic), []],
      [resource(TOPIC, topic), ['segment.ms', 'no.such.name']],
      [resource(TOPIC, probe.name('none')), null],
      [resource(TOPIC, 'bad name'), null],
      [resource(TOPIC, ''), null],
      [
        resource(BROKER, '1'),
        ['node.id', 'num.partitions', 'log.retention.ms', 'log.segment.bytes', 'log.retention.hours'],
      ],
      [resource(BROKER, '2'), null],
      [resource(BROKER, 'x'), null],
      [resource(GROUP, probe.name('g')), ['consumer.session.timeout.ms', 'consumer.heartbeat.interval.ms']],
      [resource(GROUP, ''), null],
      [resource(99, 'x'), null],
    ];
    for (const version of versionsOf(DescribeConfigs)) {
      for (const [target, keys] of cases) {
        const about = JSON.stringify([target, keys]);
        await probe.call(
          DescribeConfigs,
          version,
          { ...asking(target, keys), includeSynonyms: version % 2 === 0 },
          { about, mask: withoutDeparting },
        );
      }
    }
  },

  async 'editing the settings of a topic'(probe) {
    for (const version of versionsOf(IncrementalAlterConfigs)) {
      const topic = resource(TOPIC, await probe.topic(version, { configs: { 'flush.ms': '9' } }));
      const refused: Edit[][] = [
        [[SET, 'no.such.name', '1']],
        [[SET, 'retention.ms', '-2']],
        [[SET, 'retention.ms', 'soon']],
        [[SET, 'retention.ms', null]],
        [
          [SET, 'segment.ms', '1000'],
          [SET, 'min.cleanable.dirty.ratio', '2'],
        ],
        [
          [SET, 'retention.ms', '1'],
          [DELETE, 'retention.ms', null],
        ],
        [
          [SET, 'min.compaction.lag.ms', '2'],
          [SET, 'max.compaction.lag.ms', '1'],
        ],
        [[SET, 'min.insync.replicas', '0']],
        [[APPEND, 'retention.ms', '1']],
        [[APPEND, 'cleanup.policy', 'shred']],
        [[SUBTRACT, 'no.such.name', '1']],
      ];
      const others = [
        resource(TOPIC, probe.name('none')),
        resource(TOPIC, 'bad name'),
        resource(TOPIC, ''),
        resource(99, 'x'),
      ];
      const sound = edited(topic, [SET, 'segment.ms', '2000']);
      for (const resources of [
        ...refused.map((edits) => [edited(topic, ...edits)]),
        others.map((other) => edited(other, [SET, 'retention.ms', '1'])),
        [sound, sound],
        [edited(topic, [DELETE, 'no.such.name', null], [DELETE, 'segment.bytes', ''])],
        [edited(topic)],
        [],
      ])
        await probe.call(
          IncrementalAlterConfigs,
          version,
          { resources },
          { about: JSON.stringify(resources) },
        );
      await probe.call(IncrementalAlterConfigs, version, { resources: [sound], validateOnly: true });

      await alter(
        probe,
        'several',
        topic,
        [SET, 'retention.ms', '7000'],
        [DELETE, 'flush.ms', null],
        [APPEND, 'cleanup.policy', 'compact'],
      );
      await describeOnce(probe, topic, 'retention.ms', '7000', null);
      await alter(probe, 'appending twice', topic, [APPEND, 'cleanup.policy', 'compact']);
      await alter(probe, 'subtracting', topic, [SUBTRACT, 'cleanup.policy', 'delete']);
      await describeOnce(probe, topic, 'cleanup.policy', 'compact');
      await alter(probe, 'subtracting the last', topic, [SUBTRACT, 'cleanup.policy', 'compact']);
      await describeOnce(probe, topic, 'cleanup.policy', '');
    }
  },

  async 'replacing the settings of a topic'(probe) {
    for (const version of versionsOf(AlterConfigs)) {
      const topic = resource(TOPIC, await probe.topic(version, { configs: { 'flush.ms': '9' } }));
      const given = (...pairs: [string, string | null][]) => ({
        ...topic,
        configs: pairs.map(([name, value]) => ({ name, value })),
      });
      const sound = given(['retention.bytes', '5']);
      // No resource is named twice here, because Kafka never answers that.
      for (const resources of [
        [given(['no.such.name', '1'])],
        [given(['retention.ms', null])],
        [given(['segment.bytes', '1'])],
        [given(['flush.ms', '1'], ['flush.ms', '2'])],
        [
          { ...sound, resourceName: probe.name('none') },
          { ...sound, resourceType: 99 },
        ],
      ])
        await probe.call(AlterConfigs, version, { resources }, { about: JSON.stringify(resources) });
      await probe.call(AlterConfigs, version, {
        resources: [given(['segment.ms', '5'])],
        validateOnly: true,
      });
      await probe.call(AlterConfigs, version, { resources: [sound] });
      await describeOnce(probe, topic, 'retention.bytes', '5', null);
    }
  },

  async 'the settings of brokers'(probe) {
    const [one, all] = [resource(BROKER, '1'), resource(BROKER, '')];
    const topic = resource(TOPIC, await probe.topic('t'));
    for (const target of [one, all]) {
      await alter(probe, 'static', target, [SET, 'num.partitions', '3']);
      await alter(probe, 'in a coarser unit', target, [SET, 'log.retention.hours', '3']);
      await alter(probe, 'not a number', target, [SET, 'log.retention.ms', 'soon']);
      await alter(probe, 'out of range', target, [SET, 'log.segment.bytes', '1']);
      await alter(probe, 'no list', target, [APPEND, 'log.retention.ms', '1']);
      await alter(
        probe,
        'throttles',
        target,
        [DELETE, 'leader.replication.throttled.rate', null],
        [DELETE, 'num.partitions', null],
      );
    }
    await alter(probe, 'one minimum', one, [SET, 'min.insync.replicas', '2']);
    for (const name of ['2', 'x', '-1'])
      await alter(probe, name, resource(BROKER, name), [SET, 'log.retention.ms', '1']);
    for (const [name, value, lograft] of [
      ['no.such.name', '1', 'INVALID_CONFIG'],
      ['num.io.threads', '9', 'INVALID_REQUEST'],
      ['unclean.leader.election.enable', 'true', 'INVALID_CONFIG'],
    ] as const) {
      const request = { resources: [edited(one, [SET, name, value])], validateOnly: true };
      await probe.call(IncrementalAlterConfigs, 1, request, {
        about: name,
        departure: { show: firstError, kafka: 'NONE', lograft },
      });
    }

    const name = 'log.retention.ms';
    const describeAll = async () => {
      await probe.call(DescribeConfigs, 4, asking(topic, ['retention.ms']));
      await probe.call(DescribeConfigs, 4, asking(one, [name, 'log.retention.hours']));
    };
    await alter(probe, 'for all', all, [SET, name, '900000000']);
    await describeOnce(probe, all, name, '900000000');
    await describeAll();
    await alter(probe, 'for one', one, [SET, name, '800000000']);
    await describeOnce(probe, one, name, '800000000');
    await describeAll();
    await probe.call(AlterConfigs, 2, { resources: [{ ...one, configs: [] }] });
    await alter(probe, 'for none', all, [DELETE, name, null]);
    await describeOnce(probe, all, name, null);
    await describeAll();
  },

  async 'the settings of a group, and what has settings'(probe) {
    const group = resource(GROUP, await probe.group('g'));
    const topic = await probe.topic('t');
    const [session, heartbeat] = ['consumer.session.timeout.ms', 'consumer.heartbeat.interval.ms'];
    await alter(probe, 'unnamed', resource(GROUP, ''), [SET, session, '50000']);
    for (const [name, value] of [
      ['no.such.name', '1'],
      [session, 'x'],
      [session, '1'],
      [session, '60001'],
      [heartbeat, '15001'],
    ] as const)
      await alter(probe, `${name}=${value}`, group, [SET, name, value]);
    await alter(probe, 'sound', group, [SET, session, '50000']);
    await describeOnce(probe, group, session, '50000', [session, heartbeat]);

    await alter(probe, 'slower', group, [SET, heartbeat, '6000']);
    await describeOnce(probe, group, heartbeat, '6000');
    await probe.call(ConsumerGroupHeartbeat, 1, {
      groupId: group.resourceName,
      memberId: 'member',
      memberEpoch: 0,
      rebalanceTimeoutMs: 60_000,
      subscribedTopicNames: [topic],
      topicPartitions: [],
    });

    // Lograft has no loggers to list, and other scripts have topics too.
    const mask = (reply: ResponseOf<typeof ListConfigResources>) => {
      reply.configResources = reply.configResources.filter(
        ({ resourceType, resourceName }) =>
          resourceType === BROKER || [topic, group.resourceName].includes(resourceName),
      );
    };
    await probe.call(ListConfigResources, 0, {});
    for (const resourceTypes of [[], [TOPIC], [GROUP, BROKER], [TOPIC, 99]])
      await probe.call(ListConfigResources, 1, { resourceTypes }, { about: resourceTypes.join(), mask });
  },
};
