import { Admin, Consumer, Producer } from '@lograft/client/node';
import { ConsumerGroupHeartbeat } from '@lograft/protocol';
import { afterAll, describe, expect, onTestFinished, test } from 'vitest';
import { lograft, output, run, waitFor } from '../support/index.ts';
import { RawConnection } from '../support/raw-connection.ts';
import type { Target } from './target.ts';

/** Partition 0 gets four records a second apart, from the time that is given back. */
export async function fill(
  { bootstrapServers }: Pick<Target, 'bootstrapServers'>,
  topic: string,
): Promise<number> {
  const startMs = Date.now() - 3_600_000;
  const producer = new Producer({ bootstrapServers });
  await producer.sendMany(
    [0, 1, 2, 3].map((index) => ({ topic, partition: 0, value: 'v', timestamp: startMs + 1000 * index })),
  );
  await producer.close();
  return startMs;
}

/** Our own consumer speaks only the classic protocol. This member stays for a session, without another heartbeat. */
export async function joinWithConsumerProtocol(admin: Admin, groupId: string, topic: string): Promise<void> {
  await admin.alterGroupOffsets(groupId, [{ topic, partition: 0, offset: 1 }]);
  const connection = await RawConnection.open((await admin.describeGroup(groupId)).coordinator.port);
  onTestFinished(() => connection.close());
  const member = { groupId, memberId: 'newer', rebalanceTimeoutMs: 60_000, subscribedTopicNames: [topic] };
  let memberEpoch = 0;
  let topicPartitions = [];
  await waitFor(`${groupId} to be stable`, async () => {
    const reply = await connection.call(ConsumerGroupHeartbeat, 1, {
      ...member,
      memberEpoch,
      topicPartitions,
    });
    expect(reply.errorCode).toBe(0);
    memberEpoch = reply.memberEpoch;
    topicPartitions = reply.assignment?.topicPartitions ?? topicPartitions;
    return topicPartitions.length > 0 && (await admin.describeGroup(groupId)).state === 'Stable';
  });
}

