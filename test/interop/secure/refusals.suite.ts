// Real clients that are set up wrongly. Each would be a super user if it were let in.
import { X509Certificate } from 'node:crypto';
import { CertificateAuthority } from '@lograft/host/node/certificates';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import type { SecureProtocol } from '../../support/access.ts';
import { createTopic } from '../../support/admin.ts';
import { type Access, type Cluster, waitFor } from '../../support/index.ts';
import { FIRST_USER } from '../../support/security.ts';
import { ourClient, type Peer } from '../groups/index.ts';

const TOPIC = 'guarded';

interface Mistake {
  readonly name: string;
  readonly listener: SecureProtocol;
  readonly access: Access | undefined;
  /** What the node must log. */
  readonly cause: RegExp;
}

function mistakesAgainst({ security }: Cluster): Mistake[] {
  const { authority, truststoreFile } = security;
  const anonymous: Access = { protocol: 'SSL', truststoreFile };
  // Java and Go show no certificate at all unless its issuer has the name that the node asks for.
  const namesake = new CertificateAuthority(new X509Certificate(authority.certificate).subject);
  return [
    {
      name: 'a wrong password',
      listener: 'SASL_SSL',
      access: security.byPassword({ ...FIRST_USER, password: 'secret-of-nobody' }),
      cause: /the password is wrong for \\"root/,
    },
    {
      name: 'an expired certificate',
      listener: 'SSL',
      access: security.byCertificate('admin', authority.issue({ subject: 'admin', validForMs: -60_000 })),
      cause: /has expired/,
    },
    {
      name: 'a foreign certificate',
      listener: 'SSL',
      access: security.byCertificate('admin', namesake.issue({ subject: 'admin' })),
      cause: /not signed by a trusted authority/,
    },
    { name: 'no certificate', listener: 'SSL', access: anonymous, cause: /showed no certificate/ },
    {
      name: 'plaintext on a TLS port',
      listener: 'SASL_SSL',
      access: undefined,
      cause: /may be using plaintext/,
    },
    { name: 'no login', listener: 'SASL_SSL', access: anonymous, cause: /before logging in/ },
  ];
}

/** With `everyPair`, each client makes each mistake. Otherwise they share them out. */
export function refusalSuite(cluster: Cluster, peers: readonly Peer[], everyPair: boolean): void {
  const mistakes = mistakesAgainst(cluster);
  const pairs = peers.flatMap((peer, peerIndex) =>
    mistakes
      .filter((_, index) => everyPair || index % peers.length === peerIndex)
      .map((mistake) => ({ peer, mistake })),
  );

  beforeAll(async () => {
    await createTopic(cluster, TOPIC, { partitions: 1 });
    const sender = await ourClient.producer(cluster.bootstrapServers, TOPIC, cluster.security.admin);
    await sender.send(['private']);
    await sender.close();
  });

  test.for(pairs)(
    '$peer.name with $mistake.name is refused, and the cause is logged',
    async ({ peer, mistake }) => {
      const earlier = cluster.nodes.map(({ log }) => log.length);
      const servers = cluster.serversOf({ protocol: mistake.listener });
      const member = await peer.member(servers, TOPIC, TOPIC, 'range', mistake.access);
      onTestFinished(() => member.process.signal('SIGKILL'));
      await waitFor('the cause', () => cluster.nodes.flatMap(({ log }, index) => log.slice(earlier[index])), {
        until: (lines) => lines.some((line) => mistake.cause.test(line) && line.includes('127.0.0.1')),
      });
      expect(member.reads).toEqual([]);
    },
  );
}
