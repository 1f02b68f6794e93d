// The console's API under `lograft dev`. What it shows is held against what our client wrote.
import { randomBytes } from 'node:crypto';
import { Admin, Consumer, Producer } from '@lograft/client/node';
import type { Bytes, RecordQuery, ShownRecord, TopicView } from '@lograft/console/contract';
import { afterAll, describe, expect, onTestFinished, test } from 'vitest';
import { ConsoleUser } from '../support/console.ts';
import { lograft, STORAGE_MODES, Subprocess, temporaryDirectory, waitFor } from '../support/index.ts';
import { httpGet } from '../support/metrics.ts';

const IS_FULL = Boolean(process.env.LOGRAFT_TEST_FULL);

const dev = new Subprocess(lograft('dev', '--port', '0', '--json', '--data-dir', temporaryDirectory()));
const { bootstrapServers, httpUrl } = JSON.parse(
  await dev.line((line) => line.includes('httpUrl')),
) as Record<'bootstrapServers' | 'httpUrl', string>;
const user = new ConsoleUser(httpUrl);
const admin = new Admin({ bootstrapServers });
const producer = new Producer({ bootstrapServers });
afterAll(async () => {
  await Promise.all([admin.close(), producer.close()]);
  dev.signal('SIGINT');
  expect((await dev.end()).exitCode).toBe(0);
  expect(dev.lines.filter((line) => line.includes('console failed'))).toEqual([]);
});

const utf8 = (data: string): Bytes => ({ encoding: 'utf8', data });
const keysOf = (records: ShownRecord[]): (string | undefined)[] => records.map(({ key }) => key?.data);
const keysRead = async (query: RecordQuery): Promise<(string | undefined)[]> =>
  keysOf(await user.readAll(query));

describe('other sites', () => {
  test.each([
    [{ origin: 'https://elsewhere.example' }, 403],
    [{ origin: 'null' }, 403],
    [{ origin: 'http://localhost:1' }, 403],
    [{ 'sec-fetch-site': 'same-site' }, 403],
    [{ host: 'rebound.example', origin: 'http://rebound.example' }, 403],
    [{ 'content-type': 'text/plain' }, 415],
  ])('can neither read nor change anything with %j', async (headers, status) => {
    expect(await user.refusal('topics', {}, headers)).toMatchObject({ status });
    expect(await user.refusal('createTopic', { topic: 'forged' }, headers)).toMatchObject({ status });
    expect(await admin.listTopics()).not.toContain('forged');
  });

  test('get no leave to ask, and cannot frame the page or reach it by a name of theirs', async () => {
    const headers = { origin: 'https://elsewhere.example', 'access-control-request-method': 'POST' };
    const preflight = await httpGet(`${httpUrl}/api/topics`, { method: 'OPTIONS', headers });
    expect([preflight.status, preflight.headers['access-control-allow-origin']]).toEqual([403, undefined]);
    const page = await httpGet(httpUrl);
    expect(page.body).toContain('<title>Lograft');
    expect(page.headers['content-security-policy']).toMatch(/default-src 'none'.*frame-ancestors 'none'/);
    const rebound = await httpGet(httpUrl, { headers: { host: 'rebound.example' } });
    expect(rebound).toMatchObject({ status: 403, body: expect.stringContaining('console.allowed.hosts') });
  });

  test.each([
    [{ host: 'rebound.example', 'user-agent': 'Mozilla/5.0' }, 403],
    [{ host: 'rebound.example', 'user-agent': 'Prometheus/3.0', 'accept-language': '' }, 403],
    [{ host: 'lograft.example', 'user-agent': 'Prometheus/3.0' }, 200],
    [{ 'user-agent': 'Mozilla/5.0', 'accept-language': 'en' }, 200],
  ])('cannot read the metrics, which a scraper gets by any name: %j', async (headers, status) => {
    expect(await httpGet(`${httpUrl}/metrics`, { headers })).toMatchObject({ status });
  });
});

