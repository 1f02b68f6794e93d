import { readFileSync } from 'node:fs';
import type { Cluster } from './cluster.ts';

/** How every password in a test begins, how a key does, and the proof in a SCRAM message. */
const SECRET = /secret-of|PRIVATE KEY-----|,p=[\w+/]{40}/;

/** The lines of a secured cluster's logs that give a secret away. */
export function secretsLogged({ nodes, security }: Cluster): string[] {
  // The second line of a key's text: the first is mostly the same for every key.
  const keyText = readFileSync(security.keystoreFile, 'utf8').split('\n')[2]!;
  return nodes.flatMap(({ log }) => log.filter((line) => SECRET.test(line) || line.includes(keyText)));
}
