// `lograft cluster` on real processes: its checks, and changing the voters while a producer writes.
import { Producer } from '@lograft/client/node';
import { expect, onTestFinished, test } from 'vitest';
import { activeControllerId, createTopic, describeTopic, only } from '../support/admin.ts';
import { Cluster, lograft, run, Subprocess } from '../support/index.ts';
import { fetch, valuesIn } from './requests.fixture.ts';

const isFull = Boolean(process.env.LOGRAFT_TEST_FULL);

async function start(options: Parameters<typeof Cluster.start>[0]) {
  const cluster = await Cluster.start(options);
  onTestFinished(({ task }) => {
    if (task.result?.state === 'fail') console.error(cluster.logTails());
    return cluster.destroy();
  });
  const command = (words: string) =>
    lograft('cluster', ...words.split(' '), '--bootstrap-server', cluster.bootstrapServers);
  /** The exit code, then what was printed. */
  const say = async (words: string) => {
    const { exitCode, stdout, stderr } = await run(command(words));
    return `${exitCode}: ${stdout}${exitCode === 0 ? '' : stderr}`.trimEnd();
  };
  return { cluster, command, say };
}

/** Writes until the function that it gives is called. That fails if any send did, and checks what is stored. */
async function keepWriting(cluster: Cluster, replicas: number[]) {
  await createTopic(cluster, 'orders', { assignment: [replicas] });
  const producer = new Producer({ bootstrapServers: cluster.bootstrapServers.split(',') });
  onTestFinished(() => producer.close());
  const sent: string[] = [];
  const state = { isOver: false };
  const writing = (async () => {
    while (!state.isOver) {
      sent.push(`${sent.length}`);
      await producer.send({ topic: 'orders', value: sent.at(-1)! });
      await new Promise((resolve) => setTimeout(resolve, 20));
    }
  })();
  writing.catch(() => {});
  return async () => {
    state.isOver = true;
    await writing;
    const asked = cluster.brokers.find(({ running }) => running)!;
    const { leaderId } = only((await describeTopic(asked, 'orders')).partitions);
    expect(valuesIn((await fetch(cluster.node(leaderId), 'orders', 0)).records)).toEqual(sent);
  };
}

test('a dead voter is noticed and replaced, with no failed send', async () => {
  const { cluster, say } = await start({ nodes: 4, founders: 3 });
  const finish = await keepWriting(cluster, [3, 1, 2]);
  const at = (id: number) => cluster.node(id).controllerAddress;
  await cluster.node(3).kill();

  expect(await say('replace-voter 3 --with 4 --execute')).toBe(
    `0: Removed voter 3 at ${at(3)}.\nAdded voter 4 at ${at(4)}.\nThe voters are 1, 2, 4, of which 1 may be down.`,
  );
  expect(await say('health')).toMatch(/^1: The cluster is not healthy.\n- Node 3 is down.\n/);
  await finish();
});

test.runIf(isFull)(
  'the commands show their plans, refuse with the reason, and can be run again',
  async () => {
    const { cluster, say } = await start({ nodes: [{}, {}, {}, {}, { roles: ['broker'] }], founders: 3 });
    await createTopic(cluster, 'orders', { assignment: [[1, 2, 3]] });
    const at = (id: number) => cluster.node(id).controllerAddress;
    expect(await say('health --wait 60')).toBe('0: The cluster is healthy.');
    expect(await say('can-stop 3')).toBe('0: Node 3 can stop.');
    const description = await say('describe');
    expect(description).toMatch(/^5 +broker +127\S+ +- +up /m);
    expect(description).toMatch(new RegExp(`^4 +observer +${at(4)} +[\\w-]{22} +\\d+$`, 'm'));

    expect(await say('add-voter 4')).toBe(
      `0: Add voter 4 at ${at(4)}.\nThe voters will be 1, 2, 3, 4, of which 1 may be down.\nAdd --execute to do it.`,
    );
    expect(await say('add-voter 5 --execute')).toBe(
      '1: Node 5 cannot vote: its process.roles lacks controller.',
    );
    for (const words of ['add-voter 9', 'remove-voter 9 --execute', 'replace-voter 9 --with 4', 'can-stop 9'])
      expect(await say(words)).toMatch(/^1: .*The cluster has no node 9.$/);
    expect(await say('replace-voter 3')).toBe('1: lograft cluster replace-voter needs --with ID.');

    await cluster.node(3).kill();
    expect(await say('can-stop 2')).toBe(
      '1: Node 2 cannot stop.\n' +
        '- The controller needs a majority of the voters, and 1 of 3 would be left. Down or behind: 3.\n' +
        '- 1 partition would have fewer in-sync replicas than min.insync.replicas. (orders-0)',
    );
    expect(await say('remove-voter 2 --execute')).toBe(
      '1: The quorum would be lost: the voters would be 1, 3, and most must be up. Down or behind: 3.',
    );
    expect(await say('remove-voter 3 --execute')).toContain(
      'The voters are 1, 2, of which none may be down.',
    );
    expect(JSON.parse((await say('replace-voter 3 --with 4 --execute --json')).slice(3))).toMatchObject({
      steps: [{ action: 'add', nodeId: 4 }],
      voterIds: [1, 2, 4],
    });
    expect(await say('replace-voter 3 --with 4 --execute')).toMatch(/^0: Nothing to change./);

    await Promise.all([1, 2].map((id) => cluster.node(id).kill()));
    expect(await say('health')).toMatch(/^1: The cluster is not healthy.\n- No controller can be reached/);
    expect(await say('remove-voter 1')).toMatch(/^1: The voters cannot change without a controller/);
    await cluster.killAll();
    expect(await say('health')).toMatch(/^1: The cluster is not healthy.\n- .*127\.0\.0\.1/);
  },
);

