// Clusters with ACLs on, where `alice` has only what a story gives her and the cluster's own client is a super user.
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { RemoveTopics, SyncMetadata } from '@lograft/metadata';
import * as protocol from '@lograft/protocol';
import { type Api, CreateAcls, DeleteAcls, type RequestInput } from '@lograft/protocol';
import { expect, test } from 'vitest';
import {
  aclOf,
  errorsIn,
  EVERY_ACL,
  GUARDED_REQUESTS,
  type Need,
  type Scene,
} from '../../support/guarded-requests.ts';
import type { ClusterNode } from '../cluster-node.ts';
import { type Cluster, type ClusterShape, scenario } from '../cluster.ts';
import { CLIENT_PORT, RawClient } from '../raw-client.ts';
import { recordOf } from '../stored-log.ts';

const ROOT = { mechanism: 'PLAIN', username: 'root', password: 'of root' } as const;
const ALICE = { ...ROOT, username: 'alice', password: 'of alice' };
const PRINCIPAL = 'User:alice';
const settings = {
  'authorizer.class.name': 'org.apache.kafka.metadata.authorizer.StandardAuthorizer',
  'offsets.topic.num.partitions': 1,
  'transaction.state.log.num.partitions': 1,
  'group.initial.rebalance.delay.ms': 0,
  'group.consumer.assignment.interval.ms': 0,
};
const CONTROLLER_PORT = 9093;
const BEFORE_LOGIN: Api[] = [protocol.ApiVersions, protocol.SaslHandshake, protocol.SaslAuthenticate];
/** Those that change nothing even when they are allowed: by their nature, or since they come from no member. */
const IDLE =
  /^(Describe|List|Find|Fetch|Metadata|Offset(Fetch|For)|ConsumerGroupDescribe|Sync|Heartbeat|Leave|Elect)/;
/** These are sent for a voter, a broker, a move and a directory that do not exist. */
const AIMLESS = /RaftVoter$|^(UnregisterBroker|AlterPartitionReassignments|AlterReplicaLogDirs)$/;

function story(
  title: string,
  shape: ClusterShape,
  tell: (cluster: Cluster, alice: RawClient) => Promise<void>,
) {
  test(
    title,
    scenario({ ...shape, sasl: ROOT, settings: { ...settings, ...shape.settings } }, async (cluster) => {
      await cluster.run(cluster.admin.setUserPassword(ALICE.username, ALICE.password));
      await cluster.settle();
      await tell(cluster, new RawClient(cluster.client.host, ALICE));
    }),
  );
}

function asRoot<A extends Api>(cluster: Cluster, api: A, request: RequestInput<A>, broker = cluster.node(1)) {
  return cluster.run(cluster.client.ask(broker, api, api.versions.max, request));
}

/** Replaces all ACLs with these, each for every name. */
async function giveOnly(cluster: Cluster, needs: readonly Need[], broker?: ClusterNode) {
  const creations = needs.map((need) => aclOf(need, '*', PRINCIPAL));
  await asRoot(cluster, DeleteAcls, { filters: [{ ...EVERY_ACL, principalFilter: PRINCIPAL }] }, broker);
  expect(errorsIn(await asRoot(cluster, CreateAcls, { creations }, broker))).toEqual([]);
}

/** The end of every log, which holds all that the cluster keeps, and the groups, which are not written at once. */
async function fingerprint(cluster: Cluster): Promise<string> {
  await cluster.settle();
  const hash = createHash('sha1').update(cluster.image!.snapshot());
  for (const { partitions } of cluster.image!.topics.values())
    for (const state of partitions) {
      const node = cluster.node(state.leader);
      const partition = node.replica(state)?.leader ?? node.owned(state);
      hash.update(`${partition!.startOffset} ${partition!.endOffset},`);
    }
  return hash.update(JSON.stringify(await asRoot(cluster, protocol.ListGroups, {}))).digest('hex');
}

