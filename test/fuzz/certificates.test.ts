// What reads keys, certificates and the rules that name their holders. Each gives a result or its own error.
import { X509Certificate } from 'node:crypto';
import { namesIn, PemError } from '@lograft/host';
import { CertificateAuthority } from '@lograft/host/node/certificates';
import { parseIdentity, parseTrusted } from '@lograft/host/node/keystore';
import { expect, test } from 'vitest';
import {
  parsePrincipalRules,
  principalOf,
} from '../../packages/node/src/settings/principal-rules.fixture.ts';
import { HOSTILE_TEXTS } from './hostile.ts';
import { fuzz, mutate, pick, type Random, rethrowUnless } from './mutate.ts';

const SUBJECT = 'CN=alice,OU=a\\, b,O=Example';
const issued = new CertificateAuthority('Middle', new CertificateAuthority()).issue({ subject: SUBJECT });

async function expectReadOrRefused(count: number, read: (random: Random) => unknown) {
  const outcomes = new Set<string>();
  await fuzz(count, (random) => {
    try {
      read(random);
      outcomes.add('read');
    } catch (error) {
      rethrowUnless(error, PemError);
      // One line, with nothing as long as a piece of a key in it.
      expect((error as Error).message).toMatch(/^(?!.*[\w+/]{24}).{1,300}$/);
      outcomes.add('refused');
    }
  });
  expect(outcomes.size).toBe(2);
}

/** In the text, or in the bytes that one of its blocks encodes. */
function damage(random: Random, pem: string): string {
  if (random.oneIn(2)) return mutate(random, Buffer.from(pem)).toString('latin1');
  const body = pick(random, pem.match(/(?<=-\n)[^-]+/g)!);
  return pem.replace(body, `${mutate(random, Buffer.from(body, 'base64')).toString('base64')}\n`);
}

test('a damaged keystore', () =>
  expectReadOrRefused(150, (random) => parseIdentity(damage(random, issued.keystore), undefined)));

test('a damaged truststore', () =>
  expectReadOrRefused(100, (random) => parseTrusted(damage(random, issued.certificateChain))));

test('the names in a damaged certificate', () => {
  const { raw } = new X509Certificate(issued.certificateChain);
  return expectReadOrRefused(500, (random) => namesIn(mutate(random, raw)));
});

test('damaged mapping rules are refused, or can be applied to any subject', async () => {
  const text = 'RULE:^CN=(?<name>.*?),OU=(.*)$/${name}@$2\\//L, RULE:(a+)+$/$12/U,DEFAULT';
  const outcomes = new Set<boolean>();
  await fuzz(200, (random) => {
    const at = random.below(text.length);
    const stray = pick(random, [...'\\/$(){}[],*?'.split(''), '${x}', '$99999999999', '']);
    const rules = parsePrincipalRules(text.slice(0, at) + stray + text.slice(at + random.below(3)));
    outcomes.add(rules === undefined);
    for (const subject of [SUBJECT, `${'a'.repeat(100)}!`, pick(random, HOSTILE_TEXTS).slice(0, 500)])
      expect(principalOf(rules ?? [], subject) ?? 'User:x').toMatch(/^User:./s);
  });
  expect(outcomes.size).toBe(2);
});
