// What a broker asks on a client's behalf. The broker has screened it, but against an image that may be behind.
import {
  type Authorizer,
  DENIED,
  describeAcl,
  type Image,
  isReservedTopic,
  type MetadataRecord,
  type Operation,
  quote,
  resourceOfSettings,
  type ResourceType,
  type Subject,
} from '@lograft/metadata';
import { CLUSTER_RESOURCE_NAME, ConfigResourceType, type Refusal } from '@lograft/protocol';

export interface Right {
  readonly operation: Operation;
  readonly type: ResourceType;
  readonly name: string;
}

const MAX_LOGGED_CHANGES = 20;

export function onCluster(operation: Operation): Right[] {
  return [{ operation, type: 'CLUSTER', name: CLUSTER_RESOURCE_NAME }];
}

/** Nothing happens to a topic that is gone, so that takes no right. */
export function onTopics(image: Image, operation: Operation, topicIds: readonly string[]): Right[] {
  return topicIds.flatMap((id) => {
    const name = image.topics.get(id)?.name;
    return name === undefined ? [] : { operation, type: 'TOPIC', name };
  });
}

/** A broker creates an internal topic by its own decision, for whichever client first needs it. */
export function toCreate(topics: readonly { readonly name: string }[]): Right[] {
  return topics.flatMap(({ name }) =>
    isReservedTopic(name) ? [] : { operation: 'CREATE', type: 'TOPIC', name },
  );
}

export function toAlterSettings(
  image: Image,
  changes: readonly { readonly resourceType: number; readonly key: string }[],
): Right[] {
  return changes.flatMap(({ resourceType, key }) =>
    resourceType === ConfigResourceType.TOPIC
      ? onTopics(image, 'ALTER_CONFIGS', [key])
      : { operation: 'ALTER_CONFIGS', ...resourceOfSettings(resourceType, key) },
  );
}

/** One right that is lacking refuses the whole request. */
export function checkRights(
  authorizer: Authorizer,
  origin: Subject,
  rights: readonly Right[],
): Refusal | undefined {
  const lacking = rights.find(({ operation, type, name }) => {
    const clusterWillDo = operation === 'CREATE' || operation === 'DELETE';
    if (clusterWillDo && authorizer.allows(origin, operation, 'CLUSTER', CLUSTER_RESOURCE_NAME)) return false;
    return !authorizer.allows(origin, operation, type, name);
  });
  return lacking && DENIED[lacking.type];
}

/** One line on who had what changed. It is made before the records are applied, while what they remove is there. */
export function describeChange(
  image: Image,
  apiName: string,
  { principal, address }: Subject,
  records: readonly MetadataRecord[],
): string {
  const subjects = [...new Set(records.flatMap((record) => subjectOf(image, record) ?? []))];
  const omittedCount = subjects.splice(MAX_LOGGED_CHANGES).length;
  if (omittedCount > 0) subjects.push(`and ${omittedCount} more`);
  const what = subjects.length > 0 ? `: ${subjects.join('; ')}` : '';
  return `Committed ${apiName} for ${quote(principal)} at ${address}${what}`;
}

function subjectOf(image: Image, { kind, value }: MetadataRecord): string | undefined {
  const topic = (id: string): string | undefined => {
    const name = image.topics.get(id)?.name;
    return name && `topic ${name}`;
  };
  if (kind === 'topic') return `topic ${value.name}`;
  if (kind === 'removeTopic' || kind === 'topicSettings') return topic(value.id);
  if (kind === 'partition' || kind === 'ledger') return topic(value.topicId);
  if (kind === 'groupSettings') return `group ${quote(value.groupId)}`;
  if (kind === 'brokerSettings') return value.brokerId < 0 ? 'all brokers' : `broker ${value.brokerId}`;
  if (kind === 'removedBroker') return `broker ${value.id}`;
  if (kind === 'user') return `user ${quote(value.name)}`;
  if (kind === 'bookie') return `bookie ${value.id}`;
  const acl = kind === 'acl' ? value : kind === 'removeAcl' ? image.acls.byId.get(value.id) : undefined;
  return acl && describeAcl(acl);
}