async function keysServedOn(cluster: Cluster, port: number): Promise<number[]> {
  const connection = await cluster.run(cluster.client.open({ host: 'node1', port }));
  const { apiKeys } = await cluster.run(connection.request(protocol.ApiVersions, 0, {}, 1000));
  return apiKeys.map(({ apiKey }) => apiKey).filter((key) => !BEFORE_LOGIN.some((api) => api.key === key));
}

async function setScene(cluster: Cluster): Promise<Omit<Scene, 'version'>> {
  // While broker 2 is fenced, it leads nothing, so broker 1 can answer all.
  await cluster.stop(cluster.node(2), { handOver: true });
  for (const keyType of [0, 1])
    await asRoot(cluster, protocol.FindCoordinator, { coordinatorKeys: ['a'], keyType });
  await cluster.start();
  await cluster.topic('copied', { replicas: [1] });
  await cluster.ledgerTopic('striped', { owner: 1, quorums: [1, 1, 1] });
  const request = { transactionalId: 'id', transactionTimeoutMs: 600_000 };
  const { producerId, producerEpoch } = (await asRoot(cluster, protocol.InitProducerId, request))!;
  return {
    topics: ['copied', 'striped'].map((name) => ({ name, topicId: cluster.state(name).topicId })),
    newTopics: ['new'],
    groups: ['group'],
    transactionalIds: ['id'],
    producer: { producerId, producerEpoch },
    isTrial: false,
  };
}

story(
  'every handler needs each of its rights, needs no other, and changes nothing when it refuses',
  { brokers: 2, votingBrokers: 1, bookies: 4, settings: { 'auto.leader.rebalance.enable': false } },
  async (cluster, alice) => {
    const broker = cluster.node(1);
    expect(new Set(await keysServedOn(cluster, CLIENT_PORT))).toEqual(
      new Set(GUARDED_REQUESTS.map(({ api }) => api.key)),
    );
    let scene = await setScene(cluster);
    for (const { api, versions, needs, request } of GUARDED_REQUESTS) {
      const send = async (version: number) => {
        const reply = await cluster.run(alice.ask(broker, api, version, request({ ...scene, version })));
        expect(reply, api.name).toBeDefined();
        return { reply, denials: errorsIn(reply).filter((error) => error.endsWith('AUTHORIZATION_FAILED')) };
      };
      for (const lacking of needs) {
        await giveOnly(
          cluster,
          needs.filter((need) => need !== lacking),
        );
        const before = await fingerprint(cluster);
        for (const version of versions) {
          const step = `${api.name} v${version} without ${lacking}`;
          const { reply, denials } = await send(version);
          // Those versions have no field for an error.
          if (api === protocol.DescribeLogDirs && version < 3) expect(reply!.results).toEqual([]);
          else expect(denials, step).toEqual([`${lacking.split(' ')[1]}_AUTHORIZATION_FAILED`]);
        }
        expect(await fingerprint(cluster), `${api.name} without ${lacking}`).toBe(before);
      }
      await giveOnly(cluster, needs);
      const before = await fingerprint(cluster);
      const { reply, denials } = await send(api.versions.max);
      expect(denials, api.name).toEqual([]);
      // An idempotent producer's id comes from a block that is already taken.
      const isIdle =
        IDLE.test(api.name) || AIMLESS.test(api.name) || needs.includes('IDEMPOTENT_WRITE CLUSTER');
      expect
        .soft((await fingerprint(cluster)) === before, `${api.name} is idle: ${errorsIn(reply).join()}`)
        .toBe(isIdle);
      if (api === protocol.EndTxn) scene = { ...scene, producer: reply as Scene['producer'] };
    }
  },
);

