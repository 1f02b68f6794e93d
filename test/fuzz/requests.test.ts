// A running cluster under hostile requests. No node fails, the cost of a request follows its size, and others carry on.
import type { Endpoint } from '@lograft/host';
import { checkTopicSettings } from '@lograft/metadata';
import * as protocol from '@lograft/protocol';
import {
  type Api,
  BufferPool,
  decodeResponse,
  encodeRequest,
  FRAME_PREFIX_BYTES,
  FrameReader,
  Relay,
} from '@lograft/protocol';
import { expect, test } from 'vitest';
import { versionsOf } from '../../packages/protocol/src/schema/values.fixture.ts';
import { Cluster } from '../simulation/cluster.ts';
import { CLIENT_PORT } from '../simulation/raw-client.ts';
import { aclOf, errorsIn } from '../support/guarded-requests.ts';
import { HOSTILE_TEXTS, HostileValues, SETTING_NAMES, SETTING_VALUES, TARGET_TOPICS } from './hostile.ts';
import { fuzz, mutate, overwrite, pick, type Random } from './mutate.ts';

const APIS = Object.values(protocol as Record<string, unknown>)
  .filter((each): each is Api => typeof each === 'object' && each !== null && 'request' in each)
  .filter(({ key }) => key < protocol.FIRST_PRIVATE_KEY);
/** These are served only inside a `Relay`. */
const CONSOLE_APIS = [
  protocol.SurveyCluster,
  protocol.SurveyTopics,
  protocol.SurveyPartitions,
  protocol.DescribeLoad,
  protocol.DescribeSegments,
  protocol.DescribeBacklogs,
];
const FETCH_MAX_BYTES = 16 * 1024;
/** Room for the largest answer that a request can get only once: the broker's settings, with their documentation. */
const FIXED_REPLY_BYTES = 128 * 1024;
const MAX_PARTITIONS = 8;
/** A request may ask to wait for weeks. */
const PATIENCE_MS = 300;
const WAITING_APIS: Api[] = [protocol.Fetch, protocol.JoinGroup];
const SETTINGS = {
  'fetch.max.bytes': FETCH_MAX_BYTES,
  'max.partitions.per.request': MAX_PARTITIONS,
  'max.partitions.per.cluster': 50,
  'offsets.topic.num.partitions': 2,
  'transaction.state.log.num.partitions': 2,
  'group.initial.rebalance.delay.ms': 0,
  'group.min.session.timeout.ms': 1,
};
const WITH_ACLS = {
  'authorizer.class.name': 'org.apache.kafka.metadata.authorizer.StandardAuthorizer',
  'allow.everyone.if.no.acl.found': true,
};

type Outcome = Buffer | 'closed' | 'silent';

/** Sends bytes on a connection of their own, and holds the answer and the work that it took to their size. */
async function exchange(
  cluster: Cluster,
  bytes: Buffer,
  endpoint: Endpoint = { host: 'node1', port: CLIENT_PORT },
): Promise<Outcome> {
  const { network, clock } = cluster.client.host;
  const socket = await cluster.run(network.connect(endpoint, 1000));
  let outcome: Outcome | undefined;
  const frames = new FrameReader(new BufferPool(0), 2 ** 30, (frame) => (outcome ??= frame.bytes));
  socket.read({
    nextBuffer: () => undefined,
    onBytes: (received) => frames.onBytes(received),
    onClose: () => (outcome ??= 'closed'),
  });
  socket.write([bytes], () => {});
  const timer = clock.after(PATIENCE_MS, () => (outcome ??= 'silent'));
  let events = 0;
  await cluster.until(() => ++events > 0 && outcome !== undefined);
  timer.cancel();
  socket.close();
  expect(events).toBeLessThan(1000 + 5 * bytes.length);
  if (Buffer.isBuffer(outcome)) expect(outcome.length).toBeLessThan(FIXED_REPLY_BYTES + 50 * bytes.length);
  return outcome!;
}

