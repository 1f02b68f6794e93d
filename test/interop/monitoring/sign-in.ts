import { once } from 'node:events';
import { connect } from 'node:net';
import { beforeAll, expect, test } from 'vitest';
import { batchOf, produce } from '../../cluster/requests.fixture.ts';
import { tlsOptions } from '../../support/access.ts';
import { createTopic } from '../../support/admin.ts';
import { waitFor } from '../../support/index.ts';
import { httpGet, nodesWithHttp, scrape } from '../../support/metrics.ts';
import { addUser, allow, deleteUser, revoke } from '../../support/rights.ts';
import { useCluster } from '../../support/use-cluster.ts';
import { commitOffset } from './commit.ts';

export async function signInCases(): Promise<void> {
  const { nodes, urlOf } = await nodesWithHttp(1, 'https');
  const url = urlOf(1);
  const cluster = await useCluster({
    nodes,
    security: {},
    settings: { 'listener.name.http.ssl.client.auth': 'requested', 'offsets.topic.num.partitions': 1 },
  });
  const node = cluster.node(1);
  const ca = cluster.security.authority.certificate;
  const as = (username: string) => ({ ca, auth: `${username}:secret-of-${username}` });
  const logged = (text: RegExp) =>
    waitFor(`${text} in the log`, () => node.log.some((line) => text.test(line)));
  async function namesFor(options: Parameters<typeof scrape>[1]) {
    const seen = await scrape(url, options);
    return [...seen.named('topic'), ...seen.named('group')];
  }

  beforeAll(async () => {
    for (const topic of ['orders', 'salaries']) {
      await createTopic(cluster, topic, { partitions: 1 });
      await produce(node, topic, batchOf(['a', 'b']));
      for (const group of ['billing', 'payroll']) await commitOffset(cluster, group, topic, 1);
    }
  });

  test('whoever has not signed in gets the totals, and no name of a topic or a group', async () => {
    const anonymous = await scrape(url, { ca });
    expect(anonymous.sum('lograft_produced_records_total')).toBe(4);
    expect(anonymous.text).not.toMatch(/orders|salaries|billing|payroll|__consumer_offsets/);
    expect((await httpGet(`${url}/ready`, { ca })).status).toBe(200);
    expect(await namesFor(as('root'))).toEqual([
      '__consumer_offsets',
      'orders',
      'salaries',
      'billing',
      'payroll',
    ]);
  });

  test('a user sees what its ACLs allow at that moment, and is refused once it is deleted', async () => {
    await addUser(cluster, 'ann');
    expect(await namesFor(as('ann'))).toEqual([]);
    await allow(cluster, 'User:ann', [
      ['READ', 'TOPIC', 'orders'],
      ['DESCRIBE', 'GROUP', 'billing'],
    ]);
    const seen = await scrape(url, as('ann'));
    expect(seen.values('lograft_group_lag_records')).toEqual([1]);
    expect(seen.text).not.toMatch(/salaries|payroll/);
    await revoke(cluster, 'User:ann');
    expect(await namesFor(as('ann'))).toEqual([]);
    await deleteUser(cluster, 'ann');
    expect((await httpGet(`${url}/metrics`, as('ann'))).status).toBe(401);
  });

  test('a certificate signs in as its subject', async () => {
    await allow(cluster, 'User:CN=scraper', [['DESCRIBE', 'TOPIC', 'salaries']]);
    expect(await namesFor(tlsOptions(cluster.security.byCertificate('scraper')))).toEqual(['salaries']);
  });

  test('a wrong password and an unknown user get the same answer, late, and only the log tells them apart', async () => {
    for (const auth of ['root:secret-of-another', 'nobody:secret-of-nobody', 'root:']) {
      const startMs = performance.now();
      expect(await httpGet(`${url}/metrics`, { ca, auth })).toMatchObject({
        status: 401,
        headers: { 'www-authenticate': expect.stringMatching(/^Basic /) },
        body: 'The name or the password is wrong.\n',
      });
      // A floor, which no slow machine can break.
      expect(performance.now() - startMs).toBeGreaterThan(99);
    }
    await logged(/from 127\.0\.0\.1 could not sign in, as the password is wrong for \W+root/);
    await logged(/could not sign in, as there is no user \W+nobody/);
    expect(node.log.join()).not.toContain('secret-of');
  });

  test('plain HTTP on the TLS port is closed and logged', async () => {
    const socket = connect(Number(new URL(url).port), '127.0.0.1').on('error', () => {});
    socket.resume().write('GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n');
    await once(socket, 'close');
    await logged(/An HTTP connection from 127\.0\.0\.1 failed its TLS handshake/);
  });
}