test('the docs give every API its rights', () => {
  const page = readFileSync(new URL('../../../docs/acls.md', import.meta.url), 'utf8');
  const rows = page.split('\n').filter((line) => line.startsWith('|'));
  const plain = (text: string) => text.replaceAll(/[_ ]|\bon( the| each)?\b/g, '').toLowerCase();
  for (const { api, needs } of GUARDED_REQUESTS) {
    const row = rows.find((line) => new RegExp(`^\\|[^|]*\\b${api.name}\\b`).test(line));
    expect(row, api.name).toBeDefined();
    for (const need of needs) expect(plain(row!), api.name).toContain(plain(need.split(' ')[0]!));
    for (const need of needs) expect(plain(row!), api.name).toContain(plain(need.split(' ')[1]!));
  }
});

story(
  'no right short of ClusterAction opens any private API, and that only on the listeners for nodes',
  { brokers: 1, bookieBrokers: 1, settings: { 'allow.everyone.if.no.acl.found': true } },
  async (cluster, alice) => {
    const keys = await keysServedOn(cluster, CONTROLLER_PORT);
    expect(keys.length).toBeGreaterThan(20);
    async function verdictOn(key: number, port = CONTROLLER_PORT) {
      const connection = await cluster.run(alice.open({ host: 'node1', port }));
      // The verdict comes before the body is read, so one body does for all.
      const api = protocol.defineApi({ ...RemoveTopics, key, request: {}, response: {} });
      const earlierCount = cluster.logged(/Closing the connection/).length;
      await cluster.run(connection.request(api, 0, {}, 1000).catch(() => {}));
      connection.close();
      // Beyond the window in which the log leaves out repeats.
      await cluster.advance(11_000);
      return cluster
        .logged(/Closing the connection/)
        .slice(earlierCount)
        .join();
    }
    expect(await verdictOn(RemoveTopics.key)).toMatch(/is for nodes/);
    const operations = ['ALTER', 'ALTER_CONFIGS', 'CREATE', 'DELETE', 'IDEMPOTENT_WRITE'] as const;
    await giveOnly(cluster, ['ALL TOPIC', ...operations.map((operation): Need => `${operation} CLUSTER`)]);
    for (const key of keys) expect(await verdictOn(key)).toMatch(/is for nodes/);
    await giveOnly(cluster, ['CLUSTER_ACTION CLUSTER']);
    expect(await verdictOn(SyncMetadata.key)).toBe('');
    for (const key of keys)
      expect(await verdictOn(key, CLIENT_PORT)).toMatch(/is not served on this listener/);
  },
);

story(
  'the controller judges a forwarded request by whom it came from',
  { brokers: 1, controllers: 1 },
  async (cluster, alice) => {
    await cluster.topic('orders');
    const asNode = await cluster.run(cluster.client.open({ host: 'node101', port: CONTROLLER_PORT }));
    const origin = { principal: PRINCIPAL, address: 'client', listenerName: 'any' };
    const request = { origin, topicIds: [cluster.state('orders').topicId] };
    expect(errorsIn(await cluster.run(asNode.request(RemoveTopics, 0, request, 1000)))).toEqual([
      'TOPIC_AUTHORIZATION_FAILED',
    ]);

    await asRoot(cluster, CreateAcls, { creations: [aclOf('DELETE TOPIC', 'orders', PRINCIPAL, 'client')] });
    const deletion = { topicNames: ['orders'], timeoutMs: 1000 };
    expect(
      errorsIn(await cluster.run(alice.ask(cluster.node(1), protocol.DeleteTopics, 5, deletion))),
    ).toEqual([]);
    expect(cluster.logged(/Committed RemoveTopics/)).toEqual([
      `Committed RemoveTopics for "User:alice" at client: topic orders`,
    ]);
  },
);

