// Every guarded API, in every version, from users who each have another set of rights.
import * as protocol from '@lograft/protocol';
import { type Api, FIRST_OWN_KEY, type ResponseOf, ZERO_UUID } from '@lograft/protocol';
import { aclOf, GUARDED_REQUESTS, type Need, type Scene } from '../../support/guarded-requests.ts';
import { type Probe, type Script } from '../harness.ts';
import { start } from '../transactional-producer.ts';
import { grant, introduce, UNKNOWN_ID } from '../grants.ts';

const NAMED = ['TOPIC', 'GROUP', 'TRANSACTIONAL_ID'] as const;
const OPERATIONS = ['CREATE', 'DELETE', 'ALTER', 'DESCRIBE', 'DESCRIBE_CONFIGS', 'ALTER_CONFIGS'] as const;

/** On the cluster, or on the names that begin with `open-`. */
const RIGHTS: Need[][] = [
  [],
  NAMED.map((type): Need => `ALL ${type}`),
  ...NAMED.map((lacking) => NAMED.flatMap((type): Need[] => (type === lacking ? [] : [`ALL ${type}`]))),
  ...(['READ', 'WRITE', ...OPERATIONS] as const).map((name) => NAMED.map((type): Need => `${name} ${type}`)),
  ...(['IDEMPOTENT_WRITE', 'CLUSTER_ACTION', ...OPERATIONS] as const).map((name): Need[] => [
    `${name} CLUSTER`,
  ]),
];

const masking = <A extends Api>(api: A, mask: (reply: ResponseOf<A>) => void) =>
  [api, mask] as [Api, (reply: ResponseOf<Api>) => void];

/** What the scripts without ACLs compare, and here would only differ by what the products keep. */
const MASKS = new Map([
  masking(protocol.CreateTopics, ({ topics }) => {
    for (const topic of topics) {
      topic.configs &&= topic.configs.filter(({ name }) => name === 'retention.ms');
      topic.topicId = ZERO_UUID;
    }
  }),
  masking(protocol.DescribeQuorum, (reply) => {
    for (const topic of reply.topics) topic.partitions = [];
    reply.nodes = [];
  }),
]);

/** Two scenes: lists that mix all kinds of name behind an open one, and names that are all closed. */
async function setScenes(probe: Probe): Promise<Omit<Scene, 'version'>[]> {
  const scenes = [];
  for (const side of ['open', 'closed']) {
    const name = await probe.topic(`${side}-topic`, { configs: { 'retention.ms': -1 } });
    const { topicId } = (await probe.unrecorded(protocol.Metadata, 12, { topics: [{ name }] })).topics[0]!;
    const groupId = await probe.group(`${side}-group`);
    const absent = probe.name(`${side}-absent`);
    await probe.group(`${side}-absent`);
    scenes.push({
      topics: [
        { name, topicId },
        { name: absent, topicId: side === 'open' ? UNKNOWN_ID : UNKNOWN_ID.replace('A', 'B') },
      ],
      newTopics: [absent, name],
      groups: [groupId, absent],
      transactionalIds: [(await start(probe, `${side}-id`)).transactionalId, absent],
      // Not that id's, so that no transaction begins.
      producer: { producerId: 900_000n, producerEpoch: 0 },
      isTrial: true,
    });
  }
  const [open, closed] = [scenes[0]!, scenes[1]!];
  const topics = [...open.topics, ...closed.topics];
  await introduce(
    probe,
    topics.map(({ topicId }) => topicId),
  );
  const partitions = [{ partitionIndex: 0, committedOffset: 1, committedMetadata: '' }];
  for (const { groups } of scenes) {
    const commit = { groupId: groups[0]!, topics: topics.map(({ name }) => ({ name, partitions })) };
    await probe.unrecorded(protocol.OffsetCommit, 8, commit);
  }
  const mixed = {
    ...open,
    topics,
    newTopics: [...open.newTopics, ...closed.newTopics],
    groups: [...open.groups, ...closed.groups],
    transactionalIds: [...open.transactionalIds, ...closed.transactionalIds],
  };
  return [mixed, closed];
}

export const scripts: Record<string, Script> = {
  async refusals(probe) {
    const scenes = await setScenes(probe);
    const prefix = probe.name('open-');
    await grant(
      probe,
      RIGHTS.flatMap((needs, index) => needs.map((need) => aclOf(need, prefix, `User:CN=user${index}`))),
    );
    for (const [index, needs] of RIGHTS.entries()) {
      await probe.actAs(`user${index}`);
      for (const { api, versions: all, request } of GUARDED_REQUESTS.filter(
        (each) => each.api.key < FIRST_OWN_KEY,
      )) {
        // Between the ends, two users are enough to show each version's shape of a refusal.
        const versions =
          index < 2 || process.env.LOGRAFT_TEST_FULL ? all : [...new Set([all[0]!, all.at(-1)!])];
        for (const version of versions) {
          for (const [position, scene] of scenes.slice(0, index === 1 ? 2 : 1).entries()) {
            const about = `${position === 0 ? 'mixed' : 'closed'} names, with [${needs.join(', ')}]`;
            await probe.call(api, version, request({ ...scene, version }), { about, mask: MASKS.get(api) });
          }
        }
      }
    }
  },
};
