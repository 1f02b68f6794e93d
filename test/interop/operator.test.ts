// The life of a small cluster, by the commands of docs/operations.md. Each test goes on from where the last one left it.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { REPOSITORY_ROOT, waitFor } from '../support/index.ts';
import { Load } from './operator/load.ts';
import { follow, GUIDE, runbook } from './operator/runbook.ts';
import { Site } from './operator/site.ts';

const FULL = Boolean(process.env.LOGRAFT_TEST_FULL);
const FOUNDERS = ['node-1', 'node-2', 'node-3'];
const MACHINES = [...FOUNDERS, 'node-4', 'node-5'];

let site: Site;
let load: Load | undefined;

const ask = async (command) => JSON.parse((await site.run(`lograft ${command} --json`)).output);
const secret = (name) => readFileSync(join(site.directory, 'keys', `${name}.password`), 'utf8').trim();
const exitsOf = async (machine) => (await site.journal(machine)).filter((line) => line.startsWith('Exited'));
const followRunbook = (heading) => follow(site, runbook(heading));

/** Each partition's brokers. */
async function replicasOf(topic): Promise<number[][]> {
  const described = await site.sh(`lograft topics --describe --topic ${topic}`);
  return described.match(/(?<=\tReplicas: )[\d,]+/g)!.map((ids) => ids.split(',').map(Number));
}

async function layout() {
  const { nodes, quorum } = await ask('cluster describe');
  const sorted = (ids) => [...new Set<number>(ids)].sort((a, b) => a - b);
  return {
    nodes: sorted(nodes.map(({ id }) => id)),
    voters: sorted(quorum.filter(({ isVoter }) => isVoter).map(({ nodeId }) => nodeId)),
    holders: sorted((await replicasOf("'.*'")).flat()),
  };
}

