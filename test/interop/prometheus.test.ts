// A real Prometheus, set up as docs/monitoring.md shows, against a cluster with TLS, users and ACLs.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { batchOf, produce } from '../cluster/requests.fixture.ts';
import { commandConfig } from '../support/access.ts';
import { createTopic } from '../support/admin.ts';
import { lograft, output, REPOSITORY_ROOT, waitFor } from '../support/index.ts';
import { nodesWithHttp, scrape } from '../support/metrics.ts';
import { addUser } from '../support/rights.ts';
import { useCluster } from '../support/use-cluster.ts';
import { commitOffset } from './monitoring/commit.ts';
import { startPrometheus } from './monitoring/prometheus.ts';

const read = (path: string): string => readFileSync(join(REPOSITORY_ROOT, path), 'utf8');
const RULES = 'config/prometheus-alerts.yml';
const RULE_TESTS = 'test/interop/monitoring/alerts.test.yml';
const page = read('docs/monitoring.md');
const blockOf = (language: string): string => page.split(`\`\`\`${language}\n`)[1]!.split('```')[0]!;

const { nodes, urls } = await nodesWithHttp(3, 'https');
const cluster = await useCluster({
  nodes,
  storage: 'isr',
  security: {},
  settings: { 'offsets.topic.num.partitions': 1 },
});

test('promtool accepts the alert rules, and each passes a test of its own', async () => {
  await output(['promtool', 'check', 'rules', RULES], { cwd: REPOSITORY_ROOT });
  await output(['promtool', 'test', 'rules', RULE_TESTS], { cwd: REPOSITORY_ROOT });
  const names = (text: string) => new Set(text.match(/Lograft[A-Z]\w+/g));
  expect(names(read(RULE_TESTS))).toEqual(names(read(RULES)));
});

test('Prometheus scrapes every metric, and an alert fires when a broker dies and ends when it is back', async () => {
  const { password } = await addUser(cluster, 'prometheus');
  const grant = blockOf('sh unchecked')
    .replace('node-1:9092', cluster.node(1).address)
    .replace('admin.properties', commandConfig(cluster.security.admin));
  await output(lograft(...grant.match(/[^\s'\\]+/g)!.slice(1)));
  const config = blockOf('yaml')
    .replace(/targets: .*/, `targets: ${JSON.stringify(urls.map((url) => new URL(url).host))}`)
    // A scrape that outlasts the interval fails, and an alert's wait then starts over.
    .replaceAll('15s', process.env.LOGRAFT_TEST_FULL ? '5s' : '1s');
  const rules = read(RULES);
  const query = await startPrometheus(config, {
    // The full run waits as long as an operator would.
    'prometheus-alerts.yml': process.env.LOGRAFT_TEST_FULL ? rules : rules.replaceAll('for: 1m', 'for: 2s'),
    'lograft.password': password,
    'trusted.pem': cluster.security.authority.certificate,
  });
  const firing = async (): Promise<string[]> =>
    // This machine's own disk may be nearly full.
    (await query('ALERTS{alertstate="firing", alertname!="LograftDiskLow"}'))
      .map(({ metric }) => `${metric.alertname} ${metric.broker ?? metric.bookie ?? metric.instance}`)
      .sort();

  const group = 'billing "α"\\\n\r\0';
  await createTopic(cluster, 'orders', { assignment: [[1, 2, 3]] });
  await createTopic(cluster, 'striped', { partitions: 1, configs: { 'storage.mode': 'ledger' } });
  await produce(cluster.node(1), 'orders', batchOf(['a', 'b', 'c']));
  await produce(cluster.node(2), 'orders', batchOf(['refused']));
  await commitOffset(cluster, group, 'orders', 1);

  const documented = Array.from(
    page.matchAll(/^\| `(\w+_\w+)` \| (counter|gauge|histogram) \|/gm),
    ([, name, type]) => (type === 'histogram' ? `${name}_bucket` : name),
  );
  expect(documented.length).toBeGreaterThan(50);
  await waitFor(
    'every metric',
    async () => {
      const stored = (await query('count by (__name__) ({job="lograft"})')).map(
        ({ metric }) => metric['__name__'],
      );
      return documented.filter((name) => !stored.includes(name));
    },
    { until: (missing) => missing.length === 0 },
  );
  await waitFor('three targets', async () => (await query('up == 1')).length === 3);
  expect(await query('lograft_group_lag_records')).toMatchObject([
    { metric: { group, topic: 'orders' }, value: 2 },
  ]);
  for (const example of blockOf('promql')
    .split('\n')
    .filter((line) => /^\w/.test(line)))
    await waitFor(`an answer to ${example}`, async () => (await query(example)).length > 0);
  const { text } = await scrape(urls[0]!, {
    auth: `prometheus:${password}`,
    ca: cluster.security.authority.certificate,
  });
  await output(['promtool', 'check', 'metrics'], { input: text });
  expect(await firing()).toEqual([]);

  await cluster.node(3).kill();
  const expected = [
    'LograftBookieDown 3',
    'LograftBrokerDown 3',
    `LograftNodeUnreachable ${new URL(urls[2]!).host}`,
  ];
  await waitFor('the alerts', firing, {
    until: (alerts) => alerts.join() === expected.join(),
    timeoutMs: 180_000,
  });
  await cluster.node(3).start();
  await waitFor('their end', firing, { until: (alerts) => alerts.length === 0 });
});