function hostileRequest(cluster: Cluster, random: Random, api: Api, version: number) {
  const values = new HostileValues(random, version, cluster.image!, cluster.client.host.clock.wallMs());
  const body = values.struct(api.request.fields);
  const frame = Buffer.concat(encodeRequest(api, { version, correlationId: 7, clientId: 'fuzz' }, body));
  return { body, frame };
}

/** Between the steps, a client that the attack does not name writes to its own topic. */
async function besideBystander<Step>(
  seed: number,
  steps: Step[],
  run: (cluster: Cluster, step: Step) => Promise<void>,
) {
  // Under every other seed ACLs are on, and deny some of the names that the requests use.
  const hasAcls = seed % 2 === 1;
  const cluster = new Cluster({
    brokers: 2,
    votingBrokers: 1,
    seed,
    settings: { ...SETTINGS, ...(hasAcls && WITH_ACLS) },
  });
  await cluster.start();
  if (hasAcls) {
    const creations = (['TOPIC', 'GROUP', 'TRANSACTIONAL_ID'] as const).flatMap((type) => [
      aclOf(`ALL ${type}`, '*', 'User:*'),
      aclOf(`ALL ${type}`, TARGET_TOPICS[1]!, 'User:*', '*', false),
    ]);
    creations.push(aclOf('ALL CLUSTER', '', 'User:*'));
    expect(
      errorsIn(await cluster.run(cluster.client.ask(cluster.node(1), protocol.CreateAcls, 3, { creations }))),
    ).toEqual([]);
  }
  for (const keyType of [0, 1])
    await cluster.run(
      cluster.client.ask(cluster.node(1), protocol.FindCoordinator, 1, { key: 'a', keyType }),
    );
  await cluster.topic('bystander', { replicas: [1, 2] });
  await cluster.topic(TARGET_TOPICS[0]!, {
    partitions: 2,
    replicas: [1, 2],
    settings: { 'internal.segment.bytes': 2000 },
  });
  const written: string[] = [];
  for (const [index, step] of steps.entries()) {
    await run(cluster, step);
    if (index % 10 !== 0) continue;
    expect(await cluster.produce('bystander', String(index))).toEqual({
      error: 'NONE',
      offset: written.length,
    });
    written.push(String(index));
  }
  await cluster.settle();
  // What was accepted must not stop the node from starting, either.
  cluster.node(1).kill();
  await cluster.start();
  await cluster.settle();
  expect((await cluster.fetch('bystander')).values).toEqual(written);
}

const EVERY_VERSION = APIS.flatMap((api) => versionsOf(api).map((version) => ({ api, version })));

/** Deletions come late, or the rest would find nothing to work on. */
function inAttackOrder(random: Random) {
  const produces = EVERY_VERSION.filter(
    ({ api }) => api === protocol.Produce || api === protocol.CreateTopics,
  );
  return [...EVERY_VERSION, ...EVERY_VERSION, ...produces, ...produces]
    .map((step) => ({ ...step, rank: random.below(100) + (step.api === protocol.DeleteTopics ? 70 : 0) }))
    .sort((a, b) => a.rank - b.rank);
}

test('hostile values, in every version of every API, get an answer', () =>
  fuzz(3, (random, seed) =>
    besideBystander(seed, inAttackOrder(random), async (cluster, { api, version }) => {
      const { body, frame } = hostileRequest(cluster, random, api, version);
      const outcome = await exchange(cluster, frame);
      if (Buffer.isBuffer(outcome))
        return expect(decodeResponse(api, version, outcome).correlationId).toBe(7);
      const mayGoUnanswered = body.acks === 0 || (WAITING_APIS.includes(api) && outcome === 'silent');
      expect(mayGoUnanswered, `${api.name} v${version}: ${outcome}`).toBe(true);
    }),
  ));