story(
  'a deleted ACL ends access on every broker, on open connections and waiting fetches too',
  { brokers: 3 },
  async (cluster, alice) => {
    for (const { id } of cluster.brokers) await cluster.topic(`on${id}`, { replicas: [id] });
    await giveOnly(cluster, ['READ TOPIC', 'WRITE TOPIC']);
    await cluster.settle();
    const onEach = async (ask: (broker: ClusterNode, topic: string) => Promise<{ error: string }>) =>
      (await Promise.all(cluster.brokers.map((broker) => ask(broker, `on${broker.id}`)))).map(
        ({ error }) => error,
      );
    const write = () => cluster.run(onEach((broker, topic) => alice.produce(broker, topic, ['mine'])));
    expect(await write()).toEqual(['NONE', 'NONE', 'NONE']);
    const waiting = onEach((broker, topic) => alice.fetch(broker, topic, { offset: 1, maxWaitMs: 60_000 }));
    await cluster.advance(100);

    await giveOnly(cluster, []);
    await cluster.settle();
    for (const { id } of cluster.brokers) await cluster.produce(`on${id}`, 'secret');
    const refused = cluster.brokers.map(() => 'TOPIC_AUTHORIZATION_FAILED');
    expect(await cluster.run(waiting)).toEqual(refused);
    expect(await write()).toEqual(refused);
  },
);

test(
  'a starting broker, whose empty image would allow everything, serves nobody',
  scenario(
    { brokers: 2, votingBrokers: 1, settings: { ...settings, 'allow.everyone.if.no.acl.found': true } },
    async (cluster) => {
      const returning = cluster.node(2);
      const look = () => asRoot(cluster, protocol.DescribeLogDirs, { topics: null }, returning);
      expect(await look()).toMatchObject({ errorCode: 0 });
      await cluster.stop(returning);
      await asRoot(cluster, CreateAcls, { creations: [aclOf('DESCRIBE CLUSTER', '', 'User:*', '*', false)] });
      cluster.isolate(returning);
      returning.start();
      await cluster.advance(2000);
      expect(await look()).toBeUndefined();

      cluster.heal();
      await cluster.until(() => returning.isReady);
      expect(errorsIn(await look())).toEqual(['CLUSTER_AUTHORIZATION_FAILED']);
    },
  ),
);

story(
  'a right that one broker has granted counts at once on another',
  { brokers: 3 },
  async (cluster, alice) => {
    const [granting, other] = cluster.brokers.filter((broker) => broker !== cluster.controller);
    await giveOnly(cluster, ['CREATE TOPIC'], granting);
    const topics = [{ name: 'mine', numPartitions: 1, replicationFactor: 1, assignments: [], configs: [] }];
    expect(errorsIn(await cluster.run(alice.ask(other!, protocol.CreateTopics, 7, { topics })))).toEqual([]);
  },
);

story(
  "a member's pattern matches what it may describe, and follows its rights",
  { brokers: 1 },
  async (cluster, alice) => {
    for (const name of ['first', 'second']) await cluster.topic(name);
    await asRoot(cluster, protocol.FindCoordinator, { coordinatorKeys: ['group'] });
    await giveOnly(cluster, ['READ GROUP']);
    const member = {
      groupId: 'group',
      memberId: 'm',
      memberEpoch: 0,
      rebalanceTimeoutMs: 1000,
      topicPartitions: [],
    };
    async function assigned() {
      await cluster.settle();
      const request = { ...member, subscribedTopicRegex: '.*' };
      const reply = await cluster.run(
        alice.ask(cluster.node(1), protocol.ConsumerGroupHeartbeat, 1, request),
      );
      return reply!.assignment!.topicPartitions.map(
        ({ topicId }) => cluster.image!.topics.get(topicId)!.name,
      );
    }
    expect(await assigned()).toEqual([]);
    await asRoot(cluster, CreateAcls, { creations: [aclOf('READ TOPIC', 'second', PRINCIPAL)] });
    expect(await assigned()).toEqual(['second']);
    await giveOnly(cluster, ['READ GROUP']);
    expect(await assigned()).toEqual([]);
  },
);

