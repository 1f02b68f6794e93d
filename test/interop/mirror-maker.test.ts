// The move of docs/operations.md, with the shipped settings: from Apache Kafka to a locked Lograft, and from there to a new Kafka.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Admin, Producer } from '@lograft/client/node';
import { expect, onTestFinished, test } from 'vitest';
import { clientSettings, commandConfig, propertiesText, tlsOptions } from '../support/access.ts';
import { createTopic } from '../support/admin.ts';
import type { ClusterOptions } from '../support/cluster.ts';
import {
  Cluster,
  lograft,
  output,
  REPOSITORY_ROOT,
  Subprocess,
  temporaryDirectory,
  waitFor,
} from '../support/index.ts';
import { ensureJars, javaTool } from '../support/kafka.ts';
import { FIRST_USER } from '../support/security.ts';
import { jsonLines } from './clients/index.ts';

const PARTITIONS = [0, 1, 2];
const WEEK_MS = 7 * 24 * 3600 * 1000;

async function start(product, options: Partial<ClusterOptions> = {}) {
  const cluster = await Cluster.start({ product, nodes: 1, ...options });
  const access = options.security && cluster.security.byPassword(FIRST_USER);
  const servers = access ? cluster.serversOf(access) : cluster.bootstrapServers;
  const connection = { bootstrapServers: servers, tls: access && tlsOptions(access), sasl: access?.login };
  const admin = new Admin(connection);
  onTestFinished(async () => {
    await admin.close();
    await cluster.destroy();
  });
  return { cluster, admin, servers, access, connection };
}

function settingsOf(alias, { access }): string {
  const settings = Object.entries(access ? clientSettings(access) : {});
  return propertiesText(Object.fromEntries(settings.map(([key, value]) => [`${alias}.${key}`, value])));
}

async function startMirror(from, to) {
  const file = join(temporaryDirectory(), 'mirror-maker.properties');
  const shipped = readFileSync(join(REPOSITORY_ROOT, 'config', 'mirror-maker.properties'), 'utf8');
  const addressed = shipped.replace('old-1:9092', from.servers).replace('new-1:9092', to.servers);
  writeFileSync(file, addressed + settingsOf('old', from) + settingsOf('new', to));
  const jars = await ensureJars(fileURLToPath(new URL('mirror-maker/pom.xml', import.meta.url)));
  const mirror = new Subprocess(javaTool(jars, 'org.apache.kafka.connect.mirror.MirrorMaker', [file]));
  onTestFinished(() => mirror.signal('SIGKILL'));
  return mirror;
}

/** With headers, tombstones and times of their own. */
async function write({ connection }, topic, label, count) {
  const producer = new Producer({ ...connection, compression: 'lz4' });
  const records = Array.from({ length: count }, (_, index) => ({
    topic,
    partition: index % PARTITIONS.length,
    timestamp: Date.now() - 60_000 - index,
    key: `${label}-${index}`,
    value: index % 10 === 0 ? null : `é${index}`,
    headers: { label },
  }));
  await Promise.all(records.map((record) => producer.send(record)));
  await producer.close();
}

async function readAs({ servers, access }, ...flags) {
  if (access) flags.push('--command-config', commandConfig(access));
  const command = ['consume', '--json', '--isolation-level', 'read_committed', '--bootstrap-server', servers];
  return jsonLines<{ topic: string; partition: number; offset: number; value: string }>(
    await output(lograft(...command, ...flags)),
  )
    .map(({ offset: _offset, ...record }) => record)
    .sort((a, b) => a.topic.localeCompare(b.topic) || a.partition - b.partition);
}

const contentOf = (side, topics) => readAs(side, '--include', topics.join('|'), '--until-end');

const endsOf = async ({ admin }) =>
  (await admin.listOffsets('orders', 'latest')).map(({ partition, offset }) => [partition, offset]);

