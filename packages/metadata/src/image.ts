import { AclImage } from './acls/acl-image.ts';
import { FormatImage, type Release, THIS_RELEASE } from './formats.ts';
import { LedgerImage } from './ledgers/ledger-image.ts';
import {
  ALL_BROKERS,
  type BrokerState,
  damaged,
  decodeRecords,
  encodeRecords,
  type MetadataRecord,
  type PartitionState,
} from './records.ts';
import { minInsyncReplicas, type Settings } from './settings/index.ts';
import { UserImage } from './users/user-image.ts';

const MAX_INT32 = 2 ** 31 - 1;

export interface TopicState {
  readonly id: string;
  readonly name: string;
  readonly settings: Settings;
  /** Whether its `storage.mode` is `ledger`. That is fixed at creation, whatever becomes of the settings. */
  readonly isLedger: boolean;
  readonly partitions: readonly PartitionState[];
}

/** Far more than can be deleted while one request is being retried. */
const REMEMBERED_REMOVALS = 10_000;

const NO_SETTINGS: Settings = new Map();

interface StoredTopic extends TopicState {
  settings: Settings;
  readonly partitions: PartitionState[];
}

/** The cluster as its committed records describe it. Only replay changes it, in the same way on every node. */
export class Image {
  readonly ledgers = new LedgerImage();
  readonly users = new UserImage();
  readonly acls = new AclImage();
  readonly formats: FormatImage;
  private readonly brokersById = new Map<number, BrokerState>();
  private readonly removedBrokerEpochs = new Map<number, number>();
  private readonly topicsById = new Map<string, StoredTopic>();
  private readonly topicsByName = new Map<string, TopicState>();
  private readonly dedicatedControllerIds = new Set<number>();
  private readonly settingsByBroker = new Map<number, Settings>();
  private readonly settingsByGroup = new Map<string, Settings>();
  /** Oldest first. */
  private removedTopicIds = new Set<string>();
  private changedTopicIds = new Set<string>();
  private firstFreeProducerId = 0n;
  private minInsyncDefault: string | null = null;

  constructor(release: Release = THIS_RELEASE) {
    this.formats = new FormatImage(release);
  }

  get brokers(): ReadonlyMap<number, BrokerState> {
    return this.brokersById;
  }

  /** By id. */
  get topics(): ReadonlyMap<string, TopicState> {
    return this.topicsById;
  }

  get nextProducerId(): bigint {
    return this.firstFreeProducerId;
  }

  /** The `min.insync.replicas` of topics that set none. It is the same on every node. */
  get defaultMinInsyncReplicas(): string | null {
    return this.dynamicSettings(ALL_BROKERS).get(minInsyncReplicas.name) ?? this.minInsyncDefault;
  }

  /** What `defaultMinInsyncReplicas` is while none is set at run time. */
  get staticMinInsyncReplicas(): string | null {
    return this.minInsyncDefault;
  }

  /** Of the groups that have settings of their own, by group id. */
  get groupSettings(): ReadonlyMap<string, Settings> {
    return this.settingsByGroup;
  }

  /** What was set at run time, for one broker or for `ALL_BROKERS`. */
  dynamicSettings(brokerId: number): Settings {
    return this.settingsByBroker.get(brokerId) ?? NO_SETTINGS;
  }

  /** What holds on a node now: its own dynamic settings, over the cluster's, over those it started with. */
  effectiveSettings(node: { readonly nodeId: number; readonly settings: Settings }): Settings {
    if (this.settingsByBroker.size === 0) return node.settings;
    return new Map([
      ...node.settings,
      ...this.dynamicSettings(ALL_BROKERS),
      ...this.dynamicSettings(node.nodeId),
    ]);
  }

  topicNamed(name: string): TopicState | undefined {
    return this.topicsByName.get(name);
  }

  partition(topicId: string, index: number): PartitionState | undefined {
    return this.topicsById.get(topicId)?.partitions[index];
  }