export function adminSuite(target: Target): void {
  const { bootstrapServers } = target;

  describe('Admin', () => {
    const admin = new Admin({ bootstrapServers });
    afterAll(() => admin.close());
    const refusal = (call: Promise<unknown>) =>
      call.then(
        () => 'accepted',
        ({ code }) => code,
      );
    const entry = async (resource, name: string) =>
      (await admin.describeConfigs(resource)).find((each) => each.name === name);

    test('a topic is created, grown and deleted', async () => {
      const name = target.name('grown');
      const created = await admin.createTopic({
        name,
        partitions: 1,
        replicationFactor: 2,
        configs: { 'retention.ms': 5e8 },
      });
      await admin.createPartitions(name, { partitions: 2 });
      // A ledger partition's only replica is its owner.
      const replicas = target.storage === 'isr' ? [3, 1] : [3];
      await admin.createPartitions(name, { partitions: 3, assignment: [replicas] });
      expect(await admin.describeTopics([name])).toMatchObject([
        {
          id: created.id,
          partitions: [{}, { partition: 1 }, { leader: 3, replicas, eligibleReplicas: [] }],
        },
      ]);
      expect(await admin.listTopics()).toContain(name);
      await expect(admin.createPartitions(name, { partitions: 2 })).rejects.toMatchObject({
        code: 'INVALID_PARTITIONS',
        isOutcomeUnknown: false,
      });
      const unfit = target.storage === 'isr' ? [1] : [9];
      expect(await refusal(admin.createPartitions(name, { partitions: 4, assignment: [unfit] }))).toBe(
        'INVALID_REPLICA_ASSIGNMENT',
      );
      await admin.deleteTopic(name);
      expect(await refusal(admin.createPartitions(name, { partitions: 9 }))).toBe(
        'UNKNOWN_TOPIC_OR_PARTITION',
      );
      expect((await admin.describeCluster()).brokers.map(({ id }) => id)).toEqual([1, 2, 3]);
    });

    test("a topic's settings change all together or not at all", async () => {
      const resource = { topic: await target.topic(1, { 'flush.ms': 9 }) };
      expect(await refusal(admin.alterConfigs(resource, { 'segment.ms': 5e8, 'retention.mss': 1 }))).toBe(
        'INVALID_CONFIG',
      );
      await admin.alterConfigs(resource, { 'segment.ms': 5e8 }, { validateOnly: true });
      await admin.alterConfigs(resource, { 'retention.ms': 6e8, 'flush.ms': null });
      expect(
        (await admin.describeConfigs(resource)).filter(({ source }) => source === 'DYNAMIC_TOPIC_CONFIG'),
      ).toMatchObject([{ name: 'retention.ms', value: '600000000', isReadOnly: false }]);
    });

    test("a broker's settings outrank those of all brokers, and a group has its own", async () => {
      const name = 'log.cleaner.delete.retention.ms';
      await admin.alterConfigs({ broker: 'default' }, { [name]: 7e7 });
      await admin.alterConfigs({ broker: 2 }, { [name]: 8e7 });
      expect((await entry({ broker: 2 }, name))!.synonyms).toEqual([
        { name, value: '80000000', source: 'DYNAMIC_BROKER_CONFIG' },
        { name, value: '70000000', source: 'DYNAMIC_DEFAULT_BROKER_CONFIG' },
        { name, value: '86400000', source: 'DEFAULT_CONFIG' },
      ]);
      for (const broker of [2, 'default'] as const) await admin.alterConfigs({ broker }, { [name]: null });
      expect(await entry({ broker: 'default' }, name)).toBeUndefined();
      expect(await refusal(admin.alterConfigs({ broker: 1 }, { 'num.partitions': 2 }))).toBe(
        'INVALID_REQUEST',
      );
      expect(await refusal(admin.describeConfigs({ broker: 9 }))).toBe('BROKER_NOT_AVAILABLE');

      const group = { groupId: target.name('group') };
      await admin.alterConfigs(group, { 'consumer.session.timeout.ms': 50_000 });
      expect(await entry(group, 'consumer.session.timeout.ms')).toMatchObject({
        value: '50000',
        source: 'DYNAMIC_GROUP_CONFIG',
      });
    });

    test('records are found by time, and deleted before it', async () => {
      const topic = await target.topic(2);
      const startMs = await fill(target, topic);
      const offsetsAt = async (at) => (await admin.listOffsets(topic, at)).map(({ offset }) => offset);
      expect(await offsetsAt({ timestamp: startMs + 9000 })).toEqual([4, 0]);
      expect(
        await admin.deleteRecords(await admin.listOffsets(topic, { timestamp: startMs + 1500 })),
      ).toEqual([
        { topic, partition: 0, offset: 2 },
        { topic, partition: 1, offset: 0 },
      ]);
      expect([
        await offsetsAt('earliest'),
        await offsetsAt({ timestamp: 0 }),
        await offsetsAt('latest'),
      ]).toEqual([
        [2, 0],
        [2, 0],
        [4, 0],
      ]);
      expect(await refusal(admin.deleteRecords([{ topic, partition: 0, offset: 5 }]))).toBe(
        'OFFSET_OUT_OF_RANGE',
      );
      expect(await refusal(admin.deleteRecords([{ topic, partition: 2, offset: 0 }]))).toBe(
        'UNKNOWN_PARTITION',
      );
    });

    test('the offsets of a group without members are set, listed and deleted, and then the group', async () => {
      const [topic, groupId] = [await target.topic(2), target.name('group')];
      await fill(target, topic);
      expect(await admin.listGroupOffsets(groupId)).toEqual([]);
      expect(await refusal(admin.describeGroup(groupId))).toBe('GROUP_ID_NOT_FOUND');
      const offsets = [
        { topic, partition: 0, offset: 1, metadata: 'é' },
        { topic, partition: 1, offset: 0 },
      ];
      await admin.alterGroupOffsets(groupId, offsets);
      expect(await admin.listGroupOffsets(groupId)).toEqual(offsets);
      expect(await admin.listGroups()).toContainEqual({
        groupId,
        type: 'classic',
        state: 'Empty',
        protocolType: '',
      });
      await admin.deleteGroupOffsets(groupId, offsets.slice(1));
      expect(await admin.describeGroupLag(groupId)).toEqual([
        { topic, partition: 0, committedOffset: 1, endOffset: 4, lag: 3 },
      ]);
      await admin.deleteGroup(groupId);
      expect(await refusal(admin.deleteGroup(groupId))).toBe('GROUP_ID_NOT_FOUND');
    });

    test("a classic group shows its member's lag, and cannot be changed under it", async () => {
      const [topic, groupId] = [await target.topic(2), target.name('group')];
      await fill(target, topic);
      const consumer = new Consumer({
        bootstrapServers,
        clientId: 'biller',
        groupId,
        topics: [topic],
        assignors: ['range'],
        autoOffsetReset: 'earliest',
        autoCommit: false,
      });
      onTestFinished(() => consumer.close());
      await consumer.commit((await consumer[Symbol.asyncIterator]().next()).value);

      const assignment = [0, 1].map((partition) => ({ topic, partition }));
      const member = { clientId: 'biller', clientHost: '/127.0.0.1' };
      expect(await admin.describeGroup(groupId)).toMatchObject({
        type: 'classic',
        state: 'Stable',
        assignor: 'range',
        members: [{ ...member, assignment }],
      });
      expect(await admin.describeGroupLag(groupId)).toMatchObject([
        { committedOffset: 1, lag: 3, member },
        { committedOffset: undefined, endOffset: 0, lag: undefined, member },
      ]);
      await expect(admin.deleteGroup(groupId)).rejects.toMatchObject({
        code: 'NON_EMPTY_GROUP',
        message: `The group "${groupId}" still has members.`,
      });
      expect(await refusal(admin.alterGroupOffsets(groupId, [{ topic, partition: 0, offset: 0 }]))).toBe(
        'UNKNOWN_MEMBER_ID',
      );
      expect(await refusal(admin.deleteGroupOffsets(groupId, assignment))).toBe('GROUP_SUBSCRIBED_TO_TOPIC');

      const history = admin.describeGroupHistory(groupId);
      if (target.isKafka) expect(await refusal(history)).toBe('UNSUPPORTED_VERSION');
      else expect(await history).toMatchObject([{ generation: 1, causes: [{ kind: 'joined', ...member }] }]);
    });

    test('the commands that administer report in JSON', async () => {
      const [topic, groupId] = [await target.topic(), target.name('group')];
      await fill(target, topic);
      const json = async (line: string) =>
        JSON.parse(
          await output(lograft(...line.split(' '), '--json', '--bootstrap-server', bootstrapServers)),
        );
      expect(await json(`topics --alter --topic ${topic} --partitions 2`)).toEqual({
        altered: [{ name: topic, partitions: 2 }],
      });
      expect(await json(`configs --alter --topic ${topic} --add-config retention.ms=-1`)).toMatchObject({
        changes: { 'retention.ms': '-1' },
      });
      expect(
        await json(`groups --reset-offsets --group ${groupId} --topic ${topic}:0 --to-offset 1 --execute`),
      ).toEqual({
        isExecuted: true,
        groups: [{ groupId, offsets: [{ topic, partition: 0, offset: 1 }] }],
      });
      expect(await json(`groups --describe --group ${groupId}`)).toMatchObject({
        groups: [
          { groupId, state: 'Empty', offsets: [{ committedOffset: 1, endOffset: 4, lag: 3, member: null }] },
        ],
      });
      expect(await json(`topics --describe --topic ${topic}`)).toMatchObject({
        topics: [{ name: topic, partitionCount: 2, configs: { 'retention.ms': '-1' } }],
      });
    });

    test('the commands for ledgers say so where there are none', async () => {
      const topic = await target.topic(1, target.isKafka ? {} : { 'storage.mode': 'isr' });
      const reason = target.isKafka
        ? "This cluster has no ledger storage, which is Lograft's own.\n"
        : `Topic ${topic} is not stored in ledgers: its storage.mode is isr.\n`;
      const lines = [`ledgers list --topic ${topic}`, `topics --move --topic ${topic} --partition 0 --to 1`];
      if (target.isKafka)
        lines.push('bookies list', 'bookies decommission 1', `ledgers seal --topic ${topic}`);
      const outcomes = await Promise.all(
        lines.map((line) => run(lograft(...line.split(' '), '--bootstrap-server', bootstrapServers))),
      );
      expect(outcomes).toEqual(lines.map(() => ({ exitCode: 1, stdout: '', stderr: reason })));
    });

    test('a group of the consumer protocol shows its epochs and its target', async () => {
      const [topic, groupId] = [await target.topic(), target.name('group')];
      await joinWithConsumerProtocol(admin, groupId, topic);
      const assignment = [{ topic, partition: 0 }];
      const group = await admin.describeGroup(groupId);
      expect(group).toMatchObject({
        type: 'consumer',
        assignor: 'uniform',
        members: [
          { memberId: 'newer', assignment, targetAssignment: assignment, memberEpoch: group.groupEpoch },
        ],
      });
      expect(await admin.listGroups()).toContainEqual({
        groupId,
        type: 'consumer',
        state: 'Stable',
        protocolType: 'consumer',
      });
    });
  });
}