describe.runIf(process.platform === 'linux')('an operator', () => {
  let hasFailed = false;
  beforeAll(async () => {
    site = await Site.open();
    await site.addMachines(...MACHINES);
  });
  beforeEach(({ skip, onTestFailed }) => {
    skip(hasFailed, 'an earlier step failed');
    onTestFailed(async () => {
      hasFailed = true;
      console.error(await site.journalTails());
    });
  });
  afterEach(() => (hasFailed ? undefined : load?.progress()));
  afterAll(() => site?.close());

  test('starts each node with one command, and is told of a mistyped setting', async () => {
    await followRunbook('Start the nodes');
  });

  test('turns on TLS, SCRAM and ACLs, between nodes and for the web page too', async () => {
    await followRunbook('Lock the cluster');
    const refusal = async (script) => {
      const { output, failed } = await site.run(script);
      return failed ? output : 'let in';
    };
    await site.sh(
      `sed 's/admin/shop/; s/${secret('admin')}/${secret('shop')}/' keys/admin.properties > shop`,
    );
    expect(await refusal('env -u LOGRAFT_COMMAND_CONFIG lograft topics --list')).toContain('speaks SASL_SSL');
    expect(await refusal('lograft topics --delete --topic orders --command-config shop')).toContain(
      'not authorized',
    );
    const curl = 'curl --silent --show-error --fail --cacert keys/trusted.pem';
    expect(await refusal(`${curl} https://node-1:9192`)).toContain('certificate required');
    expect(await refusal(`${curl} http://node-1:8092/health`)).toContain('curl: (');
    expect(await refusal(`${curl} --user admin:wrong https://node-1:8092/metrics`)).toContain('401');

    const settings = {
      'bootstrap.servers': FOUNDERS.map((name) => `${name}:9092`).join(),
      'security.protocol': 'SASL_SSL',
      'ssl.ca.location': 'keys/trusted.pem',
      'sasl.mechanism': 'SCRAM-SHA-512',
      'sasl.username': 'shop',
      'sasl.password': secret('shop'),
      // As the guide advises. By default it waits a minute for a machine that has gone silent.
      'socket.timeout.ms': 3000,
      'socket.connection.setup.timeout.ms': 3000,
    };
    load = await Load.start(site, settings, 'orders', 6);
  });

  test('scrapes lag in records and in seconds, which a stranger does not see', async () => {
    await followRunbook('Watch it');
    await site.sh('lograft groups --reset-offsets --group late --topic orders --to-earliest --execute');
    const scrape = () => site.sh("curl --silent --config keys/admin.curl 'https://node-[1-3]:8092/metrics'");
    await waitFor('both lags of a group that has read nothing', scrape, {
      until: (text) => text.match(/^lograft_group_lag_\w+\{.*group="late".*\} [1-9]/gm)?.length === 2,
    });
    const open = await site.sh("curl --silent --cacert keys/trusted.pem 'https://node-[1-3]:8092/metrics'");
    expect(open).toContain('lograft_');
    expect(open).not.toMatch(/orders|shop/);
  });

  test('cuts the power of the controller: writes resume, and it repairs its logs and rejoins', async () => {
    const { controller } = await ask('cluster describe');
    const machine = `node-${controller.id}`;
    await site.cutPower(machine);
    // Half a batch, as if the rest had not reached the disk.
    await site.sh(`ssh ${machine} 'truncate --size=-100 /var/lib/lograft/orders-*/*.log'`);
    await load!.progress();

    const [whileOff, onceBack] = runbook('After a power cut');
    await follow(site, [{ ...whileOff!, shown: whileOff!.shown!.replace('2', controller.id) }]);
    expect((await site.run('lograft cluster health')).failed).toBe(true);
    const other = (controller.id % 3) + 1;
    expect(await site.run(`lograft cluster can-stop ${other}`)).toEqual({
      output: expect.stringContaining(`Node ${other} cannot stop.`),
      failed: true,
    });

    await site.restorePower(machine);
    await follow(site, [onceBack!]);
    expect(await site.journal(machine)).toContainEqual(expect.stringContaining('Cutting the log'));
  });

  test.runIf(FULL)('has the disks filled by a producer, and still reads, restarts and deletes', async () => {
    const resize = (machine, size) =>
      site.sh(`ssh ${machine} mount -o remount,size=${size} /var/lib/lograft`);
    for (const machine of FOUNDERS) await resize(machine, '100m');
    await site.sh(`lograft topics --create --topic clicks --partitions 3
      lograft produce --topic clicks < <(yes ${'x'.repeat(1000)}) > clicks.out 2>&1 & clicks=$!`);
    await waitFor('the disks to be full', () => ask('cluster describe'), {
      until: ({ nodes }) => nodes.filter(({ disk }) => disk.isFull).length >= 2,
    });
    const [whileFull, toFree] = runbook('When a disk is full');
    expect(await follow(site, [whileFull!])).toMatch(/disk space.*\n\d+\t\S+clicks-\d\n/);
    await site.sh('kill -9 $clicks; ssh node-1 systemctl restart lograft');
    await site.sh('ssh node-2 systemctl restart lograft; ssh node-3 systemctl restart lograft');
    await waitFor('a read', () =>
      site.sh('lograft consume --topic clicks --from-beginning --max-messages 1'),
    );
    await follow(site, [toFree!]);
    for (const machine of FOUNDERS) await resize(machine, '2g');
  });

  test('asks whether each node can stop, and restarts them one by one', async () => {
    await followRunbook('Upgrade or restart');
    for (const machine of FOUNDERS) expect((await exitsOf(machine)).at(-1)).toBe('Exited with 0');
    for (const id of FULL ? [1, 2, 3] : [3])
      expect(await site.sh(`lograft configs --describe --all --broker ${id}`)).toContain(
        'log.retention.hours=72',
      );
  });

  test('adds a fourth node, and balances onto it', async () => {
    await followRunbook('Add a node');
    expect(await layout()).toEqual({ nodes: [1, 2, 3, 4], voters: [1, 2, 3], holders: [1, 2, 3, 4] });
  });

  test.runIf(FULL)("cancels a change of a topic's replication factor, and then makes it", async () => {
    await site.sh(`lograft topics --create --topic audit --partitions 2 --replication-factor 1
      seq -f %01000g 20000 > audit.txt; lograft produce --topic audit --partition 0 audit.txt`);
    const before = await replicasOf('audit');
    const slowly = 'lograft topics --alter --topic audit --replication-factor 3 --execute --throttle 1000';
    await site.sh(`${slowly} > slowly.out 2>&1 & slowly=$!`);
    await waitFor('the move to begin', async () =>
      (await site.sh('lograft cluster moves')).includes('audit'),
    );
    await followRunbook('Cancel a move');
    expect((await site.run('wait $slowly')).failed, 'the command that was cancelled').toBe(true);
    expect((await replicasOf('audit'))[0]).toEqual(before[0]);

    await followRunbook("Change a topic's replication factor");
    expect((await replicasOf('audit')).map(({ length }) => length)).toEqual([3, 3]);
  });

  test.runIf(FULL)("replaces a voter's disk", async () => {
    await site.cutPower('node-1');
    await site.sh("ssh node-1 'find /var/lib/lograft -mindepth 1 -delete'; ip link set node-1 up");
    await followRunbook('Replace a disk');
    expect(await layout()).toMatchObject({ voters: [1, 2, 3] });
  });

  test('replaces a dead voter', async () => {
    await site.cutPower('node-3');
    await load!.progress();
    await followRunbook('Replace a dead node');
    expect(await layout()).toEqual({ nodes: [1, 2, 4, 5], voters: [1, 2, 5], holders: [1, 2, 4, 5] });
  });

  test('drains a broker, and removes it', async () => {
    await followRunbook('Remove a node');
    expect(await layout()).toEqual({ nodes: [1, 2, 5], voters: [1, 2, 5], holders: [1, 2, 5] });
    expect(await site.sh('ssh node-4 ls /var/lib/lograft')).not.toContain('orders');
  });

  test('has failed no send, lost no record, and logged no secret', async () => {
    await load!.finish();
    load = undefined;
    if (FULL) await site.sh('lograft consume --topic audit --until-end 2> /dev/null | cmp - audit.txt');
    // Every replica has the same bytes: those that were torn and repaired, and those that were moved.
    const digests = (machine) => site.sh(`ssh ${machine} 'md5sum /var/lib/lograft/orders-*/*.log'`);
    const expected = await digests('node-1');
    expect([await digests('node-2'), await digests('node-5')]).toEqual([expected, expected]);
    for (const machine of MACHINES) {
      const journal = (await site.journal(machine)).join('\n');
      expect(journal).not.toMatch(RegExp(`${secret('admin')}|${secret('shop')}|PRIVATE KEY`));
      expect(journal).not.toMatch(/^Exited with (?!0$|137$).*|.*"level":"error".*/m);
    }
  });
});

test('the guide has a runbook for each alert, and for no other', () => {
  const read = (path) => readFileSync(join(REPOSITORY_ROOT, path), 'utf8');
  const { groups } = parse(read('config/prometheus-alerts.yml'));
  const alerts = groups.flatMap(({ rules }) => rules.flatMap(({ alert }) => alert ?? []));
  expect(new Set(read(GUIDE).match(/(?<=^### )Lograft\w+$/gm))).toEqual(new Set(alerts));
});
