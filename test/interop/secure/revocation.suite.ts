// Access ends on every broker, for clients that are connected already.
import { ListOffsets, OffsetQuery } from '@lograft/protocol';
import { expect, test } from 'vitest';
import { createTopic, only } from '../../support/admin.ts';
import { type Cluster, type ClusterNode, waitFor } from '../../support/index.ts';
import { ask, RawConnection } from '../../support/raw-connection.ts';
import { addUser, allow, deleteUser, revoke, rightsToUse } from '../../support/rights.ts';
import { franzGo, kafkaJs, ourClient } from '../groups/index.ts';
import { converse } from './conversation.ts';
import { DENIED, LOGIN_FAILED, Traffic } from './traffic.ts';

/** The client of each broker. */
const PEERS = [franzGo, kafkaJs, ourClient];

async function logEndOffset(broker: ClusterNode, name: string): Promise<number> {
  const partitions = [{ partitionIndex: 0, timestamp: OffsetQuery.LATEST }];
  const { topics } = await ask(broker, ListOffsets, 6, { replicaId: -1, topics: [{ name, partitions }] });
  return only(only(topics).partitions).offset;
}

export function revocationSuite(cluster: Cluster): void {
  const { security } = cluster;

  test.for([
    { what: 'ACL', username: 'erin', end: () => revoke(cluster, 'User:erin'), complaint: DENIED },
    { what: 'user', username: 'frank', end: () => deleteUser(cluster, 'frank'), complaint: LOGIN_FAILED },
  ])('a deleted $what ends the writing and reading on each broker', async ({ username, end, complaint }) => {
    const access = security.byPassword(await addUser(cluster, username));
    const uses = await Promise.all(
      cluster.brokers.map(async (broker, index) => {
        const name = `${username}-${broker.id}`;
        await createTopic(cluster, name, { assignment: [[broker.id]] });
        await allow(cluster, `User:${username}`, rightsToUse(name));
        const traffic = await Traffic.start(PEERS[index]!, cluster.serversOf(access), name, access);
        await traffic.round();
        return { broker, name, traffic };
      }),
    );

    await end();

    await Promise.all(
      uses.map(async ({ broker, name, traffic: { sender, member } }) => {
        const before = await logEndOffset(broker, name);
        // Some give up, and some try for ever.
        const sending = sender.send(['too late']).catch(() => {});
        await waitFor('the complaint', () => sender.lines, {
          until: (lines) => lines.some((line) => complaint.test(line)),
        });
        await member.process.line((line) => complaint.test(line));
        expect(await logEndOffset(broker, name)).toBe(before);
        sender.kill();
        await sending;
      }),
    );
  });

  test('a broker that was down at the deletion refuses the user from its first moment', async () => {
    const login = await addUser(cluster, 'grace');
    const loginAt = (node: ClusterNode): Promise<string[]> =>
      converse(RawConnection.open(node.portOf('SASL_PLAINTEXT')), (it) => it.logIn(login));
    const absentee = cluster.node(3);
    expect(await loginAt(absentee)).toContain('served');
    await absentee.stop();
    await deleteUser(cluster, 'grace');

    let isReady = false;
    const starting = absentee.start().then(() => (isReady = true));
    const attempts: string[] = [];
    await waitFor('it to be ready', async () => {
      attempts.push(...(await loginAt(absentee)));
      return isReady;
    });
    await starting;

    expect(attempts).not.toContain('signature');
    for (const broker of cluster.brokers)
      expect((await loginAt(broker)).join()).toContain('SASL_AUTHENTICATION_FAILED');
  });
}
