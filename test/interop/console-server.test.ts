// The console in Chromium, served by `lograft server`: signing in, rights, and the death of its node.
import { expect, onTestFinished, test } from 'vitest';
import type { ClusterOptions } from '../support/cluster.ts';
import { Cluster, freePort, type Settings } from '../support/index.ts';
import { addUser, allow } from '../support/rights.ts';
import { FIRST_USER } from '../support/security.ts';
import { type Tab, useBrowser } from './console/browser.ts';

const open = useBrowser();

async function startServer({
  security,
  settings,
}: Pick<ClusterOptions, 'security'> & { settings?: Settings }) {
  const url = `${security ? 'https' : 'http'}://127.0.0.1:${await freePort()}`;
  const cluster = await Cluster.start({
    nodes: 1,
    security,
    settings: { 'http.listener': url, ...settings },
  });
  onTestFinished(() => cluster.destroy());
  return { cluster, url };
}

const signIn = (tab: Tab, { username, password }) =>
  tab.submit({ User: username, Password: password }, 'Sign in');

test('people sign in as their Kafka user, and read only what its ACLs allow', async () => {
  const { cluster, url } = await startServer({ security: {} });
  const tab = await open(`${url}/#/topics`, /status of 40[13] /);
  await tab.sees('Sign in to Lograft');
  await signIn(tab, { ...FIRST_USER, password: 'wrong' });
  await tab.page.getByRole('main').getByRole('alert').waitFor();
  await tab.inspect('sign-in');
  await signIn(tab, FIRST_USER);
  for (const topic of ['salaries', 'hidden', 'news']) {
    await tab.button('Create topic').click();
    await tab.submit({ Name: topic, Partitions: '1' }, 'Create');
    await tab.button('Produce a record').click();
    await tab.submit({ Value: `inside ${topic}` }, 'Produce');
    await tab.link('Records').click();
    await tab.sees(`inside ${topic}`);
    await tab.go('#/topics');
  }
  await tab.button('Sign out').click();
  await tab.sees('Sign in to Lograft');

  const ada = await addUser(cluster, 'ada');
  await allow(cluster, 'User:ada', [
    ['DESCRIBE', 'TOPIC', 'salaries'],
    ['READ', 'TOPIC', 'news'],
  ]);
  await tab.go('#/topics/news/records');
  await signIn(tab, ada);
  await tab.sees('inside news');
  await tab.link('Offset 0 of partition 0').click();
  await tab.sees('Have the groups read it?');
  await tab.button('Close').click();
  await tab.button('Produce a record').click();
  await tab.submit({ Value: 'forged' }, 'Produce');
  await tab.dialog.getByRole('alert').waitFor();

  await tab.go('#/topics');
  expect((await tab.rows('Topics')).map(([name]) => name)).toEqual(['news', 'salaries']);
  for (const view of ['hidden/records', 'salaries/records?record=0-0', 'salaries/records']) {
    await tab.go('#/');
    await tab.sees("The cluster's health is not known");
    await tab.go(`#/topics/${view}`);
    await tab.sees('Ask an administrator for the right');
    expect(await tab.page.content()).not.toContain('inside');
  }
  await tab.inspect('forbidden');
});

test('the page says so when its node dies, and reconnects', async () => {
  const { cluster, url } = await startServer({});
  const tab = await open(`${url}/#/topics/later`, /ERR_CONNECTION_|ERR_EMPTY_RESPONSE|status of (404|503) /);
  await tab.sees('Check the address');
  await tab.inspect('no-such-topic');
  await tab.go('#/topics');
  await tab.button('Create topic').click();
  await tab.submit({ Name: 'orders' }, 'Create');
  await tab.sees('All in sync');

  const banner = tab.page
    .getByRole('alert')
    .filter({ hasText: 'The node that serves this page is not answering' });
  await cluster.node(1).kill();
  await banner.waitFor();
  await tab.inspect('disconnected');
  await cluster.node(1).start();
  await banner.waitFor({ state: 'detached' });
  await tab.button('Produce a record').click();
  await tab.submit({ Value: 'back', Partition: '0' }, 'Produce');
  await tab.sees('LEO 1');

  if (!process.env.LOGRAFT_TEST_FULL) return;
  cluster.node(1).pause();
  await banner.waitFor();
  cluster.node(1).resume();
  await banner.waitFor({ state: 'detached' });
});

test('a read-only console offers no change', async () => {
  const { url } = await startServer({ settings: { 'console.mode': 'read-only' } });
  const tab = await open(`${url}/#/topics`);
  await tab.sees('Read-only');
  await tab.sees('No topics yet');
  expect(await tab.page.getByRole('main').getByRole('button').count()).toBe(0);
  await tab.link('Cluster').click();
  await tab.sees('Node 1');
  expect(await tab.page.getByRole('main').getByRole('button').count()).toBe(0);
});
