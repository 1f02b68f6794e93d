// The console in Chromium, against `lograft dev`: its cluster, topics and groups.
import { once } from 'node:events';
import { expect, test } from 'vitest';
import { waitFor } from '../support/index.ts';
import { type Tab, useBrowser } from './console/browser.ts';
import { orders, startDev } from './console/dev.ts';

const FULL = Boolean(process.env.LOGRAFT_TEST_FULL);
const GRID = 'Partitions by brokers';

const open = useBrowser();

/** Waits for a partition's boxes in the grid, which are in the order of the brokers' ids. */
async function replicasOf(tab: Tab, partition: number, until: (boxes: string[]) => boolean) {
  const rows = await tab.rows(GRID, (all) => all[partition] !== undefined && until(all[partition].slice(1)));
  return rows[partition].slice(1);
}

const leaderIn = (boxes: string[]) => boxes.findIndex((box) => box.startsWith('Leader'));
const allInSyncAt = (offset: number) => (boxes: string[]) =>
  boxes.every((box) => box === `Leader LEO ${offset}` || box === `In sync LEO ${offset}`);

test('a newcomer makes a topic, finds a record, kills its leader, sees it heal and resets a group', async () => {
  const { url, admin, newProducer } = await startDev();
  const tab = await open(url);
  await tab.sees('The cluster is healthy.');
  await tab.link('Topics').click();
  await tab.sees('No topics yet');
  await tab.inspect('topics-empty');

  await tab.button('Create topic').click();
  await tab.inspect('create-topic');
  await tab.submit({ Name: 'orders', Partitions: '3', 'Replication factor': '3' }, 'Create');
  await replicasOf(tab, 2, allInSyncAt(0));

  const producer = newProducer();
  await producer.sendMany(orders('orders', 900));
  await tab.button('Produce a record').click();
  await tab.inspect('produce');
  await tab.submit({ Key: 'mine', Value: '{"state":"paid"}', Headers: 'source=web' }, 'Produce');
  await tab.sees('Produced to partition');

  await tab.link('Records').click();
  await tab.submit({ 'Search for': 'mine' }, 'Search');
  await tab.sees('1 match in 901 offsets');
  const [[offsetText, partitionText, key, value]] = await tab.rows('Records');
  expect([key, value]).toEqual(['mine', '{"state":"paid"}']);
  await tab.inspect('search');
  const [partition, end] = [Number(partitionText), Number(offsetText) + 1];

  await tab.link('Partitions').click();
  const killed = leaderIn(await replicasOf(tab, partition, allInSyncAt(end)));
  await tab.inspect('grid');
  await tab.button(`Kill broker ${killed}`).click();
  const after = await replicasOf(
    tab,
    partition,
    (boxes) => boxes[killed].startsWith('Down') && leaderIn(boxes) >= 0,
  );
  const successor = leaderIn(after);
  const [described] = await admin.describeTopics(['orders']);
  expect(described.partitions[partition].leader).toBe(successor);
  await tab.sees(
    new RegExp(`Broker ${successor} became the leader of .*${partition}.*, in place of broker ${killed}`),
  );
  await producer.sendMany(orders('orders', 40).map((order) => ({ ...order, partition })));
  await replicasOf(tab, partition, (boxes) => boxes[successor] === `Leader LEO ${end + 40}`);
  await tab.inspect('grid-killed');

  await tab.link('Cluster').click();
  await tab.sees('2 of 3');
  await tab.sees(/Warning:|Critical:/);
  await tab.inspect('cluster-killed');
  await tab.page.goBack();
  await replicasOf(tab, partition, (boxes) => boxes[killed].startsWith('Down'));
  await tab.button(`Restart broker ${killed}`).click();
  await replicasOf(tab, partition, allInSyncAt(end + 40));
  await tab.sees(`Broker ${killed} caught up, and joined the ISR`);
  await tab.sees('All in sync');

  await admin.alterGroupOffsets('billing', [{ topic: 'orders', partition, offset: end }]);
  await tab.link('Groups').click();
  await tab.link('billing').click();
  await tab.rows('Offsets', ([row]) => row?.[2] === `${end}` && row[4] === '40');
  await tab.button('Reset offsets').click();
  await tab.submit({ 'Move to': 'The oldest record' }, 'Preview');
  expect(await tab.rows('Preview')).toEqual([[`orders-${partition}`, `${end}`, '0', `Reads ${end} again`]]);
  expect(await admin.listGroupOffsets('billing')).toMatchObject([{ offset: end }]);
  await tab.inspect('reset');
  await tab.submit({}, 'Reset 1 partition');
  await tab.rows('Offsets', ([row]) => row?.[2] === '0' && row[4] === `${end + 40}`);
  expect(await admin.listGroupOffsets('billing')).toMatchObject([{ offset: 0 }]);
});