story(
  'a request that fits a frame, but would outgrow one on its way to the controller or in Raft, is refused',
  { brokers: 3, settings: { 'socket.request.max.bytes': 1_100_000 } },
  async (cluster, alice) => {
    await giveOnly(cluster, ['CREATE TOPIC']);
    const configs = [{ name: 'retention.ms', value: '1'.padStart(10_900) }];
    const topic = { numPartitions: 100, replicationFactor: 3, assignments: [], configs };
    for (const length of [100, 70]) {
      const topics = Array.from({ length }, (_, index) => ({ name: `t${index}`, ...topic }));
      const reply = await cluster.run(alice.ask(cluster.node(1), protocol.CreateTopics, 4, { topics }));
      expect.soft(errorsIn(reply), `${length} topics`).toEqual(['POLICY_VIOLATION']);
    }
    await cluster.topic('afterwards');
  },
);

story(
  'a transactional batch without a transactional id is refused as such, whatever its topic',
  { brokers: 1 },
  async (cluster, alice) => {
    const producer = { producerId: 1n, producerEpoch: 0, baseSequence: 0, isTransactional: true };
    const records = protocol.buildBatch([{ ...recordOf('a'), timestamp: 0 }], producer);
    const topicData = [{ name: 'closed', partitionData: [{ index: 0, records }] }];
    const request = { acks: 1, timeoutMs: 1000, topicData };
    expect(errorsIn(await cluster.run(alice.ask(cluster.node(1), protocol.Produce, 9, request)))).toEqual([
      'TRANSACTIONAL_ID_AUTHORIZATION_FAILED',
    ]);
  },
);

story(
  'a storm of denials takes few lines of the log, and keeps names as text',
  { brokers: 1 },
  async (cluster, alice) => {
    const look = (names: string[]) =>
      cluster.run(
        alice.ask(cluster.node(1), protocol.Metadata, 12, { topics: names.map((name) => ({ name })) }),
      );
    for (let round = 0; round < 3; round++) await look(['a\nb']);
    expect(cluster.logged(/Denied/)).toEqual([
      'Denied Metadata to "User:alice" at client, who lacks DESCRIBE on TOPIC "a\\nb"',
    ]);
    await look(Array.from({ length: 1000 }, (_, index) => `t${index}`));
    expect(cluster.logged(/Denied/)).toHaveLength(20);
    await cluster.advance(10_000);
    await look(['later']);
    expect(cluster.logged(/Denied/).at(-1)).toMatch(/"later" \(and 981 denials before it were not logged\)/);
  },
);

test(
  'with no security at all, a client writes to no internal topic and is no follower',
  scenario(
    { brokers: 2, votingBrokers: 1, settings: { ...settings, 'authorizer.class.name': '' } },
    async (cluster) => {
      for (const keyType of [0, 1])
        await asRoot(cluster, protocol.FindCoordinator, { coordinatorKeys: ['a'], keyType });
      const { leader, followers } = await cluster.topic('orders', { replicas: [1, 2] });
      const before = await fingerprint(cluster);
      for (const name of ['__consumer_offsets', '__transaction_state']) {
        const marker = { producerId: 1n, producerEpoch: 0, coordinatorEpoch: 9, transactionResult: true };
        const markers = [{ ...marker, topics: [{ name, partitionIndexes: [0] }] }];
        expect(
          errorsIn(await asRoot(cluster, protocol.WriteTxnMarkers, { markers }, cluster.leader(name))),
        ).toEqual(['INVALID_TOPIC_EXCEPTION']);
        expect((await cluster.produce(name, 'k=v')).error).toBe('INVALID_TOPIC_EXCEPTION');
      }
      expect(await fingerprint(cluster)).toBe(before);

      followers[0]!.machine.pause();
      await cluster.produce('orders', 'uncommitted', { acks: 1 });
      for (const fetchOffset of [1, 0]) {
        const topics = [
          { topic: 'orders', partitions: [{ partition: 0, fetchOffset, partitionMaxBytes: 1000 }] },
        ];
        const request = { replicaId: 2, maxWaitMs: 0, minBytes: 0, maxBytes: 1000, topics };
        const reply = await cluster.run(cluster.client.ask(leader, protocol.Fetch, 12, request));
        expect(reply!.responses[0]!.partitions[0]).toMatchObject({ highWatermark: 0, records: Buffer.of() });
      }
    },
  ),
);
