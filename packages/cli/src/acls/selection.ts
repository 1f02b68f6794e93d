// Which ACLs the flags mean. Where Kafka's tool would drop a flag without a word, this refuses it.
import type { Acl, AclFilter, AclOperation, AclResourceType } from '@lograft/client/node';
import { OperatorError } from '@lograft/host';
import { CLUSTER_RESOURCE_NAME } from '@lograft/protocol';
import { exclude } from '../flags.ts';
import { type AclsFlags, OPERATIONS } from './flags.ts';

export type Resource = Pick<Acl, 'resourceType' | 'resourceName'> & Pick<AclFilter, 'patternType'>;
export type Entry = Omit<Acl, keyof Resource>;

export interface Selection {
  readonly resource: Resource;
  /** None if the flags name no principal. */
  readonly entries: readonly Entry[];
}

type Operations = Partial<Record<AclResourceType, readonly AclOperation[]>>;

/** Besides ALL. */
const SUPPORTED: Required<Operations> = {
  TOPIC: ['READ', 'WRITE', 'CREATE', 'DELETE', 'ALTER', 'DESCRIBE', 'DESCRIBE_CONFIGS', 'ALTER_CONFIGS'],
  GROUP: ['READ', 'DELETE', 'DESCRIBE', 'DESCRIBE_CONFIGS', 'ALTER_CONFIGS'],
  CLUSTER: [
    'CREATE',
    'ALTER',
    'DESCRIBE',
    'CLUSTER_ACTION',
    'DESCRIBE_CONFIGS',
    'ALTER_CONFIGS',
    'IDEMPOTENT_WRITE',
  ],
  TRANSACTIONAL_ID: ['WRITE', 'DESCRIBE', 'TWO_PHASE_COMMIT'],
  DELEGATION_TOKEN: ['DESCRIBE'],
  USER: ['CREATE_TOKENS', 'DESCRIBE_TOKENS'],
};

const ROLES: Readonly<Record<'producer' | 'consumer' | 'idempotent', Operations>> = {
  producer: { TOPIC: ['WRITE', 'DESCRIBE', 'CREATE'], TRANSACTIONAL_ID: ['WRITE', 'DESCRIBE'] },
  consumer: { TOPIC: ['READ', 'DESCRIBE'], GROUP: ['READ'] },
  idempotent: { CLUSTER: ['IDEMPOTENT_WRITE'] },
};

const FLAG_OF = {
  TOPIC: 'topic',
  GROUP: 'group',
  TRANSACTIONAL_ID: 'transactional-id',
  DELEGATION_TOKEN: 'delegation-token',
  USER: 'user-principal',
  CLUSTER: 'cluster',
} as const;

const PATTERN_TYPES = { literal: 'LITERAL', prefixed: 'PREFIXED', match: 'MATCH', any: undefined } as const;

export function resourcesOf(flags: AclsFlags): Resource[] {
  const patternType = PATTERN_TYPES[flags['resource-pattern-type'] ?? 'literal'];
  return (Object.keys(FLAG_OF) as AclResourceType[]).flatMap((resourceType): Resource[] => {
    if (resourceType !== 'CLUSTER')
      return [...new Set(flags[FLAG_OF[resourceType]])].map((resourceName) => ({
        resourceType,
        resourceName,
        patternType,
      }));
    // The cluster has one name, of which a prefix makes no sense.
    const own = patternType === 'PREFIXED' ? 'LITERAL' : patternType;
    return flags.cluster || flags.idempotent
      ? [{ resourceType, resourceName: CLUSTER_RESOURCE_NAME, patternType: own }]
      : [];
  });
}

/** For `--add` and `--remove`. */
export function selectionsOf(flags: AclsFlags): Selection[] {
  checkCompanions(flags);
  const resources = resourcesOf(flags);
  if (resources.length === 0)
    throw new OperatorError('Name a resource, with --topic, --group, --transactional-id or --cluster.');
  return resources.map((resource) => {
    const operations = operationsOn(resource.resourceType, flags);
    const entriesOf = (permission: Acl['permission'], principals?: string[], hosts = ['*']): Entry[] =>
      [...new Set(principals)].flatMap((principal) =>
        operations.flatMap((operation) =>
          [...new Set(hosts)].map((host) => ({ principal, host, operation, permission })),
        ),
      );
    return {
      resource,
      entries: [
        ...entriesOf('ALLOW', flags['allow-principal'], flags['allow-host']),
        ...entriesOf('DENY', flags['deny-principal'], flags['deny-host']),
      ],
    };
  });
}

function checkCompanions(flags: AclsFlags): void {
  const need = (name: keyof AclsFlags, ...anyOf: (keyof AclsFlags)[]): void => {
    if (flags[name] && !anyOf.some((each) => flags[each]))
      throw new OperatorError(`--${name} needs ${anyOf.map((each) => `--${each}`).join(' or ')}.`);
  };
  for (const role of ['producer', 'consumer'] as const) {
    exclude(flags, role, ['operation', 'deny-principal', 'deny-host']);
    need(role, 'topic');
    need(role, 'allow-principal');
  }
  need('consumer', 'group');
  need('idempotent', 'producer');
  need('allow-host', 'allow-principal');
  need('deny-host', 'deny-principal');
  // With `--remove`, Kafka's tool would remove every ACL of the resource.
  need('operation', 'allow-principal', 'deny-principal');
  need('add', 'allow-principal', 'deny-principal');
  const patternType = flags['resource-pattern-type'];
  if (flags.add && (patternType === 'any' || patternType === 'match'))
    throw new OperatorError(
      `With --add, --resource-pattern-type is literal or prefixed, not ${patternType}.`,
    );
}

function operationsOn(type: AclResourceType, flags: AclsFlags): AclOperation[] {
  const roles = (['producer', 'consumer', 'idempotent'] as const).filter((role) => flags[role]);
  const operations =
    roles.length > 0
      ? roles.flatMap((role) => ROLES[role][type] ?? [])
      : (flags.operation ?? ['ALL' as const]);
  if (operations.length === 0)
    throw new OperatorError(`--${FLAG_OF[type]} cannot be used with --${roles[0]}.`);
  const foreign = operations.find((each) => each !== 'ALL' && !SUPPORTED[type].includes(each));
  if (foreign === undefined) return [...new Set(operations)];
  const supported = SUPPORTED[type].map((each) => OPERATIONS[each]).join(', ');
  throw new OperatorError(
    `--${FLAG_OF[type]} has no operation ${OPERATIONS[foreign]}; it has ${supported} and All.`,
  );
}
