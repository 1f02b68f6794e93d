import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { CertificateAuthority } from '@lograft/host/node/certificates';
import { pemStore } from '../test/support/access.ts';
import { type ClusterNode, freePort, type Settings, temporaryDirectory } from '../test/support/index.ts';
import type { Topic } from './load.ts';

/** A second listener for clients, so that TLS is measured on brokers that are already warm. */
export interface TlsListener {
  readonly forClients: Required<Pick<Topic, 'brokers' | 'access'>>;
  settingsOf(node: ClusterNode): Settings;
}

export async function planTlsListener(nodes: readonly ClusterNode[]): Promise<TlsListener> {
  const [authority, directory] = [new CertificateAuthority(), temporaryDirectory()];
  const [truststoreFile, keystoreFile] = [join(directory, 'authority.pem'), join(directory, 'node.pem')];
  await writeFile(truststoreFile, authority.certificate);
  await writeFile(keystoreFile, authority.issue({ subject: 'node' }).keystore, { mode: 0o600 });
  const addresses = new Map<ClusterNode, string>();
  for (const node of nodes) addresses.set(node, `${node.host}:${await freePort()}`);
  return {
    forClients: { brokers: [...addresses.values()], access: { protocol: 'SSL', truststoreFile } },
    settingsOf: (node) => ({
      listeners: `PLAINTEXT://${node.address},SSL://${addresses.get(node)},CONTROLLER://${node.controllerAddress}`,
      'listener.security.protocol.map': 'PLAINTEXT:PLAINTEXT,SSL:SSL,CONTROLLER:PLAINTEXT',
      ...pemStore('keystore', keystoreFile),
    }),
  };
}
