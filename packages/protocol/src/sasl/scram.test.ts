import type { Work } from '@lograft/host';
import { describe, expect, test } from 'vitest';
import { proveByScram } from './log-in.ts';
import { SaltedPasswords } from './salted-passwords.ts';
import { isValidProof, saltPassword, scramKeys, serverSignature } from './scram-keys.ts';
import { parseClientFinal, parseClientFirst, parsePlain, parseServerFirst } from './tokens.ts';

const mechanism = 'SCRAM-SHA-256';
// The example in section 3 of RFC 7677, in which the password is "pencil".
const NONCE = 'rOprNGfwEbeRWgbNEkqO';
const BOTH_NONCES = `${NONCE}%hvYDpWUa2RaTCAfuxFIlj)hNlF$k0`;
const CLIENT_FIRST = `n,,n=user,r=${NONCE}`;
const SERVER_FIRST = `r=${BOTH_NONCES},s=W22ZaJ0SNY7soEsUEjb6gQ==,i=4096`;
const CLIENT_FINAL = `c=biws,r=${BOTH_NONCES},p=dHzbZapWIk4jUhN+Ute9ytag9zjfMHgsqmmiz7AndVQ=`;
const SERVER_FINAL = 'v=6rriTRBi23WpRR/wtup+mMhUZUn/dB5nLTJRsjl95G4=';

function countedWork() {
  const work = { count: 0, run: (async (job, input) => (work.count++, job.run(input))) as Work['run'] };
  return work;
}

async function prove(answers: string[], { username = 'user', work = countedWork() } = {}) {
  const sent: string[] = [];
  const prover = {
    mechanism,
    username,
    nonce: NONCE,
    saltedPasswords: new SaltedPasswords(work, 'pencil'),
  } as const;
  const fault = await proveByScram(prover, async (token) => ({
    authBytes: Buffer.from(answers[sent.push(token) - 1]!),
  })).then(
    () => undefined,
    (error: Error) => error.message,
  );
  return { sent, fault };
}

describe("RFC 7677's example", () => {
  test('is what the client sends and accepts', async () => {
    expect(await prove([SERVER_FIRST, SERVER_FINAL])).toEqual({ sent: [CLIENT_FIRST, CLIENT_FINAL] });
  });

  test.each(['pencil', 'pencil '])('is judged by a server that has the password %j', async (password) => {
    const salting = parseServerFirst(Buffer.from(SERVER_FIRST))!;
    const keys = scramKeys(mechanism, await saltPassword(countedWork(), mechanism, password, salting));
    const { withoutProof, proof } = parseClientFinal(Buffer.from(CLIENT_FINAL))!;
    const transcript = [parseClientFirst(Buffer.from(CLIENT_FIRST))!.bare, SERVER_FIRST, withoutProof].join();
    const signature = `v=${serverSignature(mechanism, keys, transcript).toString('base64')}`;
    const isRight = password === 'pencil';
    expect([isValidProof(mechanism, keys, transcript, proof), signature === SERVER_FINAL]).toEqual([
      isRight,
      isRight,
    ]);
  });
});

test.each([SERVER_FINAL.replace('6rri', '6rrj'), 'v=', '', 'e=other-error'])(
  'a server that ends with %j is not trusted',
  async (last) => {
    expect((await prove([SERVER_FIRST, last])).fault).toMatch(/could not prove that it knows/);
  },
);

test.each([
  [SERVER_FIRST.replace('i=4096', 'i=4095'), '4095 SCRAM iterations'],
  [SERVER_FIRST.replace('i=4096', 'i=16385'), '16385 SCRAM iterations'],
  [SERVER_FIRST.replace('r=rOpr', 'r=xOpr'), 'nonce'],
  [SERVER_FIRST.replace(BOTH_NONCES, NONCE), 'nonce'],
  [`m=needed,${SERVER_FIRST}`, 'malformed'],
])('the challenge %s gets no proof, and costs no hashing', async (challenge, fault) => {
  const work = countedWork();
  expect(await prove([challenge], { work })).toEqual({
    sent: [CLIENT_FIRST],
    fault: expect.stringContaining(fault),
  });
  expect(work.count).toBe(0);
});

test.each(['a,b=c', '=2C', '=3D2C', 'zoë'])('the name %s arrives as it is', async (username) => {
  const { sent } = await prove([''], { username });
  expect(parseClientFirst(Buffer.from(sent[0]!))?.username).toBe(username);
});

test.each([
  'n,,n=a=b,r=x',
  'n,,n=,r=x',
  'n,,n=a,r=',
  'p=tls-unique,,n=a,r=x',
  'n,,m=x,n=a,r=x',
  'n,,n=\xff,r=x',
])('%j is no first message', (text) => expect(parseClientFirst(Buffer.from(text, 'latin1'))).toBeUndefined());

test.each(['a\0b', '\0a\0', '\0\0b', '\0a\0b\0', `\0a\0${'b'.repeat(9000)}`])(
  'PLAIN message %# is refused',
  (text) => expect(parsePlain(Buffer.from(text))).toBeUndefined(),
);

test('a password is hashed once for each salt, and only the latest are kept', async () => {
  const work = countedWork();
  const passwords = new SaltedPasswords(work, 'pencil');
  const get = (salt: number) => passwords.get(mechanism, { salt: Buffer.of(salt), iterations: 1 });
  await Promise.all([get(0), get(0), get(1), get(0)]);
  expect(work.count).toBe(2);
  for (let salt = 2; salt <= 8; salt++) await get(salt);
  await get(0);
  expect(work.count).toBe(10);
});
