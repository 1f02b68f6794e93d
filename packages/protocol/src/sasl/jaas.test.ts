import { expect, test } from 'vitest';
import { parseJaas } from './jaas.ts';

const PLAIN = 'org.apache.kafka.common.security.plain.PlainLoginModule';

test.each([
  ['required username="a" password="b";', 'b'],
  ["REQUIRED\n\tusername = 'a'\n\tpassword = 'say \"; x=y' ;", 'say "; x=y'],
  ['optional username=a password=pass-word_1.$;', 'pass-word_1.$'],
  [String.raw`required username="a" password="\"\\\t\101\q//x/*";`, '"\\\tAq//x/*'],
  ['required /* password="no" */ username="a" // password="no"\n password="é";', 'é'],
])('%s is read', (rest, password) => {
  expect(parseJaas(`${PLAIN} ${rest}`)).toEqual({
    ok: true,
    login: { username: 'a', password },
    users: new Map(),
  });
});

test('users are read, with or without a login', () => {
  expect(parseJaas(`${PLAIN} required user_a="1" "user_b@c"="2" other="x";`)).toEqual({
    ok: true,
    users: new Map(Object.entries({ a: '1', 'b@c': '2' })),
  });
});

test.each([
  ['', 'must start with'],
  ['com.sun.security.auth.module.Krb5LoginModule required password="hush";', 'must start with'],
  [`${PLAIN} password="hush";`, 'needs "required"'],
  [`${PLAIN} required username="a" password="hush"`, 'must end with a semicolon'],
  [`${PLAIN} required username="a" password="hush;`, 'never closed'],
  [`${PLAIN} required username="a" password=hush!hush;`, 'option number 3'],
  [`${PLAIN} required username="a" password "hush";`, 'option number 2'],
  [`${PLAIN} required password="hush";`, 'both a username and a password'],
  [`${PLAIN} required user_hush="";`, 'empty name or password'],
  [`${PLAIN} required; ${PLAIN} required password="hush";`, 'one login module'],
  [`${PLAIN} required username="a" password="hush" tokenauth=true;`, 'delegation token'],
])('%s is refused without being quoted', (text, fault) => {
  expect(parseJaas(text)).toEqual({ ok: false, fault: expect.stringContaining(fault) });
  expect(JSON.stringify(parseJaas(text))).not.toContain('hush');
});
