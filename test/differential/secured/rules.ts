// How ACLs combine, and the refusals that depend on more than a request's names.
import {
  buildBatch,
  ConsumerGroupDescribe,
  ConsumerGroupHeartbeat,
  CreateTopics,
  DeleteTopics,
  DescribeTopicPartitions,
  DescribeTransactions,
  Fetch,
  InitProducerId,
  Metadata,
  Produce,
  type ResponseOf,
} from '@lograft/protocol';
import { expect } from 'vitest';
import { newTopic } from '../../support/admin.ts';
import { aclOf, type Need } from '../../support/guarded-requests.ts';
import { waitFor } from '../../support/index.ts';
import { type Probe, type Script, versionsOf } from '../harness.ts';
import { start } from '../transactional-producer.ts';
import { grant, introduce, UNKNOWN_ID } from '../grants.ts';

type Rule = readonly [Need, name: string, more?: { principal?: string; host?: string; denies?: boolean }];

const denies = { denies: true };

/** Becomes a new user, who has these ACLs. But for `*`, their names are the script's own. */
async function become(probe: Probe, suffix: string | number, rules: readonly Rule[]): Promise<void> {
  const user = probe.name(suffix);
  await grant(
    probe,
    rules.map(([need, name, more = {}]) =>
      aclOf(
        need,
        name === '*' ? name : probe.name(name),
        more.principal ?? `User:CN=${user}`,
        more.host,
        !more.denies,
      ),
    ),
  );
  await probe.actAs(user);
}

async function idOf(probe: Probe, name: string): Promise<string> {
  return (await probe.unrecorded(Metadata, 12, { topics: [{ name }] })).topics[0]!.topicId;
}