test('a topic is created, configured, grown and deleted', async () => {
  const topic = 'lifecycle';
  const configs = { 'retention.bytes': '1000000' };
  await user.call('createTopic', { topic, partitionCount: 2, configs });
  expect(await user.call('topic', { topic })).toMatchObject({
    storage: 'replicas',
    partitionCount: 2,
    replicationFactor: 3,
  });
  const retention = async () =>
    (await user.call('topicConfigs', { topic })).find(({ name }) => name === 'retention.bytes');
  expect(await retention()).toMatchObject({ value: '1000000', isSet: true, defaultValue: '-1' });
  await user.call('configureTopic', { topic, changes: { 'retention.bytes': null } });
  expect(await retention()).toMatchObject({
    value: '-1',
    isSet: false,
    description: expect.stringMatching(/\w/),
  });
  await user.call('growTopic', { topic, partitionCount: 5 });
  const { partitions } = await user.call('topic', { topic, skip: 3 });
  expect([partitions.total, partitions.items.map(({ partition }) => partition)]).toEqual([5, [3, 4]]);
  expect((await user.call('topics', { nameContains: 'CYCLE' })).total).toBe(1);
  await user.call('deleteTopic', { topic });
  expect(await user.refusal('topic', { topic })).toMatchObject({ status: 404 });
});

test('bad input is refused with its cause, and creates nothing', async () => {
  await admin.createTopic({ name: 'strict' });
  const record = { topic: 'strict', key: null, value: utf8('v') };
  const cases: [string, unknown, number, RegExp][] = [
    ['topics', [], 400, /expected object/],
    ['topics', { limit: 501 }, 400, /limit.*500/],
    ['topics', { lmit: 5 }, 400, /lmit/],
    ['topics', { nameContains: 'x'.repeat(100_000) }, 413, /at most/],
    ['createTopic', { topic: '<b>' }, 400, /name/],
    ['createTopic', { topic: 'strict' }, 409, /exists/],
    ['configureTopic', { topic: 'strict', changes: { 'retention.ms': 'soon' } }, 400, /retention\.ms/],
    ['produce', { ...record, topic: 'absent' }, 404, /absent/],
    ['produce', { ...record, partition: 9 }, 404, /partition 9/],
    ['produce', { ...record, value: { encoding: 'base64', data: 'not base64' } }, 400, /base64/],
    ['produce', { ...record, value: utf8('x'.repeat(2_000_000)) }, 400, /bytes/],
    ['records', { topic: 'absent', from: 'oldest' }, 404, /absent/],
    ['records', { topic: 'strict', from: { offset: -1 } }, 400, /from/],
    ['records', { topic: 'strict', from: { cursor: '[1]' } }, 400, /cursor/],
    ['record', { topic: 'strict', partition: 0, offset: 5 }, 404, /offset 5/],
    ['group', { groupId: 'absent' }, 404, /absent/],
    ['fault', { brokerId: 7, action: 'kill' }, 404, /broker 7/],
    ['constructor', {}, 404, /nothing/],
  ];
  for (const [name, request, status, cause] of cases)
    expect(await user.refusal(name, request), name).toMatchObject({
      status,
      message: expect.stringMatching(cause),
    });
  expect(await user.post('topics', '{')).toMatchObject({ status: 400 });
  expect(await admin.listTopics()).not.toContain('absent');
  expect(await user.readAll({ topic: 'strict', from: 'oldest' })).toEqual([]);
});