test('damaged frames cost at most their own connection', async () => {
  const outcomes = new Set<string>();
  await fuzz(2, (random, seed) =>
    besideBystander(seed, inAttackOrder(random), async (cluster, { api, version }) => {
      const { frame } = hostileRequest(cluster, random, api, version);
      const damaged = pick(random, [mutate, overwrite])(random, frame);
      if (damaged.length > FRAME_PREFIX_BYTES && !random.oneIn(8))
        damaged.writeInt32BE(damaged.length - FRAME_PREFIX_BYTES);
      const outcome = await exchange(cluster, damaged);
      outcomes.add(Buffer.isBuffer(outcome) ? 'answered' : outcome);
    }),
  );
  expect(outcomes).toEqual(new Set(['answered', 'closed', 'silent']));
});

test("hostile requests in a console's relay get an answer, and damaged ones a refusal", async () => {
  const served = new Set<Api>();
  const refusals = new Set<number>();
  const steps = Array.from({ length: 20 }, () => [
    ...CONSOLE_APIS,
    protocol.Produce,
    protocol.Metadata,
  ]).flat();
  await fuzz(2, (random, seed) =>
    besideBystander(seed, steps, async (cluster, api) => {
      const version = api.versions.max;
      const request = hostileRequest(cluster, random, api, version);
      const whole = request.frame.subarray(FRAME_PREFIX_BYTES);
      const cut = (): Buffer => whole.subarray(0, random.below(12));
      const isDamaged = random.oneIn(4);
      const relayed = {
        principal: random.oneIn(4) ? pick(random, HOSTILE_TEXTS) : 'User:visitor',
        address: random.oneIn(4) ? pick(random, HOSTILE_TEXTS) : '10.0.0.1',
        frame: isDamaged ? pick(random, [mutate, overwrite, cut])(random, whole) : whole,
      };
      const bytes = Buffer.concat(
        encodeRequest(Relay, { version: 0, correlationId: 8, clientId: 'fuzz' }, relayed),
      );
      const outcome = await exchange(cluster, bytes, cluster.image!.brokers.get(1)!.peerEndpoint);
      if (!Buffer.isBuffer(outcome)) return expect.fail(`${api.name}: ${outcome}`);
      const { errorCode, errorMessage, frame } = decodeResponse(Relay, 0, outcome).body;
      if (isDamaged) return void refusals.add(errorCode);
      if (frame === null) return expect(request.body.acks, `${api.name}: ${errorMessage}`).toBe(0);
      expect(decodeResponse(api, version, frame.subarray(FRAME_PREFIX_BYTES)).correlationId).toBe(7);
      served.add(api);
    }),
  );
  expect(served).toEqual(new Set(steps));
  expect(refusals).toContain(protocol.ErrorCode.INVALID_REQUEST);
});

test('a topic works or refuses, whatever extreme settings it was allowed', async () => {
  const allowed = SETTING_NAMES.flatMap((name) => SETTING_VALUES.map((value) => ({ name, value }))).filter(
    (setting) => checkTopicSettings([setting]).ok,
  );
  const errors = new Set<string>();
  await fuzz(2, (random, seed) =>
    besideBystander(seed, ['t0', 't1', 't2', 't3', 't4', 't5'], async (cluster, topic) => {
      const chosen = Array.from({ length: 6 }, () => pick(random, allowed));
      // Some contradict each other.
      const sound = chosen.filter((_, index) => checkTopicSettings(chosen.slice(0, index + 1)).ok);
      const settings = Object.fromEntries(sound.map(({ name, value }) => [name, value]));
      await cluster.topic(topic, { replicas: [1, 2], settings });
      const acknowledged: string[] = [];
      for (const value of ['one', 'two', 'three']) {
        const { error } = await cluster.produce(topic, value);
        errors.add(error);
        if (error === 'NONE') acknowledged.push(value);
      }
      // A fetch may stop at the end of a segment.
      for (const [offset, value] of acknowledged.entries())
        expect((await cluster.fetch(topic, { offset })).values[0]).toBe(value);
    }),
  );
  expect(errors).toContain('NONE');
});
