// Kafka's words for access control, and the three APIs that manage it. ANY and MATCH occur only in filters.
import { defineApi, int8, int16, int32, string, structs } from '../schema/index.ts';

export const AclResourceType = {
  ANY: 1,
  TOPIC: 2,
  GROUP: 3,
  CLUSTER: 4,
  TRANSACTIONAL_ID: 5,
  DELEGATION_TOKEN: 6,
  USER: 7,
} as const;

/** A filter with MATCH finds every pattern that covers its name: literal, wildcard or prefixed. */
export const AclPatternType = { ANY: 1, MATCH: 2, LITERAL: 3, PREFIXED: 4 } as const;

export const AclOperation = {
  ANY: 1,
  ALL: 2,
  READ: 3,
  WRITE: 4,
  CREATE: 5,
  DELETE: 6,
  ALTER: 7,
  DESCRIBE: 8,
  CLUSTER_ACTION: 9,
  DESCRIBE_CONFIGS: 10,
  ALTER_CONFIGS: 11,
  IDEMPOTENT_WRITE: 12,
  CREATE_TOKENS: 13,
  DESCRIBE_TOKENS: 14,
  TWO_PHASE_COMMIT: 15,
} as const;

export const AclPermissionType = { ANY: 1, DENY: 2, ALLOW: 3 } as const;

/** The one resource of type CLUSTER. */
export const CLUSTER_RESOURCE_NAME = 'kafka-cluster';
/** As a literal resource name or a host, it stands for all. So does `User:*` as a principal. */
export const ACL_WILDCARD = '*';

const resource = {
  resourceType: int8,
  resourceName: string,
  patternType: int8.default(AclPatternType.LITERAL),
};
const entry = { principal: string, host: string, operation: int8, permissionType: int8 };
const outcome = { errorCode: int16, errorMessage: string.nullable() };

/** Null matches any text. */
export const ACL_FILTER_FIELDS = {
  resourceTypeFilter: int8,
  resourceNameFilter: string.nullable(),
  patternTypeFilter: int8.default(AclPatternType.LITERAL),
  principalFilter: string.nullable(),
  hostFilter: string.nullable(),
  operation: int8,
  permissionType: int8,
};

export const DescribeAcls = defineApi({
  name: 'DescribeAcls',
  key: 29,
  versions: { min: 1, max: 3 },
  flexibleFrom: 2,
  request: ACL_FILTER_FIELDS,
  response: {
    throttleTimeMs: int32.default(0),
    ...outcome,
    resources: structs({ ...resource, acls: structs(entry) }),
  },
});

export const CreateAcls = defineApi({
  name: 'CreateAcls',
  key: 30,
  versions: { min: 1, max: 3 },
  flexibleFrom: 2,
  request: {
    creations: structs({
      resourceType: int8,
      resourceName: string,
      resourcePatternType: int8.default(AclPatternType.LITERAL),
      ...entry,
    }),
  },
  response: { throttleTimeMs: int32.default(0), results: structs(outcome) },
});

export const DeleteAcls = defineApi({
  name: 'DeleteAcls',
  key: 31,
  versions: { min: 1, max: 3 },
  flexibleFrom: 2,
  request: { filters: structs(ACL_FILTER_FIELDS) },
  response: {
    throttleTimeMs: int32.default(0),
    filterResults: structs({ ...outcome, matchingAcls: structs({ ...outcome, ...resource, ...entry }) }),
  },
});