describe.each(STORAGE_MODES)('the records of a topic in %s mode', (mode) => {
  const topic = `records-${mode}`;
  const firstMs = Date.now() - 100_000;
  const keys = Array.from({ length: 600 }, (_, n) => `k${n}`);

  test('are read in the order of time, forwards and backwards, whatever their batches', async () => {
    await admin.createTopic({ name: topic, partitions: 3, configs: { 'storage.mode': mode } });
    await using zipping = new Producer({ bootstrapServers, compression: 'gzip' });
    // Some are too large for a fetch to hold many.
    const all = keys.map((key, n) => ({
      topic,
      key,
      value: n % 40 < 2 ? randomBytes(120_000).toString('hex') : `order ${n};`,
      headers: { trace: `t${n % 100}.` },
      timestamp: firstMs + n,
    }));
    for (let at = 0; at < all.length; at += 50)
      await (at % 100 ? zipping : producer).sendMany(all.slice(at, at + 50));
    expect(await keysRead({ topic, from: 'oldest', limit: 77 })).toEqual(keys);
    expect(await keysRead({ topic, from: 'newest', limit: 77 })).toEqual(keys.toReversed());
    expect(await keysRead({ topic, from: { timestamp: firstMs + 590 } })).toEqual(keys.slice(590));
    const { records } = await user.call('records', { topic, partition: 1, from: { offset: 7 }, limit: 2 });
    expect(records).toMatchObject([7, 8].map((offset) => ({ partition: 1, offset })));
  });

  test('are found by key, and by text in a value or a header', async () => {
    expect(await keysRead({ topic, from: 'newest', search: { key: utf8('k47') } })).toEqual(['k47']);
    expect(await keysRead({ topic, from: 'oldest', search: { text: 'order 47' } })).toEqual([
      'k47',
      ...keys.slice(470, 480),
    ]);
    const traced = ['k505', 'k405', 'k305', 'k205', 'k105', 'k5'];
    expect(await keysRead({ topic, from: 'newest', search: { text: 't5.' }, limit: 4 })).toEqual(traced);
  });

  test('are followed at the tail', async () => {
    const { records, next } = await user.call('records', { topic, from: 'tail' });
    expect(records).toEqual([]);
    const stored = await user.call('produce', { topic, key: utf8('k47'), value: null });
    const [first] = await user.readAll({ topic, from: 'oldest', search: { key: utf8('k47') } });
    expect(stored.partition).toBe(first?.partition);
    const page = await user.call('records', { topic, from: next ?? 'tail' });
    expect(page).toMatchObject({
      records: [{ ...stored, value: null }],
      next: { cursor: expect.any(String) },
    });
  });

  test('lie where the grid says, in segments or in ledgers', async () => {
    const ends = await admin.listOffsets(topic, 'latest');
    const { partitions } = await user.call('topic', { topic });
    expect(partitions.items).toMatchObject(
      ends.map(({ offset }) => ({
        startOffset: 0,
        highWatermark: offset,
        replicas: Array.from({ length: mode === 'isr' ? 3 : 1 }, () => ({
          isInSync: true,
          logEndOffset: offset,
        })),
      })),
    );
    const place = { topic, partition: 2 };
    const { items } = await (mode === 'isr'
      ? user.call('segments', { ...place, brokerId: 1 })
      : user.call('ledgers', place));
    expect(items).toMatchObject([{ baseOffset: 0, endOffset: ends[2]?.offset }]);
  });
});

test('a large record is cut in a list and whole alone, and bytes stay exact', async () => {
  await admin.createTopic({ name: 'large' });
  const value: Bytes = { encoding: 'base64', data: randomBytes(1023 * 1024).toString('base64') };
  const headers = [{ key: '<i>', value: utf8('é') }];
  const place = {
    topic: 'large',
    ...(await user.call('produce', { topic: 'large', key: utf8('€'.repeat(200)), value, headers })),
  };
  const [listed] = await user.readAll({ topic: 'large', from: 'newest' });
  expect(listed).toMatchObject({ isCut: true, key: { ...utf8('€'.repeat(85)), sizeBytes: 600 }, headers });
  expect(await user.call('record', place)).toMatchObject({ isCut: false, value });
});