  wasRemoved(topicId: string): boolean {
    return this.removedTopicIds.has(topicId);
  }

  /** Registered, and not fenced. */
  isLive(brokerId: number): boolean {
    return this.brokersById.get(brokerId)?.isFenced === false;
  }

  isFull(brokerId: number): boolean {
    return this.brokersById.get(brokerId)?.isFull === true;
  }

  liveBrokers(): BrokerState[] {
    return [...this.brokersById.values()].filter(({ isFenced }) => !isFenced).sort((a, b) => a.id - b.id);
  }

  /** Of the latest run with this id, even one that was unregistered, or -1. */
  lastBrokerEpoch(brokerId: number): number {
    return this.brokersById.get(brokerId)?.epoch ?? this.removedBrokerEpochs.get(brokerId) ?? -1;
  }

  /** Whether a voter is known to be no broker, or no longer one. */
  isDedicatedController(nodeId: number): boolean {
    const isKnown = this.dedicatedControllerIds.has(nodeId) || this.removedBrokerEpochs.has(nodeId);
    return isKnown && !this.brokersById.has(nodeId);
  }

  /** Those that a registration does not show: dedicated controllers, and brokers that were unregistered. */
  unregisteredNodeIds(): number[] {
    const ids = new Set([...this.dedicatedControllerIds, ...this.removedBrokerEpochs.keys()]);
    return [...ids].filter((id) => !this.brokersById.has(id)).sort((a, b) => a - b);
  }

  /** The topics that were created, changed or removed since the last call. A changed default changes them all. */
  takeChangedTopicIds(): ReadonlySet<string> {
    const changed = this.changedTopicIds;
    this.changedTopicIds = new Set();
    return changed;
  }

  apply(entry: Buffer): void {
    for (const record of decodeRecords(entry, this.formats)) this.replay(record);
  }

  snapshot(): Buffer {
    return encodeRecords(this.records());
  }

  restore(snapshot: Buffer): void {
    const records = decodeRecords(snapshot, this.formats);
    for (const id of this.topicsById.keys()) this.replay({ kind: 'removeTopic', value: { id } });
    this.brokersById.clear();
    this.removedBrokerEpochs.clear();
    this.dedicatedControllerIds.clear();
    this.settingsByBroker.clear();
    this.settingsByGroup.clear();
    this.ledgers.reset();
    this.users.reset();
    this.acls.reset();
    this.formats.reset();
    for (const record of records) this.replay(record);
  }

