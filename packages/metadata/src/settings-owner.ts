// The things whose settings can change at run time, as the broker that plans a change and the controller both see them.
import { ConfigResourceType, type Refusal, refusal } from '@lograft/protocol';
import { type Image, settingsList } from './image.ts';
import { expectedBookieCount } from './ledgers/quorums.ts';
import { checkLedgerTopic, checkMode, faultInDefaultQuorums } from './ledgers/topic-rules.ts';
import { ALL_BROKERS, type MetadataRecord } from './records.ts';
import { faultInBrokerSettings, faultInClusterScope, faultInGroupSettings } from './settings/dynamic.ts';
import {
  checkTopicSettings,
  dynamicNodeSettings,
  groupSettings,
  type Setting,
  type Settings,
  topicSettings,
} from './settings/index.ts';
import { isReservedTopic } from './topic-name.ts';

/** The coordinator makes no group with a longer one. */
const MAX_GROUP_ID_BYTES = 4096;

export interface SettingsOwner {
  readonly ok: true;
  readonly current: Settings;
  /** What it can be given. */
  readonly declared: readonly Setting[];
  /** Why it cannot have `next` in place of `current`. */
  check(next: Settings): Refusal | undefined;
  record(next: Settings): MetadataRecord;
}

/** The node that judges a change. */
interface Judge {
  readonly nodeId: number;
  readonly settings: Settings;
  readonly voters: readonly { readonly nodeId: number }[];
}

/** `key` is a topic's id, a broker's id, the empty text for all brokers, or a group's id. */
export function settingsOwner(
  image: Image,
  resourceType: number,
  key: string,
  node: Judge,
): SettingsOwner | Refusal {
  switch (resourceType) {
    case ConfigResourceType.TOPIC:
      return topicOwner(image, key, node);
    case ConfigResourceType.BROKER:
      return brokerOwner(image, key, node);
    case ConfigResourceType.GROUP:
      return groupOwner(image, key);
    default:
      return refusal('INVALID_REQUEST', `Resource type ${resourceType} has no settings here.`);
  }
}

function topicOwner(image: Image, id: string, node: Judge): SettingsOwner | Refusal {
  const topic = image.topics.get(id);
  if (topic === undefined) return refusal('UNKNOWN_TOPIC_OR_PARTITION', 'The cluster has no such topic.');
  return {
    ok: true,
    current: topic.settings,
    declared: topicSettings,
    check(next) {
      const checked = checkTopicSettings(settingsList(next));
      if (!checked.ok) return refusal('INVALID_CONFIG', checked.message);
      // Retention would silently drop the offsets of every group that has not committed lately.
      if (isReservedTopic(topic.name) && next.get('cleanup.policy')?.trim() !== 'compact')
        return refusal(
          'INVALID_CONFIG',
          `The internal topic ${topic.name} must keep cleanup.policy=compact.`,
        );
      const changeOfMode = checkMode(next, topic.isLedger);
      if (changeOfMode !== undefined || !topic.isLedger) return changeOfMode;
      const defaults = image.effectiveSettings(node);
      const bookieCount = expectedBookieCount(image, node.voters);
      const fault = newFault(
        topic.settings,
        next,
        (own) => checkLedgerTopic(own, defaults, bookieCount)?.message,
      );
      return refusalFor('INVALID_CONFIG', fault);
    },
    record: (next) => ({ kind: 'topicSettings', value: { id, settings: settingsList(next) } }),
  };
}

function brokerOwner(image: Image, key: string, node: Judge): SettingsOwner | Refusal {
  const brokerId = key === '' ? ALL_BROKERS : Number(key);
  if (key !== '' && !image.brokers.has(brokerId))
    return refusal('INVALID_REQUEST', 'The cluster has no such broker.');
  return {
    ok: true,
    current: image.dynamicSettings(brokerId),
    declared: dynamicNodeSettings,
    // The two codes are those that Kafka gives.
    check: (next) =>
      refusalFor('INVALID_REQUEST', faultInBrokerSettings(next)) ??
      refusalFor('INVALID_CONFIG', brokerId === ALL_BROKERS ? undefined : faultInClusterScope(next)) ??
      refusalFor('INVALID_CONFIG', faultInLedgerDefaults(image, node, brokerId, next)),
    record: (next) => ({ kind: 'brokerSettings', value: { brokerId, settings: settingsList(next) } }),
  };
}

/** What would be wrong with the defaults themselves, or with a ledger topic that relies on them. */
function faultInLedgerDefaults(
  image: Image,
  node: Judge,
  brokerId: number,
  next: Settings,
): string | undefined {
  const inherited = brokerId === ALL_BROKERS ? [] : image.dynamicSettings(ALL_BROKERS);
  const layered = (own: Settings): Settings => new Map([...node.settings, ...inherited, ...own]);
  const [before, after] = [layered(image.dynamicSettings(brokerId)), layered(next)];
  const disorder = newFault(before, after, faultInDefaultQuorums);
  if (disorder !== undefined) return disorder;
  const bookieCount = expectedBookieCount(image, node.voters);
  for (const { name, settings, isLedger } of image.topics.values()) {
    if (!isLedger) continue;
    const fault = newFault(
      before,
      after,
      (defaults) => checkLedgerTopic(settings, defaults, bookieCount)?.message,
    );
    if (fault !== undefined) return `This would apply to topic ${name}. ${fault}`;
  }
  return undefined;
}

/** A fault that is there already, such as a lack of bookies, does not stand in the way of other changes. */
function newFault(
  before: Settings,
  after: Settings,
  faultIn: (settings: Settings) => string | undefined,
): string | undefined {
  const fault = faultIn(after);
  return fault === undefined || fault === faultIn(before) ? undefined : fault;
}

function groupOwner(image: Image, groupId: string): SettingsOwner | Refusal {
  if (groupId === '') return refusal('INVALID_REQUEST', 'The group id is empty.');
  if (Buffer.byteLength(groupId) > MAX_GROUP_ID_BYTES)
    return refusal('INVALID_GROUP_ID', `The group id is longer than ${MAX_GROUP_ID_BYTES} bytes.`);
  return {
    ok: true,
    current: image.groupSettings.get(groupId) ?? new Map(),
    declared: groupSettings,
    check: (next) => refusalFor('INVALID_CONFIG', faultInGroupSettings(next)),
    record: (next) => ({ kind: 'groupSettings', value: { groupId, settings: settingsList(next) } }),
  };
}

function refusalFor(error: Refusal['error'], fault: string | undefined): Refusal | undefined {
  return fault === undefined ? undefined : refusal(error, fault);
}
