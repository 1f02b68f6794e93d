// The console's record browser in Chromium, against `lograft dev`.
import { readFile } from 'node:fs/promises';
import { expect, test } from 'vitest';
import { useBrowser } from './console/browser.ts';
import { orders, startDev } from './console/dev.ts';

const FULL = Boolean(process.env.LOGRAFT_TEST_FULL);

const open = useBrowser();

async function oneBroker() {
  const dev = await startDev('--brokers', '1', '--topic', 'orders:1');
  return { ...dev, url: `${dev.url}/#/topics/orders/records`, producer: dev.newProducer() };
}

const startsAt = (offset: number) => (rows: string[][]) => rows[0]?.[0] === `${offset}`;

test('records are browsed from an end, an offset or a time, searched, and followed', async () => {
  const { url, producer } = await oneBroker();
  const tab = await open(url);
  await tab.sees('No records here');
  const firstTimestamp = Math.floor(Date.now() / 60_000 - 10) * 60_000;
  await producer.sendMany(orders('orders', 120, firstTimestamp));

  await tab.submit({}, 'Show');
  expect(await tab.rows('Records', startsAt(119))).toHaveLength(50);
  await tab.button('Show more').click();
  await tab.rows('Records', (rows) => rows.at(-1)?.[0] === '20');
  await tab.submit({ 'Start from': 'An offset', Offset: '110' }, 'Show');
  expect(await tab.rows('Records', startsAt(110))).toHaveLength(10);
  await tab.inspect('records');
  const aMinuteOn = new Date(firstTimestamp + 60_000).toISOString().slice(0, 16);
  await tab.submit({ 'Start from': 'A time', Time: aMinuteOn }, 'Show');
  await tab.rows('Records', startsAt(60));
  await tab.page.reload();
  await tab.rows('Records', startsAt(60));

  await tab.submit(
    { 'Start from': 'Oldest', 'Search by': 'Text anywhere', 'Search for': '"id":471' },
    'Search',
  );
  await tab.sees('10 matches in 120 offsets');
  await tab.submit({ 'Search by': 'Key', 'Search for': 'order-471' }, 'Search');
  await tab.sees('Nothing matches');

  await tab.submit({ 'Search for': '' }, 'Show');
  const following = tab.page.waitForResponse(
    (reply) => reply.request().postData()?.includes('"tail"') === true,
  );
  await tab.button('Follow').click();
  await following;
  await producer.send({ topic: 'orders', value: 'live' });
  await tab.rows('Records', startsAt(120));
  await tab.button('Pause').click();
  await producer.sendMany(orders('orders', 300));
  await tab.button('Resume').click();
  expect(await tab.rows('Records', startsAt(420))).toHaveLength(200);
  await tab.sees('301 records so far');
});

test('a record shows its JSON, hex, headers and readers, and its markup as text', async () => {
  const { url, admin, producer } = await oneBroker();
  const markup = '<img src=x onerror=alert(1)><script>alert(2)</script>';
  const json =
    '{"id":4711,"customer":"Ada","paid":true,"ref":12345678901234567890,"items":[{"sku":"tea","count":2}]}';
  await producer.sendMany([
    {
      topic: 'orders',
      key: 'order-4711',
      value: json,
      headers: { source: 'web', trace: Buffer.from([0, 255]) },
    },
    {
      topic: 'orders',
      key: markup,
      value: JSON.stringify({ [markup]: markup }),
      headers: { [markup]: markup },
    },
    {
      topic: 'orders',
      key: Buffer.from([0, 1, 254]),
      value: Buffer.from(Array.from({ length: 64 }, (_, at) => at * 4)),
    },
    { topic: 'orders', key: 'gone', value: null },
  ]);
  for (const [groupId, offset] of [
    ['billing', 1],
    ['shipping', 0],
  ] as const)
    await admin.alterGroupOffsets(groupId, [{ topic: 'orders', partition: 0, offset }]);

  const tab = await open(`${url}?from=oldest`);
  const keys = (await tab.rows('Records')).map((row) => row[2]);
  expect(keys).toEqual(['order-4711', markup, 'hex 00 01 fe', 'gone']);
  const shown = (name: string) => tab.dialog.getByRole('group', { name, exact: true }).innerText();
  async function openRecord(offset: number) {
    if (offset > 0) await tab.button('Close').click();
    await tab.link(`Offset ${offset} of partition 0`).click();
    await tab.sees('Have the groups read it?');
  }

  await openRecord(0);
  expect(await shown('Value')).toContain(
    '{\n  "id": 4711,\n  "customer": "Ada",\n  "paid": true,\n  "ref": 12345678901234567890,',
  );
  expect(await tab.rows('Headers')).toEqual([
    ['source', 'web'],
    ['trace', 'hex 00 ff'],
  ]);
  expect(await tab.rows("Groups' offsets")).toEqual([
    ['billing', 'Committed past it', '1'],
    ['shipping', 'Not yet', '0'],
  ]);
  await tab.inspect('record');

  await openRecord(1);
  expect([await shown('Key'), await shown('Value')]).toEqual([markup, `{\n  "${markup}": "${markup}"\n}`]);
  expect(await tab.rows('Headers')).toEqual([[markup, markup]]);
  expect(await tab.page.locator('main :is(img, script)').count()).toBe(0);

  await openRecord(2);
  expect(await shown('Value')).toMatch(/^00000000 {2}00 04 08 0c .*\n00000010 {2}40 44 .* @DHLPTX/);
  await tab.inspect('record-hex');
  await openRecord(3);
  await tab.sees('a tombstone');
  await tab.button('Close').click();

  await tab.button('Produce a record').click();
  await tab.submit({ Key: '00 01 f', 'Key is': 'Hex', Value: 'again' }, 'Produce');
  await tab.sees('Write the key as pairs of hex digits');
  await tab.submit({ Key: '00 01 fe' }, 'Produce');
  await tab.sees('at offset 4');
  await tab.submit({ 'Search by': 'Key in hex', 'Search for': '0001fe' }, 'Search');
  await tab.sees('2 matches in 5 offsets');
});

