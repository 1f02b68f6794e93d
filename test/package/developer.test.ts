// An application developer's first days, with the installed package, a KafkaJS app and a browser. Each step builds on the last.
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { Consumer, Producer } from '@lograft/client/node';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { useBrowser } from '../interop/console/browser.ts';
import { Cluster, type Command, output, Subprocess, temporaryDirectory } from '../support/index.ts';
import { npm, tarball } from './packed.ts';

const cwd = temporaryDirectory();
const lograft = (...args: string[]): Command => [join(cwd, 'node_modules', '.bin', 'lograft'), ...args];
const app = (address: string, ...orders: string[]): Command => [
  process.execPath,
  'app.mjs',
  address,
  ...orders,
];
const inside = ({ pid }: Subprocess): Command => [
  'nsenter',
  '-U',
  '-n',
  '--preserve-credentials',
  '-t',
  `${pid}`,
];

async function kill(child: Subprocess) {
  child.signal('SIGKILL');
  const { stdout, stderr } = await child.end();
  return `${stdout}${stderr}`;
}

function start(command: Command): Subprocess {
  const child = new Subprocess(command, { cwd });
  onTestFinished(async () => {
    await kill(child);
  });
  return child;
}

/** All that the app prints until it has billed this order, when it is killed as by a file watcher. */
async function printedUntil(order: string, command: Command): Promise<string> {
  const child = start(command);
  await child.line((line) => line === `billed ${order}`);
  return kill(child);
}

async function readAll(bootstrapServers: string, topic: string, count: number) {
  await using consumer = new Consumer({ bootstrapServers, topics: [topic], autoOffsetReset: 'earliest' });
  const records: unknown[] = [];
  for await (const { key, value, headers, timestamp } of consumer)
    if (records.push({ key, value, headers, timestamp }) === count) break;
  return records;
}

describe.runIf(process.env.LOGRAFT_TEST_FULL)('a developer', () => {
  const open = useBrowser();
  let [dev, kafka]: [Subprocess?, Cluster?] = [];
  let [address, httpUrl] = ['', ''];
  const say = (...args: string[]) => output(lograft(...args, '--bootstrap-server', address), { cwd });
  const history = () => say('groups', '--describe', '--group', 'billing', '--history');

  async function startDev() {
    dev = new Subprocess(lograft('dev', '--port', '0', '--json'), { cwd });
    const ready = JSON.parse(await dev.line((line) => line.includes('"httpUrl"')));
    [address, httpUrl] = [ready.bootstrapServers.split(',')[0], ready.httpUrl];
  }

  beforeAll(async () => {
    cpSync(join(import.meta.dirname, 'service'), cwd, { recursive: true });
    await npm(cwd, 'install', '--save-dev', '--prefer-offline', await tarball());
  });
  afterAll(() => Promise.all([dev && kill(dev), kafka?.destroy()]));

  test('runs one command, and has a replicated cluster', async () => {
    await startDev();
    await say('topics', '--create', '--topic', 'payments');
    expect(await say('topics', '--describe', '--topic', 'payments')).toMatch(/Isr: \d,\d,\d/);
  });

  test('starts the app, which logs no error though its topic and group are new', async () => {
    expect(await printedUntil('4711', app(address, '4711'))).toBe('billed 4711\n');
  });

  test('has the app killed and restarted, and it need not wait out its old session', async () => {
    expect(await printedUntil('4712', app(address, '4712'))).toBe('billed 4712\n');
    expect(await history()).toContain('closed all its connections');
    expect(await history()).not.toContain('stopped sending heartbeats');
  });

  test('connects from a container after one flag', async () => {
    // Both ends have a network of their own, so nothing listens beyond this machine's loopback.
    const hold = ['sh', '-c', 'ip link set lo up && echo up && exec cat'] as const;
    const host = start(['unshare', '-Urn', ...hold]);
    await host.line((line) => line === 'up');
    const container = start([...inside(host), 'unshare', '-n', ...hold]);
    await container.line((line) => line === 'up');
    await output([
      ...inside(host),
      'ip',
      ...`link add eth0 type veth peer eth0 netns ${container.pid}`.split(' '),
    ]);
    for (const [index, end] of [host, container].entries())
      await output([
        ...inside(end),
        'sh',
        '-c',
        `ip addr add 10.0.0.${index + 1}/24 dev eth0; ip link set eth0 up`,
      ]);

    const outer = start([...inside(host), ...lograft('dev', '--ephemeral', '--host', '0.0.0.0')]);
    await outer.line((line) => line.includes('10.0.0.1:9092'));
    expect(await printedUntil('1', [...inside(container), ...app('10.0.0.1:9092', '1')])).toBe('billed 1\n');
  });

  test('finds an order by its key in the browser, and sees that the group has committed past it', async () => {
    const tab = await open(httpUrl);
    for (const name of ['Topics', 'orders', 'Records']) await tab.link(name).click();
    await tab.submit({ 'Search for': '4711' }, 'Search');
    await tab.sees('1 match in 2 offsets');
    await tab.link(/^Offset 0 of partition/).click();
    expect(await tab.rows("Groups' offsets")).toMatchObject([
      ['billing', 'Committed past it', expect.anything()],
    ]);
  });

  test("has a slow handler, and the group's history names its member and the timeout that it missed", async () => {
    start(app(address, 'slow'));
    const tab = await open(`${httpUrl}/#/groups/billing`);
    const cause = /shop-[\w-]+ \(client shop at .* stopped sending heartbeats.*6000 ms/;
    await tab.sees(cause);
    expect(await history()).toMatch(cause);
  });

  test('exports records from Apache Kafka and imports them, and every byte and time survives', async () => {
    kafka = await Cluster.start({ product: 'kafka', nodes: 1 });
    const { bootstrapServers } = kafka;
    const [topic, binary, timestamp] = ['imports', Buffer.from([0xff, 0, 0xfe]), Date.now() - 3_600_000];
    await using producer = new Producer({ bootstrapServers });
    await producer.sendMany([
      { topic, key: binary, value: binary, timestamp, headers: { trace: binary, source: 'web' } },
      { topic, key: 'gone', value: null, timestamp: timestamp + 1 },
      { topic, key: null, value: '', timestamp: timestamp + 2 },
    ]);
    const asLines = ['--topic', topic, '--format', 'jsonl', '--bootstrap-server'];
    const input = await output(lograft('consume', '--until-end', ...asLines, bootstrapServers));
    await output(lograft('produce', ...asLines, address), { input });
    expect(await readAll(address, topic, 3)).toEqual(await readAll(bootstrapServers, topic, 3));
  });

  test('reboots and finds records and offsets, and then points the app at Apache Kafka', async () => {
    await kill(dev!);
    await startDev();
    expect(await say('consume', '--topic', 'orders', '--until-end')).toBe('placed\n'.repeat(3));
    expect(await printedUntil('slow', app(address))).toBe('billed slow\n');
    expect(await printedUntil('1', app(kafka!.bootstrapServers, '1'))).toContain('billed 1\n');
  });
});