/** Mirrors until the records are there, and a group that has read all of `orders` may go on where it stopped. */
async function move(from, to, topics) {
  const mirror = await startMirror(from, to);
  const until = (what, observe, expected) =>
    waitFor(what, async () => expect(await observe()).toEqual(expected), {
      until: () => true,
      timeoutMs: 120_000,
    }).catch((error) => {
      throw mirror.failure(error.message);
    });
  // Cheaper to ask again and again than what follows.
  const hasBegun = async () => (await endsOf(to)).every(([, offset]) => offset > 0);
  await until('the first copies', hasBegun, true);
  await until('the old records', () => contentOf(to, topics), await contentOf(from, topics));
  await write(from, 'orders', `through-${from.cluster.product}`, 90);
  await until('the new records', () => contentOf(to, topics), await contentOf(from, topics));

  await from.admin.alterGroupOffsets('billing', await from.admin.listOffsets('orders', 'latest'));
  const ends = await endsOf(to);
  expect(ends, 'so an offset that is merely copied is wrong').not.toEqual(await endsOf(from));
  const committed = async () =>
    (await to.admin.listGroupOffsets('billing')).map(({ partition, offset }) => [partition, offset]).sort();
  await until("the group's offsets", committed, ends);
  // Before it stops, when it closes its clients under its own schedulers and logs what then fails.
  expect(/^.* ERROR .*\n?.*/m.exec(mirror.lines.join('\n'))?.[0]).toBeUndefined();
  mirror.signal('SIGTERM');
  await mirror.end();

  await write(to, 'orders', 'after', 3);
  const resumed = await readAs(to, '--topic', 'orders', '--group', 'billing', '--max-messages', '3');
  expect(resumed.map(({ key }) => key)).toEqual(['after-0', 'after-1', 'after-2']);
  const settingOf = async (topic, wanted) =>
    (await to.admin.describeConfigs({ topic })).find(({ name }) => name === wanted).value;
  expect(await settingOf('orders', 'retention.ms')).toBe(String(2 * WEEK_MS));
  expect(await settingOf('customers', 'cleanup.policy')).toBe('compact');
}

/** The copy then starts at 0 where the original does not. */
const dropOldest = ({ admin }) =>
  admin.deleteRecords(PARTITIONS.map((partition) => ({ topic: 'orders', partition, offset: 7 })));

async function writeTransactions({ connection }, topic) {
  const producer = new Producer({ ...connection, transactionalId: topic });
  const aborted = producer.transaction(async (transaction) => {
    await transaction.send({ topic, key: 'aborted', value: 'never' });
    throw new Error('on purpose');
  });
  await expect(aborted).rejects.toThrow('on purpose');
  await producer.transaction((transaction) => transaction.send({ topic, key: 'committed', value: 'once' }));
  await producer.close();
}

test.runIf(process.env.LOGRAFT_TEST_FULL)(
  'MirrorMaker 2 copies topics, their settings and group offsets from Kafka to Lograft, and back',
  { timeout: 600_000 },
  async () => {
    const [kafka, ours] = await Promise.all([
      start('kafka'),
      start('lograft', { nodes: 3, storage: 'isr', security: {} }),
    ]);
    await createTopic(kafka.cluster, 'orders', { partitions: 3, configs: { 'retention.ms': 2 * WEEK_MS } });
    await createTopic(kafka.cluster, 'customers', {
      partitions: 3,
      configs: { 'cleanup.policy': 'compact' },
    });
    await writeTransactions(kafka, 'customers');
    await write(kafka, 'orders', 'before', 3000);
    await dropOldest(kafka);
    await move(kafka, ours, ['orders', 'customers']);
    await kafka.cluster.killAll();

    const configs = { 'storage.mode': 'ledger', 'ledger.max.entries': 100 };
    await createTopic(ours.cluster, 'events', { partitions: 3, configs });
    await writeTransactions(ours, 'events');
    await write(ours, 'events', 'in-a-ledger', 300);
    await dropOldest(ours);
    await move(ours, await start('kafka'), ['orders', 'customers', 'events']);
  },
);