test('a record of 1 MiB is drawn a part at a time, and saved whole', async () => {
  const { url, admin, producer } = await oneBroker();
  await admin.alterConfigs({ topic: 'orders' }, { 'max.message.bytes': '2000000' });
  const value = JSON.stringify([...Array.from({ length: 2 ** 19 }, (_, index) => index % 10), 'the end']);
  await producer.send({ topic: 'orders', value });
  const tab = await open(url);
  await tab.link('Offset 0 of partition 0').click();
  for (const [form, end] of [
    ['JSON', '"the end"\n]'],
    ['Text', '"]'],
    ['Hex', '22 5d'],
  ]) {
    await tab.button(form).click();
    await tab.sees(/^1 of \d+ parts/);
    expect(await tab.page.evaluate('document.body.textContent.length')).toBeLessThan(30_000);
    await tab.button('Last').click();
    await tab.sees(/^(\d+) of \1 parts/);
    expect(await tab.dialog.locator('pre').innerText()).toContain(end);
  }
  const [download] = await Promise.all([
    tab.page.waitForEvent('download'),
    tab.button('Save the Value').click(),
  ]);
  expect((await readFile(await download.path(), 'utf8')) === value).toBe(true);
});

test('a long search shows its progress, is cancelled, and goes on from there', async () => {
  const { url, producer } = await oneBroker();
  // In the quick run it is many matches that make the search take several replies.
  const [count, value, step] = FULL ? [1_000_000, 'x'.repeat(1000), 40_000] : [6000, 'x', 100];
  for (let first = 0; first < count; first += 2000) {
    const keyOf = (offset: number) => (offset % step === 0 || offset === count - 1 ? 'needle' : 'hay');
    await producer.sendMany(
      Array.from({ length: 2000 }, (_, at) => ({ topic: 'orders', key: keyOf(first + at), value })),
    );
  }
  const tab = await open(url);
  await tab.rows('Records');

  // Holds every call but the search's first, so that it is surely under way.
  const isHeld = (request) => request.postData().includes('cursor');
  await tab.page.route('**/api/records', (route) => (isHeld(route.request()) ? undefined : route.continue()));
  await tab.submit({ 'Start from': 'Oldest', 'Search for': 'needle' }, 'Search');
  if (!FULL) await tab.button('Search on').click();
  await tab.sees(new RegExp(`^Searching: .* in [1-9][\\d,]* of ${count.toLocaleString('en')} offsets`));
  const bar = tab.page.getByRole('progressbar');
  expect(await bar.evaluate(({ position }) => position > 0 && position < 1)).toBe(true);
  const cancelled = tab.page.waitForEvent('requestfailed', isHeld);
  await tab.button('Cancel').click();
  await cancelled;
  await tab.sees('Stopped:');

  await tab.page.unrouteAll();
  await tab.button('Search on').click();
  await tab.sees(`${count / step + 1} matches in ${count.toLocaleString('en')} offsets`);
});