  private replay(record: MetadataRecord): void {
    const { kind, value } = record;
    switch (kind) {
      case 'broker':
        if (value.epoch === Number.MAX_SAFE_INTEGER)
          throw damaged(`an impossible epoch of broker ${value.id}`);
        this.brokersById.set(value.id, value);
        this.removedBrokerEpochs.delete(value.id);
        break;
      case 'removedBroker':
        if (value.epoch === Number.MAX_SAFE_INTEGER)
          throw damaged(`an impossible epoch of broker ${value.id}`);
        this.brokersById.delete(value.id);
        this.removedBrokerEpochs.set(value.id, value.epoch);
        break;
      case 'topic': {
        const settings = settingsMap(value.settings);
        const topic: StoredTopic = { ...value, settings, partitions: [] };
        this.topicsById.set(topic.id, topic);
        this.topicsByName.set(topic.name, topic);
        break;
      }
      case 'removeTopic':
        this.topicsByName.delete(this.changeTopic(value.id).name);
        this.topicsById.delete(value.id);
        this.ledgers.removeTopic(value.id);
        this.removedTopicIds.add(value.id);
        for (const id of this.removedTopicIds) {
          if (this.removedTopicIds.size <= REMEMBERED_REMOVALS) break;
          this.removedTopicIds.delete(id);
        }
        break;
      case 'partition': {
        const { name, partitions } = this.changeTopic(value.topicId);
        if (value.index < 0 || value.index > partitions.length)
          throw damaged(`partition ${value.index} of ${name}, which has ${partitions.length}`);
        if (Math.max(value.leaderEpoch, value.partitionEpoch) === MAX_INT32)
          throw damaged(`an impossible epoch of ${name}-${value.index}`);
        partitions[value.index] = value;
        break;
      }
      case 'producerIds':
        this.firstFreeProducerId = value.nextProducerId;
        break;
      case 'clusterDefaults':
        this.minInsyncDefault = value.minInsyncReplicas;
        for (const id of this.topicsById.keys()) this.changeTopic(id);
        break;
      case 'dedicatedController':
        this.dedicatedControllerIds.add(value.nodeId);
        break;
      case 'removedTopics':
        this.removedTopicIds = new Set(value.ids);
        break;
      case 'topicSettings':
        this.changeTopic(value.id).settings = settingsMap(value.settings);
        break;
      case 'brokerSettings':
        replaceSettings(this.settingsByBroker, value.brokerId, value.settings);
        for (const id of this.topicsById.keys()) this.changeTopic(id);
        break;
      case 'groupSettings':
        replaceSettings(this.settingsByGroup, value.groupId, value.settings);
        break;
      case 'user':
      case 'decoyKey':
      case 'userChanges':
        this.users.replay(record);
        break;
      case 'acl':
      case 'removeAcl':
      case 'aclIds':
        this.acls.replay(record);
        break;
      case 'formatVersion':
      case 'nodeRelease':
        this.formats.replay(record);
        break;
      default: {
        const topicId = this.ledgers.replay(record);
        if (topicId !== undefined) this.changeTopic(topicId);
      }
    }
  }

  private changeTopic(id: string): StoredTopic {
    const topic = this.topicsById.get(id);
    if (topic === undefined) throw damaged(`the unknown topic ${id}`);
    this.changedTopicIds.add(id);
    return topic;
  }

  /** The shortest history that builds this image. */
  private *records(): Generator<MetadataRecord> {
    yield* this.formats.records();
    yield { kind: 'clusterDefaults', value: { minInsyncReplicas: this.minInsyncDefault } };
    yield { kind: 'producerIds', value: { nextProducerId: this.firstFreeProducerId } };
    yield { kind: 'removedTopics', value: { ids: [...this.removedTopicIds] } };
    for (const nodeId of this.dedicatedControllerIds)
      yield { kind: 'dedicatedController', value: { nodeId } };
    for (const [brokerId, settings] of this.settingsByBroker)
      yield { kind: 'brokerSettings', value: { brokerId, settings: settingsList(settings) } };
    for (const [groupId, settings] of this.settingsByGroup)
      yield { kind: 'groupSettings', value: { groupId, settings: settingsList(settings) } };
    for (const value of this.brokersById.values()) yield { kind: 'broker', value };
    for (const [id, epoch] of this.removedBrokerEpochs) yield { kind: 'removedBroker', value: { id, epoch } };
    for (const { id, name, settings, isLedger, partitions } of this.topicsById.values()) {
      yield { kind: 'topic', value: { id, name, settings: settingsList(settings), isLedger } };
      for (const value of partitions) yield { kind: 'partition', value };
    }
    yield* this.ledgers.records();
    yield* this.users.records();
    yield* this.acls.records();
  }
}

type SettingsList = { name: string; value: string }[];

function replaceSettings<Key>(byKey: Map<Key, Settings>, key: Key, list: SettingsList): void {
  if (list.length === 0) byKey.delete(key);
  else byKey.set(key, settingsMap(list));
}

export function settingsMap(list: SettingsList): Settings {
  return new Map(list.map(({ name, value }) => [name, value]));
}

export function settingsList(settings: Settings): SettingsList {
  return [...settings].map(([name, value]) => ({ name, value }));
}
