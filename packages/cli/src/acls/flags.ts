import type { AclOperation } from '@lograft/client/node';
import {
  connectionFlags,
  expected,
  type Flags,
  jsonFlag,
  readWord,
  repeatedFlag,
  switchFlag,
  valueFlag,
} from '../flags.ts';

/** As Kafka's tool spells them. */
export const OPERATIONS: Readonly<Record<AclOperation, string>> = {
  READ: 'Read',
  WRITE: 'Write',
  CREATE: 'Create',
  DELETE: 'Delete',
  ALTER: 'Alter',
  DESCRIBE: 'Describe',
  CLUSTER_ACTION: 'ClusterAction',
  DESCRIBE_CONFIGS: 'DescribeConfigs',
  ALTER_CONFIGS: 'AlterConfigs',
  IDEMPOTENT_WRITE: 'IdempotentWrite',
  CREATE_TOKENS: 'CreateTokens',
  DESCRIBE_TOKENS: 'DescribeTokens',
  TWO_PHASE_COMMIT: 'TwoPhaseCommit',
  ALL: 'All',
};

const PATTERN_TYPES = ['literal', 'prefixed', 'any', 'match'] as const;

/** It also takes the spelling that `--list` prints. */
function readOperation(text: string): AclOperation {
  const word = readWord(text.replaceAll('_', ''), Object.values(OPERATIONS));
  return (Object.keys(OPERATIONS) as AclOperation[]).find(
    (each) => OPERATIONS[each] === word,
  ) as AclOperation;
}

function readName(text: string): string {
  return text.trim() || expected('some text');
}

function readPrincipal(text: string): string {
  return /^[^:]+:./s.test(text.trim()) ? text.trim() : expected('a type and a name, as in User:billing');
}

export const aclsFlags = {
  ...connectionFlags,
  add: switchFlag('Add ACLs'),
  remove: switchFlag('Remove ACLs. Without a principal, all those of the resources'),
  list: switchFlag('Show the ACLs of the resources, or all'),
  topic: repeatedFlag(
    'topic',
    'A topic, or * for all. Resources, principals, hosts and operations may be repeated',
    readName,
  ),
  group: repeatedFlag('group', 'A consumer group, or * for all', readName),
  'transactional-id': repeatedFlag(
    'transactional-id',
    'A transactional id, or * for all',
    (text) => text || expected('some text'),
  ),
  cluster: switchFlag('The cluster itself'),
  'delegation-token': repeatedFlag('delegation-token', 'A delegation token, on Apache Kafka', readName),
  'user-principal': repeatedFlag(
    'user-principal',
    'A user whose tokens are meant, on Apache Kafka',
    readName,
  ),
  'resource-pattern-type': {
    ...valueFlag(
      'resource-pattern-type',
      'literal, the default, or prefixed. To list or remove, also any, or match for every ACL that covers the name',
      (text) => readWord(text, PATTERN_TYPES),
    ),
    completions: PATTERN_TYPES,
  },
  'allow-principal': repeatedFlag('allow-principal', 'Whom to allow, as User:NAME or User:*', readPrincipal),
  'deny-principal': repeatedFlag('deny-principal', 'Whom to deny, whatever else allows', readPrincipal),
  'allow-host': repeatedFlag(
    'allow-host',
    'The IP address from which they are allowed; * by default',
    readName,
  ),
  'deny-host': repeatedFlag('deny-host', 'The IP address from which they are denied; * by default', readName),
  operation: {
    ...repeatedFlag(
      'operation',
      `One of ${Object.values(OPERATIONS).join(', ')}; All by default`,
      readOperation,
    ),
    completions: Object.values(OPERATIONS),
  },
  producer: switchFlag('Write, Describe and Create on --topic; Write and Describe on --transactional-id'),
  consumer: switchFlag('Read and Describe on --topic; Read on --group'),
  idempotent: switchFlag(
    'With --producer, IdempotentWrite on the cluster. Write on a topic makes it needless',
  ),
  principal: repeatedFlag('principal', 'With --list, only the ACLs of this principal', readPrincipal),
  force: switchFlag('Remove without asking'),
  ...jsonFlag,
};

export type AclsFlags = Flags<typeof aclsFlags>;
