// Each client gets into a secured cluster in each way, and is told when it may not.
import { describe, expect, onTestFinished, test } from 'vitest';
import { createTopic } from '../../support/admin.ts';
import { committedOffsets } from '../../support/groups.ts';
import { type Access, type Cluster, waitFor } from '../../support/index.ts';
import { addUser, allow, rightsToUse } from '../../support/rights.ts';
import { PLAIN_USER } from '../../support/security.ts';
import type { Peer } from '../groups/index.ts';
import { LOGIN_FAILED } from './traffic.ts';

const FULL = Boolean(process.env.LOGRAFT_TEST_FULL);
const VALUES = ['a', 'b', 'c', 'd', 'e', 'f', 'g', 'h'];

export function secureClientSuite(cluster: Cluster, peers: readonly Peer[]): void {
  const { security } = cluster;

  /** Each makes a principal that has no right to the topic `name`. */
  const WAYS: Record<string, (name: string) => Promise<[principal: string, Access]>> = {
    'SCRAM-SHA-512 over TLS': async (name) => [
      `User:${name}`,
      security.byPassword(await addUser(cluster, name)),
    ],
    'a certificate': async (name) => [
      `User:CN=${name},O=Example`,
      security.byCertificate(`CN=${name},O=Example`),
    ],
    ...(FULL && {
      'SCRAM-SHA-256 over TLS': async (name) => [
        `User:${name}`,
        security.byPassword({ ...(await addUser(cluster, name)), mechanism: 'SCRAM-SHA-256' }),
      ],
      'PLAIN over TLS': async () => [`User:${PLAIN_USER.username}`, security.byPassword(PLAIN_USER)],
    }),
  };

  let topicCount = 0;

  async function newTopic(): Promise<string> {
    const name = `app-${++topicCount}`;
    await createTopic(cluster, name, { partitions: 3 });
    return name;
  }

  async function join(peer: Peer, name: string, access: Access) {
    const member = await peer.member(cluster.serversOf(access), name, name, 'range', access);
    onTestFinished(() => member.process.signal('SIGKILL'));
    return member;
  }

  describe.each(peers)('$name', (peer) => {
    test.each(Object.keys(WAYS))('produces and consumes in a group with %s', async (way) => {
      const name = await newTopic();
      const [principal, access] = await WAYS[way]!(name);
      await allow(cluster, principal, rightsToUse(name));

      const sender = await peer.producer(cluster.serversOf(access), name, access);
      const member = await join(peer, name, access);
      await sender.send(VALUES);
      await sender.close();
      for (const value of VALUES)
        await member.process.line((line) => new RegExp(`^read .* ${value}$`).test(line));
      await waitFor('the commits', () => committedOffsets(cluster, name, name), {
        until: (offsets) => offsets.reduce((sum, offset) => sum + offset, 0) === VALUES.length,
      });
      await member.leave();
      expect(member.reads.map(({ value }) => value).sort()).toEqual(VALUES);
    });

    test.runIf(FULL)('is told of a wrong password, and of each right that it lacks', async () => {
      const name = await newTopic();
      const login = await addUser(cluster, name);
      const access = security.byPassword(login);
      // Without the right to write to some topic, an idempotent producer would be refused sooner, for the cluster.
      await allow(cluster, `User:${name}`, [
        ['READ', 'TOPIC', name],
        ['WRITE', 'TOPIC', 'another'],
      ]);

      const impostor = await join(peer, name, security.byPassword({ ...login, password: 'a guess' }));
      const outsider = await join(peer, name, access);
      const sender = await peer.producer(cluster.serversOf(access), name, access);
      await expect(sender.send(['a'])).rejects.toThrow(
        /topic.?authoriz|not authorized to access (this )?topic/i,
      );
      await outsider.process.line((line) =>
        /group.?authoriz|not authorized to access (this )?group/i.test(line),
      );
      await impostor.process.line((line) => LOGIN_FAILED.test(line));
      expect([...impostor.reads, ...outsider.reads]).toEqual([]);
    });
  });
}
