import {
  ACL_WILDCARD,
  AclOperation,
  AclPatternType,
  AclPermissionType,
  AclResourceType,
  CreateAcls,
  DeleteAcls,
  DescribeAcls,
  type RequestInput,
  type RequestOf,
  type ResponseOf,
} from '@lograft/protocol';
import { accepted, FinalError, invalidArgument } from '../client-error.ts';
import { checkOptions, choice, required, type Rule, type Rules, show, text } from '../option-rules.ts';
import type { Calls } from './calls.ts';
import { compareNames } from './order.ts';
import type { Acl, AclFilter, NewAcl } from './security-types.ts';

const SUBJECT = 'its ACLs';
/** In the order by which ACLs are sorted. */
const FIELDS = [
  'resourceType',
  'resourceName',
  'patternType',
  'principal',
  'host',
  'operation',
  'permission',
] as const;

type Codes = Readonly<Record<string, number>>;
type WireAcl = Omit<
  ResponseOf<typeof DeleteAcls>['filterResults'][number]['matchingAcls'][number],
  'errorCode' | 'errorMessage'
>;

/** A filter says ANY by leaving the field out. */
const named = (codes: Codes): Rule => choice(...Object.keys(codes).filter((name) => name !== 'ANY'));

const filterRules: Rules<AclFilter> = {
  resourceType: named(AclResourceType),
  resourceName: text,
  patternType: named(AclPatternType),
  principal: {
    expected: 'a type and a name, as in User:billing',
    accepts: (value) => text.accepts(value) && /^[^:]+:./s.test(value as string),
  },
  host: text,
  operation: named(AclOperation),
  permission: named(AclPermissionType),
};

const aclRules: Rules<NewAcl> = {
  ...filterRules,
  resourceType: required(filterRules.resourceType),
  resourceName: required(text),
  patternType: choice('LITERAL', 'PREFIXED'),
  principal: required(filterRules.principal),
  operation: required(filterRules.operation),
};

/** Checks them, and gives them with their defaults and in the form of a request. */
export function aclCreations(wanted: readonly NewAcl[]): { acls: Acl[] } & RequestOf<typeof CreateAcls> {
  const acls = wanted.map((acl): Acl => {
    checkOptions('An ACL', acl, aclRules);
    const { patternType = 'LITERAL', host = ACL_WILDCARD, permission = 'ALLOW' } = acl;
    return { ...acl, patternType, host, permission };
  });
  const creations = acls.map((acl) => ({
    ...acl,
    resourceType: AclResourceType[acl.resourceType],
    resourcePatternType: AclPatternType[acl.patternType],
    operation: AclOperation[acl.operation],
    permissionType: AclPermissionType[acl.permission],
  }));
  return { acls, creations };
}

export async function createAcls(calls: Calls, wanted: readonly NewAcl[]): Promise<void> {
  checkList('createAcls', 'ACLs', wanted);
  const { acls, creations } = aclCreations(wanted);
  if (acls.length === 0) return;
  await calls.change('create ACLs', async (controller) => {
    const { results } = await controller.request(CreateAcls, { creations });
    acls.forEach((_acl, index) => accepted(results[index], SUBJECT));
  });
  await untilEveryBrokerHas(calls, acls, true);
}

export async function listAcls(calls: Calls, filter: AclFilter): Promise<Acl[]> {
  checkOptions('listAcls', filter, filterRules);
  return calls.read('list ACLs', async () =>
    sorted(aclsIn(await calls.cluster.askAny(DescribeAcls, wireFilter(filter)))),
  );
}

export async function deleteAcls(calls: Calls, filters: readonly AclFilter[]): Promise<Acl[]> {
  checkList('deleteAcls', 'filters', filters);
  for (const filter of filters) {
    checkOptions('A filter', filter, filterRules);
    // A variable that was never set must not wipe out every ACL.
    if (Object.values(filter).every((value) => value === undefined))
      throw invalidArgument('An empty filter would delete every ACL. To do that, pass what listAcls gives.');
  }
  if (filters.length === 0) return [];
  const deleted = await calls.change('delete ACLs', async (controller) => {
    const { filterResults } = await controller.request(DeleteAcls, { filters: filters.map(wireFilter) });
    return filters.flatMap((_filter, index) =>
      accepted(filterResults[index], SUBJECT).matchingAcls.map((acl) => aclOf(accepted(acl, SUBJECT))),
    );
  });
  if (deleted.length > 0) await untilEveryBrokerHas(calls, deleted, false);
  return sorted(deleted);
}

function checkList(method: string, what: string, list: unknown): void {
  if (!Array.isArray(list)) throw invalidArgument(`${method} takes a list of ${what}, not ${show(list)}.`);
}

/** It asks once for all of them, by the fields in which they agree. */
function untilEveryBrokerHas(calls: Calls, acls: readonly Acl[], isPresent: boolean): Promise<void> {
  const shared = FIELDS.filter((field) => acls.every((acl) => acl[field] === acls[0]?.[field]));
  const filter = wireFilter(Object.fromEntries(shared.map((field) => [field, acls[0]?.[field]])));
  return calls.untilSeenByAll('the ACLs', async (broker) => {
    const seen = new Set(aclsIn(await broker.request(DescribeAcls, filter)).map(keyOf));
    return acls.every((acl) => seen.has(keyOf(acl)) === isPresent);
  });
}

function wireFilter(filter: AclFilter): RequestInput<typeof DescribeAcls> {
  return {
    resourceTypeFilter: AclResourceType[filter.resourceType ?? 'ANY'],
    resourceNameFilter: filter.resourceName ?? null,
    patternTypeFilter: AclPatternType[filter.patternType ?? 'ANY'],
    principalFilter: filter.principal ?? null,
    hostFilter: filter.host ?? null,
    operation: AclOperation[filter.operation ?? 'ANY'],
    permissionType: AclPermissionType[filter.permission ?? 'ANY'],
  };
}

function aclsIn(response: ResponseOf<typeof DescribeAcls>): Acl[] {
  return accepted(response, SUBJECT).resources.flatMap((resource) =>
    resource.acls.map((entry) => aclOf({ ...resource, ...entry })),
  );
}

function aclOf(wire: WireAcl): Acl {
  return {
    resourceType: nameIn(AclResourceType, wire.resourceType),
    resourceName: wire.resourceName,
    patternType: nameIn(AclPatternType, wire.patternType),
    principal: wire.principal,
    host: wire.host,
    operation: nameIn(AclOperation, wire.operation),
    permission: nameIn(AclPermissionType, wire.permissionType),
  };
}

/** A list that quietly left an ACL out would mislead whoever audits it. */
function nameIn<Table extends Codes>(codes: Table, code: number): Exclude<keyof Table, 'ANY' | 'MATCH'> {
  const name = Object.keys(codes).find((each) => codes[each] === code);
  if (name !== undefined && name !== 'ANY' && name !== 'MATCH')
    return name as Exclude<keyof Table, 'ANY' | 'MATCH'>;
  throw new FinalError(
    'INVALID_RESPONSE',
    `The broker has an ACL with a code that this client does not know, ${code}.`,
  );
}

function keyOf(acl: Acl): string {
  return FIELDS.map((field) => acl[field]).join('\0');
}

/** Filters may overlap, and each reports what it matched. */
function sorted(acls: readonly Acl[]): Acl[] {
  const distinct = new Map(acls.map((acl) => [keyOf(acl), acl]));
  return [...distinct].sort(([a], [b]) => compareNames(a, b)).map(([, acl]) => acl);
}
