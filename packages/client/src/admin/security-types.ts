export type AclResourceType =
  | 'TOPIC'
  | 'GROUP'
  | 'CLUSTER'
  | 'TRANSACTIONAL_ID'
  | 'DELEGATION_TOKEN'
  | 'USER';

export type AclOperation =
  | 'ALL'
  | 'READ'
  | 'WRITE'
  | 'CREATE'
  | 'DELETE'
  | 'ALTER'
  | 'DESCRIBE'
  | 'CLUSTER_ACTION'
  | 'DESCRIBE_CONFIGS'
  | 'ALTER_CONFIGS'
  | 'IDEMPOTENT_WRITE'
  | 'CREATE_TOKENS'
  | 'DESCRIBE_TOKENS'
  | 'TWO_PHASE_COMMIT';

export interface Acl {
  readonly resourceType: AclResourceType;
  /** A literal `*` is every resource of the type. The cluster's name is `kafka-cluster`. */
  readonly resourceName: string;
  readonly patternType: 'LITERAL' | 'PREFIXED';
  /** As in `User:billing`. `User:*` is everyone. */
  readonly principal: string;
  /** The client's IP address, or `*`. */
  readonly host: string;
  readonly operation: AclOperation;
  /** A DENY wins over any ALLOW. */
  readonly permission: 'ALLOW' | 'DENY';
}

export interface NewAcl extends Pick<Acl, 'resourceType' | 'resourceName' | 'principal' | 'operation'> {
  /** LITERAL by default. */
  readonly patternType?: Acl['patternType'] | undefined;
  /** `*` by default. */
  readonly host?: string | undefined;
  /** ALLOW by default. */
  readonly permission?: Acl['permission'] | undefined;
}

/** What is left out matches anything, and what is given must be equal: `*` finds only the ACLs that say `*`. */
export interface AclFilter {
  readonly resourceType?: AclResourceType | undefined;
  readonly resourceName?: string | undefined;
  /** MATCH finds every ACL that covers `resourceName`: literal, `*` or prefixed. */
  readonly patternType?: Acl['patternType'] | 'MATCH' | undefined;
  readonly principal?: string | undefined;
  readonly host?: string | undefined;
  readonly operation?: AclOperation | undefined;
  readonly permission?: Acl['permission'] | undefined;
}

export type ScramMechanism = 'SCRAM-SHA-256' | 'SCRAM-SHA-512';

export interface UserOptions {
  /** A user has a password for each mechanism. Both by default. */
  readonly mechanisms?: readonly ScramMechanism[] | undefined;
}

export interface PasswordOptions extends UserOptions {
  /** How often the password is hashed: from 4,096, the default, to 16,384. */
  readonly iterations?: number | undefined;
}

export interface UserListing {
  readonly name: string;
  readonly credentials: readonly { readonly mechanism: ScramMechanism; readonly iterations: number }[];
}
