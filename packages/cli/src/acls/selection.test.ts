import { expect, test } from 'vitest';
import { selectionsOf } from './selection.ts';

const aclsOf = (flags) =>
  selectionsOf({ add: true, 'allow-principal': ['User:a'], ...flags }).flatMap(({ resource, entries }) =>
    entries.map((entry) => Object.values({ ...resource, ...entry }).join(' ')),
  );

test('a role stands for its operations on each kind of resource', () => {
  const roles = { producer: true, consumer: true, idempotent: true };
  const resources = { topic: ['t'], group: ['g'], 'transactional-id': ['x'] };
  expect(aclsOf({ ...roles, ...resources, 'resource-pattern-type': 'prefixed' })).toEqual([
    ...['WRITE', 'DESCRIBE', 'CREATE', 'READ'].map((each) => `TOPIC t PREFIXED User:a * ${each} ALLOW`),
    'GROUP g PREFIXED User:a * READ ALLOW',
    ...['WRITE', 'DESCRIBE'].map((each) => `TRANSACTIONAL_ID x PREFIXED User:a * ${each} ALLOW`),
    'CLUSTER kafka-cluster LITERAL User:a * IDEMPOTENT_WRITE ALLOW',
  ]);
});

test('hosts go with their own kind of principal', () => {
  expect(
    aclsOf({ topic: ['t'], 'deny-principal': ['User:b'], 'deny-host': ['10.0.0.1', '10.0.0.2'] }),
  ).toEqual([
    'TOPIC t LITERAL User:a * ALL ALLOW',
    'TOPIC t LITERAL User:b 10.0.0.1 ALL DENY',
    'TOPIC t LITERAL User:b 10.0.0.2 ALL DENY',
  ]);
});