export const scripts: Record<string, Script> = {
  async rules(probe) {
    const topics = await Promise.all(
      ['a-1', 'a-2', 'b'].map(async (name) => ({ name: await probe.topic(name) })),
    );
    const cases: Rule[][] = [
      [['READ TOPIC', '*']],
      [
        ['ALTER_CONFIGS TOPIC', 'a-'],
        ['DELETE TOPIC', 'a-1'],
      ],
      [
        ['ALL TOPIC', '*'],
        ['ALL TOPIC', 'a-', denies],
        ['ALL TOPIC', 'a-1'],
      ],
      [
        ['ALL TOPIC', 'a-'],
        ['READ TOPIC', 'a-1', denies],
        ['DESCRIBE TOPIC', 'a-2', denies],
      ],
      [
        ['WRITE TOPIC', 'a-1'],
        ['WRITE TOPIC', 'a-', denies],
      ],
      [
        ['WRITE TOPIC', 'a-'],
        ['WRITE TOPIC', 'a-1', denies],
      ],
      [
        ['WRITE TOPIC', 'a-'],
        ['WRITE TOPIC', '*', denies],
      ],
      [
        ['WRITE TOPIC', 'b'],
        ['ALL TOPIC', 'b', denies],
      ],
      [
        ['WRITE TOPIC', 'a-1', { host: '127.0.0.1' }],
        ['READ TOPIC', 'b', { host: '192.0.2.1' }],
      ],
      [
        ['READ TOPIC', 'a-1', { host: '127.0.0.0/8' }],
        ['WRITE TOPIC', 'b', { host: '192.0.2.0/24' }],
      ],
      [
        ['ALL TOPIC', '*'],
        ['READ TOPIC', 'b', { ...denies, host: '127.0.0.1' }],
      ],
      [
        ['ALTER TOPIC', 'b', { principal: 'User:*' }],
        ['READ TOPIC', 'a-1', { principal: 'Group:*' }],
      ],
    ];
    const onlyOurs = (reply: ResponseOf<typeof Metadata>) => {
      reply.topics = reply.topics.filter(({ name }) => name?.startsWith(probe.name('')));
    };
    for (const [index, rules] of cases.entries()) {
      await become(probe, index, rules);
      const about = JSON.stringify(rules);
      await probe.call(Metadata, 12, { topics, includeTopicAuthorizedOperations: true }, { about });
      await probe.call(Metadata, 12, { topics: null }, { about, mask: onlyOurs });
      await probe.call(InitProducerId, 4, { transactionalId: null, transactionTimeoutMs: 0 }, { about });
    }
  },

  async 'topic ids'(probe) {
    const needs: Need[] = ['CREATE TOPIC', 'DESCRIBE TOPIC', 'DELETE CLUSTER', 'DELETE TOPIC'];
    for (const [index, about] of needs.entries()) {
      await become(probe, index, [[about, '-']]);
      const [byId, byName] = [await probe.topic(`-id${index}`), await probe.topic(`-name${index}`)];
      const topics = [await idOf(probe, byId), UNKNOWN_ID].map((topicId) => ({ name: null, topicId }));
      await introduce(
        probe,
        topics.map(({ topicId }) => topicId),
      );
      for (const version of [12, 13]) await probe.call(Metadata, version, { topics }, { about });
      await probe.call(
        DeleteTopics,
        6,
        { topics: [...topics, { name: byName }], timeoutMs: 5000 },
        { about },
      );
    }
  },

  async 'auto-creation'(probe) {
    await become(probe, 'user', [
      ['DESCRIBE TOPIC', 'seen-'],
      ['CREATE TOPIC', 'unseen-'],
    ]);
    for (const version of versionsOf(Metadata)) {
      const topics = ['seen-1', 'unseen-1', 'other'].map((name) => ({ name: probe.name(name) }));
      await probe.call(Metadata, version, { topics, includeTopicAuthorizedOperations: true });
    }
    await become(probe, 'creator', [
      ['CREATE TOPIC', 'made-'],
      ['DESCRIBE TOPIC', 'made-'],
    ]);
    const name = probe.name('made-1');
    await probe.call(Metadata, 12, { topics: [{ name }] }, { mask: (reply) => void (reply.topics = []) });
    await probe.until(
      Metadata,
      12,
      { topics: [{ name }], allowAutoTopicCreation: false },
      ({ topics }) => topics[0]!.errorCode === 0,
    );
    await probe.call(CreateTopics, 7, { topics: [newTopic(probe.name('made-2'), {})], timeoutMs: 5000 });
  },

  async pages(probe) {
    const topics = await Promise.all(
      ['a', 'b', 'c', 'd'].map(async (name) => ({ name: await probe.topic(name) })),
    );
    await become(probe, 'user', [
      ['DESCRIBE TOPIC', 'a'],
      ['READ TOPIC', 'c'],
    ]);
    for (const { name: topicName } of topics)
      for (const named of [topics, []]) {
        const request = {
          topics: named,
          responsePartitionLimit: 1,
          cursor: { topicName, partitionIndex: 0 },
        };
        await probe.call(DescribeTopicPartitions, 0, request, {
          about: `from ${topicName}, of ${named.length}`,
        });
      }
  },

  async 'posing as a node'(probe) {
    const name = await probe.topic('t');
    await become(probe, 'user', [['ALL TOPIC', 't']]);
    const partitions = [{ partition: 0, fetchOffset: 0, partitionMaxBytes: 1000 }];
    const topics = [{ topic: name, topicId: await idOf(probe, name), partitions }];
    const asFollower = { replicaId: 2, replicaState: { replicaId: 2, replicaEpoch: 1 } };
    for (const version of versionsOf(Fetch))
      await probe.call(Fetch, version, { ...asFollower, maxWaitMs: 0, minBytes: 0, maxBytes: 1000, topics });
  },

  async 'internal topics'(probe) {
    const producer = await start(probe, 'id');
    await probe.group('g');
    await become(probe, 'user', [
      ['ALL TOPIC', '*'],
      ['ALL TRANSACTIONAL_ID', 'id'],
    ]);
    const records = buildBatch([{ key: Buffer.of(1), value: null, timestamp: 1 }]);
    for (const name of ['__consumer_offsets', '__transaction_state']) {
      const topicData = [{ name, partitionData: [{ index: 0, records }] }];
      await probe.call(Produce, 11, { transactionalId: null, acks: 1, timeoutMs: 5000, topicData });
      await producer.add(name, 3, { name, partitions: [0] });
    }
    await probe.actAs('nobody');
    const topicData = [{ name: await probe.topic('t'), partitionData: [{ index: 0, records }] }];
    await probe.closes(Produce, 11, { transactionalId: null, acks: 0, timeoutMs: 5000, topicData });
  },

  async 'topics of others'(probe) {
    const [seen, hidden] = [await probe.topic('seen'), await probe.topicForGroups('hidden')];
    const [producer, groupId] = [await start(probe, 'id'), await probe.group('g')];
    await producer.add('both', 3, ...[seen, hidden].map((name) => ({ name, partitions: [0] })));
    const join = { groupId, memberEpoch: 0, rebalanceTimeoutMs: 60_000, topicPartitions: [] };
    await probe.unrecorded(ConsumerGroupHeartbeat, 1, {
      ...join,
      memberId: 'm',
      subscribedTopicNames: [hidden],
    });
    const patternGroup = await probe.group('g-pattern');
    await become(probe, 'user', [
      ['DESCRIBE TOPIC', 'seen'],
      ['READ GROUP', '*'],
      ['DESCRIBE TRANSACTIONAL_ID', 'id'],
    ]);
    await probe.call(DescribeTransactions, 0, { transactionalIds: [producer.transactionalId] });
    await probe.call(ConsumerGroupDescribe, 1, { groupIds: [groupId] });

    // Kafka matches a pattern in the background, so only the outcome can be compared.
    const member = { ...join, groupId: patternGroup, memberId: 'm', subscribedTopicRegex: probe.name('.*') };
    const assigned = await waitFor('an assignment', async () => {
      const { assignment } = await probe.asUser(ConsumerGroupHeartbeat, 1, member);
      return assignment?.topicPartitions.length ? assignment.topicPartitions : undefined;
    });
    expect(assigned.map(({ topicId }) => topicId)).toEqual([await idOf(probe, seen)]);
  },
};