test('a read goes on past records that were deleted under it, but not into a new topic of the same name', async () => {
  const topic = 'shrinking';
  await admin.createTopic({ name: topic });
  for (const key of 'abcdef') await producer.send({ topic, key, value: '' });
  const nextOf = async (from: RecordQuery['from']) =>
    (await user.call('records', { topic, from, limit: 1 })).next ?? from;
  const [forwards, backwards] = [await nextOf('oldest'), await nextOf('newest')];
  await admin.deleteRecords([{ topic, partition: 0, offset: 3 }]);
  expect(await keysRead({ topic, from: forwards })).toEqual(['d', 'e', 'f']);
  expect(await keysRead({ topic, from: backwards })).toEqual(['e', 'd']);
  await admin.deleteTopic(topic);
  await admin.createTopic({ name: topic });
  expect(await user.refusal('records', { topic, from: forwards })).toMatchObject({ status: 409 });
});

test("open transactions are listed, and each record shows its transaction's fate", async () => {
  const topic = 'transacted';
  await admin.createTopic({ name: topic });
  await using quick = new Producer({ bootstrapServers, transactionalId: 'quick' });
  await using slow = new Producer({ bootstrapServers, transactionalId: 'slow' });
  const write = (key: string, isAborted: boolean): Promise<unknown> =>
    quick
      .transaction(async (tx) => {
        await tx.send({ topic, key, value: '' });
        if (isAborted) throw new Error('abort');
      })
      .catch(() => {});
  await write('a', false);
  await write('b', true);
  await slow.transaction(async (tx) => {
    await tx.send({ topic, key: 'c', value: '' });
    await write('d', true);
    await producer.send({ topic, key: 'e', value: '' });
    const open = await waitFor('the abort', () => user.call('transactions', {}), {
      until: ({ total }) => total === 1,
    });
    expect(open.items).toMatchObject([
      { transactionalId: 'slow', state: 'Ongoing', partitions: [{ topic, partition: 0 }] },
    ]);
    const fates = ['a committed', 'b aborted', 'c open', 'd aborted', 'e undefined'];
    const read = async (from: RecordQuery['from']) =>
      (await user.readAll({ topic, from })).map(({ key, transaction }) => `${key?.data} ${transaction}`);
    expect(await read('oldest')).toEqual(fates);
    expect(await read('newest')).toEqual(fates.toReversed());
  });
});

test('a group shows its members, its lag and its rebalances, and is reset once it is empty', async () => {
  const [topic, groupId] = ['lagging', '<billing>'];
  await admin.createTopic({ name: topic });
  const timestampOf = (n: number): number => Date.now() - (10 - n) * 1000_000;
  await producer.sendMany(
    Array.from({ length: 10 }, (_, n) => ({ topic, value: '', timestamp: timestampOf(n) })),
  );
  await admin.alterGroupOffsets(groupId, [{ topic, partition: 0, offset: 4 }]);
  const lag = { lagRecords: 6, lagSeconds: expect.closeTo(6000, -3) };
  expect((await user.call('groups', { nameContains: 'bill' })).items).toMatchObject([
    { groupId, memberCount: 0, ...lag },
  ]);
  expect(await user.call('commits', { topic, partition: 0 })).toEqual([{ groupId, committedOffset: 4 }]);

  const consumer = new Consumer({ bootstrapServers, groupId, topics: [topic], clientId: 'till' });
  onTestFinished(() => consumer.close());
  await consumer[Symbol.asyncIterator]().next();
  const group = await user.call('group', { groupId });
  expect(group).toMatchObject({
    ...lag,
    members: [{ clientId: 'till', assignment: [{ topic, partitions: [0] }] }],
  });
  expect(group.partitions.items).toMatchObject([
    { committedOffset: 4, endOffset: 10, memberId: group.members[0]?.memberId },
  ]);
  expect(await user.call('rebalances', { groupId })).toMatchObject([
    { causes: [{ text: expect.stringMatching(/till.*joined/) }] },
  ]);
  const offsets = await user.call('previewReset', { groupId, to: { shiftBy: -9 } });
  expect(offsets).toEqual([{ topic, partition: 0, committedOffset: 4, offset: 0 }]);
  expect(await user.refusal('resetOffsets', { groupId, offsets })).toMatchObject({ status: 409 });

  await consumer.close();
  await user.call('resetOffsets', { groupId, offsets });
  expect(await admin.listGroupOffsets(groupId)).toMatchObject([{ offset: 0 }]);
});

