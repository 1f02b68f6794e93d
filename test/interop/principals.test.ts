import { X509Certificate } from 'node:crypto';
import { namesIn } from '@lograft/host';
import { CertificateAuthority } from '@lograft/host/node/certificates';
import { expect, test } from 'vitest';
import {
  parsePrincipalRules,
  principalOf,
} from '../../packages/node/src/settings/principal-rules.fixture.ts';
import { javaProgram, output } from '../support/index.ts';

const SUBJECTS = [
  'alice',
  'CN=Alice,OU=Ops,O=Example,L=Oslo,ST=Oslo,C=NO',
  'UID=7,CN=node-1.example.com,DC=example,DC=com',
  'CN=a\\,OU=Ops,STREET=1 Main St.',
  'CN= #a+b<c>;"d"\\e=f/g ,OU=  ',
  'CN=Åse 世界 🦉,OU=İ',
];
const RULES = [
  'DEFAULT',
  'RULE:^CN=(.*?),OU=Ops.*$/$1/',
  'RULE:^CN=(.*?),OU=(.*?),.*$/$1@$2/L, RULE:^.*[Cc][Nn]=([a-zA-Z0-9.-]*).*$/$1/U ,DEFAULT',
  'RULE:^UID=(?<id>\\d+),.*$/user-${id}/,RULE:CN=(.*?)/$1/',
  'RULE:^CN=(.)(.*)$/$12 $3 \\$1 a\\/b $0/',
  'RULE:^.*f\\/(g).*$/$1,x/,,DEFAULT',
  'RULE:.*/node/',
  'RULE:(?i)cn=(al)?(.*)/$1-$2/L',
];

test('a certificate and mapping rules give the principal that they give in Kafka', async () => {
  const authority = new CertificateAuthority();
  const cases = SUBJECTS.flatMap((subject) => {
    const { raw } = new X509Certificate(authority.issue({ subject }).certificateChain);
    return RULES.map((rules) => ({ raw, rules }));
  });
  const byKafka = await output(await javaProgram(new URL('principals/Principals.java', import.meta.url)), {
    input: cases.map(({ raw, rules }) => `${raw.toString('base64')} ${rules}\n`).join(''),
  });
  const ours = cases.map(({ raw, rules }) => principalOf(parsePrincipalRules(rules)!, namesIn(raw).subject));
  // Lograft refuses an empty name, which Kafka lets all who get it share.
  const expected = byKafka
    .trimEnd()
    .split(/\r?\n/)
    .map((line) => (line === 'none' || line === 'User:' ? undefined : line));
  expect(ours).toEqual(expected);
});
