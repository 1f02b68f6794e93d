import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { OperatorError } from '@lograft/host';
import { CertificateAuthority } from '@lograft/host/node/certificates';
import { expect, onTestFinished, test, vi } from 'vitest';
import { readCommandConfig } from '@lograft/cli/command-config';
import { jaasConfig, pemStore, propertiesText } from '../support/access.ts';
import { HOSTILE_TEXTS } from './hostile.ts';
import { fuzz, mutate, pick, rethrowUnless } from './mutate.ts';

const PASSWORD = 'Zq7Xw9Kv3Jp5Rt8Y';
const SYNTAX = ['\\', '\\\n', '\\u', '\n', '"', "'", ';', '=', ' #', '//', '/*', '-----'];

test("a client's damaged settings or keystore is read, or refused in one line without a secret", async () => {
  const directory = mkdtempSync(join(tmpdir(), 'lograft-fuzz-'));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  const said: string[] = [];
  const notices = vi.spyOn(process.stderr, 'write').mockImplementation((text, done) => {
    said.push(String(text).trimEnd());
    (done as unknown as () => void)();
    return true;
  });
  onTestFinished(() => notices.mockRestore());

  const authority = new CertificateAuthority();
  const { key, keystore } = authority.issue({ subject: 'shop' });
  const [settingsPath, keystorePath] = [join(directory, 'client.properties'), join(directory, 'own.pem')];
  const settings = propertiesText({
    'security.protocol': 'SASL_SSL',
    'sasl.mechanism': 'SCRAM-SHA-256',
    'sasl.jaas.config': jaasConfig('SCRAM-SHA-256', { username: 'shop', password: PASSWORD }),
    ...pemStore('keystore', keystorePath),
    'ssl.key.password': PASSWORD,
    'request.timeout.ms': 1000,
  });
  const secrets = new RegExp(`${PASSWORD.slice(0, 6)}|${PASSWORD.slice(-6)}|${key.slice(28, 44)}`);
  const outcomes = new Set<string>();

  await fuzz(100, async (random) => {
    const damaged = (text) => {
      const at = random.below(text.length);
      if (random.oneIn(3)) return mutate(random, Buffer.from(text));
      return text.slice(0, at) + pick(random, pick(random, [SYNTAX, HOSTILE_TEXTS])) + text.slice(at);
    };
    const isKeystoreDamaged = random.oneIn(4);
    writeFileSync(settingsPath, isKeystoreDamaged ? settings : damaged(settings));
    writeFileSync(keystorePath, isKeystoreDamaged ? damaged(keystore) : keystore);
    try {
      await readCommandConfig(settingsPath);
      outcomes.add('read');
    } catch (error) {
      rethrowUnless(error, OperatorError);
      said.push((error as Error).message);
      outcomes.add('refused');
    }
    for (const line of said.splice(0)) {
      expect(line).toMatch(/^.{1,1000}$/);
      expect(line).not.toMatch(secrets);
    }
  });
  expect(outcomes.size).toBe(2);
});
