// ApiVersions, Metadata, CreateTopics, DeleteTopics, ElectLeaders, UnregisterBroker, DescribeCluster and DescribeQuorum.
import {
  ApiVersions,
  CreateTopics,
  DeleteTopics,
  DescribeCluster,
  DescribeQuorum,
  ElectLeaders,
  errorName,
  Metadata,
  METADATA_TOPIC,
  type ResponseOf,
  UnregisterBroker,
} from '@lograft/protocol';
import { newTopic } from '../../support/admin.ts';
import { type Script, versionsOf } from '../harness.ts';

const UNKNOWN_ID = 'AAAAAAAAAAAAAAAAAAAAAg';

/** Kafka serves more APIs, and publishes more features. */
function onlyItself(reply: ResponseOf<typeof ApiVersions>): void {
  reply.apiKeys = reply.apiKeys.filter(({ apiKey }) => apiKey === ApiVersions.key);
  for (const range of reply.apiKeys) range.maxVersion = Math.min(range.maxVersion, ApiVersions.versions.max);
  const finalizedFeatures = reply.finalizedFeatures.filter(({ name }) => name === 'transaction.version');
  const finalizedFeaturesEpoch = Math.min(reply.finalizedFeaturesEpoch, 1);
  Object.assign(reply, { supportedFeatures: [], finalizedFeatures, finalizedFeaturesEpoch });
}

/** The defaults are compared through DescribeConfigs. */
function ownConfigsOnly({ topics }: ResponseOf<typeof CreateTopics>): void {
  for (const topic of topics)
    topic.configs &&= topic.configs.filter(({ configSource }) => configSource === 1);
}

/** Kafka makes up an id for a topic that it has only validated. */
function asTrial(reply: ResponseOf<typeof CreateTopics>): void {
  ownConfigsOnly(reply);
  for (const topic of reply.topics) topic.topicId = UNKNOWN_ID;
}

/** The two metadata logs hold different records. */
function withoutLogEnds({ topics }: ResponseOf<typeof DescribeQuorum>): void {
  for (const partition of topics.flatMap(({ partitions }) => partitions)) {
    partition.highWatermark = Math.sign(partition.highWatermark);
    for (const voter of partition.currentVoters)
      Object.assign(voter, { logEndOffset: Math.sign(voter.logEndOffset), replicaDirectoryId: UNKNOWN_ID });
  }
}

