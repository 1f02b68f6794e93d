import {
  ACL_WILDCARD,
  AclOperation,
  AclPatternType,
  AclPermissionType,
  AclResourceType,
  CLUSTER_RESOURCE_NAME,
  ConfigResourceType,
  type Refusal,
  refusal,
} from '@lograft/protocol';
import type { Image } from '../image.ts';
import type { AclsByPrincipal, StoredAcl } from './acl-image.ts';
import { parseSubnet, type Subnet, subnetHolds } from './hosts.ts';

export type Operation = Exclude<keyof typeof AclOperation, 'ANY' | 'ALL'>;
export type ResourceType = 'TOPIC' | 'GROUP' | 'CLUSTER' | 'TRANSACTIONAL_ID';

export interface AuthorizerConfig {
  /** While it is off, only `actsAsNode` refuses anybody. */
  readonly isOn: boolean;
  readonly superUsers: ReadonlySet<string>;
  readonly allowsIfNoAcl: boolean;
}

/** Who asks. */
export interface Subject {
  readonly principal: string;
  readonly address: string;
}

/** In Kafka's words. */
export const DENIED: Readonly<Record<ResourceType, Refusal>> = {
  TOPIC: refusal('TOPIC_AUTHORIZATION_FAILED', 'Topic authorization failed.'),
  GROUP: refusal('GROUP_AUTHORIZATION_FAILED', 'Group authorization failed.'),
  CLUSTER: refusal('CLUSTER_AUTHORIZATION_FAILED', 'Cluster authorization failed.'),
  TRANSACTIONAL_ID: refusal(
    'TRANSACTIONAL_ID_AUTHORIZATION_FAILED',
    'Transactional Id authorization failed.',
  ),
};

/** The resource whose rights govern some settings. Those of any kind but a topic's or a group's are the cluster's. */
export function resourceOfSettings(resourceType: number, name: string): { type: ResourceType; name: string } {
  if (resourceType === ConfigResourceType.TOPIC) return { type: 'TOPIC', name };
  if (resourceType === ConfigResourceType.GROUP) return { type: 'GROUP', name };
  return { type: 'CLUSTER', name: CLUSTER_RESOURCE_NAME };
}

export const ANONYMOUS = 'User:ANONYMOUS';
const ANY_USER = 'User:*';
const { ALL, READ, WRITE, DELETE, ALTER, DESCRIBE, ALTER_CONFIGS, DESCRIBE_CONFIGS } = AclOperation;

/** What else allowing an operation allows. Denying one denies nothing else. */
const IMPLIED = new Map<number, number>([
  [READ, DESCRIBE],
  [WRITE, DESCRIBE],
  [DELETE, DESCRIBE],
  [ALTER, DESCRIBE],
  [ALTER_CONFIGS, DESCRIBE_CONFIGS],
]);

/** Answers as Kafka's StandardAuthorizer does, from the image as it is at the moment of asking. */
export class Authorizer {
  /** A request's questions all come from one address. */
  private lastHost: { readonly address: string; readonly parsed: Subnet | undefined } | undefined;

  constructor(
    private readonly image: Image,
    private readonly config: AuthorizerConfig,
  ) {}

  get isOn(): boolean {
    return this.config.isOn;
  }

  allows(subject: Subject, operation: Operation, type: ResourceType, name: string): boolean {
    if (!this.isOn || this.isSuperUser(subject.principal)) return true;
    const patterns = this.image.acls.covering(AclResourceType[type], name);
    return patterns.length === 0 ? this.config.allowsIfNoAcl : this.grants(patterns, subject, operation);
  }

  /** Whether any topic, existing or not, could be written to. */
  allowsWritingSomeTopic(subject: Subject): boolean {
    // No pattern but the wildcard covers the empty name.
    if (this.allows(subject, 'WRITE', 'TOPIC', '')) return true;
    const { acls } = this.image;
    for (const acl of [...acls.of(subject.principal), ...acls.of(ANY_USER)]) {
      if (acl.resourceType !== AclResourceType.TOPIC || acl.permissionType !== AclPermissionType.ALLOW)
        continue;
      if (acl.operation !== WRITE && acl.operation !== ALL) continue;
      // A prefix stands for longer names too, which no literal denial covers. No topic has this character.
      const name = acl.patternType === AclPatternType.PREFIXED ? `${acl.resourceName}\0` : acl.resourceName;
      if (this.allows(subject, 'WRITE', 'TOPIC', name)) return true;
    }
    return false;
  }

  /** It takes a super user or an ACL that says so: whoever may act as a node can get around every other rule. */
  actsAsNode(subject: Subject): boolean {
    if (this.isSuperUser(subject.principal)) return true;
    const patterns = this.image.acls.covering(AclResourceType.CLUSTER, CLUSTER_RESOURCE_NAME);
    return this.isOn && this.grants(patterns, subject, 'CLUSTER_ACTION');
  }

  private isSuperUser(principal: string): boolean {
    return this.config.superUsers.has(principal) || this.image.users.isSuperUser(principal);
  }

  private grants(patterns: readonly AclsByPrincipal[], subject: Subject, operation: Operation): boolean {
    const wanted = AclOperation[operation];
    let isGranted = false;
    for (const byPrincipal of patterns) {
      for (const principal of [subject.principal, ANY_USER]) {
        for (const acl of byPrincipal.get(principal) ?? []) {
          const isAllow = acl.permissionType === AclPermissionType.ALLOW;
          const isNamed = acl.operation === wanted || acl.operation === ALL;
          if (!isNamed && !(isAllow && IMPLIED.get(acl.operation) === wanted)) continue;
          if (!this.coversHost(acl, subject.address)) continue;
          if (!isAllow) return false;
          isGranted = true;
        }
      }
    }
    return isGranted;
  }

  private coversHost({ host, subnet }: StoredAcl, address: string): boolean {
    if (host === ACL_WILDCARD || host === address) return true;
    if (subnet === undefined) return false;
    if (this.lastHost?.address !== address) this.lastHost = { address, parsed: parseSubnet(address) };
    return this.lastHost.parsed !== undefined && subnetHolds(subnet, this.lastHost.parsed);
  }
}
