import { expect, test } from 'vitest';
import { bootstrapServers, FakeCluster } from '../fake-cluster.fixture.ts';
import { clientSettings } from '../options.ts';
import { Cluster } from './cluster.ts';

async function setUp(servers = bootstrapServers) {
  const fake = await FakeCluster.start();
  const [log] = fake.topic('t', 1);
  const cluster = new Cluster(fake.host, clientSettings({ bootstrapServers: servers }));
  const leader = () => {
    cluster.doubt('t');
    return fake.world.run(
      cluster.retries.run('ask', 60_000, () => cluster.leaderOf({ topic: 't', partition: 0 })),
    );
  };
  return { fake, world: fake.world, log, cluster, leader };
}

test('an older broker is spoken to in its own versions', async () => {
  const { fake, leader } = await setUp();
  Object.assign(fake.maxVersions, { ApiVersions: 2, Metadata: 5 });
  expect(await leader()).toBe(1);
  expect(fake.seen.map(({ api, version }) => `${api} ${version}`)).toEqual([
    'ApiVersions 4',
    'ApiVersions 0',
    'Metadata 5',
    'Metadata 5',
  ]);
});

test.each(['kill', 'pause', 'powerCut'] as const)(
  'after a %s of one bootstrap server, the next is tried',
  async (fault) => {
    const { world, leader } = await setUp();
    world.machine('b1')[fault]();
    expect(await leader()).toBe(1);
  },
);

test('brokers that were learned of take the place of the bootstrap server', async () => {
  const { world, log, leader } = await setUp('b1:9092');
  await leader();
  world.machine('b1').kill();
  log.moveTo(3);
  expect(await leader()).toBe(3);
});

test('an address where nothing listens is named, within the bootstrap timeout', async () => {
  const { fake, world, leader } = await setUp('b1:1');
  await expect(leader()).rejects.toMatchObject({
    code: 'BROKER_UNREACHABLE',
    message: expect.stringMatching(
      /^Could not reach the cluster within 10000 ms: the connection to b1:1 failed/,
    ),
  });
  expect(world.nowMs).toBeLessThan(11_000);
  await fake.expectNothingLeftOpen();
});

test.each([
  ['HTTP', Buffer.from('HTTP/1.1 400 Bad Request\r\n\r\n'), 'INVALID_RESPONSE'],
  ['a frame of garbage', Buffer.from('00000006000000010000', 'hex'), 'INVALID_RESPONSE'],
  ['the start of a huge frame', Buffer.from('0fffffff00', 'hex'), 'BROKER_UNREACHABLE'],
])('a server that answers %s gives an error', async (_name, answer, code) => {
  const { fake, leader } = await setUp();
  fake.scripts.ApiVersions = (_request, _serve, { socket }) => socket.write([answer], () => {});
  await expect(leader()).rejects.toMatchObject({ code });
  await fake.expectNothingLeftOpen();
});

test('old news of a leader is not believed', async () => {
  const { log, leader } = await setUp();
  log.moveTo(2);
  expect(await leader()).toBe(2);
  Object.assign(log, { leader: 1, epoch: 0 });
  expect(await leader()).toBe(2);
});

test('while a topic is in doubt, another broker is asked', async () => {
  const { fake, world, leader } = await setUp();
  await leader();
  await world.advance(3000);
  await leader();
  expect(fake.requests('Metadata').map(({ brokerId }) => brokerId)).toEqual([1, 1, 2]);
});

test('a connection that opens after close is closed', async () => {
  const { fake, world, cluster } = await setUp();
  const asking = cluster.metadata([]);
  cluster.close();
  await expect(world.run(asking)).rejects.toMatchObject({ code: 'CLIENT_CLOSED' });
  await fake.expectNothingLeftOpen();
});
