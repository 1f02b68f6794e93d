import { expect, test, vi } from 'vitest';
import type { Site } from './site.ts';
import { Visitor } from './visitor.ts';

function visit(connection: { address: string; encrypted: boolean }, hasJoined = true) {
  const judgePassword = vi.fn(async () => ({ ok: true, principal: 'User:ann', isCurrent: () => true }));
  const site = {
    http: { sasl: {} },
    members: () => [{ node: { hasJoined, judgePassword } }],
  } as unknown as Site;
  const request = new Request('http://node/metrics', {
    headers: { Authorization: `Basic ${btoa('ann:secret-of-ann')}` },
  });
  const warnings: string[] = [];
  const visitor = new Visitor(site, { ...connection, subject: undefined }, request, (what) =>
    warnings.push(what),
  );
  return { signIn: visitor.identify(), judgePassword, warnings };
}

test.for([
  { address: '127.0.0.1', encrypted: false },
  { address: '::1', encrypted: false },
  { address: '192.0.2.7', encrypted: true },
])('a password is taken from $address, encrypted: $encrypted', async (connection) => {
  expect(await visit(connection).signIn).toMatchObject({
    ok: true,
    principal: 'User:ann',
    address: connection.address,
  });
});

test('one that crossed a network in the clear is refused without being looked at', async () => {
  const { signIn, judgePassword, warnings } = visit({ address: '192.0.2.7', encrypted: false });
  expect(await signIn).toMatchObject({
    ok: false,
    status: 403,
    message: expect.stringContaining('https://'),
  });
  expect(judgePassword).not.toHaveBeenCalled();
  expect(warnings).toEqual([expect.stringMatching(/^sent the password of .ann. without TLS/)]);
});

test('a node whose users may be out of date signs nobody in', async () => {
  expect(await visit({ address: '::1', encrypted: false }, false).signIn).toMatchObject({
    ok: false,
    reason: 'starting',
  });
});
