// One ACL: what it may say, and which filters find it.
import {
  ACL_WILDCARD,
  AclOperation,
  AclPatternType,
  AclPermissionType,
  AclResourceType,
  CLUSTER_RESOURCE_NAME,
  type DescribeAcls,
  int8,
  type ReadStruct,
  type Refusal,
  refusal,
  type RequestOf,
  string,
} from '@lograft/protocol';
import { quote } from '../settings/index.ts';
import { parseSubnet } from './hosts.ts';

/** Kafka's bound on how many one request creates or deletes. */
export const MAX_ACLS_PER_REQUEST = 10_000;
/** A resource with a longer name can still be covered by a prefix. */
const MAX_TEXT_LENGTH = 1024;

export const aclFields = {
  resourceType: int8,
  resourceName: string,
  patternType: int8,
  principal: string,
  host: string,
  operation: int8,
  permissionType: int8,
};

export type Acl = Readonly<ReadStruct<typeof aclFields>>;
export type AclFilter = RequestOf<typeof DescribeAcls>;

type Codes = Readonly<Record<string, number>>;

const nameOf = (codes: Codes, code: number): string | undefined =>
  Object.keys(codes).find((name) => codes[name] === code);

const invalid = (message: string): Refusal => refusal('INVALID_REQUEST', message);

export function checkAcl(acl: Acl): Refusal | undefined {
  const { resourceType, resourceName, principal, host } = acl;
  const fault = checkCodes(acl, ['ANY', 'MATCH']);
  if (fault !== undefined) return fault;
  if (resourceName === '') return invalid('The resource name is empty.');
  if (resourceType === AclResourceType.CLUSTER && resourceName !== CLUSTER_RESOURCE_NAME)
    return invalid(`The cluster's resource name is ${CLUSTER_RESOURCE_NAME}, not ${quote(resourceName)}.`);
  if (!principal.includes(':'))
    return invalid(`The principal ${quote(principal)} lacks its type, as in User:alice.`);
  if (host === '') return invalid('The host is empty. For any host, give *.');
  if ([resourceName, principal, host].some(({ length }) => length > MAX_TEXT_LENGTH))
    return invalid(`An ACL's resource name, principal and host have at most ${MAX_TEXT_LENGTH} characters.`);
  if (host.includes('/') && parseSubnet(host) === undefined)
    return invalid(`The host ${quote(host)} is not a range of addresses, such as 10.0.0.0/8.`);
  return undefined;
}

export function checkAclFilter(filter: AclFilter): Refusal | undefined {
  return checkCodes(
    { ...filter, resourceType: filter.resourceTypeFilter, patternType: filter.patternTypeFilter },
    [],
  );
}

function checkCodes(
  coded: Pick<Acl, 'resourceType' | 'patternType' | 'operation' | 'permissionType'>,
  forbidden: readonly string[],
): Refusal | undefined {
  for (const [subject, codes, code] of [
    ['resource type', AclResourceType, coded.resourceType],
    ['pattern type', AclPatternType, coded.patternType],
    ['operation', AclOperation, coded.operation],
    ['permission type', AclPermissionType, coded.permissionType],
  ] as const) {
    const name = nameOf(codes, code);
    if (name === undefined) return invalid(`There is no ${subject} ${code}.`);
    if (forbidden.includes(name)) return invalid(`The ${subject} ${name} is only for filters.`);
  }
  return undefined;
}

export function passesFilter(acl: Acl, filter: AclFilter): boolean {
  return (
    (filter.resourceTypeFilter === AclResourceType.ANY || filter.resourceTypeFilter === acl.resourceType) &&
    (filter.operation === AclOperation.ANY || filter.operation === acl.operation) &&
    (filter.permissionType === AclPermissionType.ANY || filter.permissionType === acl.permissionType) &&
    (filter.principalFilter ?? acl.principal) === acl.principal &&
    (filter.hostFilter ?? acl.host) === acl.host &&
    passesPattern(acl, filter)
  );
}

function passesPattern({ resourceName, patternType }: Acl, filter: AclFilter): boolean {
  const name = filter.resourceNameFilter ?? resourceName;
  if (filter.patternTypeFilter !== AclPatternType.MATCH)
    return name === resourceName && [AclPatternType.ANY, patternType].includes(filter.patternTypeFilter);
  return patternType === AclPatternType.PREFIXED
    ? name.startsWith(resourceName)
    : name === resourceName || resourceName === ACL_WILDCARD;
}

/** One line, for a log. */
export function describeAcl(acl: Acl): string {
  const permission = nameOf(AclPermissionType, acl.permissionType);
  const resource = `${nameOf(AclPatternType, acl.patternType)} ${nameOf(AclResourceType, acl.resourceType)}`;
  const operation = nameOf(AclOperation, acl.operation);
  return `${permission} ${quote(acl.principal)} at ${quote(acl.host)} ${operation} on ${resource} ${quote(acl.resourceName)}`;
}

/** The same for two ACLs only if they say the same. */
export function aclKey(acl: Acl): string {
  const { resourceType, patternType, operation, permissionType, resourceName, principal, host } = acl;
  return JSON.stringify([
    resourceType,
    patternType,
    operation,
    permissionType,
    resourceName,
    principal,
    host,
  ]);
}
