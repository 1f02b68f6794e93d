import { World } from '@lograft/faults';
import { Image } from '@lograft/metadata';
import { expect, test } from 'vitest';
import { DecidedCluster } from './cluster.fixture.ts';
import { addFirstUser, alterUsers } from './user-decisions.ts';

function credential(mechanism: number, salt = 'salt', iterations = 4096) {
  return { mechanism, iterations, salt: Buffer.from(salt), storedKey: Buffer.of(1), serverKey: Buffer.of(2) };
}

function start() {
  const cluster = new DecidedCluster([]);
  const { users } = cluster.image;
  const { random } = new World(2);
  const change = (request: Partial<Parameters<typeof alterUsers>[2]>) =>
    alterUsers(users, random, { id: cluster.newId(), deletions: [], upsertions: [], ...request });
  return {
    cluster,
    users,
    change,
    found: (name: string) =>
      cluster.commit(addFirstUser(users, random, { name, credentials: [credential(1)] })),
    set: (name: string, mechanism: number, salt?: string, id = cluster.newId()) =>
      cluster.commit(change({ id, upsertions: [{ name, credential: credential(mechanism, salt) }] })),
    remove: (name: string, mechanism: number) => cluster.commit(change({ deletions: [{ name, mechanism }] })),
  };
}

test('the first user is a super user until it is deleted, and is never made again', () => {
  const { users, found, set, remove } = start();
  found('root');
  set('root', 2);
  remove('root', 1);
  expect(['User:root', 'root', 'Role:root'].map((name) => users.isSuperUser(name))).toEqual([
    true,
    false,
    false,
  ]);
  remove('root', 2);
  found('root');
  expect(users.byName.size).toBe(0);
  set('root', 1);
  expect(users.isSuperUser('User:root')).toBe(false);
});

test('a cluster that has had any user gets no first one', () => {
  const { users, found, set } = start();
  set('alice', 1);
  found('root');
  expect([...users.byName.keys()]).toEqual(['alice']);
});

test('a user keeps its id through changes, with its newest credential last, and gets another when made again', () => {
  const { users, set, remove } = start();
  set('alice', 1);
  const { id } = users.byName.get('alice')!;
  set('alice', 2);
  set('alice', 1, 'new');
  expect(users.byName.get('alice')).toMatchObject({ id, credentials: [credential(2), credential(1, 'new')] });
  remove('alice', 1);
  remove('alice', 2);
  set('alice', 1);
  expect(users.byName.get('alice')!.id).not.toBe(id);
});

test('a late copy of a request brings back no deleted user, even after a snapshot', () => {
  const { cluster, users, set, remove } = start();
  const id = cluster.newId();
  set('alice', 1, 'salt', id);
  remove('alice', 1);
  cluster.image.restore(cluster.image.snapshot());
  set('alice', 1, 'salt', id);
  expect(users.byName.size).toBe(0);
});

test("a snapshot replaces another image's users, and keeps no view of its bytes", () => {
  const [ours, theirs] = [start(), start()];
  ours.found('root');
  theirs.set('stale', 1);
  const snapshot = ours.cluster.image.snapshot();
  theirs.cluster.image.restore(snapshot);
  snapshot.fill(0);
  expect([theirs.users.byName, theirs.users.decoyKey]).toEqual([ours.users.byName, ours.users.decoyKey]);
  theirs.cluster.image.restore(new Image().snapshot());
  expect(theirs.users.decoyKey).toBeUndefined();
});

test.each([
  ['', credential(1), 'UNACCEPTABLE_CREDENTIAL'],
  ['x'.repeat(256), credential(1), 'UNACCEPTABLE_CREDENTIAL'],
  ['a', credential(1, 'x'.repeat(257)), 'UNACCEPTABLE_CREDENTIAL'],
  ['a', credential(1, 'salt', 4095), 'UNACCEPTABLE_CREDENTIAL'],
  ['a', credential(2, 'salt', 16_385), 'UNACCEPTABLE_CREDENTIAL'],
  ['a', credential(3), 'UNSUPPORTED_SASL_MECHANISM'],
])('the controller writes no credential that replay would refuse (%#)', (name, given, error) => {
  expect(start().change({ upsertions: [{ name, credential: given }] })).toMatchObject({ error });
});