test('an isolated leader is replaced under sample writes, which the charts show', async () => {
  const { url, newProducer } = await startDev('--topic', 'orders:1');
  const tab = await open(`${url}/#/topics/orders`, FULL ? /status of 503 .*api\/produce/ : undefined);
  const isolated = leaderIn(await replicasOf(tab, 0, allInSyncAt(0)));
  await tab.button('Write sample records').click();
  await replicasOf(tab, 0, (boxes) => boxes.every((box) => /LEO [1-9]/.test(box)));
  if (FULL) {
    await tab.button(`Isolate broker ${isolated}`).click();
    await replicasOf(tab, 0, (boxes) => leaderIn(boxes) >= 0 && leaderIn(boxes) !== isolated);
    await tab.inspect('grid-isolated');
    await tab.button(`Reconnect broker ${isolated}`).click();
    await tab.sees(`Broker ${isolated} caught up, and joined the ISR`);
  }

  await tab.link('Cluster').click();
  const producer = newProducer();
  const chart = tab.page.getByRole('figure').filter({ hasText: 'Records in' });
  await waitFor('a rate in the chart', async () => {
    await producer.sendMany(orders('orders', 100));
    return /\b[1-9]\d\d[\d.]*\/s|K\/s/.test(await chart.innerText());
  });
  await tab.sees('The cluster is healthy.');
  await tab.sees(/^Term \d+/);
  await tab.sees(/free of/);
  await tab.inspect('cluster');
});

test('a topic shows its segments or ledgers, and is configured, grown and deleted', async () => {
  const { url, admin, newProducer } = await startDev();
  await admin.createTopic({
    name: 'orders',
    partitions: 1,
    replicationFactor: 2,
    configs: { 'segment.bytes': '1048576' },
  });
  const producer = newProducer();
  for (let count = 0; count < 5; count++)
    await producer.send({ topic: 'orders', value: 'x'.repeat(400_000) });

  const tab = await open(`${url}/#/topics/orders/partitions/0`, /status of 4\d\d .*api\/configureTopic/);
  expect((await tab.rows('Segments')).map(([file, offsets]) => [file, offsets])).toEqual([
    ['00000000000000000004.log active', '4'],
    ['00000000000000000002.log', '2–3'],
    ['00000000000000000000.log', '0–1'],
  ]);
  await tab.sees('No copy');
  await tab.inspect('segments');

  await tab.link('Topics').first().click();
  await tab.button('Create topic').click();
  const ledgerTopic = { Storage: 'Ledgers striped over bookies', Settings: 'ledger.write.quorum=2' };
  await tab.submit({ Name: 'events', Partitions: '1', ...ledgerTopic }, 'Create');
  await tab.sees('Owner');
  for (const [index, order] of orders('events', 20).entries()) {
    await producer.send(order);
    if (index === 8) await admin.sealLedgers('events');
  }
  await tab.link('Partition 0').click();
  await tab
    .link(/sealed/)
    .first()
    .click();
  await tab.sees('Offsets: 0–8');
  // With a write quorum of 2, every entry is on two of the three bookies.
  const stripes = tab.table('Entries by bookies');
  await waitFor(
    'the stripes',
    async () => (await stripes.getByRole('img', { name: 'Will go here' }).count()) === 0,
  );
  expect(await stripes.getByRole('img').count()).toBe(
    2 * ((await stripes.getByRole('columnheader').count()) - 2),
  );
  await tab.link(/open/).click();
  await tab.sees('Offsets: 9–19');
  await tab.inspect('ledgers');

  await tab.link('Topics').first().click();
  await tab.rows('Topics', (rows) => rows.length === 2);
  await tab.inspect('topics');
  await tab.page.getByLabel('Filter by name').fill('ord');
  expect(await tab.rows('Topics', (rows) => rows.length === 1)).toEqual([
    ['orders', 'All in sync', '1', '2 replicas'],
  ]);

  await tab.go('#/topics/orders/settings');
  await tab.button('Change retention.ms').click();
  await tab.submit({ Value: 'soon' }, 'Save');
  await tab.dialog.getByRole('alert').filter({ hasText: 'retention.ms' }).waitFor();
  await tab.inspect('setting-refused');
  await tab.submit({ Value: '3600000' }, 'Save');
  await tab.rows('Settings', (rows) => rows.some(([, value]) => value === '3600000 set here'));
  await tab.inspect('settings');

  await tab.button('Add partitions').click();
  await tab.submit({ 'Partitions in all': '4' }, 'Add');
  await tab.sees('4 partitions, each kept on 2 brokers.');
  await tab.button('Delete topic').click();
  expect(await tab.button('Delete for good').isDisabled()).toBe(true);
  await tab.submit({ "Type the topic's name to confirm": 'orders' }, 'Delete for good');
  await tab.rows('Topics', (rows) => rows.length === 1 && rows[0][0] === 'events');
  expect(await admin.listTopics()).toEqual(['events']);
});