test.runIf(isFull)('every founder gives up its vote, by commands that are killed and run again', async () => {
  const { cluster, command, say } = await start({ nodes: 6, founders: 3 });
  const finish = await keepWriting(cluster, [4, 5, 6]);
  const first = await activeControllerId(cluster);
  for (const id of [first, ...[1, 2, 3].filter((other) => other !== first)]) {
    const words = `replace-voter ${id} --with ${id + 3} --execute`;
    const interrupted = new Subprocess(command(words));
    await interrupted.line((line) => line.startsWith('Added'));
    interrupted.signal('SIGKILL');
    await interrupted.ended;
    expect(await say(words)).toMatch(/^0: .*of which 1 may be down.$/s);
  }
  await Promise.all([1, 2, 3].map((id) => cluster.node(id).stop()));
  await finish();

  await cluster.killAll();
  await Promise.all([4, 5, 6].map((id) => cluster.node(id).start()));
  await cluster.node(1).start();
  expect(await say('remove-voter 1')).toBe(
    '0: Nothing to change.\nThe voters are 4, 5, 6, of which 1 may be down.',
  );
});

test.runIf(isFull)('draining and unregistering say what a node still is, and can be run again', async () => {
  const roles = ['broker', 'controller', 'bookie'] as const;
  const { cluster, say } = await start({ nodes: [{ roles }, { roles }, { roles }] });
  const vote = 'Node 3 is still a voter. Run lograft cluster replace-voter 3 --with ID, or remove-voter 3.';
  expect(await say('unregister 3')).toBe(
    '1: Node 3 is still a bookie in service. Run lograft cluster drain 3 first.',
  );
  expect(await say('drain 3 --execute')).toContain(
    `Once it has no vote, stop it, and then run lograft cluster unregister 3.\n${vote}`,
  );
  await cluster.node(3).stop();
  expect(await say('unregister 3')).toBe(`0: Broker 3 is unregistered.\n${vote}`);
  const repeated = '0: Nothing to change: node 3 is not a registered broker.';
  expect(await say('unregister 3')).toBe(`${repeated}\n${vote}`);
  expect(await say('remove-voter 3 --execute')).toMatch(/^0: Removed voter 3/);
  expect(await say('unregister 3')).toBe(repeated);
  expect(await say('unregister 9')).toBe('1: The cluster has no broker 9; it has 1, 2.');
  expect(await say('health --wait 60')).toBe('0: The cluster is healthy.');
});

test.runIf(isFull)('balance does not claim to hand a lead to a broker whose disk is full', async () => {
  const { cluster, say } = await start({
    nodes: [{ settings: { 'log.disk.reserve.bytes': 2 ** 50 } }, {}, {}],
  });
  const topic = ['--create', '--topic', 'orders', '--replica-assignment', '1:2:3'];
  await run(lograft('topics', ...topic, '--bootstrap-server', cluster.bootstrapServers));
  await expect
    .poll(async () => only((await describeTopic(cluster.node(2), 'orders')).partitions).leaderId, {
      timeout: 30_000,
    })
    .toBe(2);
  for (const words of ['balance', 'balance --execute']) expect(await say(words)).toBe('0: Nothing to move.');
});
