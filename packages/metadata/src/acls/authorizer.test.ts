import { AclOperation, AclPatternType, AclPermissionType, AclResourceType } from '@lograft/protocol';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Image } from '../image.ts';
import { encodeRecords } from '../records.ts';
import { type Acl, aclKey, checkAcl, passesFilter } from './acl.ts';
import { Authorizer, type AuthorizerConfig, type Operation } from './authorizer.ts';

const ALICE = { principal: 'User:alice', address: '10.0.0.1' };
const SOUND: Acl = {
  resourceType: AclResourceType.TOPIC,
  resourceName: 'a',
  patternType: AclPatternType.LITERAL,
  principal: ALICE.principal,
  host: '*',
  operation: AclOperation.READ,
  permissionType: AclPermissionType.ALLOW,
};

function imageOf(acls: readonly Acl[]): Image {
  const image = new Image();
  image.apply(encodeRecords(acls.map((acl, id) => ({ kind: 'acl', value: { ...acl, id } }))));
  return image;
}

function authorizerOf(image: Image, config: Partial<AuthorizerConfig> = {}) {
  return new Authorizer(image, { isOn: true, superUsers: new Set(), allowsIfNoAcl: false, ...config });
}

const names = fc.constantFrom('a', 'ab', 'abc', 'b', '*');
const operations = fc.constantFrom<Operation>('READ', 'DESCRIBE', 'ALTER_CONFIGS', 'DESCRIBE_CONFIGS');
const acls = fc.uniqueArray(
  fc.record({
    resourceType: fc.constantFrom(AclResourceType.TOPIC, AclResourceType.GROUP),
    resourceName: names,
    patternType: fc.constantFrom(AclPatternType.LITERAL, AclPatternType.PREFIXED),
    principal: fc.constantFrom(ALICE.principal, 'User:bob', 'User:*'),
    host: fc.constantFrom('*', ALICE.address, '10.0.0.2'),
    operation: fc.oneof(
      operations.map((name) => AclOperation[name]),
      fc.constant(AclOperation.ALL),
    ),
    permissionType: fc.constantFrom(AclPermissionType.ALLOW, AclPermissionType.ALLOW, AclPermissionType.DENY),
  }),
  { selector: aclKey, maxLength: 30, size: 'max' },
);

/** The rules as docs/acls.md gives them, with no index. */
function plainVerdict(
  all: readonly Acl[],
  operation: Operation,
  name: string,
  allowsIfNoAcl: boolean,
): boolean {
  const covering = all.filter(
    ({ resourceType, resourceName, patternType }) =>
      resourceType === AclResourceType.TOPIC &&
      (patternType === AclPatternType.PREFIXED
        ? name.startsWith(resourceName)
        : [name, '*'].includes(resourceName)),
  );
  if (covering.length === 0) return allowsIfNoAcl;
  const says = (permissionType: number, ...wanted: (Operation | 'ALL' | undefined)[]) =>
    covering.some(
      (acl) =>
        acl.principal !== 'User:bob' &&
        acl.host !== '10.0.0.2' &&
        acl.permissionType === permissionType &&
        wanted.some((each) => each !== undefined && AclOperation[each] === acl.operation),
    );
  const implying = ({ DESCRIBE: 'READ', DESCRIBE_CONFIGS: 'ALTER_CONFIGS' } as Record<string, Operation>)[
    operation
  ];
  return (
    !says(AclPermissionType.DENY, operation, 'ALL') &&
    says(AclPermissionType.ALLOW, operation, 'ALL', implying)
  );
}

test('the indexes agree with the plain rules, after removals and in a snapshot', () => {
  fc.assert(
    fc.property(
      acls,
      fc.nat(30),
      operations,
      names,
      fc.boolean(),
      (all, removedCount, operation, name, allowsIfNoAcl) => {
        const image = imageOf(all);
        image.apply(
          encodeRecords(all.slice(0, removedCount).map((_, id) => ({ kind: 'removeAcl', value: { id } }))),
        );
        const restored = imageOf([SOUND]);
        restored.restore(image.snapshot());
        const filter = {
          resourceTypeFilter: AclResourceType.TOPIC,
          resourceNameFilter: name,
          patternTypeFilter: AclPatternType.MATCH,
          principalFilter: null,
          hostFilter: null,
          operation: AclOperation.ANY,
          permissionType: AclPermissionType.ANY,
        };
        const keysOf = (some: readonly Acl[]) =>
          some
            .filter((acl) => passesFilter(acl, filter))
            .map(aclKey)
            .sort();
        const kept = all.slice(removedCount);
        for (const each of [image, restored]) {
          expect(authorizerOf(each, { allowsIfNoAcl }).allows(ALICE, operation, 'TOPIC', name)).toBe(
            plainVerdict(kept, operation, name, allowsIfNoAcl),
          );
          expect(keysOf(each.acls.candidatesFor(filter))).toEqual(keysOf(kept));
          expect(each.acls.nextId).toBe(all.length);
        }
      },
    ),
    { numRuns: 500 },
  );
});

test.each([
  ['10.0.0.0/8', '10.255.0.1', true],
  ['10.0.0.0/8', '11.0.0.1', false],
  ['0.0.0.0/0', '::1', false],
  ['10.0.0.1', '::ffff:10.0.0.1', true],
  ['0:0:0:0:0:0:0:1', '::1', true],
  ['fe80::/10', 'fe80::1%eth0', true],
  ['2001:db8::/33', '2001:db8:8000::', false],
  ['localhost', '127.0.0.1', false],
])('whether the host %s covers %s', (host, address, isCovered) => {
  const authorizer = authorizerOf(imageOf([{ ...SOUND, host }]));
  expect(authorizer.allows({ ...ALICE, address }, 'READ', 'TOPIC', 'a')).toBe(isCovered);
});

test('a super user is bound by no denial, and nobody is a node by default', () => {
  const image = imageOf([{ ...SOUND, permissionType: AclPermissionType.DENY }]);
  const trusting = authorizerOf(image, { superUsers: new Set([ALICE.principal]) });
  expect([trusting.allows(ALICE, 'READ', 'TOPIC', 'a'), trusting.actsAsNode(ALICE)]).toEqual([true, true]);
  for (const config of [{ allowsIfNoAcl: true }, { isOn: false }])
    expect(authorizerOf(image, config).actsAsNode(ALICE)).toBe(false);
});

test.each<[Partial<Acl>, string]>([
  [{ resourceType: AclResourceType.ANY }, 'resource type ANY is only for filters'],
  [{ patternType: AclPatternType.MATCH }, 'pattern type MATCH is only for filters'],
  [{ operation: 0 }, 'no operation 0'],
  [{ principal: 'alice' }, 'lacks its type'],
  [{ host: '' }, 'host is empty'],
  [{ host: '10.0.0.0/33' }, 'not a range'],
  [{ resourceName: 'x'.repeat(1025) }, 'at most 1024'],
])('a faulty ACL is refused, and is no record: %#', (fault, cause) => {
  expect(checkAcl({ ...SOUND, ...fault })?.message).toContain(cause);
  expect(() => imageOf([{ ...SOUND, ...fault }])).toThrow('impossible ACL');
});