test('a group shows its members, lag and rebalances, and markup in their names stays text', async () => {
  const { url, admin, newProducer, newConsumer } = await startDev('--topic', 'orders:3');
  const tab = await open(`${url}/#/groups`);
  await tab.sees('No groups yet');
  await tab.link('Transactions').click();
  await tab.sees('No transaction is open');

  const [groupId, clientId, transactionalId] = [
    '<b>bill/ing</b>?#',
    '<img src=x onerror=alert(1)>',
    '<u>pay</u>',
  ];
  await newProducer().sendMany(
    orders('orders', 300).map((order, index) => ({ ...order, partition: index % 3 })),
  );
  await admin.alterGroupOffsets(
    groupId,
    [100, 90, 40].map((offset, partition) => ({ topic: 'orders', partition, offset })),
  );
  const consumer = newConsumer({ groupId, clientId, topics: ['orders'], autoCommit: false });
  const consuming = consumer.run(() => {});
  const ending = new AbortController();
  const transaction = newProducer({ transactionalId }).transaction(async (tx) => {
    await tx.send({ topic: 'payments', partition: 0, value: 'pending' });
    await once(ending.signal, 'abort');
  });
  await tab.rows(
    'Open transactions',
    ([row]) => row?.slice(0, 3).join() === `${transactionalId},Ongoing,payments-0`,
  );
  await tab.inspect('transactions');
  await tab.link('payments-0').click();
  await tab.sees('Transaction open');
  ending.abort();
  await transaction;

  await tab.link('Groups').click();
  await tab.rows('Groups', ([row]) => row?.slice(0, 5).join() === `${groupId},Stable,classic,1,70`);
  await tab.inspect('groups');
  await tab.link(groupId).click();
  await tab.page.reload();
  const offsets = await tab.rows('Offsets');
  expect(offsets.map((row) => [row[4], row[6]])).toEqual(['0', '10', '60'].map((lag) => [lag, clientId]));
  expect(offsets[2][5]).toMatch(/^\d+ min$/);
  const [[client, , assignment]] = await tab.rows('Members');
  expect([client, assignment]).toEqual([expect.stringContaining(clientId), 'orders: partitions 0, 1 and 2']);
  await tab.rows('Rebalances', (rows) => rows.some(([, causes]) => causes.includes(clientId)));
  expect(await tab.page.locator('main :is(b, img, u)').count()).toBe(0);
  await tab.inspect('group');

  await tab.button('Reset offsets').click();
  await tab.submit({ 'Move to': 'The end' }, 'Preview');
  await tab.sees('must stop its consumers');
  expect(await tab.button('Reset 3 partitions').isDisabled()).toBe(true);
  await consumer.close();
  await consuming;
  await tab.submit({}, 'Reset 3 partitions');
  await tab.rows('Offsets', (rows) => rows.length === 3 && rows.every((row) => row[4] === '0'));
});

test('the keyboard alone makes a topic and switches the theme', async () => {
  const tab = await open((await startDev('--brokers', '1')).url);
  const { keyboard } = tab.page;
  const focused = () =>
    tab.page.evaluate('document.activeElement.ariaLabel ?? document.activeElement.textContent');
  async function pressOn(name: string) {
    for (let step = 0; step < 40 && (await focused()) !== name; step++) await keyboard.press('Tab');
    expect(await focused()).toBe(name);
    await keyboard.press('Enter');
  }
  const focusComesTo = (name: string) =>
    waitFor(`the focus on ${name}`, focused, { until: (is) => is === name });

  await tab.sees('The cluster is healthy.');
  await pressOn('Skip to the content');
  await focusComesTo('Cluster');
  await pressOn('Topics');
  await tab.sees('No topics yet');
  await pressOn('Create topic');
  await tab.dialog.waitFor();
  await keyboard.press('Escape');
  await focusComesTo('Create topic');
  await tab.dialog.waitFor({ state: 'detached' });
  await keyboard.press('Enter');
  await tab.dialog.waitFor();
  await keyboard.type('typed\n');
  await focusComesTo('typed');
  await tab.rows(GRID, (rows) => rows.length === 3);

  const background = () => tab.page.evaluate('getComputedStyle(document.documentElement).backgroundColor');
  const light = await background();
  await pressOn('Switch between light and dark');
  await tab.page.reload();
  await tab.rows(GRID);
  expect(await background()).not.toBe(light);
});

test('a topic with very many partitions is drawn a page at a time', async () => {
  const partitions = FULL ? 10_000 : 120;
  const { url, admin } = await startDev('--brokers', '1');
  await admin.createTopic({ name: 'wide', partitions });
  const tab = await open(`${url}/#/topics/wide`);
  expect(await tab.rows(GRID)).toHaveLength(50);
  await tab.button('Next').click();
  await tab.rows(GRID, ([row]) => row?.[0].startsWith('Partition 50 '));
  await tab.page.getByLabel('Go to partition').fill(`${partitions - 2}`);
  await tab.page.keyboard.press('Enter');
  await tab.rows(GRID, (rows) => rows.length === 2 && rows[1][0].startsWith(`Partition ${partitions - 1} `));
  await tab.inspect('grid-paged');
  await tab.page.getByLabel('Only with problems').check();
  await tab.sees('No partition has a problem');
});
