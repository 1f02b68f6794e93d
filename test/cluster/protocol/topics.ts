import {
  ConfigResourceType,
  CreateTopics,
  DeleteTopics,
  DescribeConfigs,
  errorName,
  Metadata,
} from '@lograft/protocol';
import { readdirSync } from 'node:fs';
import { beforeAll, describe, expect, test } from 'vitest';
import {
  createTopic,
  describeTopic,
  newTopic,
  only,
  type TopicShape,
  waitForTopic,
} from '../../support/admin.ts';
import { type Cluster, waitFor } from '../../support/index.ts';
import { ask } from '../../support/raw-connection.ts';
import { batchOf, fetch, produce, valuesIn } from '../requests.fixture.ts';

const BAD_NAMES = ['', '.', '..', '../escape', 'a b', 'größe', 'x'.repeat(250)];
const Source = { TOPIC: 1, DEFAULT: 5 };
const Type = { BOOLEAN: 1, STRING: 2, INT: 3, LONG: 5, LIST: 7 };

export function topicCases(cluster: Cluster) {
  const broker = cluster.node(1);

  async function metadata(name: string, allowAutoTopicCreation: boolean, version = 12) {
    const request = { topics: [{ name }], allowAutoTopicCreation };
    const topic = only((await ask(broker, Metadata, version, request)).topics);
    return { ...topic, error: errorName(topic.errorCode) };
  }

  async function create(name: string, shape: TopicShape, { via = 1, validateOnly = false } = {}) {
    const request = { topics: [newTopic(name, shape)], validateOnly };
    const topic = only((await ask(cluster.node(via), CreateTopics, 7, request)).topics);
    return { ...topic, error: errorName(topic.errorCode) };
  }

  /** Creation is asynchronous, but in order: once a later topic exists, an earlier one would too. */
  let fenceCount = 0;
  async function expectNoTrace(name: string) {
    await createTopic(cluster, `fence-${fenceCount++}`, { assignment: [[1], [2], [3]] });
    const { topics } = await ask(broker, Metadata, 12, { topics: null });
    expect(topics.map((topic) => topic.name)).not.toContain(name);
    for (const { dataDirectory } of cluster.brokers) {
      expect(readdirSync(dataDirectory)).not.toContain(`${name}-0`);
    }
  }

  test.for([1, 12])('Metadata %i creates a topic, with the defaults of CreateTopics', async (version) => {
    const name = `automatic-${version}`;
    // A departure: Lograft waits for the topic, where Kafka has the client ask again.
    const firstAnswer = cluster.product === 'kafka' ? 'UNKNOWN_TOPIC_OR_PARTITION' : 'NONE';
    expect((await metadata(name, true, version)).error).toBe(firstAnswer);

    const partitions = await waitForTopic(cluster, name);
    expect(partitions.map(({ replicaNodes }) => replicaNodes.length)).toEqual([2, 2]);
    expect(await create(`explicit-${version}`, {})).toMatchObject({
      error: 'NONE',
      numPartitions: 2,
      replicationFactor: 2,
    });
  });

  test('Metadata creates nothing when the request forbids it', async () => {
    expect(await metadata('unwanted', false)).toMatchObject({
      error: 'UNKNOWN_TOPIC_OR_PARTITION',
      partitions: [],
    });
    await expectNoTrace('unwanted');
  });

  test('an empty list of topics means all in Metadata 0, and none later', async () => {
    await createTopic(cluster, 'listed', {});
    const names = async (version: number) =>
      (await ask(broker, Metadata, version, { topics: [] })).topics.map(({ name }) => name);
    expect(await names(0)).toContain('listed');
    expect(await names(1)).toEqual([]);
  });

  test.for(BAD_NAMES)('the name "%s" is refused', async (name) => {
    expect((await metadata(name, true)).error).toBe('INVALID_TOPIC_EXCEPTION');
    expect((await metadata(name, false)).error).toBe('INVALID_TOPIC_EXCEPTION');
    expect(await create(name, {})).toMatchObject({
      error: 'INVALID_TOPIC_EXCEPTION',
      errorMessage: expect.stringMatching(/name/i),
    });
    await expectNoTrace(name);
  });

  test('a name of 249 characters works to the end of its life', async () => {
    const name = 'y'.repeat(249);
    await createTopic(cluster, name, { assignment: [[1]] });
    expect((await produce(broker, name, batchOf(['a']))).error).toBe('NONE');
    const reply = await ask(broker, DeleteTopics, 6, { topics: [{ name }], timeoutMs: 30_000 });
    expect(only(reply.responses).errorCode).toBe(0);
    await waitFor('its files to go', () => !readdirSync(broker.dataDirectory).includes(`${name}-0`));
  });

  test.for<[string, TopicShape, string, RegExp]>([
    ['more replicas than brokers', { replicationFactor: 4 }, 'INVALID_REPLICATION_FACTOR', /4.*3/],
    ['no replicas', { replicationFactor: 0 }, 'INVALID_REPLICATION_FACTOR', /factor/i],
    ['no partitions', { partitions: 0 }, 'INVALID_PARTITIONS', /partitions/i],
    ['an unknown broker', { assignment: [[1, 9]] }, 'INVALID_REPLICA_ASSIGNMENT', /9/],
    ['a broker twice', { assignment: [[2, 2]] }, 'INVALID_REPLICA_ASSIGNMENT', /2/],
    ['an unknown setting', { configs: { 'no.such': 1 } }, 'INVALID_CONFIG', /no\.such/],
    ['a word for a number', { configs: { 'flush.ms': 'soon' } }, 'INVALID_CONFIG', /flush\.ms/],
    ['a tiny segment', { configs: { 'segment.bytes': 1 } }, 'INVALID_CONFIG', /segment\.bytes/],
  ])('CreateTopics refuses %s', async ([, shape, error, message]) => {
    expect(await create('refused', shape)).toMatchObject({
      error,
      errorMessage: expect.stringMatching(message),
    });
    await expectNoTrace('refused');
  });

  test('CreateTopics can validate without creating, and refuses a second of a name', async () => {
    expect((await create('rehearsed', {}, { validateOnly: true })).error).toBe('NONE');
    await expectNoTrace('rehearsed');
    expect((await create('rehearsed', {})).error).toBe('NONE');
    expect((await create('rehearsed', {})).error).toBe('TOPIC_ALREADY_EXISTS');
  });

  test.for([1, 2, 3])(
    'broker %i names a live broker as controller, and takes admin requests',
    async (via) => {
      const { brokers, controllerId } = await ask(cluster.node(via), Metadata, 12, { topics: [] });
      expect(brokers.map(({ nodeId, host, port }) => `${nodeId}@${host}:${port}`).sort()).toEqual(
        cluster.brokers.map(({ id, address }) => `${id}@${address}`),
      );
      expect([1, 2, 3]).toContain(controllerId);
      expect((await create(`via-${via}`, {}, { via })).error).toBe('NONE');
    },
  );

  test('a topic made again under the same name has a new id and no records', async () => {
    const shape = { assignment: [[1, 2]] };
    await createTopic(cluster, 'reborn', shape);
    const { topicId } = await describeTopic(broker, 'reborn');
    await produce(broker, 'reborn', batchOf(['old']));
    await ask(broker, DeleteTopics, 1, { topicNames: ['reborn'], timeoutMs: 30_000 });

    await createTopic(cluster, 'reborn', shape);
    await waitFor('a new id', async () => (await describeTopic(broker, 'reborn')).topicId !== topicId);
    await waitForTopic(cluster, 'reborn');
    expect(await produce(broker, 'reborn', batchOf(['new']))).toMatchObject({ baseOffset: 0 });
    expect(valuesIn((await fetch(broker, 'reborn', 0)).records)).toEqual(['new']);
  });

  describe('DescribeConfigs', () => {
    // The last equals its default.
    const configs = {
      'flush.ms': '1000',
      'min.insync.replicas': '1',
      preallocate: 'true',
      'segment.bytes': '1073741824',
    };
    beforeAll(async () => {
      await createTopic(cluster, 'configured', { configs });
    });

    async function describeConfigs(keys: string[] | null, includeSynonyms = false, name = 'configured') {
      const resource = { resourceType: ConfigResourceType.TOPIC, resourceName: name };
      const request = { resources: [{ ...resource, configurationKeys: keys }], includeSynonyms };
      const result = only((await ask(broker, DescribeConfigs, 4, request)).results);
      const byName = Object.fromEntries(result.configs.map((config) => [config.name, config]));
      return { error: errorName(result.errorCode), byName };
    }

    test.for([[null], [[]]])('gives everything for the keys %j, with sources and types', async ([keys]) => {
      const { byName } = await describeConfigs(keys!);
      for (const [name, value] of Object.entries(configs)) {
        expect(byName[name]).toMatchObject({ value, configSource: Source.TOPIC, synonyms: [] });
      }
      expect(byName).toMatchObject({
        'cleanup.policy': { value: 'delete', configSource: Source.DEFAULT, configType: Type.LIST },
        'compression.type': { value: 'producer', configType: Type.STRING },
        'flush.messages': { value: '9223372036854775807', configType: Type.LONG },
        'max.message.bytes': { value: '1048588', configType: Type.INT },
        'unclean.leader.election.enable': { value: 'false', configType: Type.BOOLEAN },
      });
    });

    test('gives only the known keys of a list, and synonyms when asked', async () => {
      const { byName } = await describeConfigs(['segment.bytes', 'no.such'], true);
      expect(Object.keys(byName)).toEqual(['segment.bytes']);
      expect(byName['segment.bytes']!.synonyms).toEqual([
        { name: 'segment.bytes', value: '1073741824', source: Source.TOPIC },
        { name: 'log.segment.bytes', value: '1073741824', source: Source.DEFAULT },
      ]);
    });

    test('refuses an unknown topic', async () => {
      expect(await describeConfigs(null, false, 'absent')).toEqual({
        error: 'UNKNOWN_TOPIC_OR_PARTITION',
        byName: {},
      });
    });
  });
}
