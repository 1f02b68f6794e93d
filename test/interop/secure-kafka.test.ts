// Secured, Lograft and Apache Kafka must answer Kafka's tools and raw logins alike. Our client and commands must work on both.
import { describe, expect, test } from 'vitest';
import { commandConfig } from '../support/access.ts';
import { createTopic } from '../support/admin.ts';
import { type Access, type Cluster, lograft, output, run } from '../support/index.ts';
import { FIRST_USER } from '../support/security.ts';
import { useCluster } from '../support/use-cluster.ts';
import { rowsOf, runTools } from './admin-tools/index.ts';
import { ourClient } from './groups/index.ts';
import { secureClientSuite } from './secure/clients.suite.ts';
import { exchangeSuite, SESSION_LIFETIMES } from './secure/exchanges.suite.ts';

const settings = {
  'group.initial.rebalance.delay.ms': 0,
  'offsets.topic.num.partitions': 1,
  ...SESSION_LIFETIMES,
};
const ours = await useCluster({ product: 'lograft', nodes: 1, security: {}, settings });
const kafka = await useCluster({ product: 'kafka', nodes: 1, security: {}, settings });

function wordsOf(line: string, cluster: Cluster, access = cluster.security.byPassword(FIRST_USER)): string[] {
  const flags = ['--bootstrap-server', cluster.serversOf(access), '--command-config', commandConfig(access)];
  return [...line.split(' '), ...flags];
}

let barrierCount = 0;

/** Kafka answers a change before its broker has heard of it, but the broker hears of changes in order. */
const settle = (cluster: Cluster) => createTopic(cluster, `barrier-${++barrierCount}`, { partitions: 1 });

/** Kafka keeps a user's credentials in a hash table, whose order changes from one run to the next. */
const withSortedCredentials = (printed: string) =>
  printed.replaceAll(/SCRAM-SHA-.*/g, (list) => list.split(', ').toSorted().join(', '));

/** Runs Kafka's tools on each product, and gives the rows that they print of both. */
async function onBoth(...lines: string[]): Promise<string[][]> {
  const commands = [kafka, ours].flatMap((cluster) => lines.map((line) => wordsOf(line, cluster)));
  const printed = (await runTools(commands)).map(withSortedCredentials).map(rowsOf);
  for (const [index, line] of lines.entries())
    expect.soft(printed[lines.length + index], line).toEqual(printed[index]);
  await Promise.all([kafka, ours].map(settle));
  return printed.slice(0, lines.length);
}

const writes = (cluster: Cluster, access: Access) =>
  run(lograft(...wordsOf('produce --topic orders', cluster, access)), { input: 'paid\n' });

test("Kafka's acls and configs tools add, list and remove ACLs and users", async () => {
  await Promise.all([kafka, ours].map((cluster) => createTopic(cluster, 'orders', { partitions: 1 })));
  const user = 'configs --entity-type users --entity-name';
  await onBoth(
    `${user} alice --alter --add-config SCRAM-SHA-256=[iterations=8192,password=secret-of-alice]`,
    `${user} bob --alter --add-config SCRAM-SHA-512=[password=secret-of-bob]`,
    'acls --add --allow-principal User:alice --producer --topic orders --transactional-id till --idempotent',
    'acls --add --allow-principal User:bob --consumer --topic ord --group bill --resource-pattern-type prefixed',
    'acls --add --deny-principal User:* --deny-host 192.0.2.1 --operation All --topic * --cluster',
  );

  const listings = [
    'acls --list',
    'configs --describe --entity-type users',
    'acls --list --topic orders',
    'acls --list --topic orders --resource-pattern-type match',
    'acls --list --principal User:bob',
    'acls --list --cluster',
    `${user} alice --describe`,
  ];
  const [acls, users] = await onBoth(...listings);
  expect(acls).toContain('(principal=User:alice, host=*, operation=WRITE, permissionType=ALLOW)');
  expect(acls).toContain('(principal=User:*, host=192.0.2.1, operation=ALL, permissionType=DENY)');
  expect(users).toContain(
    "SCRAM credential configs for user-principal 'alice' are SCRAM-SHA-256=iterations=8192",
  );

  const alice = ours.security.byPassword({
    mechanism: 'SCRAM-SHA-256',
    username: 'alice',
    password: 'secret-of-alice',
  });
  expect(await writes(ours, alice)).toMatchObject({ exitCode: 0, stderr: '' });

  await onBoth(
    `${user} alice --alter --delete-config SCRAM-SHA-256`,
    'acls --remove --force --allow-principal User:alice --operation Write --topic orders',
    'acls --remove --force --group billing --resource-pattern-type match',
    'acls --remove --force --cluster',
  );
  const [aclsLeft, usersLeft] = await onBoth(...listings.slice(0, 2));
  expect(aclsLeft!.join()).not.toMatch(/GROUP|CLUSTER/);
  expect(aclsLeft!.join()).toContain('User:bob');
  expect(usersLeft!.join()).not.toContain('alice');
  expect((await writes(ours, alice)).stderr).toMatch(/SASL_AUTHENTICATION_FAILED|authentication failed/i);
});

describe.for([ours, kafka])('our commands on $product', (cluster) => {
  const as = (access: Access | undefined, line: string, input?: string) =>
    output(lograft(...wordsOf(line, cluster, access)), { input });
  const refusalOf = async (access: Access, line: string) => {
    const { exitCode, stderr } = await run(lograft(...wordsOf(line, cluster, access)), { input: 'no\n' });
    expect(exitCode).toBe(1);
    expect(stderr).not.toContain('secret-of');
    return stderr;
  };

  test.runIf(process.env.LOGRAFT_TEST_FULL)(
    'make a user, give it rights, use them, and take them away',
    async () => {
      const { admin } = cluster.security;
      const login = { mechanism: 'SCRAM-SHA-512', username: 'carol', password: 'secret-of-carol' } as const;
      const carol = cluster.security.byPassword(login);
      const rights = '--allow-principal User:carol --producer --consumer --topic notes --group readers';
      await createTopic(cluster, 'notes', { partitions: 1 });
      await as(admin, 'users --set --user carol', `${login.password}\n`);
      await settle(cluster);
      expect(await as(admin, 'users --list')).toContain('carol');
      expect(await refusalOf(carol, 'produce --topic notes')).toMatch(/authoriz/i);
      expect(await refusalOf(carol, `acls --add ${rights}`)).toMatch(/authoriz/i);

      await as(admin, `acls --add ${rights}`);
      await settle(cluster);
      await as(carol, 'produce --topic notes', 'hello\n');
      expect(await as(carol, 'consume --topic notes --group readers --from-beginning --max-messages 1')).toBe(
        'hello\n',
      );
      const [listed] = await runTools([wordsOf('acls --list --topic notes', cluster)]);
      expect(listed).toContain('User:carol');
      expect(rowsOf(await as(admin, 'acls --list --topic notes'))).toEqual(rowsOf(listed!));

      await as(admin, `acls --remove --force ${rights}`);
      await settle(cluster);
      expect(await refusalOf(carol, 'consume --topic notes --until-end')).toMatch(/authoriz/i);
      await as(admin, 'users --delete --user carol');
      await settle(cluster);
      expect(await refusalOf(carol, 'topics --list')).toMatch(/authentication|password/i);
    },
  );
});

describe('on Apache Kafka', () => secureClientSuite(kafka, [ourClient]));

describe('SASL, as Kafka has it:', () => exchangeSuite(ours, kafka));