test('the cluster shows its controller, and its nodes with their disks and traffic', async () => {
  const recordsIn = async (): Promise<number> =>
    (await user.call('cluster', {})).nodes.reduce((sum, { traffic }) => sum + (traffic?.recordsIn ?? NaN), 0);
  await admin.createTopic({ name: 'counted' });
  const before = await recordsIn();
  await producer.sendMany([1, 2, 3].map(() => ({ topic: 'counted', value: '' })));
  expect(await recordsIn()).toBe(before + 3);
  const { controller, nodes, problems } = await user.call('cluster', {});
  expect([controller, problems]).toEqual([(await admin.describeHealth()).controller, []]);
  expect(nodes.map(({ address }) => address).join()).toBe(bootstrapServers);
  for (const { disk } of nodes) expect(disk?.logBytes).toBeGreaterThan(0);
});

describe('faults', () => {
  const topic = 'broken';
  const until = (what: string, holds: (partition: TopicView['partitions']['items'][number]) => boolean) =>
    waitFor(what, () => user.call('topic', { topic }), {
      until: ({ partitions }) => partitions.items.every(holds),
    });
  const untilWhole = () =>
    until('a full ISR', ({ replicas, highWatermark }) =>
      replicas.every((each) => each.isInSync && each.logEndOffset === highWatermark),
    );
  const write = () => waitFor('a write', () => user.call('produce', { topic, key: null, value: null }));

  test.for([0, 1, 2].slice(0, IS_FULL ? 3 : 1))(
    'broker %i is killed, replaced as leader, and restarted',
    async (brokerId) => {
      if (brokerId === 0) await admin.createTopic({ name: topic, partitions: 3 });
      await user.call('fault', { brokerId, action: 'kill' });
      const { nodes } = await user.call('cluster', {});
      expect(nodes[brokerId]).toMatchObject({ isLive: false, fault: 'killed' });
      const view = await until('new leaders', ({ leader }) => leader !== undefined && leader !== brokerId);
      expect(view.underReplicatedCount).toBe(3);
      await write();
      await user.call('fault', { brokerId, action: 'restart' });
      await untilWhole();
    },
  );

  test.runIf(IS_FULL)('an isolated broker is seen to fall behind, and to catch up', async () => {
    await user.call('fault', { brokerId: 0, action: 'isolate' });
    await until('smaller ISRs', ({ replicas }) =>
      replicas.every(({ brokerId, isInSync }) => isInSync === (brokerId !== 0)),
    );
    const { partition, offset } = await write();
    const [row] = (await user.call('topic', { topic, skip: partition })).partitions.items;
    expect(row?.replicas.find(({ brokerId }) => brokerId === 0)?.logEndOffset).toBeLessThanOrEqual(offset);
    await user.call('fault', { brokerId: 0, action: 'heal' });
    await untilWhole();
  });

  test('with every broker killed, the console can still bring them back, and nothing is lost', async () => {
    const before = await user.readAll({ topic, from: 'oldest' });
    for (const brokerId of [0, 1, 2]) await user.call('fault', { brokerId, action: 'kill' });
    expect(await user.call('cluster', {})).toMatchObject({
      nodes: [0, 1, 2].map((id) => ({ id, fault: 'killed' })),
      problems: [{ severity: 'critical' }],
    });
    expect(await user.refusal('topics', {})).toMatchObject({ status: 503 });
    await Promise.all([0, 0, 1, 2].map((brokerId) => user.call('fault', { brokerId, action: 'restart' })));
    await untilWhole();
    expect(await user.readAll({ topic, from: 'oldest' })).toEqual(before);
  });
});