export const scripts: Record<string, Script> = {
  async versions(probe) {
    for (const version of [...versionsOf(ApiVersions), 99]) {
      for (const clientSoftwareName of ['sound-1.0', 'not sound']) {
        const request = { clientSoftwareName, clientSoftwareVersion: '1' };
        await probe.call(ApiVersions, version, request, { about: clientSoftwareName, mask: onlyItself });
      }
    }
  },

  async metadata(probe) {
    const name = await probe.topic('t', { partitions: 2 });
    const { topicId } = (await probe.unrecorded(Metadata, 12, { topics: [{ name }] })).topics[0]!;
    const onlyOurs = (reply: ResponseOf<typeof Metadata>) => {
      reply.topics = reply.topics.filter((topic) => topic.name === name);
    };
    for (const version of versionsOf(Metadata)) {
      const ask = (about: string, names: string[], more = {}) =>
        probe.call(Metadata, version, { topics: names.map((each) => ({ name: each })), ...more }, { about });
      await ask('named twice', [name, name]);
      await ask('bad names', ['a b', '', '..']);
      await ask('with operations', [name], {
        includeTopicAuthorizedOperations: true,
        includeClusterAuthorizedOperations: true,
      });
      await probe.call(Metadata, version, { topics: null }, { about: 'all', mask: onlyOurs });
      await probe.call(Metadata, version, { topics: [] }, { about: 'none', mask: onlyOurs });
      if (version >= 4) await ask('unknown', [probe.name('unknown')], { allowAutoTopicCreation: false });
      if (version >= 12) {
        const topics = [topicId, UNKNOWN_ID].map((id) => ({ name: null, topicId: id }));
        await probe.call(Metadata, version, { topics }, { about: 'by id' });
      }
      await probe.call(
        Metadata,
        version,
        { topics: [{ name: probe.name(version) }] },
        {
          about: 'created by asking',
          departure: {
            show: ({ topics }) => errorName(topics[0]!.errorCode),
            kafka: 'UNKNOWN_TOPIC_OR_PARTITION',
            lograft: 'NONE',
          },
        },
      );
    }
  },

  async 'creating topics'(probe) {
    const taken = await probe.topic('tak.en');
    for (const version of versionsOf(CreateTopics)) {
      const name = (suffix: string) => probe.name(`${version}-${suffix}`);
      const cases = {
        defaults: [newTopic(name('a'), {})],
        settings: [
          newTopic(name('b'), { partitions: 2, configs: { 'retention.ms': 5, 'cleanup.policy': 'compact' } }),
        ],
        assigned: [newTopic(name('c'), { assignment: [[1], [1]] })],
        taken: [newTopic(taken, {})],
        colliding: [newTopic(taken.replace('.', '_'), {})],
        twice: [newTopic(name('d'), {}), newTopic(name('d'), {})],
        'bad names': ['', '.', 'a/b', 'x'.repeat(250), METADATA_TOPIC].map((bad) => newTopic(bad, {})),
        'no partitions': [newTopic(name('e'), { partitions: 0 })],
        'no replicas': [newTopic(name('e'), { replicationFactor: 0 })],
        'too many replicas': [newTopic(name('e'), { replicationFactor: 2 })],
        'unknown broker': [newTopic(name('e'), { assignment: [[9]] })],
        'a broker twice': [newTopic(name('e'), { assignment: [[1, 1]] })],
        'assigned and counted': [newTopic(name('e'), { partitions: 1, assignment: [[1]] })],
        'unknown setting': [newTopic(name('e'), { configs: { retention: 5 } })],
        'out of range': [newTopic(name('e'), { configs: { 'min.cleanable.dirty.ratio': 2 } })],
      };
      for (const [about, topics] of Object.entries(cases)) {
        await probe.call(CreateTopics, version, { topics, validateOnly: true }, { about, mask: asTrial });
        await probe.call(CreateTopics, version, { topics }, { about, mask: ownConfigsOnly });
      }
    }
  },

  async 'deleting topics'(probe) {
    for (const version of versionsOf(DeleteTopics)) {
      const name = await probe.topic(version);
      const remove = (about: string, topicNames: string[]) => {
        const topics = topicNames.map((each) => ({ name: each }));
        return probe.call(DeleteTopics, version, { topics, topicNames, timeoutMs: 30_000 }, { about });
      };
      await remove('twice', [name, name]);
      await remove('known and unknown', [name, probe.name('unknown'), 'a b']);
      await remove('again', [name]);
    }
    const name = await probe.topic('by-id');
    const { topicId } = (await probe.unrecorded(Metadata, 12, { topics: [{ name }] })).topics[0]!;
    for (const topic of [{ name, topicId }, {}, { topicId: UNKNOWN_ID }, { topicId }])
      await probe.call(DeleteTopics, 6, { topics: [topic], timeoutMs: 30_000 });
  },

  async elections(probe) {
    const topicPartitions = [await probe.topic('t'), probe.name('unknown')].map((topic) => ({
      topic,
      partitions: [0, 1],
    }));
    for (const version of versionsOf(ElectLeaders)) {
      for (const electionType of [0, 1])
        await probe.call(ElectLeaders, version, { electionType, topicPartitions });
    }
  },

  // Kafka would unregister the one broker that all scripts use. `moves.test.ts` removes a stopped one from both.
  async 'unregistering brokers'(probe) {
    for (const brokerId of [9, -1]) await probe.call(UnregisterBroker, 0, { brokerId });
  },

  async 'the cluster and its quorum'(probe) {
    for (const version of versionsOf(DescribeCluster)) {
      for (const endpointType of [1, 2, 3]) {
        for (const flag of [false, true]) {
          const request = {
            endpointType,
            includeClusterAuthorizedOperations: flag,
            includeFencedBrokers: flag,
          };
          await probe.call(DescribeCluster, version, request, { about: `type ${endpointType}, ${flag}` });
        }
      }
    }
    for (const version of versionsOf(DescribeQuorum)) {
      for (const [topicName, partitionIndex] of [
        [METADATA_TOPIC, 0],
        [METADATA_TOPIC, 1],
        ['other', 0],
      ] as const) {
        const topics = [{ topicName, partitions: [{ partitionIndex }] }];
        const about = `${topicName}-${partitionIndex}`;
        await probe.call(DescribeQuorum, version, { topics }, { about, mask: withoutLogEnds });
      }
    }
  },
};
